/* What the two ends agree on. A datagram is a header, then a packet; with no packet, it ends the press. */
#ifndef LINK_H
#define LINK_H

#define _POSIX_C_SOURCE 200809L

#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "lrac.h"

#define PACKET_FRAMES 4
#define HEADER_BYTES 4 /* A number for this press of the button, then the packet's; 16 bits each, high byte first. */
#define DATAGRAM_BYTES (HEADER_BYTES + LRAC_PACKET_BYTES(PACKET_FRAMES, LRAC_MAX_STAGES))

/* A UDP socket, after `attach`, which is bind or connect. */
static int open_link(const char *host, const char *port, int (*attach)(int, const struct sockaddr *, socklen_t))
{
    const struct addrinfo hints = {.ai_socktype = SOCK_DGRAM};
    struct addrinfo *address;
    const int problem = getaddrinfo(host, port, &hints, &address);
    if (problem) {
        fprintf(stderr, "error: %s:%s: %s\n", host, port, gai_strerror(problem));
        exit(2);
    }
    const int link = socket(address->ai_family, SOCK_DGRAM, 0);
    if (link < 0 || attach(link, address->ai_addr, address->ai_addrlen)) {
        perror("error");
        exit(2);
    }
    freeaddrinfo(address);
    return link;
}

#endif
