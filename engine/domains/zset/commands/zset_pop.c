/* ZPOPMIN, ZPOPMAX, ZMPOP, and the forms of them that wait for a member. */
#include "engine/core/watched_keys.h"
#include "engine/domains/zset/commands/rank_range.h"
#include "engine/domains/zset/commands/zset_commands.h"
#include "engine/domains/zset/tasks/range_delete.h"

#include <math.h>

/* Replies the members, and removes them. */
static hotshelf_status take(struct call *call, struct bytes key, const struct zset *zset,
                            int64_t wanted, bool highest, enum range_form form)
{
    uint32_t count = (uint32_t)MIN(wanted, zset->count);
    struct rank_range range = {highest ? zset->count - count : 0, count};
    rank_range_reply(call->reply, zset, range, highest, form);
    if (call->reply->out->failed)
        return REFUSE(call, HOTSHELF_TOO_LARGE, "the reply does not fit in memory, or in %zu MiB",
                      BUFFER_MAX / MIB);
    return range_delete(call, key, zset, range.first, range.count);
}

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
    return status ? status
                  : take(call, request->args[KEY].text, &zset, wanted,
                         request->command == &zset_popmax,
                         request->item_count ? RANGE_PAIRS : RANGE_FLAT_PAIRS);
}

/* Of several keys */

/* The keys are the request's first items. */
struct multi_pop {
    size_t key_count;
    bool highest;
    int64_t wanted;     /* zero for one member, in a flat reply */
    int64_t timeout_ms; /* UNSET for ever */
};

enum { BLOCKING_TIMEOUT, BLOCKING_NUMKEYS }; /* of BZMPOP */

static hotshelf_status read_timeout(const hotshelf_value *value, int64_t *timeout_ms,
                                    struct refusal *refusal)
{
    double seconds;
    if (!value_real(value, &seconds))
        return refusal_set(refusal, HOTSHELF_ERR, "timeout is not a float or out of range");
    double whole_ms = ceil(seconds * SECOND_MS);
    if (whole_ms < 0)
        return refusal_set(refusal, HOTSHELF_ERR, "timeout is negative");
    if (whole_ms >= (double)INT64_MAX)
        return refusal_set(refusal, HOTSHELF_ERR, "timeout is out of range");
    *timeout_ms = whole_ms == 0 || whole_ms > (double)DURATION_MAX_MS ? UNSET : (int64_t)whole_ms;
    return HOTSHELF_OK;
}

static const hotshelf_value *timeout_of(const struct request *request)
{
    return request->command == &zset_bzmpop ? request->args[BLOCKING_TIMEOUT].any
                                            : &request->items[request->item_count - 1];
}

int64_t zset_block_ms(const struct request *request)
{
    int64_t timeout_ms = 0;
    read_timeout(timeout_of(request), &timeout_ms, &(struct refusal){0});
    return MIN(timeout_ms, DURATION_MAX_MS);
}

static hotshelf_status read_multi_pop(struct call *call, const hotshelf_value *numkeys,
                                      struct multi_pop *pop)
{
    const struct request *request = call->request;
    int64_t count;
    if (!value_integer(numkeys, &count) || count < 1)
        return REFUSE(call, HOTSHELF_ERR, "numkeys should be greater than 0");
    if (count >= request->item_count)
        return REFUSE(call, HOTSHELF_ERR, "syntax error");
    const hotshelf_value *side = &request->items[count];
    size_t rest = request->item_count - (size_t)count - 1;
    *pop = (struct multi_pop){(size_t)count, value_is_word(side, "MAX"), 1};
    bool has_side = pop->highest || value_is_word(side, "MIN");
    bool has_count = has_side && rest >= 2 && value_is_word(side + 1, "COUNT");
    if (has_count && (!value_integer(side + 2, &pop->wanted) || pop->wanted < 1))
        return REFUSE(call, HOTSHELF_ERR, "count should be greater than 0");
    return has_side && rest == (has_count ? 2 : 0) ? keys_check(call, pop->key_count)
                                                   : REFUSE(call, HOTSHELF_ERR, "syntax error");
}

/* The first key that has members. With a `wait`, not one for which another request came earlier. */
static bool choose_key(struct call *call, const struct multi_pop *pop, const struct wait *wait,
                       struct bytes *key)
{
    const struct watched_keys *keys = wait ? call->writer->state.watched_keys : NULL;
    for (size_t i = 0; i < pop->key_count; i++) {
        reply_pace(call->reply, i);
        *key = request_item(call->request, i, 0).text;
        struct zset zset;
        zset_open(&zset, call, *key);
        if (zset.count > 0 && !(keys && watched_keys_has_earlier(keys, *key, wait)))
            return true;
    }
    return false;
}

static hotshelf_status pop_from(struct call *call, const struct multi_pop *pop, struct bytes key)
{
    hotshelf_status status = key_prepare_write(call, key, WRITE_MEMBERS);
    if (status)
        return status;
    struct zset zset;
    zset_open(&zset, call, key);
    reply_list(call->reply, pop->wanted ? 2 : 3);
    reply_text(call->reply, key);
    return take(call, key, &zset, MAX(pop->wanted, 1), pop->highest,
                pop->wanted ? RANGE_NESTED_PAIRS : RANGE_BARE_PAIRS);
}

static hotshelf_status pop_if_any(struct call *call, const struct multi_pop *pop)
{
    struct bytes key;
    if (choose_key(call, pop, NULL, &key))
        return pop_from(call, pop, key);
    reply_null_list(call->reply);
    return HOTSHELF_OK;
}

