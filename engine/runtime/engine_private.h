/* What is behind the engine's handle, for its own parts and for tests. */
#pragma once

#include "engine/checkpoint/checkpointer.h"
#include "engine/domains/events/tasks/event_loader.h"
#include "engine/domains/events/tasks/event_spill.h"
#include "engine/runtime/applier.h"
#include "engine/runtime/engine.h"
#include "engine/runtime/purge.h"
#include "engine/tasks/scheduler.h"
#include "engine/wal/wal_end_marker.h"

/* Under HOTSHELF_ACK_MEMORY, a batch of this size is written without further delay. */
#define BACKGROUND_BYTES MIB

/*
 * An engine is in doubt when it has recovered a batch that may never have reached a follower. It
 * shows nothing until a follower has that batch, or a leader is known to have it.
 *
 * It opens as a follower, in doubt or not. engine_change_role() has the transitions.
 */
enum engine_role {
    ENGINE_FOLLOWER,
    ENGINE_FOLLOWER_IN_DOUBT,
    ENGINE_LEADER,
    ENGINE_LEADER_IN_DOUBT,
};

/* Each leads only to a later one, except that a pause may be called off. */
enum engine_phase {
    ENGINE_RUNNING,
    ENGINE_PAUSING,   /* see engine_pause() */
    ENGINE_FINISHING, /* see engine_finish() */
    ENGINE_ABANDONED, /* see engine_abandon() */
};

/* See id_skip.h. */
struct id_debt {
    bool has_crashed, is_copy;
    bool is_owed; /* a skip is to come, and no write may precede it */
    /* Under HOTSHELF_ACK_MEMORY, writes wait for this batch's sync, or a crash could hide it. */
    uint64_t guard_batch;
    uint64_t marker_batch; /* once this one is synced, a copy's marker can go; or zero */
};

/* See stock_guard.h. */
struct stock_guard {
    bool is_owed;
    uint32_t next_serial;
};

/* See event_store.h. */
struct event_store {
    struct event_catalog catalog;
    struct event_spill spill;
    struct event_loader loader;
    uint64_t loads_seen; /* the loader's `endings`, when transactions were last woken */

    /* While nothing is under way, most commits do not look at the events. */
    bool looks;       /* this commit does, or else the next is to */
    bool has_skipped; /* one has not, since the last that did */
    int64_t next_look_ms;
    uint64_t next_look_logged; /* this and the next count the bytes of all facts logged */
    uint64_t logged_limit;     /* at which the events may have taken all their room */

    bool owes_retention; /* at the last look, the stored --events was not this node's */
    bool is_behind;      /* events must leave memory before any more come */
    bool evicts_next;    /* there is more to evict than one commit could */
    size_t batch_limit;  /* no write starts once the open batch is this large */
};

struct engine {
    struct writer writer;
    struct scheduler scheduler;
    struct checkpointer checkpointer;
    struct wal_end_marker end_marker;
    struct applier applier;
    struct event_store events;
    struct purge purge;
    struct id_debt id_debt;
    struct stock_guard stock_guard;
    struct probe_space probes;    /* see engine_probe() */
    struct failure image_failure; /* see engine_image_failure() */
    hotshelf_ack ack;
    enum engine_role role;
    enum engine_phase phase;

    int64_t clock_ms;            /* the latest wall time seen; other times here are monotonic */
    bool rewinds;                /* see engine_rewind() */
    int64_t tasks_rest_until_ms; /* after they found no memory */

    uint64_t open_batch;
    uint64_t published_batch;
    uint64_t sealed_position; /* the view that includes the batch before the open one */
    uint64_t before_sealed;   /* the log's last batch when that one was sealed */
    int64_t mark_due_ms; /* for an empty batch, which shows a later start that the last one did */
    /* Under HOTSHELF_ACK_MEMORY: since when facts have been waiting, and being synced. */
    int64_t unwritten_since_ms, syncing_since_ms;

    bool transaction_writes;
    struct writer_savepoint transaction;

    /* The host sets these, through replica.h. Their defaults are those of a server on its own. */
    bool takes_writes;
    int64_t lease_until_ms;
    uint64_t replicated;
};

static inline void engine_change_role(struct engine *engine, enum engine_role next)
{
    static const uint8_t allowed[] = {
        [ENGINE_FOLLOWER] = 1 << ENGINE_LEADER,
        [ENGINE_FOLLOWER_IN_DOUBT] =
            1 << ENGINE_FOLLOWER | 1 << ENGINE_LEADER | 1 << ENGINE_LEADER_IN_DOUBT,
        [ENGINE_LEADER] = 1 << ENGINE_FOLLOWER,
        [ENGINE_LEADER_IN_DOUBT] = 1 << ENGINE_FOLLOWER | 1 << ENGINE_LEADER,
    };
    INVARIANT(next == engine->role || allowed[engine->role] & 1 << next);
    engine->role = next;
}

/* The first step of opening, which needs no state yet. */
void engine_init(struct engine *engine, const struct engine_options *options, struct files *files);

/* A call that may emit facts, with no request. */
struct call engine_call(struct engine *engine, struct refusal *refusal);

/* Ends the open batch, if it has anything. */
void engine_seal(struct engine *engine);

/* Shows readers all that has been sealed. */
void engine_publish_sealed(struct engine *engine);

/* When the next write of the log or of its end marker is due, or UNSET. */
int64_t engine_commit_due_ms(const struct engine *engine);

/* Adds the engine's own tasks to its scheduler. */
void engine_add_tasks(struct engine *engine);
