#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# What the scripts of make test-faults share: the strings of objpool_puppet.ko,
# and ways to judge the kernel's log.

puppet=/sys/module/objpool_puppet/parameters
export details=/sys/kernel/debug/objpool.d
export TYPESAFE=2 DEBUG=4 ACCOUNT=16	# a cache's flags

# Waits until the kernel has the key with which it hashes pointers.
head -c 1 /dev/random >/dev/null

# Stays on one CPU, so that an allocation gets the object that was freed last.
read -r shell _ </proc/self/stat
[ "$(nproc)" = 1 ] || taskset -p 2 "$shell" >/dev/null

load() {
	insmod objpool.ko
	insmod objpool_puppet.ko
}

# pull COMMAND [NUMBER]: have the puppet do it
pull() {
	echo "$*" 2>/dev/null >$puppet/do
}

# describe NAME [PARAMETER=VALUE]...: set up the next cache
describe() {
	echo "$1" >$puppet/name
	shift
	for setting in size=64 align=0 flags=0 reserve=0 limit=0 constructed=0 accounted=0 \
		store=none "$@"; do
		echo "${setting#*=}" >"$puppet/${setting%=*}"
	done
}

# cache NAME [PARAMETER=VALUE]...: replace the puppet's cache
cache() {
	if pull free; then pull destroy; fi
	describe "$@"
	pull create
}

# listen COMMAND...: run it, and keep what the kernel logs meanwhile in /tmp/log
listen() {
	dmesg -c >/dev/null
	heard=0
	"$@" || heard=$?
	dmesg | grep -vE '^(\| |rig: |KTAP |(not )?ok [0-9])' >/tmp/log || true
	return $heard
}

# logged COUNT PATTERN: that many lines of /tmp/log match
logged() {
	[ "$(grep -cE "$2" /tmp/log)" = "$1" ]
}

# stack HEADING FUNCTION [FILE]: the stack under such a heading starts in that function
stack() {
	grep -A1 -E "^(objpool: +)?$1" "${3:-/tmp/log}" | grep -qE " $2[+.]"
}

# figure CACHE HEADING VALUE: the table says so
figure() {
	[ "$(column "$1" "$2")" = "$3" ]
}

# The puppet's cache still hands out objects, takes them back, and is sound.
works() {
	pull alloc 300 && pull free && pull check
}

no_pages_held() {
	[ "$(cat $puppet/pages)" = 0 ]
}

# leaks COUNT: kmemleak has found that many since the last call. It ignores objects
# younger than 5 seconds, and reports the others on its second scan.
leaks() {
	kmemleak=/sys/kernel/debug/kmemleak
	sleep 6
	say "expect reports"
	for _ in 1 2 3; do echo scan >$kmemleak; done
	say "expect none"
	cat $kmemleak >/tmp/log
	cat /tmp/log
	echo clear >$kmemleak
	logged "$1" "^unreferenced object"
}

has_ended() {
	! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

groups=/sys/fs/cgroup

# make_groups NAME...: cgroups that count memory
make_groups() {
	mount -t cgroup2 none $groups
	echo +memory >$groups/cgroup.subtree_control
	for group; do mkdir "$groups/$group"; done
}

# within GROUP COMMAND...: run it in that cgroup
within() (
	echo 0 >"$groups/$1/cgroup.procs"
	shift
	"$@"
)

is_charged() {
	[ $(($(cat "$groups/$1/memory.current") >> 20)) = "$2" ]
}

# pays GROUP MIB: its charge comes to that, with less than 1 MiB for the shell and the
# kernel's batches. A worker may have yet to put objects back.
pays() {
	soon is_charged "$@" || ! echo "$1 pays $(cat "$groups/$1/memory.current") bytes"
}
