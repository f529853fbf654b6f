#include "engine/domains/zset/model/staging_facts.h"

#include "engine/core/fact_codec.h"
#include "engine/domains/zset/model/zset_facts.h"
#include "shm/containers/tree_queue.h"

#include <math.h>

#define MEMBER_LOG_BYTES 24 /* about what a member takes where it is logged in full */
#define BUCKETS_PER_FILL 16

_Static_assert(STAGING_STEP == FACT_NUMBERS_MAX, "a picked fact has a score for each rank");

/* The members that one fact adds. The names last while their source does. */
struct staged {
    size_t count;
    struct tree_key each[STAGING_STEP];
};

static bool is_large(const struct heap *heap, shm_ref record)
{
    return record && ((const struct zset_key *)heap_peek(heap, record))->small_count == 0;
}

static struct ranking *edit_ranking(struct heap *heap, shm_ref record)
{
    shm_ref body = ((const struct zset_key *)heap_peek(heap, record))->body;
    return &((struct large_set *)heap_edit(heap, body))->ranking;
}

/* Finds all the names side by side, which also brings their buckets to the cache. */
static void look_up(struct heap *heap, const struct ranking *ranking, const struct staged *staged,
                    struct name_lookup *lookups)
{
    struct name_lookup *asked[STAGING_STEP];
    for (size_t i = 0; i < staged->count; i++) {
        lookups[i].index = ranking->members;
        lookups[i].name = staged->each[i].name;
        asked[i] = &lookups[i];
    }
    index_find_many(&heap->latest, asked, staged->count);
}

/* Keeps the ranks whose bit is in `chosen`. False unless they all exist. */
static bool read_source(struct state *state, struct bytes key, int64_t first, uint32_t chosen,
                        struct staged *staged)
{
    struct zset source;
    zset_open_at(&source, &state->heap.latest, key_find(state, KEYS_LIVE, key), -1);
    uint32_t span = chosen ? 32 - (uint32_t)__builtin_clz(chosen) : 0;
    if (span == 0 || first + span > source.count)
        return false;
    struct zset_cursor cursor;
    zset_walk(&cursor, &source, (uint32_t)first, span, false);
    staged->count = 0;
    for (struct tree_key member = {0}; zset_next(&cursor, &member.score, &member.name);
         chosen >>= 1)
        if (chosen & 1)
            staged->each[staged->count++] = member;
    state->implied_log_bytes += staged->count * MEMBER_LOG_BYTES;
    return true;
}

static int64_t aggregate_keys(enum set_aggregate aggregate, int64_t before, int64_t sort_key)
{
    return zset_sort_key(set_aggregate(aggregate, zset_score(before), zset_score(sort_key)));
}

static void merge_into_small(struct heap *heap, shm_ref record, enum set_aggregate aggregate,
                             struct tree_key entry)
{
    const struct zset_key *key = heap_peek(heap, record);
    int64_t before;
    if (small_find((struct bytes){heap_peek(heap, key->body), key->small_size}, entry.name, &before,
                   &(uint32_t){0}))
        entry.score = aggregate_keys(aggregate, before, entry.score);
    key_put(heap, record, &entry);
}

static void merge_into_large(struct heap *heap, struct ranking *ranking,
                             enum set_aggregate aggregate, struct tree_key entry)
{
    struct ranking_member member;
    if (!ranking_find(&heap->latest, ranking, entry.name, &member)) {
        ranking_put(heap, ranking, &member, &entry);
        return;
    }
    entry.score = aggregate_keys(aggregate, member.key.score, entry.score);
    if (entry.score == member.key.score)
        return;
    /* As ranking_put(), whose before-images would add up to a copy of the whole result. */
    tree_prepare_moves(heap);
    memcpy(heap_unreached(heap, member.record, 0), &entry.score, sizeof entry.score);
    tree_move(heap, &ranking->order, &member.key, &entry, member.record);
}

static bool apply_merged(struct state *state, const void *data)
{
    const struct staging_set_merged *fact = data;
    struct heap *heap = &state->heap;
    struct staged staged;
    if (!read_source(state, fact->source, fact->first, (1U << fact->count) - 1, &staged))
        return false;
    shm_ref record = key_find(state, KEYS_STAGING, fact->key);
    if (is_large(heap, record))
        look_up(heap, edit_ranking(heap, record), &staged, (struct name_lookup[STAGING_STEP]){0});
    double weight;
    memcpy(&weight, &fact->weight_bits, sizeof weight);
    enum set_aggregate aggregate = (enum set_aggregate)fact->aggregate;
    for (size_t i = 0; i < staged.count; i++) {
        struct tree_key entry = staged.each[i];
        entry.score = zset_sort_key(set_weigh(entry.score, weight));
        if (!record)
            key_add(state, KEYS_STAGING, fact->key, &record);
        if (((const struct zset_key *)heap_peek(heap, record))->body && is_large(heap, record))
            merge_into_large(heap, edit_ranking(heap, record), aggregate, entry);
        else
            merge_into_small(heap, record, aggregate, entry);
    }
    return true;
}

