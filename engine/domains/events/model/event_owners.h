/*
 * Which tenant owns each event of the coupon topic. For each tenant this lists the numbers of its
 * events in the stream, so that reading and counting them costs nothing for the events of others.
 *
 * The numbers are stored in blocks. As with a stream, an append writes only bytes that no view
 * reaches. A block is freed some time after the stream has dropped the last of its events.
 */
#pragma once

#include "shm/containers/index.h"
#include "shm/containers/tree.h"

#define OWNER_BLOCK_EVENTS 126

struct event_owners {
    struct index by_name;
    struct tree blocks; /* all tenants' full blocks, by their last number */
    uint64_t unknown;   /* up to this number, events were dropped with no note of their owners */
};

/* A tenant. Its name follows. Its events are counted from 1. */
struct event_owner {
    struct tree blocks;  /* those that are full, by their last number */
    uint64_t count;      /* of its events, dropped ones included */
    uint64_t freed;      /* how many of those were in blocks that are freed */
    uint64_t last_freed; /* the number of the last such */
    uint64_t needed;     /* see owners_set_needed() */
    shm_ref tail;
    uint32_t unused;
};

struct owner_block {
    shm_ref owner;
    uint32_t unused;
    uint64_t numbers[OWNER_BLOCK_EVENTS];
};

_Static_assert(sizeof(struct event_owners) == 48 && sizeof(struct event_owner) == 64 &&
                   sizeof(struct owner_block) == 1016,
               "shared layout");

/* These take `owners` open for writing. `dropped` is the stream's. */
void owners_init(struct event_owners *owners);
void owners_free_dropped(struct heap *heap, struct event_owners *owners, uint64_t dropped);

/* Returns the tenant's `needed`. */
uint64_t owners_append(struct heap *heap, struct event_owners *owners, struct bytes name,
                       uint64_t number, uint64_t dropped);

/* Notes the first number that some consumer of the tenant's has not acknowledged, or zero. */
void owners_set_needed(struct heap *heap, struct event_owners *owners, struct bytes name,
                       uint64_t needed);

bool owners_have_dropped_block(struct view *view, const struct event_owners *owners,
                               uint64_t dropped);

/* All zeros for a tenant that has had no event. */
struct event_owner owners_find(struct view *view, const struct event_owners *owners,
                               struct bytes name);

/* How many of its events have this number or a lower one; but never fewer than `freed`. */
uint64_t owner_count_up_to(struct view *view, const struct event_owner *owner, uint64_t number);

/* The number of its nth event, for an n from `freed` to `count`. That of the 0th is 0. */
uint64_t owner_number_of(struct view *view, const struct event_owner *owner, uint64_t nth);

/* The validator. */
void owners_check(struct audit *audit, const struct event_owners *owners, uint64_t dropped,
                  uint64_t newest);
