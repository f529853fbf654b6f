#include "engine/zset/zset.h"

#include <math.h>

void zset_init(struct state *state)
{
    struct root *root = state_edit_root(state);
    root->zsets.name_offset = sizeof(struct zset);
}

const struct zset *zset_find(struct view *view, const struct root *root, struct bytes key,
                             struct zset *copy)
{
    shm_ref ref = index_find(view, &root->zsets, key);
    return ref ? view_fetch(view, ref, sizeof *copy, copy) : NULL;
}

static bool apply_scored(struct state *state, const void *data)
{
    const struct zset_scored *fact = data;
    struct tree_key key = {.score = zset_flip(fact->score_bits), .name = fact->member};
    if (isnan(zset_score(key.score)))
        return false;
    bool added;
    struct zset *zset =
        index_upsert(&state->heap, &state_edit_root(state)->zsets, fact->key, &added);
    if (added)
        ranking_init(&zset->ranking, TREE_TIES_BY_NAME);
    ranking_put(&state->heap, &zset->ranking, &key);
    return true;
}

static const struct fact_field scored_fields[] = {
    FACT_NAME(struct zset_scored, key),
    FACT_NAME(struct zset_scored, member),
    FACT_NUMBER(struct zset_scored, score_bits, INT64_MIN, INT64_MAX),
};

const struct fact_type zset_scored = {0x40, FIELDS(scored_fields), apply_scored};

static void check_zset(struct audit *audit, shm_ref ref, void *context)
{
    (void)context;
    const struct zset *zset = text_claim(audit, ref, sizeof *zset);
    if (zset && audit_that(audit, zset->ranking.order.count > 0, "a sorted set is empty"))
        ranking_check(audit, &zset->ranking);
}

void zset_check(struct audit *audit, const struct root *root)
{
    index_check(audit, &root->zsets, check_zset, NULL);
}
