/* ZUNIONSTORE, which runs a small union at once and hands a large one to the task. */
#include "engine/domains/zset/commands/zset_handlers.h"
#include "engine/domains/zset/tasks/union.h"
#include "engine/tasks/future.h"

#include <stdlib.h>

#define UNION_AT_ONCE 2000 /* members of all sources together */

static hotshelf_status read_options(struct call *call, struct union_progress *progress)
{
    static const char *const aggregates[] = {"SUM", "MIN", "MAX"};
    const hotshelf_value *end = call->request->items + call->request->item_count;
    for (const hotshelf_value *next = call->request->items + progress->source_count; next < end;) {
        if (end - next > progress->source_count && value_is_word(next, "WEIGHTS")) {
            next++;
            for (size_t i = 0; i < progress->source_count; i++)
                if (!value_real(next++, &progress->sources[i].weight))
                    return REFUSE(call, HOTSHELF_ERR, "weight value is not a float");
            continue;
        }
        size_t choice =
            end - next >= 2 && value_is_word(next, "AGGREGATE") ? 0 : COUNT_OF(aggregates);
        while (choice < COUNT_OF(aggregates) && !value_is_word(next + 1, aggregates[choice]))
            choice++;
        if (choice == COUNT_OF(aggregates))
            return REFUSE(call, HOTSHELF_ERR, "syntax error");
        progress->aggregate = (enum union_aggregate)choice;
        next += 2;
    }
    return HOTSHELF_OK;
}

enum { SOURCE_COUNT = 1 };

static hotshelf_status check_keys(struct call *call)
{
    const struct request *request = call->request;
    int64_t count = request->args[SOURCE_COUNT].number;
    if (count < 1)
        return REFUSE(call, HOTSHELF_ERR,
                      "at least 1 input key is needed for 'zunionstore' command");
    if (count > request->item_count)
        return REFUSE(call, HOTSHELF_ERR, "syntax error");
    if (count > LIST_ITEMS_MAX)
        return REFUSE(call, HOTSHELF_TOO_LARGE, "a union may have %d keys", LIST_ITEMS_MAX);
    for (const hotshelf_value *key = request->items; key < request->items + count; key++) {
        if (key->type != HOTSHELF_BYTES)
            return REFUSE(call, HOTSHELF_INVALID, "key must be text, not a number");
        if (key->bytes.size > SHM_NAME_MAX)
            return REFUSE(call, HOTSHELF_TOO_LARGE, "key has %zu bytes, and the limit is %d",
                          key->bytes.size, SHM_NAME_MAX);
    }
    return HOTSHELF_OK;
}

static hotshelf_status run_at_once(struct call *call, struct union_progress *progress)
{
    hotshelf_status status = key_prepare_write(call, progress->destination, WRITE_KEY);
    if (!status)
        status = union_run_at_once(call, progress);
    reply_integer(call->reply, progress->members);
    return status;
}

static hotshelf_status zunionstore(struct call *call)
{
    const struct future *future = future_of(call);
    if (future) {
        reply_integer(call->reply, future->result);
        return future->ended ? future_collect(call) : future_await(call);
    }
    hotshelf_status status = check_keys(call);
    if (status)
        return status;
    const union arg *args = call->request->args;
    struct union_progress *progress =
        union_new(args[KEY].text, call->request->items, (uint32_t)args[SOURCE_COUNT].number);
    if (!progress)
        return REFUSE(call, HOTSHELF_OOM, "there is no memory to hold the list in");
    status = read_options(call, progress);
    if (!status && call->request->wait && union_size_sources(call, progress) > UNION_AT_ONCE)
        return future_start(call, &union_task, 0, progress) ? future_await(call) : HOTSHELF_OOM;
    if (!status)
        status = run_at_once(call, progress);
    free(progress);
    return status;
}

static const struct param union_params[] = {
    [KEY] = {ZSET_NAME("destination"),
             .help = "The key to store the union in. Any set there is replaced."},
    [SOURCE_COUNT] = {ZSET_INTEGER("numkeys"),
                      .help = "How many source keys follow, from 1 to 10,000."},
    {ZSET_REST("key... [WEIGHTS weight...] [AGGREGATE SUM|MIN|MAX]"), .min = 1,
     .max = 2 * LIST_ITEMS_MAX + 3,
     .help = "The source keys. WEIGHTS gives a factor for each one's scores, by default 1. "
             "AGGREGATE says how a member's scores combine, by default SUM."},
};

const struct command zset_unionstore = {
    .name = "ZUNIONSTORE",
    .opcode = 0x0413,
    .flags = ZSET_WRITE | COMMAND_SAVEPOINT,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1, .count_at = 2},
    PARAMS(union_params),
    .run = WRITER_ONLY(zunionstore),
    .help = "Stores the union of sorted sets, and replies its size.",
    .example = "ZUNIONSTORE total 2 scores bonus WEIGHTS 1 2",
};
