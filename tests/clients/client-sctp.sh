#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Two SCTP sockets pass messages to and fro over the loopback. Each message and each
# acknowledgement is a chunk, on both sides.

export CACHES=sctp_chunk
export KMALLOCS=1000

setup() {
	ip link set lo up
	echo none >/proc/sys/net/sctp/cookie_hmac_alg
}

work() {
	./pingpong 10000 100
}

verify() {
	check "messages of several chunks come back whole" ./pingpong 200 100000
	check "closing leaves no chunk" await active sctp_chunk 0
}

finish() {
	:
}
