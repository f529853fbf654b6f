#include "engine/domains/zset/tasks/set_store.h"

#include "engine/core/writer.h"
#include "engine/domains/zset/model/staging_facts.h"
#include "engine/domains/zset/model/zset_facts.h"
#include "engine/domains/zset/tasks/key_delete.h"
#include "engine/tasks/future.h"

#include <stdlib.h>

/* What each member costs of a task's budget, and what freeing a block does. */
#define QUEUED_STORES_MAX 16 /* each keeps its list of keys, even if its client has gone */
#define COLLECT_WORK 4
#define SORT_WORK 4
#define FILL_WORK 8
#define FREE_WORK (4 * TASK_FACT_WORK)

/* Each leads to the next. One that fails goes on with STORE_FREEING. */
enum store_stage { STORE_WAITING, STORE_COLLECTING, STORE_SORTING, STORE_FILLING, STORE_FREEING };

/* One allocation, which also has the text of the destination and the bounds. */
struct set_store {
    enum store_stage stage;
    struct combination *combination;
    struct bytes destination;
    struct range_bounds bounds;
    struct bytes keys[]; /* of the sources and the destination, sorted */
};

static int compare_keys(const void *a, const void *b)
{
    return bytes_compare(*(const struct bytes *)a, *(const struct bytes *)b);
}

static void free_store(void *progress)
{
    combination_free(((struct set_store *)progress)->combination);
    free(progress);
}

hotshelf_status set_store_start(struct call *call, struct bytes destination,
                                struct combination *combination)
{
    if (future_count_running(call->writer->futures, &set_store_task) >= QUEUED_STORES_MAX) {
        combination_free(combination);
        return future_await(call);
    }
    size_t count = combination->source_count;
    struct set_store *store = malloc(sizeof *store + (count + 1) * sizeof(struct bytes) +
                                     destination.size + 2 * RANGE_NAME_MAX);
    if (!store) {
        combination_free(combination);
        return REFUSE(call, HOTSHELF_OOM, "there is no memory to hold the list in");
    }
    char *text = (char *)(store->keys + count + 1);
    *store = (struct set_store){STORE_WAITING, combination, bytes_keep(&text, destination)};
    if (combination->bounds) {
        store->bounds = *combination->bounds;
        store->bounds.from_name = bytes_keep(&text, store->bounds.from_name);
        store->bounds.to_name = bytes_keep(&text, store->bounds.to_name);
        combination->bounds = &store->bounds;
    }
    for (size_t i = 0; i < count; i++)
        store->keys[i] = combination->sources[i].key;
    store->keys[count] = store->destination;
    reply_pace_pass(call->reply, count);
    qsort(store->keys, count + 1, sizeof *store->keys, compare_keys);
    return future_start(call, &set_store_task, 0, store) ? future_await(call) : HOTSHELF_OOM;
}

static shm_ref find_staging_set(struct call *call, struct bytes key)
{
    return index_find(call->view, &key_lists_of(&call->writer->state)->staging_sets, key);
}

static hotshelf_status drop_staging_set(struct call *call, struct bytes key)
{
    return writer_emit(call, HEAP_DELETE, &staging_set_dropped, &(struct key_named){key});
}

static hotshelf_status install(struct call *call, struct bytes destination, int64_t *members)
{
    struct zset staging;
    zset_open_at(&staging, call->view, find_staging_set(call, destination), 0);
    *members = staging.count;
    shm_ref old = index_find(call->view, &call->root->zsets, destination);
    if (staging.count == 0)
        return old ? key_delete(call, destination) : HOTSHELF_OK;
    if (old && key_with_tombstone(&call->writer->state.heap, old))
        future_complete(call->writer, NULL);
    return writer_emit(call, HEAP_DELETE, &staging_set_installed, &(struct key_named){destination});
}

/* Within a request */

static hotshelf_status merge(struct call *call, struct bytes destination,
                             enum set_aggregate aggregate, const struct set_source *source)
{
    struct staging_set_merged fact = {
        destination, source->key, .weight_bits = zset_bits(source->weight), .aggregate = aggregate};
    hotshelf_status status = HOTSHELF_OK;
    for (; !status && fact.first < source->ranks.count; fact.first += fact.count) {
        fact.count = MIN(source->ranks.count - fact.first, STAGING_STEP);
        status = writer_emit(call, HEAP_GROW, &staging_set_merged, &fact);
        call->writer->effort += (uint64_t)fact.count - 1;
        reply_yield(call->reply);
    }
    return status;
}

static hotshelf_status pick(struct call *call, struct bytes destination,
                            const struct member_run *run)
{
    hotshelf_status status = HOTSHELF_OK;
    for (uint64_t rest = run->kept; rest && !status;) {
        uint32_t start = (uint32_t)__builtin_ctzll(rest);
        struct staging_set_picked fact = {destination, run->source->key, run->first + start};
        for (uint32_t i; rest && (i = (uint32_t)__builtin_ctzll(rest) - start) < STAGING_STEP;
             rest &= rest - 1) {
            fact.scores.given |= 1U << i;
            fact.scores.each[i] = staging_pack_score(run->scores[start + i]);
        }
        status = writer_emit(call, HEAP_GROW, &staging_set_picked, &fact);
    }
    return status;
}

