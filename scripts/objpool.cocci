// SPDX-License-Identifier: GPL-2.0
/// Find what a port to objpool has left behind: a call of slab's or of
/// mempool's on one of objpool's objects or caches, and a free that has
/// mempool's order of arguments. The compiler accepts nearly all of these.
///
//# An object is known by its type, or by the variable or the member that an
//# allocation was assigned to. So if a module takes one type both from objpool
//# and from slab, its correct frees to slab are reported too.
//
// Confidence: Moderate
// Options: --include-headers --all-includes

virtual report

// An allocation and its free are often in different files. So the rules only
// collect what they find, and the last one compares the two lists.

@initialize:python@
@@
import re

SCOPED = (r"(?:struct\s+(?P<tag>\w+)\s*)?\*\s*\w+\s+(?P<call>__free\(kv?free\w*\))"
	  r"(?P<alloc>\s*=\s*objpool_\w*alloc)?")
searched = set()

ours = []	# what holds objects from objpool: the tag of a struct, or tag.member
calls = []	# the calls into slab or mempool, each with what holds its object

# With several jobs, the lists of all are merged by way of this module.
import coccinelle
coccinelle.ours, coccinelle.calls = ours, calls

def place(p):
	return "%s:%s:%s-%s" % (p[0].file, p[0].line, p[0].column, p[0].column_end)

// The types that come from objpool

@typed@
identifier alloc =~ "^objpool_(cache_z?alloc|cache_alloc_[ni].*|heap_alloc)$";
identifier tag;
struct tag *object;
type T;
@@
object = \(alloc(...)\|(T)alloc(...)\)

@script:python@
tag << typed.tag;
@@
ours.append(tag)

@returned exists@
identifier alloc =~ "^objpool_(cache_z?alloc|cache_alloc_[ni].*|heap_alloc)$";
identifier f, tag;
@@
struct tag *f(...)
{
	... when any
	return alloc(...);
}

@script:python@
tag << returned.tag;
@@
ours.append(tag)

@named@
identifier tag;
@@
OBJPOOL_CACHE(tag, ...)

@script:python@
tag << named.tag;
@@
ours.append(tag)

// The functions that DEFINE_OBJPOOL_TYPE() makes
@defined@
identifier new =~ "_new$", delete =~ "_delete$";
identifier tag;
struct tag *object;
struct objpool_cache *cache;
@@
\(object = new(cache, ...)\|delete(cache, object)\)

@script:python@
tag << defined.tag;
@@
ours.append(tag)

// The members that hold its objects, whatever their type

@stored@
identifier alloc =~ "^objpool_(cache_z?alloc|cache_alloc_[ni].*|heap_alloc)$";
identifier tag, member;
struct tag *outer;
struct tag whole;
@@
\(outer->member\|whole.member\) = alloc(...)

@script:python@
tag << stored.tag;
member << stored.member;
@@
ours.append(tag + "." + member)

// The calls that must not get such an object

@call@
identifier slab =~ "^(kv?free(_sensitive|_rcu|_rcu_mightsleep)?|kv?realloc(_array)?|ksize|mempool_free)$";
identifier cache_free =~ "^kmem_cache_free$";
expression object, cache;
position p;
@@
(
slab(object@p, ...)
|
cache_free(cache, object@p)
)

@of_type@
identifier f, tag;
{struct tag *, const struct tag *} object;
position call.p;
@@
f(..., object@p, ...)

@script:python@
f << of_type.f;
tag << of_type.tag;
p << call.p;
@@
calls.append((place(p), f + "()", tag))

@of_member@
identifier f, tag, member;
{struct tag *, const struct tag *} outer;
struct tag whole;
expression object;
position call.p;
@@
f(..., \(\(outer->member\|whole.member\) \& object@p\), ...)

@script:python@
f << of_member.f;
tag << of_member.tag;
member << of_member.member;
p << call.p;
@@
calls.append((place(p), f + "()", tag + "." + member))

@of_variable exists@
identifier alloc =~ "^objpool_(cache_z?alloc|cache_alloc_[ni].*|heap_alloc)$";
identifier f;
expression object, other;
position call.p;
@@
object = alloc(...)
... when != object = other
    when any
f(..., object@p, ...)

@script:python@
f << of_variable.f;
p << call.p;
@@
calls.append((place(p), f + "()", None))

// Coccinelle can parse __free() once it is declared here, but cannot match its
// argument. So the text of each file that has a function is searched for it.

@any_function@
attribute name __free;
identifier f;
position p;
@@
f@p(...) { ... }

@script:python@
p << any_function.p;
@@
if p[0].file not in searched:
	searched.add(p[0].file)
	with open(p[0].file, errors="replace") as file:
		text = file.read()
	for found in re.finditer(SCOPED, text):
		line = text.count("\n", 0, found.start("call")) + 1
		column = found.start("call") - text.rfind("\n", 0, found.start("call")) - 1
		where = "%s:%d:%d-%d" % (p[0].file, line, column, column + len(found["call"]))
		if found["alloc"] or found["tag"]:
			calls.append((where, found["call"], None if found["alloc"] else found["tag"]))

// These two mistakes show in the types of one call.

@mempool@
identifier create =~ "^mempool_(create|init)";
struct objpool_cache *cache;
position p;
@@
create@p(..., cache, ...)

@script:python depends on report@
p << mempool.p;
@@
coccilib.report.print_report(p[0], "ERROR: a mempool over one of objpool's caches: give the cache a reserve instead")

@swapped@
identifier free =~ "^objpool_(cache|heap)_free";
{struct objpool_cache *, struct objpool_heap *} cache;
expression object;
position p;
@@
free@p(object, cache, ...)

@script:python depends on report@
p << swapped.p;
@@
coccilib.report.print_report(p[0], "ERROR: the cache comes first, and then the object")

@finalize:python depends on report@
all_ours << merge.ours;
all_calls << merge.calls;
@@
holders = {holder for each in all_ours for holder in each} | {None}
for where, call in sorted({(where, call) for each in all_calls for where, call, holder in each
			   if holder in holders}):
	print("%s: ERROR: %s on one of objpool's objects" % (where, call))
