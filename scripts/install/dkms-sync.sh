#!/bin/sh -e
# SPDX-License-Identifier: GPL-2.0
# dkms-sync.sh ACTIVE DIRECTORY RELEASE: after DKMS has installed or removed objpool for a kernel,
# make DIRECTORY a copy of ACTIVE, or remove it if there is none.
#
# ACTIVE is the headers of whichever version DKMS has installed for that kernel,
# so removing one version leaves another's in place.

# DKMS also runs this when it removes a build that only-copy.sh has kept it from installing.
[ ! -d "/lib/modules/$3/updates/objpool" ] || exit 0

rm -rf "$2"
[ ! -d "$1" ] || cp -R "$1" "$2"

# The modules that objpool-apply has converted follow objpool in and out. If that tool cannot run,
# its hook still takes them out of the stock modules' way.
if [ -e /var/lib/objpool/applied ]; then
	scripts/objpool-apply --refresh --kernel "$3" || /etc/kernel/preinst.d/dkms-objpool-apply "$3"
fi

[ ! -d "$1" ] || scripts/install/name-clients.sh "$3"