static hotshelf_status pick_all(struct call *call, struct bytes destination,
                                struct combination *combination)
{
    hotshelf_status status = HOTSHELF_OK;
    while (!status && !combination_is_done(combination, call)) {
        struct member_run run;
        call->writer->effort += combination_step(combination, call, &run);
        status = pick(call, destination, &run);
        reply_yield(call->reply);
    }
    return status ? status : combination_status(combination, call);
}

hotshelf_status set_store_at_once(struct call *call, struct bytes destination,
                                  struct combination *combination, int64_t *members)
{
    hotshelf_status status =
        find_staging_set(call, destination) ? drop_staging_set(call, destination) : HOTSHELF_OK;
    bool merges = combination->operation == SET_UNION;
    for (size_t i = 0; merges && i < combination->source_count && !status; i++)
        status = merge(call, destination, combination->aggregate, &combination->sources[i]);
    if (!merges && !status)
        status = pick_all(call, destination, combination);
    return status ? status : install(call, destination, members);
}

/* In the background */

/*
 * The next store starts only when the last one's future has been collected, so that the writes
 * which waited for it get a turn.
 */
static struct future *running_future(struct writer *writer)
{
    struct future *future = future_find(writer->futures, &set_store_task, UNSET);
    return future && !future->ended ? future : NULL;
}

static const struct set_store *begun_store(struct writer *writer)
{
    const struct future *future = running_future(writer);
    const struct set_store *store = future ? future->progress : NULL;
    return store && store->stage != STORE_WAITING ? store : NULL;
}

bool set_store_is_running(struct writer *writer)
{
    return begun_store(writer);
}

bool set_store_uses(struct writer *writer, struct bytes key)
{
    const struct set_store *store = begun_store(writer);
    return store && bsearch(&key, store->keys, store->combination->source_count + 1, sizeof key,
                            compare_keys);
}

static hotshelf_status fill(struct call *call, struct set_store *store, struct budget *budget)
{
    struct member_list *result = combination_result(store->combination);
    char space[STAGING_MEMBERS_SIZE_MAX];
    struct staging_set_filled fact = {store->destination, (int64_t)result->count,
                                      staging_take_members(result, space)};
    if (fact.members.size == 0) {
        store->stage = STORE_FREEING;
        return HOTSHELF_OK;
    }
    budget->spent += STAGING_STEP * FILL_WORK + fact.members.size / SHM_LINE * FILL_WORK;
    return writer_emit(call, HEAP_GROW, &staging_set_filled, &fact);
}

static hotshelf_status advance(struct call *call, struct set_store *store, struct budget *budget)
{
    struct combination *combination = store->combination;
    if (store->stage == STORE_FILLING)
        return fill(call, store, budget);
    if (store->stage == STORE_WAITING) {
        combination_begin(combination, call);
        budget->spent += (size_t)combination->source_count * TASK_FACT_WORK / 4;
        store->stage = STORE_COLLECTING;
    } else if (!combination_is_done(combination, call)) {
        budget->spent += combination_collect(combination, call) * COLLECT_WORK;
    } else {
        size_t sorted = member_list_sort_some(combination_result(combination));
        budget->spent += sorted * SORT_WORK;
        store->stage = sorted > 0 ? STORE_SORTING : STORE_FILLING;
    }
    return combination_status(combination, call);
}

static int64_t next_due_ms(struct writer *writer)
{
    return running_future(writer) || key_lists_of(&writer->state)->staging_sets.count > 0 ? 0
                                                                                          : UNSET;
}

static hotshelf_status drop_leftover(struct call *call, struct budget *budget)
{
    struct state *state = &call->writer->state;
    shm_ref record = index_any(&state->heap, &key_lists_of(state)->staging_sets);
    budget->spent += TASK_FACT_WORK;
    return drop_staging_set(call, key_name(&state->heap, record));
}

static void note_outcome(struct call *call, struct future *future, hotshelf_status status)
{
    if (!status)
        return;
    future->status = status;
    future->refusal = *call->refusal;
    ((struct set_store *)future->progress)->stage = STORE_FREEING;
}

static hotshelf_status step(struct call *call, struct budget *budget)
{
    struct future *future = running_future(call->writer);
    struct set_store *store = future ? future->progress : NULL;
    if (!store || (store->stage == STORE_WAITING &&
                   key_lists_of(&call->writer->state)->staging_sets.count > 0))
        return drop_leftover(call, budget);
    call->writer->effort++; /* this is progress, so tasks must not rest for want of memory */
    if (store->stage != STORE_FREEING) {
        note_outcome(call, future, advance(call, store, budget));
        return HOTSHELF_OK;
    }
    budget->spent += FREE_WORK;
    if (combination_free_some(store->combination))
        return HOTSHELF_OK;
    if (!future->status)
        note_outcome(call, future, install(call, store->destination, &future->result));
    future_complete(call->writer, future);
    return HOTSHELF_OK;
}

const struct task set_store_task = {
    .priority = TASK_NORMAL,
    .due_ms = next_due_ms,
    .step = step,
    .completes_futures = true,
    .free_progress = free_store,
};
