#include "engine/domains/zset/tasks/union.h"

#include "engine/core/writer.h"
#include "engine/domains/zset/model/zset_facts.h"
#include "engine/domains/zset/tasks/key_delete.h"
#include "engine/tasks/future.h"

#include <math.h>
#include <stdlib.h>

static int compare_keys(const void *a, const void *b)
{
    return bytes_compare(*(const struct bytes *)a, *(const struct bytes *)b);
}

static int compare_sizes(const void *left, const void *right)
{
    const struct union_source *a = left;
    const struct union_source *b = right;
    return a->members != b->members ? (a->members > b->members) - (a->members < b->members)
                                    : (a->position > b->position) - (a->position < b->position);
}

struct union_progress *union_new(struct bytes destination, const hotshelf_value *keys,
                                 uint32_t count)
{
    size_t text_size = destination.size;
    for (uint32_t i = 0; i < count; i++)
        text_size += keys[i].bytes.size;
    struct union_progress *progress =
        malloc(sizeof *progress + count * sizeof(struct union_source) +
               (count + 1) * sizeof(struct bytes) + text_size);
    if (!progress)
        return NULL;
    *progress = (struct union_progress){.source_count = count,
                                        .keys = (struct bytes *)(progress->sources + count)};
    char *text = (char *)(progress->keys + count + 1);
    for (uint32_t i = 0; i < count; i++) {
        progress->keys[i] =
            bytes_keep(&text, (struct bytes){keys[i].bytes.data, keys[i].bytes.size});
        progress->sources[i] =
            (struct union_source){.key = progress->keys[i], .weight = 1, .position = i};
    }
    progress->destination = progress->keys[count] = bytes_keep(&text, destination);
    qsort(progress->keys, count + 1, sizeof *progress->keys, compare_keys);
    return progress;
}

static void open_source(struct zset *zset, struct call *call, const struct union_progress *progress,
                        size_t source)
{
    zset_open_at(zset, call->view,
                 index_find(call->view, &call->root->zsets, progress->sources[source].key),
                 progress->time_ms);
}

static shm_ref find_staging_set(struct call *call, struct bytes key)
{
    return index_find(call->view, &key_lists_of(&call->writer->state)->staging_sets, key);
}

uint64_t union_size_sources(struct call *call, struct union_progress *progress)
{
    uint64_t total = 0;
    progress->time_ms = call->now_ms;
    for (size_t i = 0; i < progress->source_count; i++) {
        struct zset zset;
        open_source(&zset, call, progress, i);
        total += progress->sources[i].members = zset.count;
    }
    qsort(progress->sources, progress->source_count, sizeof *progress->sources, compare_sizes);
    return total;
}

static hotshelf_status add(struct call *call, const struct union_progress *progress,
                           struct bytes name, double score)
{
    struct zset staging;
    zset_open_at(&staging, call->view, find_staging_set(call, progress->destination), 0);
    int64_t sort_key;
    if (zset_find(&staging, name, &sort_key, NULL)) {
        double before = zset_score(sort_key);
        score = progress->aggregate == AGGREGATE_SUM   ? before + score
                : progress->aggregate == AGGREGATE_MIN ? MIN(before, score)
                                                       : MAX(before, score);
        if (score == before)
            return HOTSHELF_OK;
    }
    return writer_emit(
        call, HEAP_GROW, &staging_set_scored,
        &(struct zset_scored){progress->destination, name, zset_bits(isnan(score) ? 0 : score)});
}

static void plan(struct probe *probe, struct view *view, const struct tree_key *key)
{
    (void)view;
    double score = *(const double *)probe->subject + (key ? zset_score(key->score) : 0);
    if (key)
        probe_tree(probe, &probe->ranking->order, *key);
    probe_tree(probe, &probe->ranking->order,
               (struct tree_key){zset_sort_key(score), 0, probe->member});
}

