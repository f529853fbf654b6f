#include "engine/domains/zset/model/union_facts.h"

#include "engine/domains/zset/model/zset_facts.h"

#include "shm/containers/tree_queue.h"

#include <math.h>

#define MEMBER_LOG_BYTES 24 /* about what a fact for one member takes */

void union_run_read(struct union_run *run, const struct zset *source, uint32_t first, double weight,
                    const struct zset *staging)
{
    struct zset_cursor cursor;
    zset_walk(&cursor, source, first, run->count, false);
    struct probe probes[PROBES_MAX];
    size_t count = 0;
    for (int64_t sort_key; count < run->count && zset_next(&cursor, &sort_key, &run->names[count]);
         count++) {
        double score = zset_score(sort_key) * weight;
        run->scores[count] = isnan(score) ? 0 : score;
        probe_clear(&probes[count]);
        if (staging->large)
            probe_name(&probes[count], &staging->large->ranking.members, run->names[count]);
    }
    INVARIANT(count == run->count);
    probe_run(source->view, probes, count);
}

double union_combine(enum union_aggregate aggregate, double before, double score)
{
    score = aggregate == AGGREGATE_SUM   ? before + score
            : aggregate == AGGREGATE_MIN ? MIN(before, score)
                                         : MAX(before, score);
    return isnan(score) ? 0 : score;
}

static struct tree_key entry_of(struct bytes name, double score)
{
    return (struct tree_key){.score = zset_sort_key(score), .name = name};
}

static void merge_into_small(struct heap *heap, shm_ref record, enum union_aggregate aggregate,
                             struct bytes name, double score)
{
    struct zset staging;
    zset_open_at(&staging, &heap->latest, record, -1);
    int64_t before;
    if (zset_find(&staging, name, &before, NULL))
        score = union_combine(aggregate, zset_score(before), score);
    struct tree_key entry = entry_of(name, score);
    key_put(heap, record, &entry);
}

static void merge_into_large(struct heap *heap, struct ranking *ranking,
                             enum union_aggregate aggregate, struct bytes name, double score)
{
    struct ranking_member member;
    if (ranking_find(&heap->latest, ranking, name, &member))
        score = union_combine(aggregate, zset_score(member.key.score), score);
    struct tree_key entry = entry_of(name, score);
    if (!member.record) {
        ranking_put(heap, ranking, &member, &entry);
    } else if (entry.score != member.key.score) {
        /* As ranking_put(), whose before-images would add up to a copy of the whole result. */
        tree_prepare_moves(heap);
        memcpy(heap_unreached(heap, member.record, 0), &entry.score, sizeof entry.score);
        tree_move(heap, &ranking->order, &member.key, &entry, member.record);
    }
}

static bool apply_merged(struct state *state, const void *data)
{
    const struct staging_set_merged *fact = data;
    struct heap *heap = &state->heap;
    shm_ref record = key_find(state, KEYS_STAGING, fact->key);
    struct zset source;
    struct zset staging;
    zset_open_at(&source, &heap->latest, key_find(state, KEYS_LIVE, fact->source), -1);
    zset_open_at(&staging, &heap->latest, record, -1);
    if (fact->first + fact->count > source.count)
        return false;
    double weight;
    memcpy(&weight, &fact->weight_bits, sizeof weight);
    struct union_run run = {(uint32_t)fact->count};
    union_run_read(&run, &source, (uint32_t)fact->first, weight, &staging);

    state->implied_log_bytes += (uint64_t)fact->count * MEMBER_LOG_BYTES;
    enum union_aggregate aggregate = (enum union_aggregate)fact->aggregate;
    for (size_t i = 0; i < run.count; i++) {
        const struct zset_key *key = record ? heap_peek(heap, record) : NULL;
        if (!key) {
            key_add(state, KEYS_STAGING, fact->key, &record);
            struct tree_key entry = entry_of(run.names[i], run.scores[i]);
            key_put(heap, record, &entry);
        } else if (key->small_count > 0) {
            merge_into_small(heap, record, aggregate, run.names[i], run.scores[i]);
        } else {
            struct large_set *large = heap_edit(heap, key->body);
            merge_into_large(heap, &large->ranking, aggregate, run.names[i], run.scores[i]);
        }
    }
    return true;
}

static const struct fact_field merged_fields[] = {
    FACT_NAME(struct staging_set_merged, key),
    FACT_NAME(struct staging_set_merged, source),
    FACT_NUMBER(struct staging_set_merged, first, 0, UINT32_MAX),
    FACT_NUMBER(struct staging_set_merged, count, 1, UNION_MERGE_STEP),
    FACT_NUMBER(struct staging_set_merged, weight_bits, INT64_MIN, INT64_MAX),
    FACT_NUMBER(struct staging_set_merged, aggregate, AGGREGATE_SUM, AGGREGATE_MAX),
};

const struct fact_type staging_set_merged = {
    .code = 0x7c,
    FIELDS(merged_fields),
    .apply = apply_merged,
    .effort = UNION_MERGE_STEP,
};
