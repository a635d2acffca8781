// SPDX-License-Identifier: GPL-2.0
/*
 * pingpong COUNT BYTES
 *
 * Sends COUNT messages of BYTES each over SCTP on the loopback, and has each sent back. No two
 * have the same content. Fails unless each arrives as it was sent, in both directions.
 */

#include <err.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MOST_BYTES	100000

static void pass(int from, int to, const char *message, size_t bytes)
{
	static char found[MOST_BYTES];
	ssize_t got;

	if (write(from, message, bytes) != (ssize_t)bytes)
		err(1, "write");
	for (size_t done = 0; done < bytes; done += got) {
		got = read(to, found + done, bytes - done);
		if (got <= 0)
			err(1, "read");
	}
	if (memcmp(found, message, bytes))
		errx(1, "a message has changed on its way");
}

int main(int argc, char **argv)
{
	struct sockaddr_in address = {
		.sin_family = AF_INET,
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
	int listener = socket(AF_INET, SOCK_STREAM, IPPROTO_SCTP);
	int client = socket(AF_INET, SOCK_STREAM, IPPROTO_SCTP), server;
	size_t bytes = argc == 3 ? atol(argv[2]) : 0;
	socklen_t length = sizeof(address);
	static char message[MOST_BYTES];

	if (bytes < sizeof(long) || bytes > MOST_BYTES)
		errx(2, "usage: pingpong COUNT BYTES");
	if (bind(listener, (void *)&address, length) || listen(listener, 1) ||
	    getsockname(listener, (void *)&address, &length) ||
	    connect(client, (void *)&address, length))
		err(1, "connect");
	server = accept(listener, NULL, NULL);

	for (long serial = atol(argv[1]); serial; serial--) {
		memset(message, serial, bytes);
		memcpy(message, &serial, sizeof(serial));
		pass(client, server, message, bytes);
		pass(server, client, message, bytes);
	}
	return 0;
}
