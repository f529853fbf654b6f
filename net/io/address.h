/* A host and a port, as people write them: "db1:7400", "10.0.0.1:7400" or "[::1]:7400". */
#pragma once

#include "shm/base/bytes.h"

#define ADDRESS_HOST_SIZE 256

struct address {
    char host[ADDRESS_HOST_SIZE];
    uint16_t port; /* zero for no address */
};

struct address_text {
    char text[ADDRESS_HOST_SIZE + sizeof "[]:65535"];
};

/* Each is false, and changes nothing, unless the host could be a name or a number. */
bool address_set(struct address *address, struct bytes host, uint16_t port);
bool address_parse(struct address *address, struct bytes text);

/* Whether it is "localhost" or a numeric loopback address. No name is looked up. */
bool address_is_loopback(const char *host);

struct address_text address_text(const struct address *address);

static inline bool address_equal(const struct address *a, const struct address *b)
{
    return a->port == b->port && strcmp(a->host, b->host) == 0;
}

struct socket_end {
    char text[80];
};

/* The numeric host and port of a TCP socket's peer, or of its own end. Else "local:0". */
struct socket_end address_of_socket(int fd, bool is_own);
