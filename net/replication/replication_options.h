/* How a server is configured to replicate. All zeros is right for an embedded one. */
#pragma once

#include "net/io/address.h"

#define REPL_SOURCES_MAX 8

struct replication_options {
    bool is_possible; /* only the program can replicate, as it runs itself as the relay */
    bool has_relay;
    uint16_t relay_port;   /* zero lets the system choose */
    struct address leader; /* to follow from the start */
    bool is_remote;
    size_t source_count; /* all that --follow names, of which `leader` is the first */
    struct address sources[REPL_SOURCES_MAX];
    const char *host;           /* by which others reach this node; optional without etcd */
    const char *tenant, *token; /* to log in to a leader with */
};
