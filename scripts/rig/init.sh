#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# A guest's first process. It runs /job, the script of a test or the benchmark,
# under "set -e" and with the functions below. All output goes through the
# kernel's log, which keeps lines whole. What the script prints passes a pipe
# first, so a check's line or the kernel's may overtake it.

/bin/busybox --install -s /bin
export PATH=/bin
mount -t devtmpfs dev /dev
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t debugfs debug /sys/kernel/debug
mount -t tracefs trace /sys/kernel/tracing
dmesg -n 7
cd /root || exit

log() {
	echo "<3>$*" >/dev/kmsg
}

# Tell the rig something that is not a result.
say() {
	log "rig: $*"
}

# check NAME COMMAND...: one test, which passes if the command does. Results are KTAP, and the
# command may log a subtest. The count is in a file, so that a subshell can check too.
check() {
	check_name=$1
	shift
	if [ ! -e /checks ]; then
		log "KTAP version 1"
		echo 0 >/checks
	fi
	if "$@"; then check_result=ok; else check_result="not ok"; fi
	read -r check_count </checks
	echo $((check_count + 1)) >/checks
	log "$check_result $((check_count + 1)) $check_name"
}

not() {
	! "$@"
}

# soon COMMAND...: it succeeds within ten seconds
soon() {
	for _ in $(seq 100); do
		if "$@"; then return 0; fi
		usleep 100000
	done
	return 1
}

# The table can be read, and has this many rows. Those of kmalloc() stay, and are left out.
rows() {
	[ "$(grep -vc ^kmalloc- /sys/kernel/debug/objpool)" = $(($1 + 1)) ]
}

# column CACHE HEADING: a figure of the table, summed over the caches of that name
column() {
	awk -v cache="$1" -v heading="$2" '
		NR == 1 { for (i = 1; i <= NF; i++) if ($i == heading) field = i; next }
		$1 == cache { sum += $field; found = 1 }
		END { if (!found || !field) exit 1; printf "%.0f\n", sum }' /sys/kernel/debug/objpool
}

# shellcheck source=/dev/null
{
	(
		set -e
		. /env
		. /job
		touch /finished
	) 2>&1
} | while IFS= read -r line; do
	printf '<3>| %s\n' "$line" >/dev/kmsg
done

[ -e /checks ] && log "1..$(cat /checks)"
[ -e /finished ] && say finished
poweroff -f
