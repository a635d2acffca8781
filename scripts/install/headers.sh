#!/bin/sh -e
# SPDX-License-Identifier: GPL-2.0
# headers.sh DIRECTORY: from the top of a built tree, install what a client builds against.

install -D -m 644 -t "$1" objpool.h Module.symvers scripts/install/objpool.mk \
	scripts/objpool.cocci
install -D -m 644 -t "$1/dropin" dropin/objpool_dropin.h dropin/objpool_dropin_symbols.h
