/* Claims on one hot coupon. Three limits and the stock are checked, and none is reached. */
#include "load.h"

#include <glib.h>
#include <stdlib.h>

#define STOCK "1000000000"
#define USER_LIMIT "50000"

/*
 * The same checks, stored grant and reply as COUPON.CLAIM, in as few calls as Redis allows: one
 * hash for the coupon, and one for each user with both the counts and the grants.
 */
static const char claim_script[] =
    "local c = redis.call('HMGET', KEYS[1], 'stock', 'peruser', 'perday', 'daystock', 'issued',"
    "                     'day', 'today')\n"
    "local t = redis.call('TIME')\n"
    "local now = t[1] * 1000 + math.floor(t[2] / 1000)\n"
    "local day = math.floor((t[1] + 28800) / 86400)\n"
    "local total, last, mine = 0, 0, 0\n"
    "local tally = redis.call('HGET', KEYS[2], ARGV[1])\n"
    "if tally then total, last, mine = struct.unpack('<III', tally) end\n"
    "if last ~= day then mine = 0 end\n"
    "local id, today = c[5] + 1, tonumber(c[6]) == day and c[7] + 1 or 1\n"
    "if total >= tonumber(c[2]) then return redis.error_reply('USER_LIMIT') end\n"
    "if mine >= tonumber(c[3]) then return redis.error_reply('USER_DAY_LIMIT') end\n"
    "if id > tonumber(c[1]) then return redis.error_reply('SOLD_OUT') end\n"
    "if today > tonumber(c[4]) then return redis.error_reply('DAY_SOLD_OUT') end\n"
    "redis.call('HSET', KEYS[1], 'issued', id, 'day', day, 'today', today)\n"
    "redis.call('HSET', KEYS[2], ARGV[1], struct.pack('<III', total + 1, day, mine + 1),"
    "           id, struct.pack('<ds', now, ARGV[1]))\n"
    "return {id, ARGV[1], KEYS[2], 'ready', now, false, false}\n";

struct side {
    const struct settings *settings;
    struct target target;
    unsigned short random[3];
    char *script_id;
    uint64_t grants, sum_of_ids;
    uint64_t first_users_grants;
};

static void make_claim(void *context, uint64_t serial, struct load_request *request)
{
    (void)serial;
    struct side *side = context;
    request->subject = bench_random(side->random, side->settings->users);
    hotshelf_value user = bench_name(request->names[0], "user:", request->subject);
    if (side->target.is_peer)
        LOAD_SET(request, "EVALSHA", hotshelf_arg(hotshelf_str(side->script_id)), WORD("2"),
                 WORD("coupon:flash"), user, WORD("flash"));
    else
        LOAD_SET(request, "COUPON.CLAIM", WORD("flash"), user);
}

static void count_grant(struct side *side, uint32_t user, int64_t id)
{
    VERIFY(id > 0);
    side->grants++;
    side->sum_of_ids += (uint64_t)id;
    side->first_users_grants += user == 0;
}

static void check_claim(void *context, uint32_t user, const hotshelf_value *reply)
{
    const hotshelf_value *id = hotshelf_field(reply, "id");
    count_grant(context, user, id ? id->integer : 0);
}

static void check_peer_claim(void *context, uint32_t user, const redisReply *reply)
{
    count_grant(context, user, reply->elements == 7 ? reply->element[0]->integer : 0);
}

static void define_coupon(struct side *side)
{
    struct target *target = &side->target;
    if (!target->is_peer) {
        target_call(target, "COUPON.DEFINE flash STOCK " STOCK " AMOUNT 500 PERUSER " USER_LIMIT
                            " PERDAY " USER_LIMIT " DAYSTOCK " STOCK " ZONE Asia/Shanghai");
        return;
    }
    freeReplyObject(target_peer_call(target, "HSET coupon:flash stock " STOCK " peruser " USER_LIMIT
                                             " perday " USER_LIMIT " daystock " STOCK
                                             " issued 0 day 0 today 0"));
    redisReply *id = target_peer_call(target, "SCRIPT LOAD %s", claim_script);
    side->script_id = g_strdup(id->str);
    freeReplyObject(id);
}

static void verify_coupon(struct side *side)
{
    struct target *target = &side->target;
    VERIFY(side->sum_of_ids == side->grants * (side->grants + 1) / 2);
    if (!target->is_peer) {
        VERIFY(hotshelf_field(target_call(target, "COUPON.INFO flash"), "issued")->integer ==
               (int64_t)side->grants);
        VERIFY(target_call(target, "COUPON.WALLET user:000000")->list.count ==
               side->first_users_grants);
        return;
    }
    redisReply *issued = target_peer_call(target, "HGET coupon:flash issued");
    redisReply *fields = target_peer_call(target, "HLEN user:000000");
    VERIFY(strtoull(issued->str, NULL, 10) == side->grants);
    VERIFY((uint64_t)MAX(fields->integer - 1, 0) == side->first_users_grants);
    freeReplyObject(issued);
    freeReplyObject(fields);
}

void claim_bench(const struct settings *settings)
{
    struct side sides[TARGETS];
    for (size_t i = 0; i < TARGETS; i++) {
        sides[i] = (struct side){
            .settings = settings,
            .random = {0, (uint16_t)settings->seed, (uint16_t)(settings->seed >> 16)}};
        target_start(&sides[i].target, i == PEER, settings, NULL);
        define_coupon(&sides[i]);
    }
    double rates[TARGETS][ROUNDS_MAX];
    for (size_t round = 0; round < settings->rounds; round++)
        for (size_t i = 0; i < TARGETS; i++)
            rates[i][round] =
                load_run(&sides[i].target, settings,
                         &(struct load){&sides[i], make_claim, check_claim, check_peer_claim}, 0);
    for (size_t i = 0; i < TARGETS; i++) {
        verify_coupon(&sides[i]);
        target_stop(&sides[i].target);
        g_free(sides[i].script_id);
    }
    report_rates("claim on one hot coupon", rates, settings->rounds);
}
