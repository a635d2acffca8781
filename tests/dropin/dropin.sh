#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make test-dropin

logged() {
	[ "$(dmesg | grep -c "^objpool_dropin: $2")" = "$1" ]
}

insmod objpool.ko
insmod objpool_dropin.ko 'keep=" Stays_Named, stays_prefix*"'
insmod objpool_dropin_test.ko
dmesg | sed -n 's/^objpool_dropin_test: \(\(not \)\?ok .*\)/\1/p' >results
[ -s results ]
while read -r result; do
	say "$result"
done <results

for cache in dma dma32 usercopy huge aligned flagged named prefix_1; do
	check "one line says why stays_$cache is on slab" logged 1 "stays_$cache stays on slab: ."
done
check "one line says that a cache spills, in each of two cases" logged 2 "item takes some objects from slab: ."
if grep -q charging_afterwards results; then
	check "one line says that a charge is lost" logged 1 ".* cannot charge an objpool object"
fi
check "a cache that moves logs nothing" logged 0 moves

is_a_site() {
	grep -A1 "^1 live" "$watched/sites" | grep -q " $1+"
}

atomic_fails() {
	! echo 1 2>/dev/null >/sys/module/objpool_dropin_test/parameters/try_atomic
}

if [ -e /sys/kernel/debug/objpool ]; then
	watched=$(echo /sys/kernel/debug/objpool.d/watched-*)
	check "a call site is the module's own" is_a_site hold_one
	check "... and so is another" is_a_site hold_another
	echo 1 >"$watched/fail_nth"
	check "slab does not make up for an injected failure" atomic_fails
fi

left_behind() {
	[ "$(dmesg | grep -c "^objpool: $2: its module is gone")" = "$1" ]
}

insmod objpool_dropin_leaver.ko
echo 1 >/sys/module/objpool_dropin_leaver/parameters/make_later
rmmod objpool_dropin_test
check "a module that destroys its caches is not reported" left_behind 0 ".*"
rmmod objpool_dropin_leaver
check "a cache that a module leaves is reported" left_behind 1 left_later
check "... also if its init made it" left_behind 1 left_from_init
rmmod objpool_dropin objpool
