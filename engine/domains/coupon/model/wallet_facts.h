/* The facts that tidy and erase wallets. None of them is an event. */
#pragma once

#include "engine/domains/coupon/model/grant.h"

/*
 * A grant leaves its wallet, or a forgotten one is removed. If `id` is UNSET, and `is_grant` is not
 * 1, this removes the first claim counts that are not needed. The other fields are hints, which
 * save `apply` its searches.
 */
struct wallet_pruned {
    struct bytes user;
    int64_t id, is_grant;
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

/*
 * Removes the first few entries of a wallet, whatever they are. Their claims stay in their coupons'
 * totals, and a grant that was ready or held counts as having ended unused.
 */
struct wallet_erased {
    struct bytes user;
    int64_t entries;
};

/* How many of a wallet's first entries one such fact can remove. */
int64_t wallet_count_erasable(struct heap *heap, shm_ref wallet);

/* The same for a wallet that another shard has. Its entries leave their coupons' counts here. */
extern const struct fact_type wallet_left;

/* For applying facts: counts an entry that has come from another shard (1), or gone there (-1). */
void wallet_count_moved(struct state *state, const struct wallet_entry *entry, int change);

extern const struct fact_type wallet_pruned, wallet_swept, wallet_shrunk, wallets_rescanned,
    wallet_erased;
