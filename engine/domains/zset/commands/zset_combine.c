/* Unions, intersections and differences: replied, counted or stored. */
#include "engine/domains/zset/commands/zset_combine.h"

#include "engine/domains/zset/tasks/set_store.h"
#include "engine/tasks/future.h"

#define STORE_AT_ONCE 2000 /* members to read or look up; the task takes a larger store */

/* Which options a command takes. */
enum { TAKES_WEIGHTS = 1 << 0, TAKES_WITHSCORES = 1 << 1, TAKES_LIMIT = 1 << 2 };

struct form {
    const char *name; /* as errors have it */
    enum set_operation operation;
    uint32_t options;
    size_t count_param;
};

struct options {
    bool with_scores;
    int64_t limit; /* zero for none */
};

static bool read_aggregate(const hotshelf_value *value, enum set_aggregate *aggregate)
{
    static const char *const words[] = {"SUM", "MIN", "MAX"};
    for (*aggregate = AGGREGATE_SUM; *aggregate < COUNT_OF(words); ++*aggregate)
        if (value_is_word(value, words[*aggregate]))
            return true;
    return false;
}

static hotshelf_status read_options(struct call *call, uint32_t takes,
                                    struct combination *combination, struct options *options)
{
    uint32_t sources = combination->source_count;
    const hotshelf_value *end = call->request->items + call->request->item_count;
    for (const hotshelf_value *next = call->request->items + sources; next < end; next++) {
        if (takes & TAKES_WEIGHTS && end - next > sources && value_is_word(next, "WEIGHTS")) {
            for (size_t i = 0; i < sources; i++)
                if (!value_real(++next, &combination->sources[i].weight))
                    return REFUSE(call, HOTSHELF_ERR, "weight value is not a float");
        } else if (takes & TAKES_WEIGHTS && end - next > 1 && value_is_word(next, "AGGREGATE") &&
                   read_aggregate(next + 1, &combination->aggregate)) {
            next++;
        } else if (takes & TAKES_LIMIT && end - next > 1 && value_is_word(next, "LIMIT")) {
            if (!value_integer(++next, &options->limit) || options->limit < 0)
                return REFUSE(call, HOTSHELF_ERR, "LIMIT can't be negative");
        } else if (takes & TAKES_WITHSCORES && value_is_word(next, "WITHSCORES")) {
            options->with_scores = true;
        } else {
            return REFUSE(call, HOTSHELF_ERR, "syntax error");
        }
    }
    return HOTSHELF_OK;
}

/* Null after a refusal, which is then in `status`. */
static struct combination *read_request(struct call *call, const struct form *form,
                                        struct options *options, hotshelf_status *status)
{
    const struct request *request = call->request;
    int64_t count = request->args[form->count_param].number;
    if (count < 1)
        *status = REFUSE(call, HOTSHELF_ERR, "at least 1 input key is needed for '%s' command",
                         form->name);
    else if (count > request->item_count)
        *status = REFUSE(call, HOTSHELF_ERR, "syntax error");
    else
        *status = keys_check(call, (size_t)count);
    if (*status)
        return NULL;
    struct combination *combination = combination_new(request->items, (uint32_t)count);
    if (!combination) {
        *status = REFUSE(call, HOTSHELF_OOM, "there is no memory to hold the list in");
        return NULL;
    }
    combination->operation = form->operation;
    *options = (struct options){0};
    *status = read_options(call, form->options, combination, options);
    if (!*status)
        return combination;
    combination_free(combination);
    return NULL;
}

static void free_paced(struct call *call, struct combination *combination)
{
    for (size_t i = 0; combination_free_some(combination); i++)
        reply_pace_rows(call->reply, i, PACER_STRIDE / 16);
    combination_free(combination);
}

/* Replying */

static void reply_sorted(struct reply *reply, struct member_list *list, enum range_form form)
{
    bool is_nested = range_reply_begin(reply, list->count, form);
    const struct listed_member *member;
    for (size_t i = 0; reply_pace(reply, i) && (member = member_list_take(list)); i++)
        range_reply_member(reply, listed_name(member), member->sort_key, form, is_nested);
}

