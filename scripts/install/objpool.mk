# SPDX-License-Identifier: GPL-2.0
# Lets a module use the installed objpool. Its Kbuild says:
#
#	include /lib/modules/$(KERNELRELEASE)/objpool/objpool.mk

OBJPOOL_DIR := $(patsubst %/,%,$(dir $(lastword $(MAKEFILE_LIST))))

subdir-ccflags-y += -I$(OBJPOOL_DIR)
KBUILD_EXTRA_SYMBOLS += $(OBJPOOL_DIR)/Module.symvers
