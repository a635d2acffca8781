#!/bin/sh -e
# SPDX-License-Identifier: GPL-2.0
# withdraw.sh RELEASE: delete a kernel's copies of the modules that objpool-apply has converted.
#
# Without objpool they cannot load, and yet hide the stock modules. So this needs nothing that can
# be broken or missing, as Python can.

if [ -d "/lib/modules/$1/updates/objpool-apply" ]; then
	rm -r "/lib/modules/$1/updates/objpool-apply"
	depmod "$1"
fi
