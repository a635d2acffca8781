#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make test-advise

tar -C / -xf system.tar
export PATH=/bin:/usr/bin
tracing=/sys/kernel/tracing
insmod slab_user.ko

# start OPTION...: until the tool is sampling
start() {
	: >errors
	./objpool-advise "$@" >advice 2>errors &
	advisor=$!
	soon grep -q sampling errors
}

# sample COMMAND N OPTION...: what the tool makes of the module's doing that N times
sample() {
	work="$1 $2"
	shift 2
	start --seconds 1000 "$@"
	echo "$work" >/sys/module/slab_user/parameters/run
	sleep 6		# for kfree_rcu()
	kill -INT $advisor
	wait $advisor
}

# holds EXPRESSION: in Python, of the module's row in the JSON, with its figures as whole counts
holds() {
	python3 -c "
import json
report = json.load(open('advice'))
[row] = [row for row in report['modules'] if row['module'] == 'slab_user']
calls, served = (round(row[key + '_per_second'] * report['seconds']) for key in ('calls', 'served'))
assert $1, row"
}

nothing_is_left() {
	[ -z "$(ls $tracing/instances)" ] && ! grep -q hist: $tracing/events/kmem/*/trigger
}

# fails WORDS COMMAND...: with a message and no traceback
fails() {
	words=$1
	shift
	! "$@" >advice 2>errors && grep -q "$words" errors && ! grep -q Traceback errors
}

sample churn 50000 --json
check "it counts a module's calls" holds "calls == served == 200000"
check "... and recommends a busy one" \
	holds "row['recommended'] and row['command'] == 'sudo objpool-apply slab_user'"
check "... and leaves nothing behind" nothing_is_left
sample churn 50000
cat advice
check "the text has the command too" grep -q "^ *sudo objpool-apply slab_user$" advice

mkdir -p "/lib/modules/$(uname -r)/updates/dkms"
cp slab_user.ko "/lib/modules/$(uname -r)/updates/dkms"
sample churn 50000 --json
check "no command is given for a module that objpool-apply would refuse" \
	holds "'updates/' in row['obstacle'] and not row['command']"
rm -r "/lib/modules/$(uname -r)/updates"

sample unserved 20000 --json
check "charged, reclaimable and large objects are not served" \
	holds "calls == 160000 and served == 0 and not row['recommended']"
sample rcu 200000 --json
check "objects that kfree_rcu() frees are served" holds "390000 < served <= 400000"
sample callback 50000 --json
check "... and those that an RCU callback frees" holds "served > 95000"
sample mempool 50000 --json
check "... as are those of a mempool over a cache" holds "90000 < served < 110000"
sample pages 50000 --json
check "a mempool of pages is not" holds "served < 1000"
sample grow 50000 --json
# The module is also credited with a share of what RCU frees for the rest of the kernel.
check "nor is a cache that only grows" holds "50000 <= calls < 50500 and served < 1000"

./objpool-advise --seconds " 0.5S" >advice 2>errors
check "on an idle machine nothing is worth it" grep -q "^Nothing is worth it" advice

for signal in TERM HUP KILL; do
	start --seconds 1000
	kill -$signal $advisor
	check "after SIG$signal nothing is left" soon nothing_is_left
done

# Somebody else is tracing the same event.
echo 1 >$tracing/events/kmem/kfree/enable
./objpool-advise --seconds 0.1 >advice 2>errors
check "another's tracing stays on" grep -qx 1 $tracing/events/kmem/kfree/enable
echo 0 >$tracing/events/kmem/kfree/enable

check "a word is no time" fails "invalid seconds" ./objpool-advise --seconds soon
check "without root it says so" fails "needs root" python3 -c "
import os
code = open('objpool-advise').read()
os.setuid(65534)
exec(code)"
umount $tracing
check "without tracefs it says how to mount that" fails "mount -t tracefs" ./objpool-advise
