#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make bench: each line of $PLAN is how often to load the module, and its parameters

echo "release $(uname -r)"
insmod objpool.ko
insmod objpool_dropin.ko
sleep "$SETTLE"	# the threads of a late boot would be counted too

while read -r loads parameters; do
	echo "  ${parameters%% allocators=*}"
	for _ in $(seq "$loads"); do
		# shellcheck disable=SC2086
		insmod objpool_bench.ko $parameters
		rmmod objpool_bench
	done
done <<END
$PLAN
END
