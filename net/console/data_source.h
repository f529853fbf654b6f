/* Where the page's data comes from: this node's shared memory, or the shards of its cluster. */
#pragma once

#include "net/console/login.h"
#include "net/console/shard_client.h"

/* Set one of the first two. The outcome starts as zeros. It serves one request. */
struct data_source {
    struct server_monitor *monitor;
    struct shard_client *shards;
    const char *shard;         /* optional: the one shard to ask */
    const struct login *login; /* with the monitor: the visitor's */

    /* Of the last read that failed: a status or a negative errno, and the cause. */
    int result;
    struct failure failure;
};

/*
 * Returns the reply, which lasts until the next read; or null. Once a read has found the data out
 * of reach, later ones fail at once, so that a request waits for a dead shard only once.
 */
const hotshelf_value *data_source_read(struct data_source *source, const char *command,
                                       hotshelf_value *args, size_t count);

/* The names of the shards to ask, or one empty name for a lone node; or null. The caller frees it.
 */
char **data_source_list_shards(struct data_source *source);
