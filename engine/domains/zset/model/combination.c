#include "engine/domains/zset/model/combination.h"

#include <math.h>
#include <stdlib.h>

#define STEP_LOOKUPS 2048 /* or one in each source, if that is more */
#define OPEN_WORK 4       /* what opening a source costs, in lookups */

/* In a difference, a source that is so many times smaller than the first is read, not searched. */
#define GATHERED_SHARE 4

double set_aggregate(enum set_aggregate aggregate, double before, double score)
{
    if (aggregate == AGGREGATE_SUM)
        return isnan(before + score) ? 0 : before + score;
    return (aggregate == AGGREGATE_MIN ? score < before : score > before) ? score : before;
}

double set_weigh(int64_t sort_key, double weight)
{
    double score = zset_score(sort_key) * weight;
    return isnan(score) ? 0 : score;
}

struct combination *combination_new(const hotshelf_value *keys, uint32_t count)
{
    size_t size = sizeof(struct combination) + count * sizeof(struct set_source);
    for (uint32_t i = 0; i < count; i++)
        size += keys[i].bytes.size;
    struct combination *combination = malloc(size);
    if (!combination)
        return NULL;
    *combination = (struct combination){.source_count = count};
    char *text = (char *)(combination->sources + count);
    for (uint32_t i = 0; i < count; i++) {
        struct bytes key = {keys[i].bytes.data, keys[i].bytes.size};
        combination->sources[i] = (struct set_source){bytes_keep(&text, key), 1, i};
    }
    return combination;
}

bool combination_free_some(struct combination *combination)
{
    return member_table_free_some(&combination->table) || member_list_free_some(&combination->kept);
}

void combination_free(struct combination *combination)
{
    while (combination && combination_free_some(combination))
        continue;
    free(combination);
}

static void open_source(struct zset *zset, struct call *call, const struct combination *combination,
                        const struct set_source *source)
{
    zset_open_at(zset, call->view, index_find(call->view, &call->root->zsets, source->key),
                 combination->time_ms);
}

/* Smallest first, as in Redis, since the order of a sum decides its rounding. */
static int compare_sizes(const void *left, const void *right)
{
    const struct set_source *a = left;
    const struct set_source *b = right;
    return a->ranks.count != b->ranks.count
               ? (a->ranks.count > b->ranks.count) - (a->ranks.count < b->ranks.count)
               : (a->position > b->position) - (a->position < b->position);
}

/* Puts the source that a difference walks after those that it gathers. */
static void plan_difference(struct combination *combination)
{
    struct set_source *sources = combination->sources;
    size_t at = 0;
    while (sources[at].position != 0)
        at++;
    struct set_source walked = sources[at];
    uint32_t gathered = 0;
    while ((uint64_t)sources[gathered].ranks.count * GATHERED_SHARE < walked.ranks.count)
        gathered++;
    memmove(sources + gathered + 1, sources + gathered, (at - gathered) * sizeof *sources);
    sources[gathered] = walked;
    combination->gathered = gathered;
}

uint64_t combination_begin(struct combination *combination, struct call *call)
{
    struct set_source *sources = combination->sources;
    combination->time_ms = call->now_ms;
    for (size_t i = 0; i < combination->source_count; i++) {
        if (call->reply)
            reply_pace(call->reply, i);
        struct zset zset;
        open_source(&zset, call, combination, &sources[i]);
        sources[i].ranks = combination->bounds ? rank_range_within(&zset, combination->bounds)
                                               : (struct rank_range){0, zset.count};
    }
    qsort(sources, combination->source_count, sizeof *sources, compare_sizes);
    combination->gathered = combination->operation == SET_UNION ? combination->source_count : 0;
    if (combination->operation == SET_DIFFERENCE)
        plan_difference(combination);
    uint64_t work = 0;
    for (size_t i = 0; i < combination->source_count; i++)
        work += sources[MIN(i, combination->gathered)].ranks.count;
    return work;
}

static bool has_failed(const struct combination *combination)
{
    return combination->table.list.failed || combination->kept.failed;
}

bool combination_is_done(const struct combination *combination, const struct call *call)
{
    return combination->source == MIN(combination->gathered + 1, combination->source_count) ||
           has_failed(combination) || call->view->lapped;
}

hotshelf_status combination_status(const struct combination *combination, struct call *call)
{
    return has_failed(combination)
               ? REFUSE(call, HOTSHELF_OOM, "there is no memory to work the result out in")
               : HOTSHELF_OK;
}

