#!/bin/sh -e
# SPDX-License-Identifier: GPL-2.0
# dkms-sync.sh ACTIVE DIRECTORY RELEASE: after DKMS has installed or removed objpool for a kernel,
# make DIRECTORY a copy of ACTIVE, or remove it if there is none.
#
# ACTIVE is the headers of whichever version DKMS has installed for that kernel,
# so removing one version leaves another's in place.

scripts/install/withdraw.sh "$3"
rm -rf "$2"
[ ! -d "$1" ] || cp -R "$1" "$2"

# The modules that objpool-apply has converted follow objpool in and out.
[ ! -e /var/lib/objpool/applied ] || scripts/objpool-apply --refresh --kernel "$3"
