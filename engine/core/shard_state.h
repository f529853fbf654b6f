/* The part of a shard's state that its host may see too. shard.h has the rest. */
#pragma once

#include "engine/values/hash_slot.h"

/* These are stored. */
enum move_stage {
    MOVE_NONE,
    /* At the source: */
    MOVE_COPYING,
    MOVE_FROZEN,   /* writes to the slots wait, until the map has decided */
    MOVE_RELEASED, /* the slots are the target's, which may not know that yet */
    MOVE_DELETING,
    MOVE_ABORTED, /* the slots stay, and the target may not know that yet */
    /* At the target: */
    MOVE_IMPORTING,
    MOVE_CONFIRMED, /* it has all their data, and may no longer give up by itself */
    MOVE_DISCARDING,
};

/* Null for MOVE_NONE. */
static inline const char *move_stage_word(int64_t stage)
{
    static const char *const words[] = {NULL,        "copying",   "frozen",
                                        "released",  "deleting",  "aborted",
                                        "importing", "confirmed", "discarding"};
    return words[stage];
}

/* A shard takes part in one move at a time. It has no key of another's slots outside that. */
struct move {
    int64_t id; /* rises with each move of one source */
    int64_t stage, peer;
    int64_t first, last; /* slots */
    int64_t pages;       /* that the target has taken in */
    int64_t was_frozen;
};

struct shard_state {
    int64_t cluster; /* a random id, which every message has */
    int64_t number, catalog_number;
    int64_t map_version; /* in which its slots last changed */

    /*
     * The catalog's version rises with each change. Another shard has all the changes up to its
     * `catalog_version`, all the pauses up to `catalog_heard`, and none beyond `catalog_newest`.
     */
    int64_t catalog_version, catalog_heard, catalog_newest;
    int64_t catalog_era;          /* changes if the catalog's shard may have lost writes */
    int64_t catalog_kinds_paused; /* `all_kinds_paused`, as the catalog has it */
    int64_t borrowers;            /* in the catalog's shard: a bit for each that has slots */

    int64_t last_move;
    struct move move;
};

static inline struct slot_range move_range(const struct move *move)
{
    return (struct slot_range){(uint16_t)move->first, (uint16_t)move->last};
}

/* It changes whenever a move gets any further. Only a leader counts records and deletes. */
struct move_progress {
    struct move move;
    int64_t records; /* that have been sent */
    int64_t deletion_place;
};

enum slot_access { SLOT_SERVED, SLOT_IN_TRANSIT, SLOT_ELSEWHERE };

/* Why a request on a shard has to wait for another shard. The host then runs it again. */
enum stall { STALL_NONE, STALL_FOR_STOCK, STALL_FOR_OTHER };
