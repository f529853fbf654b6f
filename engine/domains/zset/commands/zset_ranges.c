/* The reads of ranges: ZCARD, ZCOUNT, and ZRANGE with its older forms. */
#include "engine/domains/zset/commands/rank_range.h"

static const struct param card_params[] = {KEY_PARAM};

static hotshelf_status zcard(struct call *call)
{
    struct zset zset;
    zset_open(&zset, call, call->request->args[KEY].text);
    reply_integer(call->reply, zset.count);
    return HOTSHELF_OK;
}

const struct command zset_card = {
    .name = "ZCARD",
    .opcode = 0x0409,
    .flags = ZSET_READ,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(card_params),
    .run = zcard,
    .prefetch = key_prefetch,
    .help = "Replies how many members a sorted set has.",
};

enum { START = 1, STOP, WITHSCORES, LIMIT_OFFSET, LIMIT_COUNT, BYSCORE, REV };

#define ENDS(start, stop) KEY_PARAM, [START] = {ZSET_ANY(start)}, [STOP] = {ZSET_ANY(stop)}
#define WITHSCORES_AND_LIMIT                                                                       \
    [WITHSCORES] = {"WITHSCORES"}, [LIMIT_OFFSET] = {"LIMIT", ZSET_INTEGER("offset")},             \
    [LIMIT_COUNT] = {ZSET_INTEGER("count"), .follows = true, .fallback = -1}

static const struct param count_params[] = {ENDS("min", "max")};

static hotshelf_status zcount(struct call *call)
{
    const union arg *args = call->request->args;
    struct bounds bounds = {.by_score = true};
    hotshelf_status status = bounds_read(call, args[START].any, args[STOP].any, &bounds);
    if (status)
        return status;
    struct zset zset;
    zset_open(&zset, call, args[KEY].text);
    reply_integer(call->reply, span_within(&zset, &bounds).count);
    return HOTSHELF_OK;
}

const struct command zset_count = {
    .name = "ZCOUNT",
    .opcode = 0x040a,
    .flags = ZSET_READ,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(count_params),
    .run = zcount,
    .prefetch = key_prefetch,
    .help = "Replies how many members have a score between two.",
};

static struct span limit(struct span span, bool descending, int64_t offset, int64_t count)
{
    if (offset < 0 || offset >= span.count)
        return (struct span){0};
    uint32_t left = span.count - (uint32_t)offset;
    uint32_t taken = count < 0 ? left : (uint32_t)MIN(count, left);
    return (struct span){span.first + (descending ? left - taken : (uint32_t)offset), taken};
}

static hotshelf_status reply_range(struct call *call, bool by_score, bool descending)
{
    const struct request *request = call->request;
    const union arg *args = request->args;
    bool limited = request_has(request, LIMIT_OFFSET);
    if (limited && !by_score && args[LIMIT_COUNT].number != -1)
        return REFUSE(
            call, HOTSHELF_ERR,
            "syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX");
    struct bounds bounds = {by_score, descending};
    hotshelf_status status = bounds_read(call, args[START].any, args[STOP].any, &bounds);
    if (status)
        return status;
    struct zset zset;
    zset_open(&zset, call, args[KEY].text);
    struct span span = span_within(&zset, &bounds);
    if (limited && by_score)
        span = limit(span, descending, args[LIMIT_OFFSET].number, args[LIMIT_COUNT].number);
    span_reply(call->reply, &zset, span, descending,
               request_has(request, WITHSCORES) ? SPAN_PAIRS : SPAN_NAMES);
    return HOTSHELF_OK;
}

static hotshelf_status zrange(struct call *call)
{
    return reply_range(call, request_has(call->request, BYSCORE), request_has(call->request, REV));
}

static const struct param range_params[] = {
    ENDS("start", "stop"),
    WITHSCORES_AND_LIMIT,
    [BYSCORE] = {"BYSCORE", .once = true},
    [REV] = {"REV", .once = true},
};

const struct command zset_range = {
    .name = "ZRANGE",
    .opcode = 0x040b,
    .flags = ZSET_READ,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(range_params),
    .run = zrange,
    .prefetch = key_prefetch,
    .help = "Replies the members between two ranks, or two scores.",
};

static hotshelf_status zrevrange(struct call *call)
{
    return reply_range(call, false, true);
}

static const struct param revrange_params[] = {
    ENDS("start", "stop"), [WITHSCORES] = {"WITHSCORES"}};

const struct command zset_revrange = {
    .name = "ZREVRANGE",
    .opcode = 0x0404,
    .flags = ZSET_READ,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(revrange_params),
    .run = zrevrange,
    .prefetch = key_prefetch,
    .help = "Replies the members between two ranks, highest score first.",
};

static hotshelf_status zrangebyscore(struct call *call)
{
    return reply_range(call, true, call->request->command == &zset_revrangebyscore);
}

static const struct param upwards_params[] = {ENDS("min", "max"), WITHSCORES_AND_LIMIT};
static const struct param downwards_params[] = {ENDS("max", "min"), WITHSCORES_AND_LIMIT};

const struct command zset_rangebyscore = {
    .name = "ZRANGEBYSCORE",
    .opcode = 0x040c,
    .flags = ZSET_READ,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(upwards_params),
    .run = zrangebyscore,
    .prefetch = key_prefetch,
    .help = "Replies the members between two scores.",
};

const struct command zset_revrangebyscore = {
    .name = "ZREVRANGEBYSCORE",
    .opcode = 0x040d,
    .flags = ZSET_READ,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(downwards_params),
    .run = zrangebyscore,
    .prefetch = key_prefetch,
    .help = "Replies the members between two scores, highest first.",
};
