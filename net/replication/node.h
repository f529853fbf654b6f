/*
 * The file `node`: which node a data directory is, and the highest epoch that it has seen. etcd
 * names nodes as having all the data, so a directory that is emptied or copied must become another.
 */
#pragma once

#include "engine/store/directory.h"

struct node {
    uint64_t id; /* zero until it takes part in replication */
    uint64_t epoch;
    bool is_keeping; /* a leader has lacked its data, which no checkpoint may now replace */
};

/* Zeros if there is no file. */
int node_read(struct node *node, const struct directory *directory, struct failure *failure);

/* Durable when it returns. Draws an id, if there is none. */
int node_write(struct node *node, const struct directory *directory, struct failure *failure);
