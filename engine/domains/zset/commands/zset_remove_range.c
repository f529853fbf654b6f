/* Removing ranges: ZREMRANGEBYRANK, ZREMRANGEBYSCORE, ZPOPMIN, ZPOPMAX, and the holes they leave.
 */
#include "engine/domains/zset/commands/rank_range.h"
#include "engine/domains/zset/tasks/range_delete.h"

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
    return range_delete(call, call->request->args[KEY].text, &zset, span.first, span.count);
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
    return range_delete(call, call->request->args[KEY].text, &zset, span.first, span.count);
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
