#!/bin/sh -e
# SPDX-License-Identifier: GPL-2.0
# only-copy.sh make|dkms RELEASE: fail if objpool is installed for that kernel in the other way.
#
# The two ways share the directory of the headers. And modprobe would load one way's modules, while
# clients were built against the other's.

refuse() {
	echo "objpool: $1 has installed objpool for Linux $release, in $2." >&2
	echo "objpool: Nothing was changed. To remove that copy: $3" >&2
	exit 1
}

release=$2
copy=/lib/modules/$release/updates/objpool
if [ "$1" = dkms ]; then
	[ ! -d "$copy" ] || refuse "make install" "$copy" "run make uninstall in objpool's source"
elif find "/lib/modules/$release/" -name 'objpool.ko*' ! -path "$copy/*" 2>/dev/null | grep -q .; then
	# DKMS has this link for each kernel that it has installed a module for.
	for link in /var/lib/dkms/objpool/kernel-"$release"-*; do
		[ -L "$link" ] || continue
		# Another kernel's release may start with this one's. The last word is the architecture.
		[ "${link%-*}" = "/var/lib/dkms/objpool/kernel-$release" ] || continue
		version=$(readlink "$link" | cut -d/ -f1)
		refuse DKMS "/var/lib/dkms/objpool/$version" \
			"apt purge objpool-dkms, or dkms remove objpool/$version --all"
	done
fi
