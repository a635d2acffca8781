#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make test-samples. A sample checks its own result, and does not load if that is wrong.

# shows CACHE HEADING=FIGURE...
shows() {
	cache=$1
	shift
	for pair; do
		got=$(column "$cache" "${pair%=*}")
		[ "$got" = "${pair#*=}" ] || { echo "$cache: expected $pair, got $got"; return 1; }
	done
}

logged() {
	dmesg | grep -q "^$1"
}

no_leaks() {
	! logged "objpool: .*: destroyed with"
}

# The dma_pool's blocks in use are the cache's objects, unless the worker comes between the reads.
dma_pool_agrees() {
	total=$(column descriptor total)
	grep -q "^objpool_dma  *$total " /sys/devices/platform/objpool_dma.0/pools
}

insmod objpool.ko

check "every documented name does what the manual says" insmod objpool_api.ko
rmmod objpool_api || dmesg | grep "^objpool_api: "

check "primes finds its primes" insmod objpool_primes.ko
check "primes keeps them all" shows prime active=9592 frees=0 errors=0
check "primes frees every multiple" shows multiple active=0 failures=0 errors=0

check "io reads back what it wrote" insmod objpool_io.ko
check "io gets every request from a fixed pool" \
	shows io_request allocs=1024 active=0 failures=0 errors=0 reserve=16 limit=16
check "io gets every sector" shows io_sector allocs=8192 active=0 failures=0 errors=0

check "tracer accounts for every interrupt" insmod objpool_tracer.ko
check "tracer frees its events" shows tracer_event active=0 errors=0
events=$(column tracer_event allocs)
check "tracer gets events" [ "$events" -gt 0 ]
[ "$NMI" = no ] ||
	check "tracer gets them in NMI" logged "objpool_tracer: $events events, $events in NMI"

check "request answers right" insmod objpool_request.ko
check "request leaves nothing after a reset" shows operand active=0 failures=1 errors=0

check "bounce writes through low pages" insmod objpool_bounce.ko
check "bounce gets every page, and none from a slab" \
	shows bounce_page allocs=800 active=0 slabs=0 failures=0 errors=0 reserve=4

check "table survives a burst" insmod objpool_table.ko
live=$(column flow active)
check "table's survivors pin most of their slabs" [ "$(column flow total)" -gt $((5 * live)) ]
if [ -e /proc/sys/vm/drop_caches ]; then
	for _ in 1 2 3; do echo 2 >/proc/sys/vm/drop_caches; done
	check "table's shrinker compacts them" [ "$(column flow total)" -le $((live * 5 / 4)) ]
	check "table keeps them all" shows flow active="$live" failures=0 errors=0
fi
rmmod objpool_table
check "table's reader never misses one" logged "objpool_table: [1-9][0-9]* lookups, 0 wrong"

for side in before after; do
	check "the journal runs $side its port" insmod journal_$side.ko
	check "... and finds the right sum" logged "journal_$side: 1000 records, sum 8801956$"
done
check "the ported journal frees its records" shows record allocs=1000 active=0 errors=0
for cache in header record_data; do
	check "... and has a reserve in place of a mempool for each $cache" \
		shows $cache allocs=1000 active=0 errors=0 reserve=8
done
check "... and its labels in a heap" shows label-16 allocs=70 active=0 errors=0
rmmod journal_after journal_before

if [ -e objpool_dma.ko ]; then
	check "dma links whole chains" insmod objpool_dma.ko
	check "dma gets every descriptor under a raw lock" \
		shows descriptor allocs=800 active=0 failures=0 errors=0 reserve=8 limit=64
	check "dma takes them from its dma_pool" soon dma_pool_agrees
	rmmod objpool_dma
	check "dma puts them all back" not logged ".*dma_pool_destroy.* busy"
fi

rmmod objpool_bounce objpool_request objpool_tracer objpool_io objpool_primes
check "the samples leave no cache" rows 0
check "the samples leak no object" no_leaks
rmmod objpool
