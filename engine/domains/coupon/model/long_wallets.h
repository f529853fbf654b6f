/*
 * A cache of indexes for the long wallets that are in use, so that one change to such a wallet does
 * not cost a walk of it, in the server, on a follower or in recovery. A wallet gets an index once
 * it has been walked about as often as building one costs. So at worst, when more long wallets are
 * in use than the cache holds, the work is a small multiple of walking them.
 *
 * An index is freed, rather than repaired, when a change to its wallet is rolled back, when a
 * coupon changes in a way that bears on all its grants, and when its wallet is no longer long.
 */
#pragma once

#include "engine/domains/coupon/model/wallet_index.h"

#define WALLET_LONG 256 /* entries */

_Static_assert(WALLET_LONG * sizeof(struct claim_counts) > PACKED_LIST_PART_MAX,
               "a long wallet has several parts, so it does not move");

/* For one who would otherwise walk this long wallet. Null if it has to. */
struct wallet_index *long_wallets_use(struct state *state, shm_ref wallet);

/* The index that a wallet has now, or null. */
struct wallet_index *long_wallets_find(struct state *state, shm_ref wallet);

/* These tell a wallet's index, if it has one: see wallet_index_add() and wallet_index_remove(). */
void long_wallets_add(struct state *state, shm_ref wallet, struct packed_list_place place);
void long_wallets_remove(struct state *state, shm_ref wallet, const struct wallet_entry *entry,
                         bool leaves_counts);

/* Frees the indexes that have changed at this undo position or later. Zero frees everything. */
void long_wallets_forget(struct state *state, uint64_t since);

/* Frees a wallet's index, if it has one. */
void long_wallets_drop(struct state *state, shm_ref wallet);

/* These search a wallet, which may be zero, and use an index if it is long. */

/* Opens `cursor`, and moves it to the grant with this id, which may be forgotten. Null if none. */
const struct grant *wallet_find(struct packed_list_cursor *cursor, struct state *state,
                                shm_ref wallet, int64_t id);

/* The same for the first claim counts that are not needed. */
bool wallet_find_unneeded_counts(struct packed_list_cursor *cursor, struct state *state,
                                 shm_ref wallet);

/* All zero if it has none for that coupon. */
struct packed_list_place wallet_find_claim_counts(struct state *state, shm_ref wallet,
                                                  shm_ref coupon);

/* For an import: a grant of the coupon for which grant_is_repeated() holds, or null. */
const struct grant *wallet_find_imported(const struct call *call, struct state *state,
                                         shm_ref wallet, shm_ref coupon, struct bytes request_id);

struct claims wallet_count_claims(struct state *state, shm_ref wallet,
                                  const struct coupon_summary *summary);

/* limits_of_wallet() for that coupon. */
hotshelf_status wallet_check_room(struct state *state, shm_ref wallet, shm_ref coupon);
