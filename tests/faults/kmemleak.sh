#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make test-faults: kmemleak finds lost objects, and no others

# shellcheck source=tests/faults/puppet.sh
. ./puppet.sh
load

# Live objects that hold the only pointers to others and to kmalloc memory, and
# free ones, in magazines, slabs and the reserve, that own memory from their ctor
cache owner constructed=1 reserve=10
pull alloc 300
pull free
pull alloc 100
pull keep-pointer
check "kmemleak raises no false report" leaks 0
pull keep-pointer 0

cache session
pull lose-object 1
check "kmemleak finds a lost object" leaks 1
check "... and who allocated it" logged 1 take_object
pull abandon

cache session
pull lose-object 0
check "kmemleak finds the first object of a slab" leaks 1
check "... which is where it should be" logged 1 "^unreferenced object 0x[0-9a-f]*000 .size 64"
