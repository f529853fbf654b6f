/*
 * The file `node`: which node a data directory is, its role, and the highest epoch that it has
 * seen. etcd lists a node by its id as having all the data, so a directory that is emptied or
 * copied must get a new id.
 */
#pragma once

#include "engine/runtime/replica.h"
#include "engine/wal/directory.h"
#include "net/io/address.h"

enum stored_role {
    STORED_ALONE,    /* it has had neither a leader nor a follower */
    STORED_PROMOTED, /* it leads, and has had no follower since it began to */
    STORED_LEADER,   /* it leads, and a follower could have taken its place */
    STORED_FOLLOWER, /* it leads only once promoted; with etcd, every node is stored as this */
    STORED_UNKNOWN,  /* a file of the first format has no role */
};

enum stored_region {
    REGION_NONE,
    REGION_REMOTE,   /* a remote follower, until a promotion's first batch is synced */
    REGION_PROMOTED, /* it was one, and has led ever since */
    REGION_SETTLING, /* between those two, for a shard: it has yet to agree with the others */
};

struct node_record {
    uint64_t id; /* zero until it takes part in replication */
    uint64_t epoch;
    enum stored_role role;
    struct address leader; /* that a follower without etcd was last pointed at; or none */
    bool keeps_data;       /* it has writes that a leader lacked, so it refuses any checkpoint */
    enum stored_region region;
};

struct node_file {
    const struct directory *directory;
    bool stores_leader; /* false with etcd, which says whom to follow */
    struct node_record stored;
};

/* Fills in `stored`, with zeros if there is no file. */
int node_file_read(struct node_file *file, struct failure *failure);

/*
 * Each is durable when it returns, and writes nothing if nothing changes. A record with no id gets
 * a random one.
 */
int node_file_store(struct node_file *file, struct node_record next, struct failure *failure);
int node_file_store_epoch(struct node_file *file, uint64_t epoch, bool keeps_data,
                          struct failure *failure);
int node_file_store_following(struct node_file *file, const struct address *leader_or_null,
                              struct failure *failure);

/* Forgets all but that it is a follower, of which kind, and whose. The next store gives it a new
 * id. */
void node_file_forget(struct node_file *file);

/* The highest epoch that this node has seen: the file's, or else its engine's. */
uint64_t node_file_epoch_seen(const struct node_file *file, const struct engine *engine);
