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

insmod objpool.ko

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

rmmod objpool_request objpool_tracer objpool_io objpool_primes
check "the samples leave no cache" rows 0
check "the samples leak no object" no_leaks
rmmod objpool
