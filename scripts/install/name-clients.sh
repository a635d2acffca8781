#!/bin/sh -e
# SPDX-License-Identifier: GPL-2.0
# name-clients.sh RELEASE: objpool has just been installed for that kernel. Name the modules that
# were built against an earlier objpool, and say how to rebuild each. The kernel may refuse them at
# their next load, which could be months from now.

release=$1

# The command that rebuilds the module in this file
remedy() {
	name=${1##*/}
	for built in /var/lib/dkms/*/*/"$release"/*/module/"${name%%.ko*}".ko*; do
		[ -e "$built" ] || continue
		package=$(echo "$built" | cut -d/ -f5,6)
		echo "dkms build --force $package -k $release && dkms install --force $package -k $release"
		return
	done
	echo "build and install it again from its source"
}

# The kernel's own modules cannot be clients, and objpool-apply sees to its copies.
find "/lib/modules/$release/" \( -name kernel -o -name objpool-apply \) -prune -o \
	-type f -name '*.ko*' ! -name 'objpool_dropin.ko*' -print | while read -r module; do
	if modinfo -F depends "$module" 2>/dev/null | grep -qE '(^|,)objpool(_dropin)?(,|$)'; then
		echo "objpool: $module may not load, if it was built against an earlier objpool."
		echo "objpool: To rebuild it: $(remedy "$module")"
	fi
done