static hotshelf_status reply_members(struct call *call, const struct form *form)
{
    struct options options;
    hotshelf_status status;
    struct combination *combination = read_request(call, form, &options, &status);
    if (!combination)
        return status;
    struct member_list *result = combination_result(combination);
    combination_begin(combination, call);
    while (!combination_is_done(combination, call) && reply_yield(call->reply))
        combination_collect(combination, call);
    while (!call->view->lapped && reply_yield(call->reply) && member_list_sort_some(result) > 0)
        continue;
    if (!(status = combination_status(combination, call)))
        reply_sorted(call->reply, result, options.with_scores ? RANGE_PAIRS : RANGE_NAMES);
    free_paced(call, combination);
    return status;
}

static hotshelf_status zunion(struct call *call)
{
    return reply_members(call,
                         &(struct form){"zunion", SET_UNION, TAKES_WEIGHTS | TAKES_WITHSCORES});
}

static hotshelf_status zinter(struct call *call)
{
    return reply_members(
        call, &(struct form){"zinter", SET_INTERSECTION, TAKES_WEIGHTS | TAKES_WITHSCORES});
}

static hotshelf_status zdiff(struct call *call)
{
    return reply_members(call, &(struct form){"zdiff", SET_DIFFERENCE, TAKES_WITHSCORES});
}

static hotshelf_status zintercard(struct call *call)
{
    struct options options;
    hotshelf_status status;
    struct combination *combination = read_request(
        call, &(struct form){"zintercard", SET_INTERSECTION, TAKES_LIMIT}, &options, &status);
    if (!combination)
        return status;
    int64_t limit = options.limit ? options.limit : INT64_MAX;
    int64_t count = 0;
    combination_begin(combination, call);
    while (count < limit && !combination_is_done(combination, call) && reply_yield(call->reply)) {
        struct member_run run;
        combination_step(combination, call, &run);
        count += __builtin_popcountll(run.kept);
    }
    reply_integer(call->reply, MIN(count, limit));
    combination_free(combination);
    return HOTSHELF_OK;
}

/* Storing */

hotshelf_status combine_await_store(struct call *call)
{
    const struct future *future = future_of(call);
    reply_integer(call->reply, future->result);
    return future->ended ? future_collect(call) : future_await(call);
}

hotshelf_status combine_store(struct call *call, struct combination *combination)
{
    struct bytes destination = call->request->args[KEY].text;
    if (combination_begin(combination, call) > STORE_AT_ONCE && call->request->wait)
        return set_store_start(call, destination, combination);
    int64_t members = 0;
    hotshelf_status status = key_prepare_write(call, destination, WRITE_KEY);
    if (!status)
        status = set_store_at_once(call, destination, combination, &members);
    reply_integer(call->reply, members);
    free_paced(call, combination);
    return status;
}

enum { STORE_SOURCE_COUNT = 1 };

static hotshelf_status store(struct call *call, const char *name, enum set_operation operation)
{
    if (future_of(call))
        return combine_await_store(call);
    struct form form = {name, operation, operation == SET_DIFFERENCE ? 0 : TAKES_WEIGHTS,
                        STORE_SOURCE_COUNT};
    hotshelf_status status;
    struct combination *combination = read_request(call, &form, &(struct options){0}, &status);
    return combination ? combine_store(call, combination) : status;
}

static hotshelf_status zunionstore(struct call *call)
{
    return store(call, "zunionstore", SET_UNION);
}

static hotshelf_status zinterstore(struct call *call)
{
    return store(call, "zinterstore", SET_INTERSECTION);
}

static hotshelf_status zdiffstore(struct call *call)
{
    return store(call, "zdiffstore", SET_DIFFERENCE);
}

/* The rows */

#define NUMKEYS ZSET_INTEGER("numkeys"), .help = "How many source keys follow, from 1 to 10,000."
#define SOURCES(usage) ZSET_REST("key..." usage), .min = 1, .max = 2 * LIST_ITEMS_MAX + 4
#define WEIGHTS_USAGE " [WEIGHTS weight...] [AGGREGATE SUM|MIN|MAX]"
#define WEIGHTS_HELP                                                                               \
    "The source keys. WEIGHTS gives a factor for each one's scores, by default 1. AGGREGATE says " \
    "how a member's scores combine, by default SUM."
#define DIFFERENCE_HELP                                                                            \
    "The key to take members from, and then the keys whose members to leave out."
