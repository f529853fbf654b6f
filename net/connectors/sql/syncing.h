/* What the parts of `hotshelf sql sync` share. */
#pragma once

#include "net/connectors/sql/actions.h"
#include "net/connectors/sql/follower.h"
#include "net/connectors/sql/shards.h"
#include "net/toolkit/trouble.h"

#include <signal.h>
#include <stdatomic.h>

#define READ_COUNT 20000
#define HEARTBEAT_MS (10 * SECOND_MS) /* how often an idle mirror notes that it is up to date */

struct figures {
    const char *place;
    _Atomic int64_t lag, changes, errors;
    _Atomic int64_t behind_since_ms; /* zero while it has caught up */
};

/* How far it has come with one shard. */
struct progress {
    struct copier copier;
    int64_t read_id;   /* the last event that has been taken in */
    int64_t acked_id;  /* `settled_id` as last committed */
    int64_t target_id; /* its latest change, when that was last noted for all shards */
};

struct sync {
    struct mirror *mirror;
    struct sync_options options;
    const volatile sig_atomic_t *stopping;
    struct figures figures;
    struct trouble trouble;

    struct progress shards[SHARDS_MAX];
    size_t awaited; /* replies. Only a lone server owes any between turns */
    int64_t committed_ms, turn_began_ms, next_round_ms;
    bool is_caught_up;
    bool holds_gaps; /* shards that have one are not read */
};

static inline struct progress *sync_progress(struct sync *sync)
{
    return &sync->shards[mirror_shard_number(sync->mirror)];
}

/* In syncing.c: following the topic, and committing. */
bool sync_follow(struct sync *sync, bool blocks, bool looks_ahead);
bool sync_commit(struct sync *sync);
bool sync_acknowledge(struct sync *sync);
int sync_send_ack(struct mirror *mirror, int64_t id);
void sync_note_behind(struct sync *sync, bool is_behind);

/* Fails, because the chosen shard does not know the mirror as this database does. */
bool sync_refuse_stranger(struct mirror *mirror, const char *cause);

/* Fails once it has been told to stop. */
bool sync_goes_on(struct sync *sync);

/* In registration.c. */
bool sync_begin_copy(struct sync *sync);

/* Commits that no row counts as copied. */
bool sync_begin_scans(struct sync *sync);

/* Before any use of the chosen shard's changes. If the shard is new, the mirror registers there. */
bool sync_meet_shard(struct sync *sync);

/* In copying.c. */
bool sync_copy_table(struct sync *sync); /* the next that the first copy lacks */
bool sync_copy_round(struct sync *sync);
