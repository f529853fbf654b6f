/* A client's request that other shards or etcd have a part in. Its session waits meanwhile. */
#pragma once

#include "engine/command/rights.h"
#include "net/routing/shard_map.h"

#include <stdatomic.h>

enum errand_kind {
    ERRAND_CATALOG,   /* the catalog's leader is to run it */
    ERRAND_EMERGENCY, /* the same, and failing that each shard's */
    ERRAND_BROADCAST,
    ERRAND_DRAIN,
    ERRAND_UNDRAIN,
    ERRAND_CONFIRM, /* it has run here, and the shards are to say that they have its change */
};

struct errand {
    atomic_uint references;
    enum errand_kind kind;
    int64_t made_ms;
    char tenant[TENANT_NAME_MAX + 1]; /* empty without tenants */
    uint32_t rights;
    struct buffer request; /* a binary frame */
    struct buffer reply;   /* the same; or for ERRAND_CONFIRM, a value in the session's format */
    atomic_bool is_done;   /* the reply is the server's from then on */

    /* For ERRAND_CONFIRM, as of the write */
    uint64_t epoch, batch, late_pauses;
    int64_t catalog_version;
};

/* The session has one reference, and whoever runs it another. Null is ignored. */
struct errand *errand_create(enum errand_kind kind, const struct tenant *tenant, int64_t now_ms);
struct errand *errand_ref(struct errand *errand);
void errand_unref(struct errand *errand);

/* Replies INCOMPLETE, with the names of the shards that have those bits. `map` may be null. */
void errand_reply_incomplete(struct reply *reply, const struct shard_map *map, uint64_t shards);

/* Whether that is the error. From the catalog's shard, it means that it has the change itself. */
bool errand_names_shards(const char *error);
