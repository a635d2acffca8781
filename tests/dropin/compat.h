/* SPDX-License-Identifier: GPL-2.0 */
/* Which of the calls under test this kernel has, and how it spells them. */
#ifndef OBJPOOL_DROPIN_TEST_COMPAT_H
#define OBJPOOL_DROPIN_TEST_COMPAT_H

#include <linux/bvec.h>
#include <linux/net.h>
#include <linux/slab.h>
#include <linux/socket.h>
#include <linux/uio.h>
#include <linux/version.h>

#include "tests/compat.h"

#define LINUX_SINCE(major, minor)	(LINUX_VERSION_CODE >= KERNEL_VERSION(major, minor, 0))

#if LINUX_SINCE(6, 12)
#define HAS_CACHE_ARGS
#define HAS_CHARGE	true
#else
#define HAS_CHARGE	false
#define kmem_cache_charge(obj, gfp)		false
#define kvrealloc(obj, size, gfp)		kvrealloc(obj, ksize(obj), size, gfp)
#endif

#if LINUX_SINCE(6, 18)
#define HAS_SHEAVES
#define HAS_NOLOCK
#endif

#if LINUX_SINCE(7, 3)
#define HAS_KVFREE_ATOMIC
#endif

/* Sends without a copy: the socket keeps a reference to the page. */
static inline int send_in_place(struct socket *sock, void *data, size_t len)
{
#if LINUX_SINCE(6, 5)
	struct msghdr msg = { .msg_flags = MSG_SPLICE_PAGES | MSG_DONTWAIT };
	struct bio_vec vec;

	bvec_set_virt(&vec, data, len);
	iov_iter_bvec(&msg.msg_iter, ITER_SOURCE, &vec, 1, len);
	return sock_sendmsg(sock, &msg);
#else
	return kernel_sendpage(sock, virt_to_page(data), offset_in_page(data), len, MSG_DONTWAIT);
#endif
}

/* Later slabs oops on kmem_cache_free(NULL, p), as they print the cache's name in their warning. */
#define SURVIVES_NO_CACHE	(LINUX_VERSION_CODE < KERNEL_VERSION(7, 0, 0))

#endif /* OBJPOOL_DROPIN_TEST_COMPAT_H */
