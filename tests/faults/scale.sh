#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make test-faults: very many caches, and a very large one. A stall warning fails the run.

# shellcheck source=tests/faults/puppet.sh
. ./puppet.sh
load

describe device
check "10,000 caches are made" pull crowd 10000
check "... the table has them all" figure device active 10000
check "... and so has objpool.d" [ "$(find $details -maxdepth 1 -name 'device-*' | wc -l)" = 10000 ]
echo 2 >/proc/sys/vm/drop_caches
check "... the shrinker takes no live object" figure device active 10000
pull disperse
check "... they are destroyed" no_pages_held

cache huge size=32
check "10 million objects are allocated" pull alloc 10000000
check "... the table has them all" figure huge active 10000000
check "... objpool.d lists every slab" \
	[ "$(cat $details/huge-*/slabs | wc -l)" = $(($(column huge slabs) + 1)) ]
check "... the cache is sound" pull check
pull free
pull destroy
check "... it is destroyed" no_pages_held
rmmod objpool_puppet objpool
