#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make test-faults: modules that leave without cleaning up

# shellcheck source=tests/faults/puppet.sh
. ./puppet.sh
load

# Free memory is taken and written to, as it would be in time.
churn() {
	cache churn size=4096
	pull zalloc 5000
	pull free
	pull destroy
}

# left_behind NAME: that is the one line of the log
left_behind() {
	logged 1 "^objpool: " && logged 1 "^objpool: $1: its module is gone"
}

cache forgotten constructed=1
pull alloc 500
pull free
pull abandon
listen rmmod objpool_puppet
check "a dtor cache that its module left behind is reported" left_behind forgotten
echo 3 >/proc/sys/vm/drop_caches
check "... and stays in the table" rows 1
# This releases its slabs. A call to the dtor would be an oops.
listen rmmod objpool
check "... until objpool unloads" logged 1 "^objpool: forgotten: .*never destroyed"
load

# A store's functions and data go with its module.
for store in booked pages; do
	cache stocked store=$store reserve=8
	pull alloc 500
	pull free
	pull abandon
	listen rmmod objpool_puppet
	check "a cache left behind with the $store store is reported" left_behind stocked
	echo 3 >/proc/sys/vm/drop_caches
	check "... and stays in the table" figure stocked frees 500
	listen rmmod objpool
	check "... until objpool unloads" logged 1 "^objpool: stocked: .*never destroyed"
	load
done

cache session
pull leave-survivor
survivor=$(cat $puppet/survivor)
listen rmmod objpool_puppet
check "unloading with a live object gives one report" logged 1 .
check "... with the name and the count" logged 1 "^objpool: session: destroyed with 1 live"
check "... it keeps its row" figure session active 1
check "... marked as dead" figure session dead 1
check "... the module loads again" insmod objpool_puppet.ko survivor="$survivor"
churn
check "... the object is intact" pull survivor-intact 64
check "... and costs one page" [ "$(cat $puppet/pages)" = 1 ]
cache session
check "... a new cache of that name works" works
check "... beside the dead one" rows 2
check "... and is not dead itself" figure session dead 1

# The call sites of these objects are in a module that is gone.
cache orphan flags=$DEBUG
pull alloc 3
pull abandon
listen rmmod objpool_puppet
check "a plain cache that was left behind is reported" left_behind orphan
check "... and stays in the table" figure orphan active 3
check "... and its sites can be read" grep -q "^3 live" $details/orphan-*/sites
listen rmmod objpool
check "... until objpool unloads, and reports it" logged 1 "^objpool: orphan: destroyed with 3 live"

load
echo "$survivor" >$puppet/survivor
churn
check "a leaked object outlives objpool itself" pull survivor-intact 64
check "... and its row does not" rows 0

describe mail
pull heap-create
pull heap-alloc 100
pull heap-alloc 200
pull heap-free
listen rmmod objpool_puppet
check "a heap that was left behind is reported, once" left_behind mail

insmod objpool_puppet.ko name=early early=1
pull abandon
listen rmmod objpool_puppet
check "so is a cache that the module's init made" left_behind early
listen not insmod objpool_puppet.ko name=stillborn early=-1
check "... also if that init fails" grep -q "^objpool: stillborn: its module is gone" /tmp/log

insmod objpool_puppet.ko name=tidy early=1
listen rmmod objpool_puppet
check "a module that destroys its cache is not blamed for the others" logged 0 .
listen rmmod objpool
check "objpool destroys a heap that was left" logged 1 "^objpool: mail: was never destroyed"
