// SPDX-License-Identifier: GPL-2.0
/*
 * flows add|delete DATAPATH FIRST COUNT
 *
 * A flow of openvswitch for each of COUNT UDP source ports. It takes packets from
 * port 1 of the datapath to port 2 if the source port is even, and to 3 if it is odd.
 * The requests go in batches, as those of ovs-vswitchd do. ovs-dpctl can add flows too,
 * but its parsing of their text would be counted with the workload.
 */

#include <arpa/inet.h>
#include <err.h>
#include <linux/genetlink.h>
#include <linux/openvswitch.h>
#include <net/if.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define BATCH	50
#define SPACE	(BATCH * 512)

static char *buffer;
static size_t used;

static void *append(const void *data, size_t size)
{
	void *start = memcpy(buffer + used, data, size);

	used += NLA_ALIGN(size);
	return start;
}

static struct nlattr *begin_attribute(__u16 type)
{
	struct nlattr head = { .nla_type = type };

	return append(&head, sizeof(head));
}

static void end_attribute(struct nlattr *head)
{
	head->nla_len = buffer + used - (char *)head;
}

static void put(__u16 type, const void *data, size_t size)
{
	begin_attribute(type)->nla_len = NLA_HDRLEN + size;
	append(data, size);
}

static struct nlmsghdr *begin_request(__u16 family, __u8 command)
{
	struct nlmsghdr head = { .nlmsg_type = family, .nlmsg_flags = NLM_F_REQUEST };
	struct genlmsghdr generic = { .cmd = command, .version = 1 };
	struct nlmsghdr *start = append(&head, sizeof(head));

	append(&generic, sizeof(generic));
	return start;
}

static void end_request(struct nlmsghdr *head)
{
	head->nlmsg_len = buffer + used - (char *)head;
}

/* The kernel answers before send() returns. Returns the length of its answer, if any. */
static ssize_t submit(int sock)
{
	struct nlmsghdr *answer = (void *)buffer;
	ssize_t length;

	if (send(sock, buffer, used, 0) < 0)
		err(1, "send");
	used = 0;
	length = recv(sock, buffer, SPACE, MSG_DONTWAIT);
	if (length > 0 && answer->nlmsg_type == NLMSG_ERROR)
		errx(1, "refused: %s", strerror(-((struct nlmsgerr *)NLMSG_DATA(answer))->error));
	return length;
}

static __u16 find_family(int sock)
{
	struct nlmsghdr *request = begin_request(GENL_ID_CTRL, CTRL_CMD_GETFAMILY);
	struct nlattr *attribute;
	ssize_t length, at;

	put(CTRL_ATTR_FAMILY_NAME, OVS_FLOW_FAMILY, sizeof(OVS_FLOW_FAMILY));
	end_request(request);
	length = submit(sock);
	for (at = NLMSG_HDRLEN + GENL_HDRLEN; at < length; at += NLA_ALIGN(attribute->nla_len)) {
		attribute = (void *)(buffer + at);
		if (attribute->nla_type == CTRL_ATTR_FAMILY_ID)
			return *(__u16 *)(attribute + 1);
	}
	errx(1, "no family " OVS_FLOW_FAMILY);
}

/* A key, or with all ones its mask. */
static void put_match(__u16 type, __u32 port, __u16 ethertype, __u8 protocol, __u16 source)
{
	struct ovs_key_ipv4 ip = { .ipv4_proto = protocol };
	struct ovs_key_udp udp = { .udp_src = htons(source) };
	struct nlattr *match = begin_attribute(type);
	struct ovs_key_ethernet ethernet = {};
	__be16 wire_type = htons(ethertype);

	put(OVS_KEY_ATTR_IN_PORT, &port, sizeof(port));
	put(OVS_KEY_ATTR_ETHERNET, &ethernet, sizeof(ethernet));
	put(OVS_KEY_ATTR_ETHERTYPE, &wire_type, sizeof(wire_type));
	put(OVS_KEY_ATTR_IPV4, &ip, sizeof(ip));
	put(OVS_KEY_ATTR_UDP, &udp, sizeof(udp));
	end_attribute(match);
}

static void put_flow(__u16 family, const struct ovs_header *datapath, bool add, __u16 source)
{
	struct nlmsghdr *request = begin_request(family, add ? OVS_FLOW_CMD_NEW : OVS_FLOW_CMD_DEL);

	append(datapath, sizeof(*datapath));
	put_match(OVS_FLOW_ATTR_KEY, 1, ETH_P_IP, IPPROTO_UDP, source);
	if (add) {
		__u32 port = 2 + source % 2;
		struct nlattr *actions;

		request->nlmsg_flags |= NLM_F_CREATE | NLM_F_EXCL;
		put_match(OVS_FLOW_ATTR_MASK, -1, -1, -1, -1);
		actions = begin_attribute(OVS_FLOW_ATTR_ACTIONS);
		put(OVS_ACTION_ATTR_OUTPUT, &port, sizeof(port));
		end_attribute(actions);
	}
	end_request(request);
}

int main(int argc, char **argv)
{
	struct ovs_header datapath;
	int sock, first, count, i;
	__u16 family;
	bool add;

	if (argc != 5 || (strcmp(argv[1], "add") && strcmp(argv[1], "delete")))
		errx(2, "usage: flows add|delete DATAPATH FIRST COUNT");
	add = !strcmp(argv[1], "add");
	first = atoi(argv[3]);
	count = atoi(argv[4]);
	datapath.dp_ifindex = if_nametoindex(argv[2]);
	if (!datapath.dp_ifindex)
		err(1, "%s", argv[2]);
	sock = socket(AF_NETLINK, SOCK_RAW, NETLINK_GENERIC);
	if (sock < 0)
		err(1, "socket");
	buffer = calloc(1, SPACE);
	if (!buffer)
		err(1, "calloc");
	family = find_family(sock);

	for (i = 1; i <= count; i++) {
		put_flow(family, &datapath, add, first + i - 1);
		if (i % BATCH == 0 || i == count)
			submit(sock);
	}
	return 0;
}
