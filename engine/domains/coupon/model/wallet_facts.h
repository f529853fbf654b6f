/* The facts with which background work tidies wallets. None of them is an event. */
#pragma once

#include "engine/domains/coupon/model/grant.h"

/*
 * Removes a grant from a wallet or, if `id` is UNSET, the first claim counts that are not needed.
 * The other fields are hints, which save `apply` its searches.
 */
struct wallet_pruned {
    struct bytes user;
    int64_t id;
    shm_ref wallet;
    struct packed_list_cursor *cursor;      /* is on that entry, and stays valid */
    struct packed_list_place *claim_counts; /* last used, if before the cursor; or zeros */
};

/* Nothing of this user's is due before `next_ms`. */
struct wallet_swept {
    struct bytes user;
    int64_t next_ms;
};

struct wallets_rescanned {
    int64_t number;
};

/*
 * Moves a wallet that wallet_is_loose() to as little memory as it needs. A packed list does not
 * shrink by itself, and claim counts may keep one for years.
 */
struct wallet_shrunk {
    struct bytes user;
};

/* Whether it is short, and would fit in half of the memory that it takes. */
bool wallet_is_loose(struct heap *heap, shm_ref wallet);

extern const struct fact_type wallet_pruned, wallet_swept, wallet_shrunk, wallets_rescanned;
