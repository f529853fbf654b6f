/* Finds a cluster's shards, and works through them. A lone server counts as shard 0, with all
 * slots. */
#pragma once

#include "net/connectors/sql/server.h"

/* Connects to each shard afresh, and chooses the catalog's. */
bool shards_open(struct mirror *mirror);

/* Connects to any that are new in the map, unless that was read less than `age_ms` ago. */
bool shards_refresh(struct mirror *mirror, int64_t age_ms);

/* Chooses the next running shard after that one, which may be null. At the end, the catalog's. */
struct shard_link *shards_choose_next(struct mirror *mirror, struct shard_link *after);

// NOLINTBEGIN(bugprone-macro-parentheses): `shard` is a name that it declares
#define FOR_EACH_SHARD(mirror, shard)                                                              \
    for (struct shard_link *shard = NULL; (shard = shards_choose_next(mirror, shard));)
// NOLINTEND(bugprone-macro-parentheses)

/* Works on the chosen shard, and may pass over any key that server_covers() denies. */
typedef bool shard_pass(struct mirror *mirror, void *context);

/*
 * Makes passes until each slot has had one on a shard that served it all along. So a key that moves
 * is never missed, but may be met twice.
 */
bool shards_cover(struct mirror *mirror, shard_pass *pass, void *context);

/* The same for a table's rows. A table of the catalog takes one pass. */
bool shards_cover_table(struct mirror *mirror, enum mirror_table table, shard_pass *pass,
                        void *context);

/* Wait until all shards have what the catalog has now, or it has the counts that they have now. */
bool shards_await_catalog(struct mirror *mirror);
bool shards_await_reports(struct mirror *mirror);

enum standing {
    STANDING_FOLLOWED, /* the mirror has a position in the chosen shard's log */
    STANDING_NEW,      /* it has none, and has missed nothing there */
    STANDING_LOST,
};

bool shards_find_standing(struct mirror *mirror, enum standing *standing);

/* Whether the chosen shard, or every one, can give the changes that come after the mirror's. */
bool shards_chosen_knows_mirror(struct mirror *mirror, bool *is_known);
bool shards_know_mirror(struct mirror *mirror, bool *is_known);

/* Whether none has a kind, coupon, block, board or sorted set. */
bool shards_are_blank(struct mirror *mirror, bool *is_blank);
