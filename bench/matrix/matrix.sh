#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make bench: passes each line of the files child, root and crowds to objpool_matrix.ko

GROUPS_DIR=/sys/fs/cgroup
PARAMETERS=/sys/module/objpool_matrix/parameters

# ask PARAMETER FILE
ask() {
	while read -r request; do
		echo "$request" >"$PARAMETERS/$1"
		asked=$((asked + 1))
		[ $((asked % 2000)) != 0 ] || echo "  $asked counted"
	done <"$2"
}

insmod objpool.ko
insmod objpool_dropin.ko
insmod objpool_matrix.ko
mount -t cgroup2 none $GROUPS_DIR
echo +memory >$GROUPS_DIR/cgroup.subtree_control
mkdir $GROUPS_DIR/child
sleep 15	# the threads of a late boot would be counted too

asked=0
echo 0 >$GROUPS_DIR/child/cgroup.procs
ask side child
echo 0 >$GROUPS_DIR/cgroup.procs
ask side root
ask crowd crowds
