#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make test-faults: tracepoints and the files that make allocations fail, from a shell

# shellcheck source=tests/faults/puppet.sh
. ./puppet.sh
load

tracing=/sys/kernel/tracing

# traced COUNT PATTERN
traced() {
	[ "$(grep -cE "$2" $tracing/trace)" = "$1" ]
}

cache early
pull alloc 10
pull free
echo 1 >$tracing/events/objpool/enable
pull alloc 3
check "tracing reaches a warm cache" traced 3 "objpool_alloc: cache=early .*=take_object"

cache session size=1024
pull alloc 20
slabs=$(column session slabs)
pull free
pull shrink
check "each allocation is traced" traced 20 "objpool_alloc: cache=session .*=take_object"
check "each free is traced" traced 20 "objpool_free: cache=session .*=drop_object"
check "each new slab is traced" traced "$slabs" "objpool_grow: cache=session "
check "each released slab is traced" traced "$slabs" "objpool_release: cache=session "
grep -m1 "objpool_grow: cache=session" $tracing/trace
for event in alloc free release; do grep -m1 "objpool_$event: cache=session" $tracing/trace; done
echo 0 >$tracing/events/objpool/enable
pull alloc 5
check "tracing stops" traced 20 "objpool_alloc: cache=session "

# path CACHE WORDS: its allocations are "inline" or "out of line"
path() {
	grep -q "^path *alloc $2," $details/"$1"-*/info
}

named=/sys/module/objpool/parameters/trace
echo " Watch*, nonesuch" >$named
echo >$tracing/trace
echo 1 >$tracing/events/objpool/enable
cache unnamed
pull alloc 3
check "trace= leaves a cache that it does not name on the inline path" path unnamed inline
cache unnamed flags="$DEBUG"
pull alloc 3
pull free
check "... and untraced, even in debug mode" traced 0 "objpool_(alloc|free): "
cache watched
pull alloc 3
check "a cache that it names is traced" traced 3 "objpool_alloc: cache=watched "
echo other >$named
check "a change reaches the caches that exist" path watched inline
echo " " >$named
check "with no names, all are traced" path watched "out of line"
too_long() {
	printf %2000s x 2>/dev/null >$named
}
check "a list that is too long is refused" not too_long
echo 0 >$tracing/events/objpool/enable

echo 1 >$tracing/events/objpool/objpool_failure/enable
check "tracing failures leaves a cache on the inline path" path watched inline
cache full limit=3
pull alloc 5 || true
check "a failure at the limit is traced as such" \
	traced 2 "objpool_failure: cache=full reason=limit call_site=take_object"
check "... and counted as refused" figure full refused 2
grep -m1 objpool_failure: $tracing/trace

# knob NAME VALUE
knob() {
	set -- "$2" $details/victim-*/"$1"
	echo "$1" 2>/dev/null >"$2"
}

# outcome HELD FAILURES
outcome() {
	figure victim active "$1" && figure victim failures "$2"
}

cache victim
pull alloc 50
pull free
knob fail_nth 3
check "fail_nth=3 lets two through" pull alloc 2
check "... fails the third" not pull alloc
check "... and no more" pull alloc 100
check "... and it is counted" outcome 102 1
check "... but not as refused" figure victim refused 0
check "... and is traced as injected" traced 1 "objpool_failure: cache=victim reason=injected"

cache victim
knob fail_every 4
pull alloc 100 || true
check "fail_every=4 fails a quarter" outcome 75 25
knob fail_every 0
check "fail_every=0 fails none" pull alloc 100
check "a knob refuses a word" not knob fail_every often
check "a knob refuses a negative number" not knob fail_nth -1

cache victim
knob fail_grow Y
check "fail_grow fails an empty cache" not pull alloc
knob fail_grow N
check "... which is traced as injected" traced 27 "objpool_failure: cache=victim reason=injected"
check "... until it is turned off" pull alloc

cache victim size=4096 reserve=8
knob fail_grow Y
check "a reserve is there under fail_grow" pull alloc 8
pull alloc 100 || true
check "... and the cache does not grow" figure victim active "$(column victim total)"
pull free
pull destroy
check "nothing was lost" no_pages_held
rmmod objpool_puppet objpool
