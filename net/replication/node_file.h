/*
 * The file `node`: which node a data directory is, its role, and the highest epoch that it has
 * seen. etcd names nodes as having all the data, so a directory that is emptied or copied must
 * become another node.
 */
#pragma once

#include "engine/wal/directory.h"
#include "net/io/address.h"

enum node_role {
    NODE_ALONE,    /* it has had neither a leader nor a follower */
    NODE_PROMOTED, /* it leads, and has had no follower since it began to */
    NODE_LEADER,   /* it leads, and a follower could have taken its place */
    NODE_FOLLOWER, /* it leads only once promoted; with etcd, every node is stored as this */
    NODE_UNKNOWN,  /* a file of the first format has no role */
};

struct node {
    uint64_t id; /* zero until it takes part in replication */
    uint64_t epoch;
    enum node_role role;
    struct address leader; /* that a follower without etcd was last pointed at; or none */
    bool is_keeping;       /* a leader has lacked its data, which no checkpoint may now replace */
};

/* Zeros if there is no file. */
int node_read(struct node *node, const struct directory *directory, struct failure *failure);

/*
 * Makes `next` the stored node, unless it is that already. Durable when it returns. Draws an id, if
 * there is none.
 */
int node_store(struct node *stored, struct node next, const struct directory *directory,
               struct failure *failure);
