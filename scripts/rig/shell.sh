#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make shell

insmod objpool.ko
exec </dev/console >/dev/console 2>&1
echo "objpool.ko is loaded, and these are at hand. Ctrl-D ends the guest."
ls
setsid cttyhack sh || true
