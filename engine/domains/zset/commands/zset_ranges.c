/* The commands that read a range: ZCARD, the counts, ZRANGE with its older forms, ZRANGESTORE. */
#include "engine/domains/zset/commands/zset_combine.h"
#include "engine/tasks/future.h"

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

enum { START = 1, STOP, WITHSCORES, LIMIT_OFFSET, LIMIT_COUNT, BYSCORE, BYLEX, REV };

#define NO_SCORES_BY_NAME "syntax error, WITHSCORES not supported in combination with BYLEX"

#define WITHSCORES_PARAM                                                                           \
    [WITHSCORES] = {.keyword = "WITHSCORES", .help = "Replies each member's score too."}
#define LIMIT_PARAMS                                                                               \
    [LIMIT_OFFSET] = {.keyword = "LIMIT",                                                          \
                      ZSET_INTEGER("offset"),                                                      \
                      .help = "How many members of a range by score or name to skip.",             \
                      .if_omitted = "0"},                                                          \
    [LIMIT_COUNT] = {ZSET_INTEGER("count"), .follows = true, .fallback = -1,                       \
                     .help = "The most members to take; a negative count means all.",              \
                     .if_omitted = "no limit"}

static const struct param count_params[] = {
    KEY_PARAM,
    [START] = {ZSET_MIN},
    [STOP] = {ZSET_MAX},
};