static const struct fact_field merged_fields[] = {
    FACT_NAME(struct staging_set_merged, key),
    FACT_NAME(struct staging_set_merged, source),
    FACT_NUMBER(struct staging_set_merged, first, 0, UINT32_MAX),
    FACT_NUMBER(struct staging_set_merged, count, 1, STAGING_STEP),
    FACT_NUMBER(struct staging_set_merged, weight_bits, INT64_MIN, INT64_MAX),
    FACT_NUMBER(struct staging_set_merged, aggregate, AGGREGATE_SUM, AGGREGATE_MAX),
};

const struct fact_type staging_set_merged = {
    .code = 0x7c,
    FIELDS(merged_fields),
    .apply = apply_merged,
    .effort = STAGING_STEP,
};

static bool is_certainly_new(const struct name_lookup *lookups, size_t position)
{
    bool is_new = !lookups[position].record;
    for (size_t i = 0; i < position; i++)
        is_new &= lookups[i].hash != lookups[position].hash;
    return is_new;
}

/* Gives each member its score, in an index that is first grown toward `total`. */
static bool put_staged(struct state *state, struct bytes key, const struct staged *staged,
                       uint32_t total)
{
    struct heap *heap = &state->heap;
    for (size_t i = 0; i < staged->count; i++)
        if (isnan(zset_score(staged->each[i].score)))
            return false;
    shm_ref record = key_find(state, KEYS_STAGING, key);
    if (!is_large(heap, record)) {
        if (!record)
            key_add(state, KEYS_STAGING, key, &record);
        for (size_t i = 0; i < staged->count; i++)
            key_put(heap, record, &staged->each[i]);
        return true;
    }
    struct ranking *ranking = edit_ranking(heap, record);
    for (size_t i = 0; i < BUCKETS_PER_FILL && index_grow(heap, &ranking->members, total);)
        i++;
    struct name_lookup lookups[STAGING_STEP];
    look_up(heap, ranking, staged, lookups);
    for (size_t i = 0; i < staged->count; i++) {
        if (is_certainly_new(lookups, i))
            ranking_put(heap, ranking, &(struct ranking_member){0}, &staged->each[i]);
        else
            key_put(heap, record, &staged->each[i]);
    }
    return true;
}

static bool apply_picked(struct state *state, const void *data)
{
    const struct staging_set_picked *fact = data;
    struct staged staged;
    if (!read_source(state, fact->source, fact->first, fact->scores.given, &staged))
        return false;
    uint32_t rest = fact->scores.given;
    for (size_t i = 0; i < staged.count; i++, rest &= rest - 1) {
        uint64_t packed = (uint64_t)fact->scores.each[__builtin_ctz(rest)];
        staged.each[i].score = zset_flip((int64_t)__builtin_bswap64(packed));
    }
    return put_staged(state, fact->key, &staged, 0);
}

static const struct fact_field picked_fields[] = {
    FACT_NAME(struct staging_set_picked, key),
    FACT_NAME(struct staging_set_picked, source),
    FACT_NUMBER(struct staging_set_picked, first, 0, UINT32_MAX),
    FACT_NUMBERS(struct staging_set_picked, scores, INT64_MIN, INT64_MAX),
};

const struct fact_type staging_set_picked = {
    .code = 0x49,
    FIELDS(picked_fields),
    .apply = apply_picked,
    .effort = STAGING_STEP,
};

struct bytes staging_take_members(struct member_list *list, char *space)
{
    uint8_t *end = (uint8_t *)space;
    uint64_t last = 0;
    const struct listed_member *member;
    for (size_t i = 0; i < STAGING_STEP && (member = member_list_take(list)); i++) {
        struct bytes name = listed_name(member);
        end = field_put_varint(field_put_varint(end, (uint64_t)member->sort_key - last), name.size);
        bytes_copy(end, name);
        end += name.size;
        last = (uint64_t)member->sort_key;
    }
    return (struct bytes){space, (size_t)((char *)end - space)};
}

static bool decode_members(struct bytes input, struct staged *staged)
{
    uint64_t sort_key = 0;
    for (staged->count = 0; input.size > 0;) {
        uint64_t rise;
        uint64_t size;
        if (staged->count == STAGING_STEP || !field_take_varint(&input, &rise) ||
            !field_take_varint(&input, &size) || size > MIN(input.size, SHM_NAME_MAX))
            return false;
        sort_key += rise;
        staged->each[staged->count++] =
            (struct tree_key){.score = (int64_t)sort_key, .name = {input.data, size}};
        input = (struct bytes){input.data + size, input.size - size};
    }
    return staged->count > 0;
}

static bool apply_filled(struct state *state, const void *data)
{
    const struct staging_set_filled *fact = data;
    struct staged staged;
    return decode_members(fact->members, &staged) &&
           put_staged(state, fact->key, &staged, (uint32_t)fact->total);
}

static const struct fact_field filled_fields[] = {
    FACT_NAME(struct staging_set_filled, key),
    FACT_NUMBER(struct staging_set_filled, total, 1, UINT32_MAX),
    {FACT_FIELD_TEXT, offsetof(struct staging_set_filled, members), 0, STAGING_MEMBERS_SIZE_MAX},
};

const struct fact_type staging_set_filled = {
    .code = 0x4a,
    FIELDS(filled_fields),
    .apply = apply_filled,
    .effort = STAGING_STEP / 2,
};
