# SPDX-License-Identifier: GPL-2.0

# Directories of further modules, such as OBJPOOL_WITH="samples kunit". Three have a second name.
with := $(patsubst dropin/tests,tests/dropin,$(patsubst torture,tests/torture, \
	$(patsubst torture/faults,tests/faults,$(OBJPOOL_WITH))))

obj-m += objpool.o
# The layers, from the top. A file calls only those after it, and "make lint" holds it to that.
objpool-y := objpool-main.o $(addprefix core/front/, heap.o large.o life.o cgroup.o)
objpool-$(CONFIG_DEBUG_FS) += core/front/debugfs.o
objpool-y += $(addprefix core/upkeep/, resize.o walk.o sites.o pressure.o workers.o reaper.o \
	drain.o release.o rcu.o stats.o)
objpool-y += $(addprefix core/calls/, shared.o relocate.o alloc.o request.o gather.o free.o \
	double_free.o equip.o)
objpool-y += $(addprefix core/guarantee/, limit.o recall.o loan.o reserve.o quota.o defer.o)
objpool-y += $(addprefix core/caching/, magazine.o depot.o)
objpool-y += $(addprefix core/store/, store.o stock.o pile.o source.o ready.o trays.o \
	pages.o refs.o compact.o repack.o descriptor.o slab.o empty.o)
objpool-y += $(addprefix core/observe/, hooks.o debug.o)
objpool-y += $(addprefix core/base/, account.o kick.o wait.o inject.o gate.o registry.o report.o \
	layout.o slub.o owner.o zero.o lock.o machine.o)

# The tests need a validator and a few more exports. No other build has them.
ifneq ($(filter kunit tests/%,$(with)),)
objpool-y += tests/inside/check.o tests/inside/exports.o
CFLAGS_core/store/pages.o := -DOBJPOOL_TESTING
endif

# For <trace/define_trace.h>
CFLAGS_core/observe/hooks.o := -I$(src)/core/observe

# A module and one of its parts cannot share a name.
$(obj)/objpool-main.o: $(src)/objpool.c FORCE
	$(call if_changed_rule,cc_o_c)

obj-m += dropin/

obj-m += $(addsuffix /,$(with))
