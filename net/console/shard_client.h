/*
 * The console's connections to a sharded cluster, for one login. They are logged in as the visitor,
 * so each shard applies that tenant's rights itself. One thread at a time may use a client.
 */
#pragma once

#include "net/client/shards/router.h"
#include "net/toolkit/target.h"

#include <glib.h>

struct shard_client {
    char *tenant, *token; /* null without tenants */
    int64_t made_ms;
    hotshelf *handle;  /* null until it has connected */
    GHashTable *nodes; /* a handle to each node that has been asked about itself, by address */
};

/* It is not yet connected. */
struct shard_client *shard_client_create(const char *tenant, const char *token);
void shard_client_destroy(struct shard_client *client);

bool shard_client_has_login(const struct shard_client *client, const char *tenant,
                            const char *token);

/* These return 0, a status, or a negative errno. Every wait in them is short. */

/* To the target's nodes, with its TLS, unless it is connected already. */
int shard_client_connect(struct shard_client *client, const struct cli_target *target,
                         struct failure *failure);

/* The rest are for a client that has connected. */

/* The login's row of CLIENT INFO, from any shard that answers. The caller frees it. */
int shard_client_describe_login(struct shard_client *client, char **row);

/* The names of the shards that are in use or still running, for g_strfreev(). */
int shard_client_list(struct shard_client *client, char ***names, struct failure *failure);

/* From that shard or, with none, as the library routes it. The reply lasts until the next read. */
int shard_client_read(struct shard_client *client, const char *shard, const char *command,
                      const hotshelf_value *args, size_t count, const hotshelf_value **reply,
                      struct failure *failure);

/* A handle that connects to that node at its first call. It lasts as long as the client. */
hotshelf *shard_client_node(struct shard_client *client, const struct address *node);
