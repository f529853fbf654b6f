#include "engine/domains/zset/model/zset_checkpoint.h"

#include "engine/checkpoint/loader.h"
#include "engine/checkpoint/saver.h"
#include "engine/core/fact_codec.h"
#include "engine/domains/zset/model/zset_facts.h"

#include <math.h>

/*
 * Its members follow, lowest first. A large set is loaded as large however few they are, since
 * range deletions later in the log apply differently to the two forms.
 */
struct saved_set {
    struct bytes key;
    int64_t members, expires_ms;
    int64_t space; /* an enum key_space */
    int64_t large;
};

static const struct fact_type saved_set;

static bool load_set(struct loader *loader, const void *data)
{
    const struct saved_set *record = data;
    struct state *state = loader->state;
    enum key_space space = (enum key_space)record->space;
    if (key_find(state, space, record->key) ||
        !loader_begin_run(loader, &saved_set, record->members))
        return false;
    struct zset_key *key = key_add(state, space, record->key, &loader->subject);
    key_set_expiry(state, loader->subject, record->expires_ms);
    if (!record->large)
        return true;
    struct large_set *large = key_make_large(&state->heap, key);
    return loader_size_index(loader, &large->ranking.members, record->members);
}

static const struct fact_field set_fields[] = {
    FACT_NAME(struct saved_set, key),
    FACT_NUMBER(struct saved_set, members, 1, INT32_MAX),
    FACT_OPTIONAL(struct saved_set, expires_ms, 0, INT64_MAX - 1),
    FACT_NUMBER(struct saved_set, space, 0, KEYS_STAGING),
    FACT_NUMBER(struct saved_set, large, 0, 1),
};

static const struct fact_type saved_set = {
    .code = 0xc0,
    FIELDS(set_fields),
    .load = load_set,
};

static bool load_member(struct loader *loader, const void *data)
{
    const struct zset_scored *record = data;
    struct tree_key entry = {.score = zset_flip(record->score_bits), .name = record->member};
    if (!loader_take(loader, &saved_set) || isnan(zset_score(entry.score)))
        return false;
    key_put(&loader->state->heap, loader->subject, &entry);
    return true;
}

static const struct fact_field member_fields[] = {
    FACT_NAME(struct zset_scored, member),
    FACT_NUMBER(struct zset_scored, score_bits, INT64_MIN, INT64_MAX),
};

FACT_CODEC(member_fields);

static const struct fact_type saved_member = {
    .code = 0xc1,
    FIELDS_WITH_CODEC(member_fields),
    .load = load_member,
    .is_indexed = true,
};

static bool load_tombstone(struct loader *loader, const void *data)
{
    const struct zset_range_deleted *record = data;
    struct state *state = loader->state;
    shm_ref ref = key_find(state, KEYS_LIVE, record->key);
    struct zset zset;
    if (loader->owed > 0)
        return false;
    zset_open_at(&zset, &state->heap.latest, ref, -1);
    if (!zset.large || zset.large->tombstone.count > 0 || record->count >= zset.count ||
        record->first + record->count > zset.count)
        return false;
    key_set_tombstone(state, ref, (uint32_t)record->first, (uint32_t)record->count);
    return true;
}

static const struct fact_field tombstone_fields[] = {
    FACT_NAME(struct zset_range_deleted, key),
    FACT_NUMBER(struct zset_range_deleted, first, 0, UINT32_MAX),
    FACT_NUMBER(struct zset_range_deleted, count, 1, UINT32_MAX),
};

static const struct fact_type saved_tombstone = {
    .code = 0xc2,
    FIELDS(tombstone_fields),
    .load = load_tombstone,
};

static void put_member(struct saver *saver, struct tree_key entry)
{
    saver_put(saver, &saved_member,
              &(struct zset_scored){.member = entry.name, .score_bits = zset_flip(entry.score)});
}

static void save_member(struct saver *saver, shm_ref ref, shm_ref body)
{
    const struct large_set *large = saver_peek(saver, body);
    put_member(saver, ranking_peek_key(&saver->view, &large->ranking, ref));
}

static void save_tombstone(struct saver *saver, shm_ref ref, shm_ref body)
{
    const struct large_set *large = saver_peek(saver, body);
    saver_put(saver, &saved_tombstone,
              &(struct zset_range_deleted){text_at(saver_peek(saver, ref), sizeof(struct zset_key)),
                                           large->tombstone.first, large->tombstone.count});
}

static void save_set(struct saver *saver, shm_ref ref, enum key_space space)
{
    const struct zset_key *key = saver_peek(saver, ref);
    const struct large_set *large = key->small_count ? NULL : saver_peek(saver, key->body);
    saver_put(saver, &saved_set,
              &(struct saved_set){text_at(key, sizeof *key),
                                  large ? large->ranking.order.count : key->small_count,
                                  key->expires_ms, space, large != NULL});
    struct bytes entries = {saver_peek(saver, key->body), key->small_size};
    for (struct tree_key entry = {0}; small_take(&entries, &entry);)
        put_member(saver, entry);
    if (large)
        saver_tree(saver, &large->ranking.order, save_member, key->body);
    if (large && large->tombstone.count > 0)
        saver_then(saver, save_tombstone, ref, key->body);
}

static void save_key(struct saver *saver, shm_ref ref, shm_ref subject)
{
    (void)subject;
    save_set(saver, ref, KEYS_LIVE);
}

static void save_staging_set(struct saver *saver, shm_ref ref, shm_ref subject)
{
    (void)subject;
    save_set(saver, ref, KEYS_STAGING);
}

static void save(struct saver *saver, shm_ref ref, shm_ref subject)
{
    const struct root *root = saver_peek(saver, ref);
    const struct key_lists *lists = saver_peek(saver, root->key_lists);
    saver_index(saver, &root->zsets, save_key, subject);
    saver_index(saver, &lists->staging_sets, save_staging_set, subject);
}

static const struct fact_type *const records[] = {&saved_set, &saved_member, &saved_tombstone};

const struct saved_form zset_saved_form = {
    .save = save,
    .records = records,
    .record_count = COUNT_OF(records),
};
