# SPDX-License-Identifier: GPL-2.0
# Lets a module use the installed objpool. Its Kbuild says:
#
#	include /lib/modules/$(KERNELRELEASE)/objpool/objpool.mk

OBJPOOL_DIR := $(patsubst %/,%,$(dir $(lastword $(MAKEFILE_LIST))))

subdir-ccflags-y += -I$(OBJPOOL_DIR)

# Without "override", a value on make's command line would discard ours. That value may name our
# file too, and modpost refuses to read a file twice.
ifeq ($(filter $(realpath $(OBJPOOL_DIR)/Module.symvers),$(realpath $(KBUILD_EXTRA_SYMBOLS))),)
override KBUILD_EXTRA_SYMBOLS += $(OBJPOOL_DIR)/Module.symvers
endif
