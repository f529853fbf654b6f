/* ZRANDMEMBER. */
#include "engine/domains/zset/commands/rank_range.h"

#include <inttypes.h>

#define REPEATED_PICKS_MAX 10000000
#define SHUFFLE_ROUNDS 6
#define SHUFFLE_HALF_BITS_MIN 3 /* with fewer, some orders would be much likelier than others */

/* SplitMix64: a counter that goes up by this, and a function that scrambles it. */
#define RANDOM_STEP UINT64_C(0x9e3779b97f4a7c15)

static uint64_t scramble(uint64_t number)
{
    number = (number ^ number >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    number = (number ^ number >> 27) * UINT64_C(0x94d049bb133111eb);
    return number ^ number >> 31;
}

static uint32_t random_rank(uint64_t seed, uint64_t serial, uint32_t count)
{
    return (uint32_t)((uint128)scramble(seed + serial * RANDOM_STEP) * count >> 64);
}

/*
 * Where a random shuffle of `count` ranks puts one of them, which takes no memory. It is a Feistel
 * network over a power of four, repeated until the result is in range.
 */
static uint32_t shuffled_rank(uint64_t seed, uint32_t rank, uint32_t count)
{
    uint32_t half = MAX((uint32_t)(33 - __builtin_clz(count)) / 2, SHUFFLE_HALF_BITS_MIN);
    uint32_t mask = (1U << half) - 1;
    do {
        for (uint64_t round = 0; round < SHUFFLE_ROUNDS; round++) {
            uint32_t low = rank & mask;
            uint32_t noise = (uint32_t)scramble(seed + (round << 32 | low) * RANDOM_STEP);
            rank = low << half | ((rank >> half ^ noise) & mask);
        }
    } while (rank >= count);
    return rank;
}

static void reply_rank(struct reply *reply, const struct zset *zset, uint32_t rank,
                       enum range_form form, bool is_nested)
{
    struct zset_cursor cursor;
    zset_walk(&cursor, zset, rank, 1, false);
    int64_t sort_key;
    struct bytes name;
    if (zset_next(&cursor, &sort_key, &name))
        range_reply_member(reply, name, sort_key, form, is_nested);
}

static hotshelf_status read_count(struct call *call, int64_t *count)
{
    const struct request *request = call->request;
    if (!value_integer(request->items, count))
        return REFUSE(call, HOTSHELF_ERR, NOT_AN_INTEGER);
    if (*count == INT64_MIN)
        return REFUSE(call, HOTSHELF_ERR,
                      "value is out of range, value must between %" PRId64 " and %" PRId64,
                      -INT64_MAX, INT64_MAX);
    if (request->item_count == 1)
        return HOTSHELF_OK;
    if (request->item_count > 2 || !value_is_word(&request->items[1], "WITHSCORES"))
        return REFUSE(call, HOTSHELF_ERR, "syntax error");
    return *count < -INT64_MAX / 2 || *count > INT64_MAX / 2
               ? REFUSE(call, HOTSHELF_ERR, "value is out of range")
               : HOTSHELF_OK;
}

static hotshelf_status reply_picks(struct call *call, const struct zset *zset, int64_t count,
                                   uint64_t seed)
{
    struct reply *reply = call->reply;
    enum range_form form = call->request->item_count == 2 ? RANGE_PAIRS : RANGE_NAMES;
    if (count >= zset->count || zset->count == 0) {
        rank_range_reply(reply, zset, (struct rank_range){0, zset->count}, false, form);
        return HOTSHELF_OK;
    }
    if (count < -REPEATED_PICKS_MAX)
        return REFUSE(call, HOTSHELF_TOO_LARGE, "a negative count may be -%d at most",
                      REPEATED_PICKS_MAX);
    uint32_t picks = (uint32_t)(count < 0 ? -count : count);
    bool is_nested = range_reply_begin(reply, picks, form);
    for (uint32_t i = 0; i < picks && reply_pace(reply, i) && !call->view->lapped; i++)
        reply_rank(
            reply, zset,
            (count < 0 ? random_rank(seed, i, zset->count) : shuffled_rank(seed, i, zset->count)),
            form, is_nested);
    return HOTSHELF_OK;
}

static hotshelf_status zrandmember(struct call *call)
{
    int64_t count = 0;
    hotshelf_status status = call->request->item_count > 0 ? read_count(call, &count) : HOTSHELF_OK;
    if (status)
        return status;
    struct reply *reply = call->reply;
    uint64_t seed = reply->random ? scramble(*reply->random += RANDOM_STEP) : 0;
    struct zset zset;
    zset_open(&zset, call, call->request->args[KEY].text);
    if (call->request->item_count > 0)
        return reply_picks(call, &zset, count, seed);
    if (zset.count > 0)
        reply_rank(reply, &zset, random_rank(seed, 0, zset.count), RANGE_NAMES, false);
    else
        reply_null(reply);
    return HOTSHELF_OK;
}

static const struct param random_params[] = {
    KEY_PARAM,
    {ZSET_REST("[count [WITHSCORES]]"),
     .help = "The most different members to reply. A negative count replies exactly so many, "
             "which may repeat. WITHSCORES replies each one's score too.",
     .if_omitted = "one member, not in a list"},
};

const struct command zset_randmember = {
    .name = "ZRANDMEMBER",
    .opcode = 0x041b,
    .flags = ZSET_READ,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(random_params),
    .run = zrandmember,
    .probe = key_probe_request,
    .help = "Replies members chosen at random.",
    .example = "ZRANDMEMBER scores 3 WITHSCORES",
};
