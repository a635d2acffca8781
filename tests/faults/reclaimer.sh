#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make test-faults: lockdep knows that a shrinker must not destroy a cache

# shellcheck source=tests/faults/puppet.sh
. ./puppet.sh
load

cache unused
say "expect reports"
listen pull destroy-in-reclaim
say "expect none"
check "a destroy from reclaim is reported, though no worker has ever run" \
	logged 1 "possible circular locking"
check "... by its name" grep -q "(objpool destroy)" /tmp/log
