# SPDX-License-Identifier: GPL-2.0

version := $(shell sed -n 's/^PACKAGE_VERSION=//p' $(src)/dkms.conf)
subdir-ccflags-y += -DOBJPOOL_VERSION='$(version)'

# Directories of further modules, such as OBJPOOL_WITH="samples kunit". Three have a second name.
with := $(patsubst dropin/tests,tests/dropin,$(patsubst torture,tests/torture, \
	$(patsubst torture/faults,tests/faults,$(OBJPOOL_WITH))))

obj-m += objpool.o
objpool-y := objpool-main.o $(addprefix core/, \
	alloc.o debug.o depot.o free.o grow.o heap.o hooks.o layout.o limit.o magazine.o \
	rcu.o reclaim.o report.o reserve.o slab.o stats.o walk.o worker.o)
objpool-$(CONFIG_DEBUG_FS) += core/debugfs.o

# The tests need a validator and a few more exports. No other build has them.
ifneq ($(filter kunit tests/%,$(with)),)
objpool-y += tests/inside/check.o tests/inside/exports.o
ccflags-y += -DOBJPOOL_TESTING
endif

# For <trace/define_trace.h>
CFLAGS_core/hooks.o := -I$(src)/core

# A module and one of its parts cannot share a name.
$(obj)/objpool-main.o: $(src)/objpool.c FORCE
	$(call if_changed_rule,cc_o_c)

obj-m += dropin/

obj-m += $(addsuffix /,$(with))
