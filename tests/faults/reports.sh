#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make test-faults: what a stock kernel's log says of each mistake

# shellcheck source=tests/faults/puppet.sh
. ./puppet.sh
load

# caught NAME TEXT: one report names the cache and the mistake, and the cache works on
caught() {
	logged 1 '^objpool: [^ ]' && logged 1 "^objpool: $1: $2" && figure "$1" errors 1 && works &&
		figure "$1" errors 1 && figure "$1" active 0
}

# mistake COMMAND TEXT [HEADING=FUNCTION]...: make it in a debug cache
mistake() {
	command=$1 text=$2
	shift 2
	cache session flags=$DEBUG size=60
	listen pull "$command"
	check "$command is reported" caught session "$text"
	for pair; do
		check "$command: ${pair%=*} in ${pair#*=}" stack "${pair%=*} by pid" "${pair#*=}"
	done
}

mistake double-free "double free" found=drop_object allocated=take_object freed=drop_object
mistake late-double-free "double free" found=drop_object allocated=take_object freed=drop_object
mistake wrong-cache "free to the wrong cache: .* belongs to home" \
	found=drop_object allocated=take_object
mistake interior "free of interior pointer .* 8 bytes into" found=drop_object allocated=take_object
for memory in kmalloc stack static; do
	mistake free-$memory "free of .* not an objpool object" found=drop_object
done
mistake overrun "overrun .* offset 60 of 60" allocated=take_object freed=drop_object
mistake underrun "underrun .* offset -1 of 60" allocated=take_object freed=drop_object

for finder in alloc shrink; do
	cache session flags=$DEBUG
	pull write-after-free 20
	listen pull $finder
	check "write after free is found by $finder" caught session "write after free .* offset 20 "
	check "... allocated in take_object" stack "allocated by pid" take_object
	check "... freed in drop_object" stack "freed by pid" drop_object
done

# In the same size class, in another, and as a large object
for size in 99 200 5000; do
	describe messages flags=$DEBUG
	check "100 bytes freed as $size count as an error" listen pull wrong-size $size
	check "... and is reported" logged 1 "^objpool: messages[-0-9]*: wrong size .*: $size, but"
	check "... allocated in wrong_size" stack "allocated by pid" wrong_size
done

cache flood flags=$DEBUG
listen pull double-free 1000
check "a flood of mistakes is counted in full" figure flood errors 1000
check "... and few are logged" [ "$(grep -c '^objpool: flood: double' /tmp/log)" -lt 100 ]
cache quiet flags=$DEBUG
listen pull double-free
check "... and another cache is still heard" caught quiet "double free"

echo 1 >/sys/module/objpool/parameters/debug
cache switched
listen pull overrun
check "debug=1 at run time reaches a new cache" caught switched overrun
echo 0 >/sys/module/objpool/parameters/debug

sites_listed() {
	stack "5 live" take_object "$1" && stack "2 live" do_zalloc "$1" &&
		[ "$(grep -c 'live, allocated at' "$1")" = 2 ]
}
cache session flags=$DEBUG
pull alloc 100
pull free
pull alloc 5
pull zalloc 2
check "objpool.d lists live objects by call site" sites_listed $details/session-*/sites
listen pull destroy
check "destroy counts leaked objects" logged 1 "^objpool: session: destroyed with 7 live"
check "... and lists them by call site" sites_listed /tmp/log

# Without debug mode
for options in size=64 reserve=4 limit=1000; do
	cache plain $options
	listen pull double-free
	check "an immediate double free is always caught ($options)" caught plain "double free"
done

for options in align=0 reserve=4 limit=400 limit=100000; do
	for way in 1:single 2:bulk 3:RCU; do
		cache large size=400 $options
		check "a ${way#*:} free to the wrong cache leaves the owner sound ($options)" \
			listen pull wrong-cache "${way%:*}"
		check "... and is always caught" caught large "free to the wrong cache: .* to home"
	done
done
for memory in kmalloc stack static; do
	cache plain
	pull alloc 1
	pull free
	listen pull free-$memory
	check "free-$memory is always caught" caught plain "free of .* not an objpool object"
done

cache plain
pull smash-link
listen pull alloc 200
check "a corrupt link is always caught" logged 1 "^objpool: plain: corrupt free list"
check "... and the cache works on" works
pull destroy

# refused COMMAND TEXT NAME [PARAMETER=VALUE]...
refused() {
	command=$1 text=$2
	shift 2
	describe "$@"
	listen not pull "$command" && logged 1 . && logged 1 "^objpool: .*$text"
}
check "create refuses size 0" refused create "bad: .*size is 0" bad size=0
check "create refuses a huge size" refused create "bad: .*size is above" bad size=1048577
check "create refuses alignment 24" refused create "bad: .*power of two" bad align=24
check "create refuses a huge alignment" refused create "bad: .*alignment is above" bad align=131072
check "create refuses an unknown flag" refused create "bad: .*flag" bad flags=64
check "create refuses reserve > limit" refused create "bad: .*above the limit" bad reserve=9 limit=8
check "create refuses a huge reserve" refused create "bad: .*no memory" bad reserve=2000000000
check "create refuses an empty name" refused create "no name" ""
check "create refuses a long name" refused create "longer than 255" "$(printf %0256d 0)"
check "a heap refuses an unknown flag" refused try-heap "bad.*flag" bad flags=64
check "a heap refuses a long name" refused try-heap "longer than 250" "$(printf %0251d 0)"

rmmod objpool_puppet objpool
insmod objpool.ko debug=1
insmod objpool_puppet.ko
cache loaded
listen pull underrun
check "debug=1 at load reaches every cache" caught loaded underrun
check "no report taints the kernel as a warning would" \
	[ $(($(cat /proc/sys/kernel/tainted) & 512)) = 0 ]
rmmod objpool_puppet objpool
