/*
 * A follower's state cannot go backwards, or jump. For that its engine is closed, its files are
 * put right, and it recovers as at a start. Requests wait meanwhile; attached readers do not.
 */
#pragma once

#include "engine/wal/batch.h"
#include "shm/base/failure.h"

struct server;

struct reload {
    enum { RELOAD_NONE, RELOAD_AS_IT_IS, RELOAD_CUT, RELOAD_FETCHED } kind;
    struct batch_header last; /* that is to be */
    uint64_t size;            /* of the checkpoint that was fetched */
    uint64_t doubtful;        /* for history_judge() */
};

void reload_begin(struct server *server, const struct reload *reload);

/* Each turn, until the kind is RELOAD_NONE again. An error is final. */
int reload_advance(struct server *server, struct failure *failure);
