#include "engine/domains/zset/model/zset_checkpoint.h"

#include "engine/checkpoint/loader.h"
#include "engine/checkpoint/saver.h"
#include "engine/domains/zset/model/zset_facts.h"

#include <math.h>

/* Its members follow, lowest first. A large set stays one, as later cuts differ between the two. */
struct set_begun {
    struct bytes key;
    int64_t members, expires_ms, aside, large;
};

static const struct fact_type set_begun;

static bool load_set(struct loader *loader, const void *data)
{
    const struct set_begun *record = data;
    struct state *state = loader->state;
    if (key_find(state, record->aside, record->key) ||
        !loader_begin_run(loader, &set_begun, record->members))
        return false;
    struct zset_key *key = key_add(state, record->aside, record->key, &loader->subject);
    key_set_expiry(state, loader->subject, record->expires_ms);
    if (!record->large)
        return true;
    struct large_set *large = key_make_large(&state->heap, key);
    return loader_size_index(loader, &large->ranking.members, record->members);
}

static const struct fact_field set_fields[] = {
    FACT_NAME(struct set_begun, key),
    FACT_NUMBER(struct set_begun, members, 1, INT32_MAX),
    FACT_OPTIONAL(struct set_begun, expires_ms, 0, INT64_MAX - 1),
    FACT_NUMBER(struct set_begun, aside, 0, 1),
    FACT_NUMBER(struct set_begun, large, 0, 1),
};

static const struct fact_type set_begun = {0xc0, FIELDS(set_fields), .load = load_set};

static bool load_member(struct loader *loader, const void *data)
{
    const struct zset_scored *record = data;
    struct tree_key entry = {.score = zset_flip(record->score_bits), .name = record->member};
    if (!loader_take(loader, &set_begun) || isnan(zset_score(entry.score)))
        return false;
    key_put(&loader->state->heap, loader->subject, &entry);
    return true;
}

static const struct fact_field member_fields[] = {
    FACT_NAME(struct zset_scored, member),
    FACT_NUMBER(struct zset_scored, score_bits, INT64_MIN, INT64_MAX),
};

static const struct fact_type member_kept = {0xc1, FIELDS(member_fields), .load = load_member,
                                             .is_indexed = true};

/* Ranks of a set that have been removed, but are still stored. */
static bool load_hole(struct loader *loader, const void *data)
{
    const struct zset_cut *record = data;
    struct state *state = loader->state;
    shm_ref ref = key_find(state, false, record->key);
    struct zset zset;
    if (loader->owed > 0)
        return false;
    zset_open_at(&zset, &state->heap.latest, ref, -1);
    if (!zset.large || zset.large->hole_count > 0 || record->count >= zset.count ||
        record->first + record->count > zset.count)
        return false;
    key_set_hole(state, ref, (uint32_t)record->first, (uint32_t)record->count);
    return true;
}

static const struct fact_field hole_fields[] = {
    FACT_NAME(struct zset_cut, key),
    FACT_NUMBER(struct zset_cut, first, 0, UINT32_MAX),
    FACT_NUMBER(struct zset_cut, count, 1, UINT32_MAX),
};

static const struct fact_type hole_kept = {0xc2, FIELDS(hole_fields), .load = load_hole};

static void put_member(struct saver *saver, struct tree_key entry)
{
    saver_put(saver, &member_kept,
              &(struct zset_scored){.member = entry.name, .score_bits = zset_flip(entry.score)});
}

static void save_member(struct saver *saver, shm_ref ref, shm_ref body)
{
    const struct large_set *large = saver_peek(saver, body);
    put_member(saver, ranking_peek_key(&saver->view, &large->ranking, ref));
}

static void save_hole(struct saver *saver, shm_ref ref, shm_ref body)
{
    const struct large_set *large = saver_peek(saver, body);
    saver_put(saver, &hole_kept,
              &(struct zset_cut){text_at(saver_peek(saver, ref), sizeof(struct zset_key)),
                                 large->hole_first, large->hole_count});
}

static void save_set(struct saver *saver, shm_ref ref, bool aside)
{
    const struct zset_key *key = saver_peek(saver, ref);
    const struct large_set *large = key->small_count ? NULL : saver_peek(saver, key->body);
    saver_put(saver, &set_begun,
              &(struct set_begun){text_at(key, sizeof *key),
                                  large ? large->ranking.order.count : key->small_count,
                                  key->expires_ms, aside, large != NULL});
    struct bytes entries = {saver_peek(saver, key->body), key->small_size};
    for (struct tree_key entry = {0}; small_take(&entries, &entry);)
        put_member(saver, entry);
    if (large)
        saver_tree(saver, &large->ranking.order, save_member, key->body);
    if (large && large->hole_count > 0)
        saver_then(saver, save_hole, ref, key->body);
}

static void save_key(struct saver *saver, shm_ref ref, shm_ref subject)
{
    (void)subject;
    save_set(saver, ref, false);
}

static void save_aside(struct saver *saver, shm_ref ref, shm_ref subject)
{
    (void)subject;
    save_set(saver, ref, true);
}

static void save(struct saver *saver, shm_ref ref, shm_ref subject)
{
    const struct root *root = saver_peek(saver, ref);
    const struct key_lists *lists = saver_peek(saver, root->key_lists);
    saver_index(saver, &root->zsets, save_key, subject);
    saver_index(saver, &lists->asides, save_aside, subject);
}

static const struct fact_type *const records[] = {&set_begun, &member_kept, &hole_kept};

const struct saved_form zset_saved_form = {save, records, COUNT_OF(records)};
