/*
 * A follower's state cannot be rolled back or replaced in place. Instead its engine is closed, its
 * files are changed, and it recovers as at a start. Requests wait meanwhile; attached readers do
 * not.
 */
#pragma once

#include "engine/wal/batch.h"
#include "net/replication/relay_process.h"
#include "net/replication/staleness.h"

struct engine;

enum reload_kind {
    RELOAD_NONE,
    RELOAD_UNCHANGED, /* recovers from the same files */
    RELOAD_TRUNCATE,  /* first drops the batches after `last` */
    RELOAD_FETCHED,   /* first installs the checkpoint that was fetched from the leader */
};

struct reload {
    enum reload_kind kind;
    struct batch_header last; /* the batch that the log is to end with */
    uint64_t size;            /* of the fetched checkpoint */
    uint64_t doubtful;        /* for history_judge() */
};

/* No other may be under way. */
void reload_begin(struct reload *reload, struct engine *engine, const struct reload *wanted);

/* Each turn, until the kind is RELOAD_NONE again. An error is final. */
int reload_advance(struct reload *reload, struct server *server, struct relay_process *relay,
                   struct staleness *staleness, uint64_t stored_epoch, struct failure *failure);
