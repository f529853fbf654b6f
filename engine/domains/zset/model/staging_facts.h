/* The facts that each add several members to a staging set, which they begin if there is none. */
#pragma once

#include "engine/domains/zset/model/combination.h"

#define STAGING_STEP 16 /* members that one fact adds */

/*
 * The first two name ranks of a live set, rather than members. They are for a staging set that is
 * begun and installed within one savepoint, and so within one batch. No view or snapshot can reach
 * such a set, and a rollback frees it, so it takes no before-images. A result of millions thus fits
 * in one batch and in the undo area, while followers still apply it in small steps.
 */

/* Aggregates the weighted scores of a range of ranks with those that are there. */
struct staging_set_merged {
    struct bytes key, source;
    int64_t first, count;
    int64_t weight_bits; /* IEEE 754 */
    int64_t aggregate;
};

/* Adds the members at some of the ranks from `first` on, with these scores. */
struct staging_set_picked {
    struct bytes key, source;
    int64_t first;
    struct fact_numbers scores; /* each by staging_pack_score() */
};

/* A double's bytes in reverse, which makes most scores short in the log. */
static inline int64_t staging_pack_score(double score)
{
    return (int64_t)__builtin_bswap64((uint64_t)zset_bits(score));
}

/*
 * Adds members that are given in full. They come in order, so the tree is only appended to. Each
 * fact also grows the index well ahead toward `total`, while splitting a bucket costs little.
 *
 * A member is the LEB128 of its sort key less the one before (or less zero, modulo 2^64), the
 * LEB128 of its name's size, and the name.
 */
struct staging_set_filled {
    struct bytes key;
    int64_t total; /* how many members the set is to have */
    struct bytes members;
};

#define STAGING_MEMBERS_SIZE_MAX (STAGING_STEP * (10 + 2 + SHM_NAME_MAX))

/* Takes up to STAGING_STEP members off a sorted list, and encodes them at `space`. */
struct bytes staging_take_members(struct member_list *list, char *space);

extern const struct fact_type staging_set_merged, staging_set_picked, staging_set_filled;
