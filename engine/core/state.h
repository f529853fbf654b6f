/* The engine's state: one root in the segment, and the domains that hang from it. */
#pragma once

#include "engine/core/call.h"
#include "engine/core/fact.h"
#include "engine/core/state_config.h"
#include "engine/values/zones.h"
#include "shm/containers/packed_list.h"
#include "shm/heap/defrag.h"

struct root {
    int64_t time_ms; /* of the latest change, or of a manual clock */
    uint16_t manual_clock;
    uint16_t all_kinds_paused; /* as a kind's `paused` */
    shm_ref topics;

    struct packed_lists todos; /* by user */
    shm_ref shard;             /* zero on a lone node: see shard.h */
    uint32_t dropped_kinds;    /* that are still in the two structures below */
    struct index kinds;
    struct tree kinds_by_name;
    struct packed_lists runs; /* of reconciling, by user */
    int64_t last_run;

    struct index boards;
    struct index zsets;

    struct index coupons;
    struct packed_lists wallets; /* by user */
    int64_t last_grant;

    struct index sources;

    /* Each domain's indexes by name and by deadline. They lie apart, as every read copies the root.
     */
    shm_ref board_lists, key_lists, coupon_lists;
    uint32_t windowed_members; /* of all boards: those that have values in a window */
    int64_t ids_epoch;         /* in which ids were last skipped, or zero: see id_skip.h */
};

_Static_assert(sizeof(struct root) == 288, "shared layout");

struct long_wallets;
struct sharding;
struct watched_keys;

struct state {
    struct heap heap;
    struct defrag defrag;
    const struct root *root; /* always the latest */
    uint64_t events_kept;
    struct zones zones;
    struct long_wallets *long_wallets;                 /* a cache in private memory, or null */
    struct watched_keys *watched_keys;                 /* the host's, or null */
    const struct fact_type *fact_types[UINT8_MAX + 1]; /* by code */
    uint64_t implied_log_bytes; /* what facts that name their work would have logged in full */
    struct bytes applying;      /* the fact in hand, as the log has it */

    /* These are for a shard: see engine/sharding. */
    struct sharding *sharding; /* null until it is first needed */
    void (*note_fact)(struct state *state, const struct fact_type *type, const void *fact);
    uint64_t stall_wakes;   /* rises when a request that has stalled may be able to run */
    uint64_t courier_wakes; /* rises when there is a message to send */
};

/* The state must not move afterwards. */
int state_create(struct state *state, const struct state_options *options, struct failure *failure);
void state_destroy(struct state *state);

/* As heap_hand_over(), between passes of defragmentation. Caches are left behind. */
void state_hand_over(struct state *state, const struct state_options *options,
                     struct handover *handover);

static inline struct root *state_edit_root(struct state *state)
{
    return heap_edit(&state->heap, state->heap.segment.header->root);
}

/* Has each domain forget what it has cached of the changes since that undo position. */
void state_forget(struct state *state, uint64_t since);

/* As defrag_slice(), for all domains. */
bool state_defrag(struct state *state, size_t work, bool follows);

/* Null if this release has no such fact. */
const struct fact_type *state_fact_type(uint8_t code);

/* Takes stored facts off `facts` as it applies them. Fails with -EBADMSG, -ENOTSUP or -ENOMEM. */
int state_replay(struct state *state, struct bytes *facts);

/* The same for a few of them. Once the heap takes images, it may also fail with -EAGAIN. */
int state_replay_some(struct state *state, struct bytes *facts);

/* Clears the lazy-free queue, and runs every validator. Returns null, or what is wrong. */
const char *state_check(struct state *state);