static hotshelf_status zcount(struct call *call)
{
    const union arg *args = call->request->args;
    struct range_bounds bounds = {call->request->command == &zset_count ? RANGE_BY_SCORE
                                                                        : RANGE_BY_NAME};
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

static const struct param lexcount_params[] = {
    KEY_PARAM,
    [START] = {ZSET_LEX("min", "lowest")},
    [STOP] = {ZSET_LEX("max", "highest")},
};

const struct command zset_lexcount = {
    .name = "ZLEXCOUNT",
    .opcode = 0x0435,
    .flags = ZSET_READ,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(lexcount_params),
    .run = zcount,
    .probe = key_probe_request,
    .help = "Replies how many members lie between two names, in a set of equal scores.",
    .example = "ZLEXCOUNT names [a (c",
};

/* Completes bounds that have their kind and direction. The two ends are at `start` and after it. */
static hotshelf_status read_range(struct call *call, size_t start, struct range_bounds *bounds)
{
    const struct request *request = call->request;
    const union arg *args = request->args;
    if (request_has(request, BYSCORE) && request_has(request, BYLEX))
        return REFUSE(call, HOTSHELF_ERR, "syntax error");
    if (request_has(request, LIMIT_OFFSET)) {
        bounds->is_limited = bounds->kind != RANGE_BY_RANK;
        bounds->offset = args[LIMIT_OFFSET].number;
        bounds->count = args[LIMIT_COUNT].number;
        if (!bounds->is_limited && bounds->count != -1)
            return REFUSE(call, HOTSHELF_ERR,
                          "syntax error, LIMIT is only supported in combination with either "
                          "BYSCORE or BYLEX");
    }
    if (bounds->kind == RANGE_BY_NAME && request_has(request, WITHSCORES))
        return REFUSE(call, HOTSHELF_ERR, NO_SCORES_BY_NAME);
    return range_bounds_read(call, args[start].any, args[start + 1].any, bounds);
}

static void reply_bounded(struct call *call, const struct range_bounds *bounds,
                          enum range_form form)
{
    struct zset zset;
    zset_open(&zset, call, call->request->args[KEY].text);
    rank_range_reply(call->reply, &zset, rank_range_within(&zset, bounds), bounds->descending,
                     form);
}

static hotshelf_status reply_range(struct call *call, enum range_kind kind, bool descending)
{
    struct range_bounds bounds = {kind, descending};
    hotshelf_status status = read_range(call, START, &bounds);
    if (!status)
        reply_bounded(call, &bounds,
                      request_has(call->request, WITHSCORES) ? RANGE_PAIRS : RANGE_NAMES);
    return status;
}

static enum range_kind kind_of(const struct request *request)
{
    return request_has(request, BYSCORE) ? RANGE_BY_SCORE
           : request_has(request, BYLEX) ? RANGE_BY_NAME
                                         : RANGE_BY_RANK;
}

static hotshelf_status zrange(struct call *call)
{
    return reply_range(call, kind_of(call->request), request_has(call->request, REV));
}

#define START_OF_ANY_KIND                                                                          \
    ZSET_ANY("start"),                                                                             \
        .help = "The first rank, counting from 0; a negative one counts back from the end. With "  \
                "BYSCORE it is a score, and with BYLEX a name."
#define STOP_OF_ANY_KIND                                                                           \
    ZSET_ANY("stop"),                                                                              \
        .help = "The last rank, score or name, in the same form. 0 -1 is the whole set."
#define KIND_PARAMS                                                                                \
    [BYSCORE] = {.keyword = "BYSCORE",                                                             \
                 .once = true,                                                                     \
                 .help = "Takes start and stop as scores, which may be -inf or +inf. A ( before "  \
                         "one excludes it. LIMIT needs this or BYLEX."},                           \
    [BYLEX] = {.keyword = "BYLEX",                                                                 \
               .once = true,                                                                       \
               .help = "Takes start and stop as names, as ZRANGEBYLEX does."},                     \
    [REV] = {.keyword = "REV",                                                                     \
             .once = true,                                                                         \
             .help = "Goes from the highest down. With BYSCORE or BYLEX, start is then the "       \
                     "higher end."}

static const struct param range_params[] = {
    KEY_PARAM,
    [START] = {START_OF_ANY_KIND},
    [STOP] = {STOP_OF_ANY_KIND},
    WITHSCORES_PARAM,
    LIMIT_PARAMS,
    KIND_PARAMS,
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
    .help = "Replies the members between two ranks, two scores or two names.",
    .example = "ZRANGE scores 0 -1 WITHSCORES",
};

static hotshelf_status zrevrange(struct call *call)
{
    return reply_range(call, RANGE_BY_RANK, true);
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
    return reply_range(call, RANGE_BY_SCORE, call->request->command == &zset_revrangebyscore);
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

/* These are read by hand, as WITHSCORES is no option here but has an error of its own. */
static hotshelf_status read_name_options(struct call *call, struct range_bounds *bounds)
{
    bool with_scores = false;
    const hotshelf_value *items = call->request->items;
    for (size_t i = 0, count = call->request->item_count; i < count; i++) {
        if (value_is_word(&items[i], "WITHSCORES")) {
            with_scores = true;
            continue;
        }
        if (i + 2 >= count || !value_is_word(&items[i], "LIMIT"))
            return REFUSE(call, HOTSHELF_ERR, "syntax error");
        if (!value_integer(&items[i + 1], &bounds->offset) ||
            !value_integer(&items[i + 2], &bounds->count))
            return REFUSE(call, HOTSHELF_ERR, NOT_AN_INTEGER);
        bounds->is_limited = true;
        i += 2;
    }
    return with_scores ? REFUSE(call, HOTSHELF_ERR, NO_SCORES_BY_NAME) : HOTSHELF_OK;
}

static hotshelf_status zrangebylex(struct call *call)
{
    const union arg *args = call->request->args;
    struct range_bounds bounds = {RANGE_BY_NAME, call->request->command == &zset_revrangebylex};
    hotshelf_status status = read_name_options(call, &bounds);
    if (status || (status = range_bounds_read(call, args[START].any, args[STOP].any, &bounds)))
        return status;
    reply_bounded(call, &bounds, RANGE_NAMES);
    return HOTSHELF_OK;
}

#define NAME_OPTIONS                                                                               \
    ZSET_REST("[LIMIT offset count]"),                                                             \
        .help = "How many members to skip, and the most to reply; a negative count means all.",    \
        .if_omitted = "no limit"

static const struct param names_upwards_params[] = {
    KEY_PARAM,
    [START] = {ZSET_LEX("min", "lowest")},
    [STOP] = {ZSET_LEX("max", "highest")},
    {NAME_OPTIONS},
};

static const struct param names_downwards_params[] = {
    KEY_PARAM,
    [START] = {ZSET_LEX("max", "highest")},
    [STOP] = {ZSET_LEX("min", "lowest")},
    {NAME_OPTIONS},
};

const struct command zset_rangebylex = {
    .name = "ZRANGEBYLEX",
    .opcode = 0x0433,
    .flags = ZSET_READ,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(names_upwards_params),
    .run = zrangebylex,
    .probe = key_probe_request,
    .help = "Replies the members between two names, in a set of equal scores.",
    .example = "ZRANGEBYLEX names [an (ao LIMIT 0 10",
};

const struct command zset_revrangebylex = {
    .name = "ZREVRANGEBYLEX",
    .opcode = 0x0434,
    .flags = ZSET_READ,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(names_downwards_params),
    .run = zrangebylex,
    .probe = key_probe_request,
    .help = "The same as ZRANGEBYLEX, highest name first.",
    .example = "ZREVRANGEBYLEX names + [m",
};

/* With no WITHSCORES, its options have the same positions as those of ZRANGE. */
enum { STORE_SOURCE = 1, STORE_START, STORE_STOP };

static hotshelf_status zrangestore(struct call *call)
{
    if (future_of(call))
        return combine_await_store(call);
    const struct request *request = call->request;
    struct range_bounds bounds = {kind_of(request), request_has(request, REV)};
    hotshelf_status status = read_range(call, STORE_START, &bounds);
    if (status)
        return status;
    struct bytes key = request->args[STORE_SOURCE].text;
    hotshelf_value source = hotshelf_arg((hotshelf_bytes){key.data, key.size});
    struct combination *combination = combination_new(&source, 1);
    if (!combination)
        return REFUSE(call, HOTSHELF_OOM, "there is no memory to hold the key in");
    combination->operation = SET_INTERSECTION;
    combination->bounds = &bounds;
    return combine_store(call, combination);
}

static const struct param store_params[] = {
    DESTINATION_PARAM,
    [STORE_SOURCE] = {ZSET_NAME("source"), .help = "The sorted set to copy from."},
    [STORE_START] = {START_OF_ANY_KIND},
    [STORE_STOP] = {STOP_OF_ANY_KIND},
    LIMIT_PARAMS,
    KIND_PARAMS,
};

const struct command zset_rangestore = {
    .name = "ZRANGESTORE",
    .opcode = 0x041a,
    .flags = ZSET_WRITE | COMMAND_SAVEPOINT,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 2},
    PARAMS(store_params),
    .run = WRITER_ONLY(zrangestore),
    .help = "Stores the members that ZRANGE would reply, with their scores. Replies how many.",
    .example = "ZRANGESTORE top scores 0 99 REV",
};
