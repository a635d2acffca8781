#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make test-faults: an allocation that may sleep, where it must not

# shellcheck source=tests/faults/puppet.sh
. ./puppet.sh
load

cache warm
say "expect reports"
listen pull sleep-in-atomic
say "expect none"
check "the kernel's check sees it, though the magazine had an object" \
	logged 1 "sleeping function called from invalid context"
pull destroy
rmmod objpool_puppet objpool
