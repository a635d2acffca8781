#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make test

insmod objpool.ko
insmod objpool_kunit.ko in_turns="$IN_TURNS" seed="${SEED:?}" stores="${STORES:?}"
rmmod objpool_kunit objpool
