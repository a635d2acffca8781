#!/bin/sh -e
# SPDX-License-Identifier: GPL-2.0
# dkms-sync.sh ACTIVE DIRECTORY: make DIRECTORY a copy of ACTIVE, or remove it if there is none.
#
# ACTIVE is the headers of whichever version DKMS has installed for a kernel,
# so removing one version leaves another's in place.

rm -rf "$2"
[ ! -d "$1" ] || cp -R "$1" "$2"
