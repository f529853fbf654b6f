/*
 * An index over one long wallet, in private memory, with which the writer finds an entry without
 * walking the wallet. It leads to the part of the packed list that has the entry: entries shift
 * within a part, but never leave it for another.
 *
 * It is derived data, and may be freed at any time. While it exists it must be told of each change
 * to its wallet. long_wallets.h sees to both.
 */
#pragma once

#include "engine/domains/coupon/model/claim_limits.h"

struct wallet_index;

/* Null for want of memory, or if the wallet's entries are not as the facts would leave them. */
struct wallet_index *wallet_index_build(struct state *state, shm_ref wallet);
void wallet_index_free(struct wallet_index *index);

size_t wallet_index_bytes(const struct wallet_index *index);

/* The undo position of the latest change that a rollback would make wrong. */
uint64_t wallet_index_changed_at(const struct wallet_index *index);

/* After an append. False if the index has no room left, and must be freed. */
bool wallet_index_add(struct wallet_index *index, struct packed_list_place place);

/* Before an entry is removed or, with `leaves_counts`, is replaced by claim counts. */
void wallet_index_remove(struct wallet_index *index, const struct wallet_entry *entry,
                         bool leaves_counts);

/* After a grant has changed state. This needs no undoing, as a time that is too early is safe. */
void wallet_index_due_by(struct wallet_index *index, const struct grant *grant, int64_t due_ms);

/* Moves a cursor that is open on the wallet to the grant with this id. Null if there is none. */
const struct grant *wallet_index_find(const struct wallet_index *index,
                                      struct packed_list_cursor *cursor, int64_t id);

/* The first part with an entry that is due by then. If zero, none is due before `*next_ms`. */
shm_ref wallet_index_first_due(struct wallet_index *index, int64_t until_ms, int64_t *next_ms);

/* All zero if the wallet has none for this coupon. */
struct packed_list_place wallet_index_claim_counts(const struct wallet_index *index,
                                                   shm_ref coupon);

struct claims wallet_index_claims(const struct wallet_index *index,
                                  const struct coupon_summary *summary);

/* The oldest grant of the coupon for which grant_is_repeated() holds, or null. */
const struct grant *wallet_index_repeated(const struct wallet_index *index, const struct call *call,
                                          shm_ref coupon, struct bytes request_id, bool is_import);

/* As limits_count_usages(), but it walks the wallet only once for each owner. */
void wallet_index_count_usage(struct wallet_index *index, struct wallet_usage *usage);
