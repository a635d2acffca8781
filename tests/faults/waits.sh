#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make test-faults: an interruptible waiter can be killed, and does not block suspend

# shellcheck source=tests/faults/puppet.sh
. ./puppet.sh
load

# Freeze every task as for suspend, and thaw them.
echo freezer >/sys/power/pm_test
echo 3000 >/sys/power/pm_freeze_timeout
echo 0 >/sys/module/suspend/parameters/pm_test_delay
freeze() {
	echo freeze >/sys/power/state
}

is_waiting() {
	grep -q objpool_wait_in_line "/proc/$1/stack"
}

cache pool reserve=1 limit=1
pull alloc 1

pull wait &
waiter=$!
check "a process waits for an object" soon is_waiting $waiter
check "... the machine can suspend" freeze
check "... the wait goes on after that" soon is_waiting $waiter
kill -KILL $waiter
check "... and the process can be killed" soon has_ended $waiter

pull wait-in-thread
waiter=$(pidof puppet_waiter)
check "a freezable thread waits" soon is_waiting "$waiter"
check "... the machine can suspend" freeze
check "... the wait goes on after that" soon is_waiting "$waiter"
pull set-limit 2
check "... until the limit is raised" soon has_ended "$waiter"
check "... and it has its object" figure pool active 2

pull free
check "no object is lost" pull check
rmmod objpool_puppet objpool