static void read_run(struct combination *combination, struct call *call, uint32_t most,
                     struct member_run *run)
{
    const struct set_source *source = run->source = &combination->sources[combination->source];
    uint32_t wanted = MIN(source->ranks.count - combination->walked, most);
    run->first = source->ranks.first + combination->walked;
    run->count = 0;
    run->kept = 0;
    combination->walked += wanted;
    if (combination->walked == source->ranks.count) {
        combination->source++;
        combination->walked = 0;
    }
    if (wanted == 0)
        return;
    struct zset zset;
    open_source(&zset, call, combination, source);
    if (call->view->lapped)
        return;
    struct zset_cursor cursor;
    zset_walk(&cursor, &zset, run->first, wanted, false);
    char *text = run->text;
    int64_t sort_key;
    for (struct bytes name; run->count < wanted && zset_next(&cursor, &sort_key, &name);) {
        run->names[run->count] = bytes_keep(&text, name);
        run->scores[run->count++] = set_weigh(sort_key, source->weight);
    }
}

static void hash_run(const struct combination *combination, const struct call *call,
                     const struct member_run *run, uint32_t *hashes)
{
    for (size_t i = 0; i < run->count; i++)
        hashes[i] = index_cursor_of(call->view, run->names[i]);
    member_table_prefetch(&combination->table, hashes, run->count);
}

static void gather(struct combination *combination, const struct call *call,
                   const struct member_run *run)
{
    uint32_t hashes[ZSET_FINDS_MAX];
    hash_run(combination, call, run, hashes);
    for (size_t i = 0; i < run->count; i++) {
        struct listed_member *member =
            member_table_find(&combination->table, hashes[i], run->names[i]);
        if (member)
            member->sort_key = zset_sort_key(set_aggregate(
                combination->aggregate, zset_score(member->sort_key), run->scores[i]));
        else
            member_table_add(&combination->table, hashes[i], run->names[i],
                             zset_sort_key(run->scores[i]));
    }
}

static void drop_gathered(const struct combination *combination, const struct call *call,
                          struct member_run *run)
{
    uint32_t hashes[ZSET_FINDS_MAX];
    hash_run(combination, call, run, hashes);
    for (size_t i = 0; i < run->count; i++)
        if (member_table_find(&combination->table, hashes[i], run->names[i]))
            run->kept &= ~(UINT64_C(1) << i);
}

static void search_source(const struct combination *combination, struct call *call,
                          const struct set_source *source, struct member_run *run)
{
    struct zset zset;
    open_source(&zset, call, combination, source);
    int64_t sort_keys[ZSET_FINDS_MAX];
    uint64_t found = zset_find_many(&zset, run->names, run->kept, sort_keys);
    if (combination->operation == SET_DIFFERENCE) {
        run->kept &= ~found;
        return;
    }
    for (run->kept = found; found; found &= found - 1) {
        size_t i = (size_t)__builtin_ctzll(found);
        run->scores[i] = set_aggregate(combination->aggregate, run->scores[i],
                                       zset_score(sort_keys[i]) * source->weight);
    }
}

size_t combination_step(struct combination *combination, struct call *call, struct member_run *run)
{
    if (combination->source < combination->gathered) {
        read_run(combination, call, ZSET_FINDS_MAX, run);
        gather(combination, call, run);
        return OPEN_WORK + run->count;
    }
    uint32_t share = STEP_LOOKUPS / (combination->source_count - combination->gathered);
    read_run(combination, call, MIN(MAX(share, 1), ZSET_FINDS_MAX), run);
    size_t work = OPEN_WORK + run->count;
    run->kept = run->count > 0 ? UINT64_MAX >> (ZSET_FINDS_MAX - run->count) : 0;
    if (combination->table.list.count > 0)
        drop_gathered(combination, call, run);
    for (size_t i = combination->gathered + 1; i < combination->source_count && run->kept; i++) {
        work += OPEN_WORK + (size_t)__builtin_popcountll(run->kept);
        search_source(combination, call, &combination->sources[i], run);
    }
    return work;
}

size_t combination_collect(struct combination *combination, struct call *call)
{
    struct member_run run;
    size_t work = combination_step(combination, call, &run);
    for (uint64_t rest = run.kept; rest; rest &= rest - 1) {
        size_t i = (size_t)__builtin_ctzll(rest);
        member_list_add(&combination->kept, run.names[i], zset_sort_key(run.scores[i]));
    }
    return work;
}

struct member_list *combination_result(struct combination *combination)
{
    return combination->operation == SET_UNION ? &combination->table.list : &combination->kept;
}
