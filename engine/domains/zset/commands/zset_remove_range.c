/* Removing ranges: ZREMRANGEBYRANK, ZREMRANGEBYSCORE, ZPOPMIN, ZPOPMAX, and the holes they leave.
 */
#include "engine/domains/zset/commands/rank_range.h"
#include "engine/tasks/scheduler.h"

#define CUT_AT_ONCE 1024 /* members; the task takes the rest */

static hotshelf_status narrow(struct call *call, shm_ref record)
{
    const struct heap *heap = &call->writer->state.heap;
    const struct large_set *large = key_with_hole(heap, record);
    call->writer->effort += CUT_MEMBERS;
    return writer_emit(
        call, HEAP_DELETE, &zset_cut,
        &(struct zset_cut){key_name(heap, record), large->hole_first, large->hole_count});
}

static hotshelf_status cut(struct call *call, const struct zset *zset, struct span span)
{
    struct bytes key = call->request->args[KEY].text;
    if (span.count == 0)
        return HOTSHELF_OK;
    if (span.count == zset->count)
        return key_delete(call, key);
    hotshelf_status status =
        writer_emit(call, HEAP_DELETE, &zset_cut, &(struct zset_cut){key, span.first, span.count});
    if (status)
        return status;
    /* The members are gone now, whether or not there is room to go on. An EXEC may leave no hole.
     */
    shm_ref record = index_find(call->view, &call->root->zsets, key);
    for (size_t taken = CUT_MEMBERS; !status && key_with_hole(&call->writer->state.heap, record) &&
                                     (taken < CUT_AT_ONCE || !call->request->wait);
         taken += CUT_MEMBERS)
        status = narrow(call, record);
    return HOTSHELF_OK;
}

static struct deadline first_hole(struct writer *writer)
{
    return deadline_index_at(&writer->state.heap.latest, &key_lists_of(&writer->state)->holes, 0);
}

static int64_t next_due_ms(struct writer *writer)
{
    return first_hole(writer).time;
}

static hotshelf_status run_due(struct call *call, struct budget *budget)
{
    shm_ref record = first_hole(call->writer).record;
    budget->spent += CUT_MEMBERS * TASK_FACT_WORK / 2;
    hotshelf_status status = narrow(call, record);
    if (!key_with_hole(&call->writer->state.heap, record))
        future_complete(call->writer, NULL);
    return status;
}

const struct task holes_task = {
    .priority = TASK_NORMAL,
    .due_ms = next_due_ms,
    .step = run_due,
};

enum { START = 1, STOP };

static hotshelf_status remove_range(struct call *call)
{
    const union arg *args = call->request->args;
    struct bounds bounds = {.by_score = call->request->command == &zset_remrangebyscore};
    struct zset zset;
    hotshelf_status status = bounds_read(call, args[START].any, args[STOP].any, &bounds);
    if (status || (status = key_claim_and_open(call, &zset)))
        return status;
    struct span span = span_within(&zset, &bounds);
    reply_integer(call->reply, span.count);
    return cut(call, &zset, span);
}

static const struct param by_rank_params[] = {KEY_PARAM, {ZSET_ANY("start")}, {ZSET_ANY("stop")}};
static const struct param by_score_params[] = {KEY_PARAM, {ZSET_ANY("min")}, {ZSET_ANY("max")}};

const struct command zset_remrangebyrank = {
    .name = "ZREMRANGEBYRANK",
    .opcode = 0x040e,
    .flags = ZSET_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(by_rank_params),
    .run = remove_range,
    .prefetch = key_prefetch,
    .help = "Removes the members between two ranks, and replies how many.",
};

const struct command zset_remrangebyscore = {
    .name = "ZREMRANGEBYSCORE",
    .opcode = 0x040f,
    .flags = ZSET_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(by_score_params),
    .run = remove_range,
    .prefetch = key_prefetch,
    .help = "Removes the members between two scores, and replies how many.",
};

static hotshelf_status pop(struct call *call)
{
    const struct request *request = call->request;
    int64_t wanted = 1;
    if (request->item_count > 1)
        return REFUSE(call, HOTSHELF_ERR, "syntax error");
    if (request->item_count == 1 && (!value_integer(request->items, &wanted) || wanted < 0))
        return REFUSE(call, HOTSHELF_ERR, "value is out of range, must be positive");
    struct zset zset;
    hotshelf_status status = key_claim_and_open(call, &zset);
    if (status)
        return status;
    bool highest = request->command == &zset_popmax;
    uint32_t count = (uint32_t)MIN(wanted, zset.count);
    struct span span = {highest ? zset.count - count : 0, count};
    span_reply(call->reply, &zset, span, highest,
               request->item_count ? SPAN_PAIRS : SPAN_FLAT_PAIRS);
    if (call->reply->out->failed)
        return REFUSE(call, HOTSHELF_TOO_LARGE, "the reply does not fit in memory, or in %zu MiB",
                      BUFFER_MAX / MIB);
    return cut(call, &zset, span);
}

static const struct param pop_params[] = {KEY_PARAM, {ZSET_REST("[count]")}};

const struct command zset_popmin = {
    .name = "ZPOPMIN",
    .opcode = 0x0410,
    .flags = ZSET_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(pop_params),
    .run = pop,
    .prefetch = key_prefetch,
    .help = "Removes and replies the members with the lowest scores.",
};

const struct command zset_popmax = {
    .name = "ZPOPMAX",
    .opcode = 0x0411,
    .flags = ZSET_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(pop_params),
    .run = pop,
    .prefetch = key_prefetch,
    .help = "Removes and replies the members with the highest scores.",
};
