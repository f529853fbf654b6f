/*
 * A run is one reconciliation that TODO.SYNC.BEGIN has allowed. Runs are numbered across all users
 * and kinds, so a todo's `last_run` tells whether a direct call changed it after any given run
 * began.
 *
 * A user's runs for a kind are forgotten once their tickets have expired. No ticket comes back to
 * life: the next run counts all earlier ones as applied.
 */
#pragma once

#include "engine/domains/todo/model/kind.h"
#include "engine/values/uint48.h"

#define TICKET_DAYS 7

/* What is kept of one user's runs for one kind. */
struct runs {
    int64_t last_granted, granted_ms; /* 0 and UNSET if there has been none */
    int64_t last_applied;             /* or expired, if that is later */
};

/* A user's tickets for a kind expire together, TICKET_DAYS after the latest was given. */
static inline bool runs_have_expired(struct runs runs, int64_t now_ms)
{
    return runs.last_granted == 0 || now_ms - runs.granted_ms >= TICKET_DAYS * DAY_MS;
}

/* The same, as an entry of the user's packed list. */
struct run_entry {
    uint16_t size;
    struct uint48 last_granted, granted_ms, last_applied;
    shm_ref kind;
};

_Static_assert(sizeof(struct run_entry) == 24, "shared layout");

static inline struct runs runs_unpack(const struct run_entry *entry)
{
    return (struct runs){uint48_value(entry->last_granted), uint48_value(entry->granted_ms),
                         uint48_value(entry->last_applied)};
}

/* Fills in a new entry. */
static inline void runs_fill(struct heap *heap, struct run_entry *entry, shm_ref kind,
                             struct runs runs)
{
    *entry = (struct run_entry){entry->size, uint48_of(runs.last_granted),
                                uint48_of(runs.granted_ms), uint48_of(runs.last_applied), kind};
    kind_edit_counts(heap, kind)->referrers++;
}

/* When a run was granted. Only the latest's time is kept, so any other gets the earliest. */
static inline int64_t runs_ticket_ms(struct runs runs, int64_t run)
{
    return run == runs.last_granted ? runs.granted_ms : 0;
}

struct runs runs_find(struct call *call, struct bytes user, shm_ref kind);

/* A ticket is a run's number with check bits, so that one for another user or kind is refused. */
int64_t run_ticket(int64_t run, struct bytes user, struct bytes kind);

/* Zero if it is no ticket for that user and kind. */
int64_t run_of_ticket(int64_t ticket, struct bytes user, struct bytes kind);

struct run_fact {
    struct bytes user, kind;
    int64_t run;
};

extern const struct fact_type run_granted, run_applied, runs_forgotten;

/* For applying facts: removes a user's runs for one kind. False if there are none. */
bool runs_erase_first(struct state *state, struct bytes user);

/* Adds the entries to `found`, by their kind's serial. */
void runs_check(struct audit *audit, const struct root *root, struct kind_counts *found);
