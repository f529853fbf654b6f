/* ZREMRANGEBYRANK, ZREMRANGEBYSCORE and ZREMRANGEBYLEX. */
#include "engine/domains/zset/commands/rank_range.h"
#include "engine/domains/zset/tasks/range_delete.h"

enum { START = 1, STOP };

static hotshelf_status remove_range(struct call *call)
{
    const union arg *args = call->request->args;
    const struct command *command = call->request->command;
    struct range_bounds bounds = {command == &zset_remrangebyrank    ? RANGE_BY_RANK
                                  : command == &zset_remrangebyscore ? RANGE_BY_SCORE
                                                                     : RANGE_BY_NAME};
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

static const struct param by_name_params[] = {
    KEY_PARAM,
    [START] = {ZSET_LEX("min", "lowest")},
    [STOP] = {ZSET_LEX("max", "highest")},
};

const struct command zset_remrangebylex = {
    .name = "ZREMRANGEBYLEX",
    .opcode = 0x0436,
    .flags = ZSET_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(by_name_params),
    .run = WRITER_ONLY(remove_range),
    .probe = WRITER_ONLY(key_probe_request),
    .help = "Removes the members between two names, in a set of equal scores. Replies how many.",
    .example = "ZREMRANGEBYLEX names [a (c",
};
