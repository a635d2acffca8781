#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make test-faults: each allocation fails in turn, while kmemleak watches the error paths

# shellcheck source=tests/faults/puppet.sh
. ./puppet.sh

for allocator in /sys/kernel/debug/fail_page_alloc /sys/kernel/debug/failslab; do
	echo N >$allocator/ignore-gfp-wait
	echo 0 >$allocator/verbose
done
echo 0 >/sys/kernel/debug/fail_page_alloc/min-order

# kmem_cache_create() prints a stack when it fails. Any other report counts.
try_load() {
	say "expect reports"
	listen insmod objpool.ko 2>/dev/null || true
	say "expect none"
	logged "$(grep -c '^__kmem_cache_create_args(objpool_' /tmp/log)" 'Call Trace|WARNING|BUG' ||
		reports=$((reports + 1))
	[ -e /sys/module/objpool ]
}

failload=/sys/module/objpool_failload/parameters
insmod objpool_failload.ko
nth=0 refusals=0 debris=0 reports=0
while [ $nth = 0 ] || [ "$(cat $failload/injected)" = Y ]; do
	echo $((nth += 1)) >$failload/nth
	if try_load; then
		insmod objpool_puppet.ko
		cache probe
		works
		rmmod objpool_puppet objpool
	else
		refusals=$((refusals + 1))
	fi
	[ ! -e /sys/kernel/debug/objpool ] && [ ! -e $details ] || debris=$((debris + 1))
done
rmmod objpool_failload
check "loading survives a failure of each of $((nth - 1)) allocations" [ $debris = 0 ]
check "... and $refusals of them stop it" [ $refusals -gt 0 ]
check "... with no report but slab's" [ $reports = 0 ]
# Slab itself loses a kmem_cache's name if it cannot add that to sysfs.
leaks 0 >/dev/null || true
check "... and no leak but slab's" logged "$(grep -c sysfs_slab_add /tmp/log)" "^unreferenced"

load
for options in size=64 size=20000 reserve=100 "reserve=20 limit=200" flags=$DEBUG \
	"size=1024 constructed=1 reserve=4"; do
	# shellcheck disable=SC2086 # several words
	describe frail $options
	check "create and growth survive each failure ($options)" pull cache-survives-failures 40
done
make_groups payer
describe frail reserve=4 flags=$ACCOUNT
check "... and so does a charged cache" within payer pull cache-survives-failures 40
describe frail size=1024 constructed=1
check "a change of limit and reserve survives each failure" pull resize-survives-failures 40
describe frail
check "a heap survives each failure" pull heap-survives-failures
check "those error paths leak no page" no_pages_held
check "... and no other memory" leaks 0
rmmod objpool_puppet objpool
