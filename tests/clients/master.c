// SPDX-License-Identifier: GPL-2.0
/*
 * master FIRST COUNT SECONDS
 *
 * Stands in for the master of two ip_vs directors, which would be another machine. It
 * tells the backup on the loopback of COUNT UDP connections that last for SECONDS,
 * from the ports of 10.0.0.2 that start at FIRST, to the service 10.0.0.1:9. Those
 * from an even port have the server 10.0.1.2, and the others 10.0.2.2.
 */

#include <arpa/inet.h>
#include <err.h>
#include <linux/ip_vs.h>
#include <stddef.h>
#include <stdlib.h>

#define GROUP		0xe0000051	/* 224.0.0.81 */
#define GROUP_PORT	8848
#define BATCH		40		/* as many as fit in an Ethernet frame */

/* Version 1 of the protocol, for IPv4. */
struct connection {
	__u8 type, protocol;
	__be16 size;
	__be32 flags;
	__be16 state, client_port, service_port, server_port;
	__be32 mark, timeout, client, service, server;
};

struct message {
	__u8 reserved, id;
	__be16 size;
	__u8 count, version;
	__u16 spare;
	struct connection connections[BATCH];
};

static struct connection describe(int port, int seconds)
{
	return (struct connection) {
		.protocol = IPPROTO_UDP,
		.size = htons(sizeof(struct connection)),
		.flags = htonl(IP_VS_CONN_F_DROUTE | IP_VS_CONN_F_INACTIVE),
		.client_port = htons(port),
		.service_port = htons(9),
		.server_port = htons(9),
		.timeout = htonl(seconds),
		.client = htonl(0x0a000002),
		.service = htonl(0x0a000001),
		.server = htonl(port % 2 ? 0x0a000202 : 0x0a000102),
	};
}

static int connect_to_backup(void)
{
	struct sockaddr_in group = {
		.sin_family = AF_INET,
		.sin_port = htons(GROUP_PORT),
		.sin_addr.s_addr = htonl(GROUP),
	};
	struct in_addr loopback = { htonl(INADDR_LOOPBACK) };
	int sock = socket(AF_INET, SOCK_DGRAM, 0);

	if (sock < 0 ||
	    setsockopt(sock, IPPROTO_IP, IP_MULTICAST_IF, &loopback, sizeof(loopback)) ||
	    connect(sock, (struct sockaddr *)&group, sizeof(group)))
		err(1, "socket");
	return sock;
}

int main(int argc, char **argv)
{
	struct message message = { .version = 1 };
	int sock, port, end, seconds;
	size_t size;

	if (argc != 4)
		errx(2, "usage: master FIRST COUNT SECONDS");
	port = atoi(argv[1]);
	end = port + atoi(argv[2]);
	seconds = atoi(argv[3]);
	sock = connect_to_backup();

	while (port < end) {
		for (message.count = 0; message.count < BATCH && port < end; message.count++)
			message.connections[message.count] = describe(port++, seconds);
		size = offsetof(struct message, connections[message.count]);
		message.size = htons(size);
		if (send(sock, &message, size, 0) < 0)
			err(1, "send");
	}
	return 0;
}
