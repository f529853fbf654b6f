/* ZREMRANGEBYRANK, ZREMRANGEBYSCORE, ZPOPMIN and ZPOPMAX. */
#include "engine/domains/zset/commands/rank_range.h"
#include "engine/domains/zset/tasks/range_delete.h"

enum { START = 1, STOP };

static hotshelf_status remove_range(struct call *call)
{
    const union arg *args = call->request->args;
    struct range_bounds bounds = {.by_score = call->request->command == &zset_remrangebyscore};
    struct zset zset;
    hotshelf_status status = range_bounds_read(call, args[START].any, args[STOP].any, &bounds);
    if (status || (status = key_open_for_write(call, &zset)))
        return status;
    struct rank_range range = rank_range_within(&zset, &bounds);
    reply_integer(call->reply, range.count);
    return range_delete(call, call->request->args[KEY].text, &zset, range.first, range.count);
}

static const struct param by_rank_params[] = {
    KEY_PARAM,
    [START] = {ZSET_START},
    [STOP] = {ZSET_STOP},
};

static const struct param by_score_params[] = {
    KEY_PARAM,
    [START] = {ZSET_MIN},
    [STOP] = {ZSET_MAX},
};

const struct command zset_remrangebyrank = {
    .name = "ZREMRANGEBYRANK",
    .opcode = 0x040e,
    .flags = ZSET_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(by_rank_params),
    .run = WRITER_ONLY(remove_range),
    .probe = WRITER_ONLY(key_probe_request),
    .help = "Removes the members between two ranks, and replies how many.",
    .example = "ZREMRANGEBYRANK scores 0 -101",
};

const struct command zset_remrangebyscore = {
    .name = "ZREMRANGEBYSCORE",
    .opcode = 0x040f,
    .flags = ZSET_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(by_score_params),
    .run = WRITER_ONLY(remove_range),
    .probe = WRITER_ONLY(key_probe_request),
    .help = "Removes the members between two scores, and replies how many.",
    .example = "ZREMRANGEBYSCORE scores -inf 0",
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
    hotshelf_status status = key_open_for_write(call, &zset);
    if (status)
        return status;
    bool highest = request->command == &zset_popmax;
    uint32_t count = (uint32_t)MIN(wanted, zset.count);
    struct rank_range range = {highest ? zset.count - count : 0, count};
    rank_range_reply(call->reply, &zset, range, highest,
                     request->item_count ? RANGE_PAIRS : RANGE_FLAT_PAIRS);
    if (call->reply->out->failed)
        return REFUSE(call, HOTSHELF_TOO_LARGE, "the reply does not fit in memory, or in %zu MiB",
                      BUFFER_MAX / MIB);
    return range_delete(call, call->request->args[KEY].text, &zset, range.first, range.count);
}

static const struct param pop_params[] = {
    KEY_PARAM,
    {ZSET_REST("[count]"), .help = "The most members to remove.", .if_omitted = "1"},
};

const struct command zset_popmin = {
    .name = "ZPOPMIN",
    .opcode = 0x0410,
    .flags = ZSET_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(pop_params),
    .run = WRITER_ONLY(pop),
    .probe = WRITER_ONLY(key_probe_request),
    .help = "Removes and replies the members with the lowest scores.",
    .example = "ZPOPMIN scores",
};

const struct command zset_popmax = {
    .name = "ZPOPMAX",
    .opcode = 0x0411,
    .flags = ZSET_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(pop_params),
    .run = WRITER_ONLY(pop),
    .probe = WRITER_ONLY(key_probe_request),
    .help = "Removes and replies the members with the highest scores.",
    .example = "ZPOPMAX scores 2",
};
