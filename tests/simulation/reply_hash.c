#include "simulation/reply_hash.h"

#include "engine/command/rights.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static const char *const reads[] = {
    "TODO.KINDS",
    "TODO.LIST x0 STATE all",
    "TODO.LIST x1 STATE all",
    "TODO.LIST x2 STATE all",
    "TODO.LIST u0 STATE all",
    "TODO.GATE x3 grab",
    "BOARD.LIST",
    "BOARD.TOP riders 30",
    "BOARD.TOP daily 99",
    "BOARD.TOP daily 99 GROUP g0",
    "BOARD.TOP daily 20 PERIOD 2027-01-16",
    "BOARD.TOP daily 20 PERIOD 2027-01-19",
    "BOARD.RANK daily m1",
    "BOARD.TOP hot 99",
    "BOARD.AROUND hot m2 20",
    "BOARD.RANK hot m1",
    "BOARD.TOP pace 20",
    "BOARD.AROUND pace m1 20",
    "BOARD.TOP shift 20 WITHMETRICS",
    "BOARD.HISTORY shift m30",
    "BOARD.GROUPS shift",
    "ZRANGE z0 0 -1 WITHSCORES",
    "ZRANGE z1 0 -1 WITHSCORES",
    "PTTL z0",
    "ZRANGE big 0 20 WITHSCORES",
    "ZCOUNT big 0 50",
    "ZCOUNT sum 0 90",
    "DBSIZE",
    "COUPON.LIST",
    "COUPON.WALLET x0 STATE all",
    "COUPON.WALLET x1 STATE all",
    "COUPON.WALLET u0 STATE all",
    "COUPON.PAGE s0 x0",
    "COUPON.PAGE s1 x2",
    "COUPON.PRICE x1 s0 ORDER o1 LINES p0 90 p1 7",
    "COUPON.FOR s2 PRODUCTS p0 p1 p2",
    "COUPON.FOR s3 PRODUCTS p0 p1 p2",
    "EVENTS.INFO board",
    "EVENTS.INFO todo",
    "SOURCE.INFO s0",
    "SOURCE.LETTERS s1",
};

_Static_assert(COUNT_OF(reads) <= REPLY_HASH_READS_MAX, "room for each");

void reply_hasher_init(struct reply_hasher *reply_hasher, const struct command_table *table)
{
    for (size_t i = 0; i < COUNT_OF(reads); i++) {
        line_parse(&reply_hasher->reads[i], table, reads[i]);
        /* A tenant is not told how many events are on disk, which is no part of the state. */
        static const struct tenant tenant = {{"reader", 6}};
        if (reply_hasher->reads[i].request.command->flags & COMMAND_TOPIC)
            reply_hasher->reads[i].request.tenant = &tenant;
    }
}

void reply_hasher_free(struct reply_hasher *reply_hasher)
{
    for (size_t i = 0; i < COUNT_OF(reads); i++)
        line_free(&reply_hasher->reads[i]);
    answer_free(&reply_hasher->answer);
}

uint64_t reply_hash_of(struct reply_hasher *reply_hasher, struct view view)
{
    struct reply reply = answer_begin(&reply_hasher->answer);
    for (size_t i = 0; i < COUNT_OF(reads); i++)
        command_read(&view, &reply_hasher->reads[i].request, 0, &reply, NULL);
    return XXH3_64bits(reply.out->data, reply.out->size);
}