#define WITHSCORES_HELP " WITHSCORES replies each member's score too."

static const struct param weighted_params[] = {
    {NUMKEYS},
    {SOURCES(WEIGHTS_USAGE " [WITHSCORES]"), .help = WEIGHTS_HELP WITHSCORES_HELP},
};

const struct command zset_union = {
    .name = "ZUNION",
    .opcode = 0x0414,
    .flags = ZSET_READ,
    .route = ROUTE_KEYED,
    .keys = {.count_at = 1},
    PARAMS(weighted_params),
    .run = zunion,
    .help = "Replies the members that are in any of several sorted sets.",
    .example = "ZUNION 2 scores bonus WITHSCORES",
};

const struct command zset_inter = {
    .name = "ZINTER",
    .opcode = 0x0415,
    .flags = ZSET_READ,
    .route = ROUTE_KEYED,
    .keys = {.count_at = 1},
    PARAMS(weighted_params),
    .run = zinter,
    .help = "Replies the members that are in all of several sorted sets.",
    .example = "ZINTER 2 scores bonus AGGREGATE MAX WITHSCORES",
};

static const struct param diff_params[] = {
    {NUMKEYS},
    {SOURCES(" [WITHSCORES]"), .help = DIFFERENCE_HELP WITHSCORES_HELP},
};

const struct command zset_diff = {
    .name = "ZDIFF",
    .opcode = 0x0418,
    .flags = ZSET_READ,
    .route = ROUTE_KEYED,
    .keys = {.count_at = 1},
    PARAMS(diff_params),
    .run = zdiff,
    .help = "Replies the members of the first sorted set that are in none of the others.",
    .example = "ZDIFF 2 scores bonus",
};

static const struct param intercard_params[] = {
    {NUMKEYS},
    {SOURCES(" [LIMIT limit]"),
     .help = "The source keys. With a LIMIT other than 0, counting stops there."},
};

const struct command zset_intercard = {
    .name = "ZINTERCARD",
    .opcode = 0x0417,
    .flags = ZSET_READ,
    .route = ROUTE_KEYED,
    .keys = {.count_at = 1},
    PARAMS(intercard_params),
    .run = zintercard,
    .help = "Replies how many members are in all of several sorted sets.",
    .example = "ZINTERCARD 2 scores bonus LIMIT 100",
};

static const struct param weighted_store_params[] = {
    DESTINATION_PARAM,
    [STORE_SOURCE_COUNT] = {NUMKEYS},
    {SOURCES(WEIGHTS_USAGE), .help = WEIGHTS_HELP},
};

const struct command zset_unionstore = {
    .name = "ZUNIONSTORE",
    .opcode = 0x0413,
    .flags = ZSET_WRITE | COMMAND_SAVEPOINT,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1, .count_at = 2},
    PARAMS(weighted_store_params),
    .run = WRITER_ONLY(zunionstore),
    .help = "Stores the union of sorted sets, and replies its size.",
    .example = "ZUNIONSTORE total 2 scores bonus WEIGHTS 1 2",
};

const struct command zset_interstore = {
    .name = "ZINTERSTORE",
    .opcode = 0x0416,
    .flags = ZSET_WRITE | COMMAND_SAVEPOINT,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1, .count_at = 2},
    PARAMS(weighted_store_params),
    .run = WRITER_ONLY(zinterstore),
    .help = "Stores the intersection of sorted sets, and replies its size.",
    .example = "ZINTERSTORE both 2 scores bonus WEIGHTS 1 0",
};

static const struct param diff_store_params[] = {
    DESTINATION_PARAM,
    [STORE_SOURCE_COUNT] = {NUMKEYS},
    {SOURCES(""), .help = DIFFERENCE_HELP},
};

const struct command zset_diffstore = {
    .name = "ZDIFFSTORE",
    .opcode = 0x0419,
    .flags = ZSET_WRITE | COMMAND_SAVEPOINT,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1, .count_at = 2},
    PARAMS(diff_store_params),
    .run = WRITER_ONLY(zdiffstore),
    .help = "Stores the members of the first sorted set that are in none of the others, and "
            "replies how many.",
    .example = "ZDIFFSTORE rest 2 scores bonus",
};
