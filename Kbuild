# SPDX-License-Identifier: GPL-2.0

OBJPOOL_PROBES := $(shell $(CONFIG_SHELL) $(src)/core/probe.sh $(srctree)/include \
	$(objtree)/Module.symvers)
subdir-ccflags-y += $(OBJPOOL_PROBES)

obj-m += objpool.o
# The layers, from the top. A file calls only those after it, and "make lint" holds it to that.
objpool-y := objpool-main.o $(addprefix core/front/, heap.o cache.o)
objpool-$(CONFIG_DEBUG_FS) += core/front/debugfs.o
objpool-y += $(addprefix core/front/, resize.o walk.o async.o)
objpool-y += $(addprefix core/reclaim/, memcg.o pressure.o reaper.o release.o)
objpool-y += $(addprefix core/calls/, shared.o relocate.o alloc.o request.o wait.o charge.o \
	gather.o free_rcu.o free_quick.o free_direct.o free.o double_free.o stats.o)
objpool-y += $(addprefix core/limit/, limit.o flush.o loan.o)
objpool-y += core/reserve/reserve.o
objpool-y += $(addprefix core/cpu/, magazine.o depot.o)
objpool-y += $(addprefix core/backend/, defer.o store/direct.o backend.o)
objpool-y += $(addprefix core/backend/store/, store.o pile.o describe.o kinds.o trays.o slub.o)
objpool-y += $(addprefix core/backend/slab/, pages.o compact.o descriptor.o walk.o slab.o)
objpool-y += core/backend/wss.o
objpool-y += $(addprefix core/observe/, hooks.o trace.o debug.o)
objpool-y += $(addprefix core/base/, account.o pending.o inject.o gate.o \
	layout.o owner.o zero.o machine.o name.o report.o)

# The tests need a validator and a few more exports. No other build has them.
ifneq ($(filter kunit tests/%,$(OBJPOOL_WITH)),)
objpool-y += tests/inside/check.o tests/inside/exports.o
CFLAGS_core/backend/slab/pages.o := -DOBJPOOL_TESTING
endif

# For <trace/define_trace.h>
CFLAGS_core/observe/trace.o := -I$(src)/core/observe

# A module and one of its parts cannot share a name.
$(obj)/objpool-main.o: $(src)/objpool.c FORCE
	$(call if_changed_rule,cc_o_c)

# objpool_dropin.ko is only for a kernel whose slab the header knows.
ifneq ($(findstring __OBJPOOL_DROPIN_KNOWS_SLAB,$(shell $(CPP) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) \
	-dM $(src)/dropin/objpool_dropin.h 2>/dev/null)),)
obj-m += dropin/
endif

# Directories of further modules, such as OBJPOOL_WITH="samples kunit"
obj-m += $(addsuffix /,$(OBJPOOL_WITH))
