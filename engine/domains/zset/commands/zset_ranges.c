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
    .probe = key_probe_request,
    .help = "Replies how many members a sorted set has.",
    .example = "ZCARD scores",
};

enum { START = 1, STOP, WITHSCORES, LIMIT_OFFSET, LIMIT_COUNT, BYSCORE, REV };

#define WITHSCORES_PARAM                                                                           \
    [WITHSCORES] = {.keyword = "WITHSCORES", .help = "Replies each member's score too."}
#define LIMIT_PARAMS                                                                               \
    [LIMIT_OFFSET] = {.keyword = "LIMIT",                                                          \
                      ZSET_INTEGER("offset"),                                                      \
                      .help = "How many members of a range by score to skip.",                     \
                      .if_omitted = "0"},                                                          \
    [LIMIT_COUNT] = {ZSET_INTEGER("count"), .follows = true, .fallback = -1,                       \
                     .help = "The most members to reply; a negative count means all.",             \
                     .if_omitted = "no limit"}

static const struct param count_params[] = {
    KEY_PARAM,
    [START] = {ZSET_MIN},
    [STOP] = {ZSET_MAX},
};

static hotshelf_status zcount(struct call *call)
{
    const union arg *args = call->request->args;
    struct range_bounds bounds = {.by_score = true};
    hotshelf_status status = range_bounds_read(call, args[START].any, args[STOP].any, &bounds);
    if (status)
        return status;
    struct zset zset;
    zset_open(&zset, call, args[KEY].text);
    reply_integer(call->reply, rank_range_within(&zset, &bounds).count);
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
    .probe = key_probe_request,
    .help = "Replies how many members have a score between two.",
    .example = "ZCOUNT scores 20 +inf",
};

static struct rank_range limit(struct rank_range range, bool descending, int64_t offset,
                               int64_t count)
{
    if (offset < 0 || offset >= range.count)
        return (struct rank_range){0};
    uint32_t left = range.count - (uint32_t)offset;
    uint32_t taken = count < 0 ? left : (uint32_t)MIN(count, left);
    return (struct rank_range){range.first + (descending ? left - taken : (uint32_t)offset), taken};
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
    struct range_bounds bounds = {by_score, descending};
    hotshelf_status status = range_bounds_read(call, args[START].any, args[STOP].any, &bounds);
    if (status)
        return status;
    struct zset zset;
    zset_open(&zset, call, args[KEY].text);
    struct rank_range range = rank_range_within(&zset, &bounds);
    if (limited && by_score)
        range = limit(range, descending, args[LIMIT_OFFSET].number, args[LIMIT_COUNT].number);
    rank_range_reply(call->reply, &zset, range, descending,
                     request_has(request, WITHSCORES) ? RANGE_PAIRS : RANGE_NAMES);
    return HOTSHELF_OK;
}

static hotshelf_status zrange(struct call *call)
{
    return reply_range(call, request_has(call->request, BYSCORE), request_has(call->request, REV));
}

static const struct param range_params[] = {
    KEY_PARAM,
    [START] = {ZSET_ANY("start"),
               .help = "The first rank, counting from 0; a negative one counts back from the end. "
                       "With BYSCORE it is a score, and a ( before it excludes it."},
    [STOP] = {ZSET_ANY("stop"),
              .help = "The last rank or score, in the same form. 0 -1 is the whole set."},
    WITHSCORES_PARAM,
    LIMIT_PARAMS,
    [BYSCORE] =
        {.keyword = "BYSCORE",
         .once = true,
         .help = "Takes start and stop as scores, which may be -inf or +inf. LIMIT needs this."},
    [REV] = {.keyword = "REV",
             .once = true,
             .help =
                 "Goes from the highest score down. With BYSCORE, start is then the higher score."},
};

const struct command zset_range = {
    .name = "ZRANGE",
    .opcode = 0x040b,
    .flags = ZSET_READ,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(range_params),
    .run = zrange,
    .probe = key_probe_request,
    .help = "Replies the members between two ranks, or two scores.",
    .example = "ZRANGE scores 0 -1 WITHSCORES",
};

static hotshelf_status zrevrange(struct call *call)
{
    return reply_range(call, false, true);
}

static const struct param revrange_params[] = {
    KEY_PARAM,
    [START] = {ZSET_START},
    [STOP] = {ZSET_STOP},
    WITHSCORES_PARAM,
};

const struct command zset_revrange = {
    .name = "ZREVRANGE",
    .opcode = 0x0404,
    .flags = ZSET_READ,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(revrange_params),
    .run = zrevrange,
    .probe = key_probe_request,
    .help = "Replies the members between two ranks, highest score first.",
    .example = "ZREVRANGE scores 0 9 WITHSCORES",
};

static hotshelf_status zrangebyscore(struct call *call)
{
    return reply_range(call, true, call->request->command == &zset_revrangebyscore);
}

static const struct param upwards_params[] = {
    KEY_PARAM, [START] = {ZSET_MIN}, [STOP] = {ZSET_MAX}, WITHSCORES_PARAM, LIMIT_PARAMS,
};

static const struct param downwards_params[] = {
    KEY_PARAM, [START] = {ZSET_MAX}, [STOP] = {ZSET_MIN}, WITHSCORES_PARAM, LIMIT_PARAMS,
};

const struct command zset_rangebyscore = {
    .name = "ZRANGEBYSCORE",
    .opcode = 0x040c,
    .flags = ZSET_READ,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(upwards_params),
    .run = zrangebyscore,
    .probe = key_probe_request,
    .help = "Replies the members between two scores.",
    .example = "ZRANGEBYSCORE scores 20 +inf LIMIT 0 10",
};

const struct command zset_revrangebyscore = {
    .name = "ZREVRANGEBYSCORE",
    .opcode = 0x040d,
    .flags = ZSET_READ,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(downwards_params),
    .run = zrangebyscore,
    .probe = key_probe_request,
    .help = "Replies the members between two scores, highest first.",
    .example = "ZREVRANGEBYSCORE scores +inf 20 WITHSCORES",
};
