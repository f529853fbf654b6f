#include "engine/domains/zset/model/zset_check.h"

#include "engine/domains/zset/model/zset_facts.h"

struct keys_check {
    const struct key_lists *lists;
    uint32_t expiries, tombstones;
};

static void check_small(struct audit *audit, const struct zset_key *key)
{
    struct bytes all = {audit_claim(audit, key->body, key->small_size), key->small_size};
    uint32_t count = 0;
    struct bytes rest = all;
    for (struct tree_key entry; all.data && rest.size <= all.size && small_take(&rest, &entry);
         count++) {
        uint32_t rank = 0;
        small_find(all, entry.name, &(int64_t){0}, &rank);
        audit_that(audit, rank == count && small_rank(all, &entry) == count,
                   "a small set is out of order, or has a name twice");
    }
    audit_that(audit, rest.size == 0 && count == key->small_count, "a small set is miscounted");
}

static void check_large(struct audit *audit, const struct zset_key *key)
{
    const struct large_set *large = audit_claim(audit, key->body, sizeof *large);
    if (!large)
        return;
    uint32_t stored = large->ranking.order.count;
    if (audit_that(audit,
                   large->tombstone.count < stored &&
                       large->tombstone.first <= stored - large->tombstone.count,
                   "a sorted set is empty, or its tombstone is not within it"))
        ranking_check(audit, &large->ranking);
}

static void check_key(struct audit *audit, shm_ref record, void *context)
{
    struct keys_check *check = context;
    const struct zset_key *key = text_claim(audit, record, sizeof *key);
    if (key)
        (key->small_count ? check_small : check_large)(audit, key);
    if (!key || audit->fault)
        return;
    if (key->expires_ms != UNSET) {
        check->expiries++;
        deadline_index_check_record(audit, &check->lists->expiries,
                                    (struct deadline){key->expires_ms, record});
    }
    if (key_with_tombstone(audit->heap, record)) {
        check->tombstones++;
        deadline_index_check_record(audit, &check->lists->tombstones, (struct deadline){0, record});
    }
}

void zset_check(struct audit *audit, const struct root *root)
{
    struct keys_check check = {audit_claim(audit, root->key_lists, sizeof *check.lists)};
    if (!check.lists)
        return;
    index_check(audit, &root->zsets, check_key, &check);
    index_check(audit, &check.lists->staging_sets, check_key, &check);
    deadline_index_check(audit, &check.lists->expiries, check.expiries);
    deadline_index_check(audit, &check.lists->tombstones, check.tombstones);
}
