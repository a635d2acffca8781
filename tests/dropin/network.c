// SPDX-License-Identifier: GPL-2.0
/* Sending an object and freeing it at once, as the network storage drivers do. */

#include <net/net_namespace.h>

#include "test.h"

#define MESSAGES	32
#define LENGTH		sizeof(struct item)

static int send(struct socket *sock, void *obj)
{
	struct msghdr msg = { .msg_flags = MSG_DONTWAIT };
	struct kvec vec = { obj, LENGTH };

	if (sendpage_ok(virt_to_page(obj)))
		return send_in_place(sock, obj, LENGTH);
	return kernel_sendmsg(sock, &msg, &vec, 1, LENGTH);
}

/* Nothing is received until all is sent, and by then each object has been used again. */
static void pass_messages(struct socket *from, struct socket *to)
{
	for (int i = 1; i <= MESSAGES; i++) {
		void *obj = memset(new_item(), i, LENGTH);

		EXPECT(send(from, obj) == LENGTH);
		kmem_cache_free(items, obj);
	}
	for (int i = 1; i <= MESSAGES; i++) {
		struct msghdr msg = {};
		char got[LENGTH];
		struct kvec vec = { got, LENGTH };

		EXPECT(kernel_recvmsg(to, &msg, &vec, 1, LENGTH, MSG_DONTWAIT) == LENGTH &&
		       !memchr_inv(got, i, LENGTH));
	}
}

static __maybe_unused void sent_and_freed(void)
{
	struct socket *from, *to;

	if (!EXPECT(!sock_create_kern(&init_net, AF_UNIX, SOCK_STREAM, 0, &from)))
		return;
	if (EXPECT(!sock_create_kern(&init_net, AF_UNIX, SOCK_STREAM, 0, &to))) {
		if (EXPECT(!from->ops->socketpair(from, to)))
			pass_messages(from, to);
		sock_release(to);
	}
	sock_release(from);
}

const struct test_case network_cases[] = {
#if IS_BUILTIN(CONFIG_UNIX)
	CASE(sent_and_freed),
#endif
	{}
};