static hotshelf_status add_some(struct call *call, struct union_progress *progress,
                                struct budget *budget)
{
    struct zset source;
    struct zset staging;
    open_source(&source, call, progress, progress->source);
    zset_open_at(&staging, call->view, find_staging_set(call, progress->destination), 0);
    struct zset_cursor cursor;
    zset_walk(&cursor, &source, progress->rank, MIN(source.count - progress->rank, PROBES_MAX),
              false);
    struct bytes names[PROBES_MAX];
    double scores[PROBES_MAX];
    struct probe probes[PROBES_MAX];
    size_t count = 0;
    for (int64_t sort_key; count < PROBES_MAX && zset_next(&cursor, &sort_key, &names[count]);
         count++) {
        double score = zset_score(sort_key) * progress->sources[progress->source].weight;
        scores[count] = isnan(score) ? 0 : score;
        probes[count].subject = &scores[count];
        if (staging.large)
            ranking_probe(&probes[count], call->view, &staging.large->ranking, names[count], plan);
    }
    probe_run(call->view, probes, staging.large ? count : 0);
    budget->spent += (count + 1) * TASK_FACT_WORK;
    hotshelf_status status = HOTSHELF_OK;
    for (size_t i = 0; i < count && !status; i++, progress->rank++)
        status = add(call, progress, names[i], scores[i]);
    if (progress->rank == source.count) {
        progress->source++;
        progress->rank = 0;
    }
    return status;
}

static hotshelf_status install(struct call *call, struct union_progress *progress)
{
    struct zset staging;
    zset_open_at(&staging, call->view, find_staging_set(call, progress->destination), 0);
    progress->members = staging.count;
    progress->finished = true;
    shm_ref old = index_find(call->view, &call->root->zsets, progress->destination);
    if (staging.count == 0)
        return old ? key_delete(call, progress->destination) : HOTSHELF_OK;
    if (old && key_with_tombstone(&call->writer->state.heap, old))
        future_complete(call->writer, NULL);
    return writer_emit(call, HEAP_DELETE, &staging_set_installed,
                       &(struct key_named){progress->destination});
}

static hotshelf_status advance(struct call *call, struct union_progress *progress,
                               struct budget *budget)
{
    if (progress->begun)
        return progress->source < progress->source_count ? add_some(call, progress, budget)
                                                         : install(call, progress);
    progress->begun = true;
    budget->spent += progress->source_count;
    union_size_sources(call, progress);
    return find_staging_set(call, progress->destination)
               ? writer_emit(call, HEAP_DELETE, &staging_set_dropped,
                             &(struct key_named){progress->destination})
               : HOTSHELF_OK;
}

hotshelf_status union_run_at_once(struct call *call, struct union_progress *progress)
{
    hotshelf_status status = HOTSHELF_OK;
    for (struct budget budget = BUDGET_UNLIMITED; !status && !progress->finished;)
        status = advance(call, progress, &budget);
    return status;
}

/*
 * The next union starts only when the last one's future has been collected, so that the writes
 * which waited for it get a turn.
 */
static struct future *running_future(struct writer *writer)
{
    struct future *future = future_find(writer->futures, &union_task, UNSET);
    return future && !future->ended ? future : NULL;
}

bool union_uses(struct writer *writer, struct bytes key)
{
    const struct future *future = running_future(writer);
    const struct union_progress *progress = future ? future->progress : NULL;
    return progress && progress->begun &&
           bsearch(&key, progress->keys, progress->source_count + 1, sizeof key, compare_keys);
}

static int64_t next_due_ms(struct writer *writer)
{
    return running_future(writer) || key_lists_of(&writer->state)->staging_sets.count > 0 ? 0
                                                                                          : UNSET;
}

static hotshelf_status drop_leftover(struct call *call)
{
    struct state *state = &call->writer->state;
    shm_ref record = index_any(&state->heap, &key_lists_of(state)->staging_sets);
    return writer_emit(call, HEAP_DELETE, &staging_set_dropped,
                       &(struct key_named){key_name(&state->heap, record)});
}

static hotshelf_status step(struct call *call, struct budget *budget)
{
    struct future *future = running_future(call->writer);
    struct union_progress *progress = future ? future->progress : NULL;
    budget->spent += TASK_FACT_WORK;
    if (!progress ||
        (!progress->begun && key_lists_of(&call->writer->state)->staging_sets.count > 0))
        return drop_leftover(call);
    future->status = advance(call, progress, budget);
    if (future->status)
        future->refusal = *call->refusal;
    future->result = progress->members;
    if (future->status || progress->finished)
        future_complete(call->writer, future);
    return HOTSHELF_OK;
}

const struct task union_task = {
    .priority = TASK_NORMAL,
    .due_ms = next_due_ms,
    .step = step,
    .completes_futures = true,
};
