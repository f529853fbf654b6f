#include "engine/domains/zset/tasks/union.h"

#include "engine/core/writer.h"
#include "engine/domains/zset/model/zset_facts.h"
#include "engine/domains/zset/tasks/key_delete.h"
#include "engine/tasks/future.h"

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
        if (call->reply)
            reply_pace(call->reply, i);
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
        score = union_combine(progress->aggregate, zset_score(sort_key), score);
        if (score == zset_score(sort_key))
            return HOTSHELF_OK;
    }
    return writer_emit(call, HEAP_GROW, &staging_set_scored,
                       &(struct zset_scored){progress->destination, name, zset_bits(score)});
}

static hotshelf_status add_some(struct call *call, struct union_progress *progress,
                                struct budget *budget)
{
    struct zset source;
    struct zset staging;
    open_source(&source, call, progress, progress->source);
    zset_open_at(&staging, call->view, find_staging_set(call, progress->destination), 0);
    struct union_run run = {MIN(source.count - progress->rank, PROBES_MAX)};
    union_run_read(&run, &source, progress->rank, progress->sources[progress->source].weight,
                   &staging);
    budget->spent += (run.count + (size_t)1) * TASK_FACT_WORK;
    hotshelf_status status = HOTSHELF_OK;
    for (size_t i = 0; i < run.count && !status; i++, progress->rank++)
        status = add(call, progress, run.names[i], run.scores[i]);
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

static hotshelf_status begin(struct call *call, struct union_progress *progress)
{
    progress->begun = true;
    union_size_sources(call, progress);
    return find_staging_set(call, progress->destination)
               ? writer_emit(call, HEAP_DELETE, &staging_set_dropped,
                             &(struct key_named){progress->destination})
               : HOTSHELF_OK;
}

static hotshelf_status advance(struct call *call, struct union_progress *progress,
                               struct budget *budget)
{
    if (progress->begun)
        return progress->source < progress->source_count ? add_some(call, progress, budget)
                                                         : install(call, progress);
    budget->spent += progress->source_count;
    return begin(call, progress);
}

static hotshelf_status merge(struct call *call, const struct union_progress *progress,
                             const struct union_source *source)
{
    struct staging_set_merged fact = {progress->destination, source->key,
                                      .weight_bits = zset_bits(source->weight),
                                      .aggregate = progress->aggregate};
    hotshelf_status status = HOTSHELF_OK;
    for (; !status && fact.first < source->members; fact.first += fact.count) {
        fact.count = MIN(source->members - fact.first, UNION_MERGE_STEP);
        status = writer_emit(call, HEAP_GROW, &staging_set_merged, &fact);
        call->writer->effort += (uint64_t)fact.count - 1;
        reply_yield(call->reply);
    }
    return status;
}

hotshelf_status union_run_at_once(struct call *call, struct union_progress *progress)
{
    hotshelf_status status = begin(call, progress);
    for (size_t i = 0; i < progress->source_count && !status; i++)
        status = merge(call, progress, &progress->sources[i]);
    return status ? status : install(call, progress);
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
