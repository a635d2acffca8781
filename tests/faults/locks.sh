#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make test-faults: a held lock in an object that is freed by WAY. The report turns lockdep off.

# shellcheck source=tests/faults/puppet.sh
. ./puppet.sh
load

cache session size=256
listen pull "free-beside-lock"
check "the neighbours of an object with a held lock may be freed" logged 0 .
say "expect reports"
listen pull "free-lock-by-${WAY:?}"
say "expect none"
check "lockdep sees a held lock freed by $WAY" logged 1 "WARNING: held lock freed"
rmmod objpool_puppet objpool
