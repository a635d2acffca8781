#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make test-install

for module in objpool objpool_dropin client slab_client; do
	insmod $module.ko
done
cat /sys/kernel/debug/objpool
check "the loaded module has the version" [ "$(cat /sys/module/objpool/version)" = "$VERSION" ]
check "the client is in the table" [ "$(column 'my\\040client' active)" = 1 ]
check "the drop-in client is in the table" [ "$(column slab_client active)" = 1 ]
rmmod slab_client client objpool_dropin objpool