/* The request keeps its places through all its runs. The host frees them at its end. */
static bool join_lines(struct call *call, const struct multi_pop *pop, struct wait *wait)
{
    struct watched_keys *keys = call->writer->state.watched_keys;
    if (!keys || wait->places)
        return true;
    struct key_places *places = key_places_new(pop->key_count);
    for (size_t i = 0; places && i < pop->key_count; i++) {
        reply_pace(call->reply, i);
        if (!key_places_add(keys, places, request_item(call->request, i, 0).text, wait)) {
            key_places_free(keys, places);
            places = NULL;
        }
    }
    wait->places = places;
    return places;
}

static hotshelf_status pop_or_wait(struct call *call, struct multi_pop *pop)
{
    struct wait *wait = call->request->wait;
    hotshelf_status status =
        read_timeout(timeout_of(call->request), &pop->timeout_ms, call->refusal);
    if (status || call->writer->is_in_transaction)
        return status ? status : pop_if_any(call, pop);
    if (!wait) { /* it has timed out */
        reply_null_list(call->reply);
        return HOTSHELF_OK;
    }
    wait->for_futures = false;
    struct bytes key;
    if (choose_key(call, pop, wait, &key)) {
        status = pop_from(call, pop, key);
        if (!wait->wanted) /* else big work on that key has to end first */
            return status;
    }
    wait->wanted = false;
    if (!join_lines(call, pop, wait)) {
        wait->for_futures = false;
        return REFUSE(call, HOTSHELF_OOM, "there is no memory to wait in");
    }
    wait->for_keys = true;
    wait->most_ms = pop->timeout_ms;
    return command_wait(call);
}

static hotshelf_status zmpop(struct call *call)
{
    struct multi_pop pop = {0};
    hotshelf_status status = read_multi_pop(call, call->request->args[0].any, &pop);
    return status ? status : pop_if_any(call, &pop);
}

static hotshelf_status bzmpop(struct call *call)
{
    struct multi_pop pop = {0};
    hotshelf_status status = read_multi_pop(call, call->request->args[BLOCKING_NUMKEYS].any, &pop);
    return status ? status : pop_or_wait(call, &pop);
}

static hotshelf_status bzpop(struct call *call)
{
    const struct request *request = call->request;
    struct multi_pop pop = {request->item_count - 1, request->command == &zset_bzpopmax};
    hotshelf_status status = keys_check(call, pop.key_count);
    return status ? status : pop_or_wait(call, &pop);
}

/* The rows */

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

#define NUMKEYS ZSET_ANY("numkeys"), .help = "How many keys follow, from 1 to 10,000."
#define KEYS_AND_SIDE                                                                              \
    ZSET_REST("key... MIN|MAX [COUNT count]"),                                                     \
        .min = 2, .max = LIST_ITEMS_MAX + 3,                                                       \
        .help = "The keys to try, in order. MIN takes the lowest scores, and MAX the highest. "    \
                "COUNT is the most members to remove, by default 1."
#define TIMEOUT_HELP "many seconds to wait, which may have decimals; 0 waits for ever."

static const struct param mpop_params[] = {{NUMKEYS}, {KEYS_AND_SIDE}};

const struct command zset_mpop = {
    .name = "ZMPOP",
    .opcode = 0x041c,
    .flags = ZSET_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.count_at = 1},
    PARAMS(mpop_params),
    .run = WRITER_ONLY(zmpop),
    .help = "Pops from the first key that has members, and replies that key and them; or null.",
    .example = "ZMPOP 2 urgent jobs MIN COUNT 10",
};

static const struct param bzmpop_params[] = {
    [BLOCKING_TIMEOUT] = {ZSET_ANY("timeout"), .help = "How " TIMEOUT_HELP},
    [BLOCKING_NUMKEYS] = {NUMKEYS},
    {KEYS_AND_SIDE},
};

const struct command zset_bzmpop = {
    .name = "BZMPOP",
    .opcode = 0x041f,
    .flags = ZSET_WRITE | COMMAND_BLOCKS,
    .route = ROUTE_KEYED,
    .keys = {.count_at = 2},
    PARAMS(bzmpop_params),
    .run = WRITER_ONLY(bzmpop),
    .help = "The same as ZMPOP, but waits for a member if there is none.",
    .example = "BZMPOP 0.1 2 urgent jobs MIN COUNT 10",
};

static const struct param bzpop_params[] = {
    {ZSET_REST("key... timeout"), .min = 2, .max = LIST_ITEMS_MAX + 1,
     .help = "The keys to try, in order, and then how " TIMEOUT_HELP},
};

const struct command zset_bzpopmin = {
    .name = "BZPOPMIN",
    .opcode = 0x041d,
    .flags = ZSET_WRITE | COMMAND_BLOCKS,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = -2},
    PARAMS(bzpop_params),
    .run = WRITER_ONLY(bzpop),
    .help = "Waits for a key to have members, and pops its lowest. Replies the key, the member "
            "and its score; or null.",
    .example = "BZPOPMIN urgent jobs 0.1",
};

const struct command zset_bzpopmax = {
    .name = "BZPOPMAX",
    .opcode = 0x041e,
    .flags = ZSET_WRITE | COMMAND_BLOCKS,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = -2},
    PARAMS(bzpop_params),
    .run = WRITER_ONLY(bzpop),
    .help = "The same as BZPOPMIN, for the highest score.",
    .example = "BZPOPMAX urgent jobs 0.1",
};
