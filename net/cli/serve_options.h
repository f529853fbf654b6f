/* The flags of `hotshelf serve`. */
#pragma once

#include "net/election/etcd_login.h"
#include "net/node/node.h"

struct serve_options {
    struct node_options node;
    const char *etcd, *cluster, *shard;
    struct etcd_login etcd_login;
    int64_t lease_seconds;
    uint32_t threads; /* zero if it is not given */
    bool has_ack;
    const char *flags_path;
    char **file_words; /* which the options may point into */
};

/* Exits, saying why, if they cannot be used. */
void serve_options_read(struct serve_options *given, int argc, char **argv);
void serve_options_free(struct serve_options *given);

/* Those on which other nodes, clients or the stored data depend. The caller frees the text. */
char *serve_options_fixed(const struct serve_options *given);
