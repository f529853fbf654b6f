#include "perf/workloads/hot_coupon.h"

#include "perf/workloads/scripts.h"

#include "engine/values/status.h"

#define STOCK 1000000000
#define WALLETS_READ 1000

enum { GRANT_ID, GRANT_COUPON, GRANT_USER, GRANT_STATE, GRANT_FIELDS = 8 };

void hot_coupon_define(struct side *side)
{
    const struct settings *settings = side->settings;
    struct hot_coupon *claims = side->claims = g_new(struct hot_coupon, 1);
    *claims = (struct hot_coupon){bench_tagged(settings, "flash"), bench_tagged(settings, "user:"),
                                  .ids = g_array_new(false, false, sizeof(int64_t)),
                                  .by_user = g_new0(uint8_t, settings->users)};
    if (!side->target.peer) {
        target_call(&side->target,
                    "COUPON.DEFINE %s STOCK %d AMOUNT 500 PERUSER %d PERDAY %d DAYSTOCK %d "
                    "ZONE Asia/Shanghai",
                    claims->coupon, STOCK, HOT_COUPON_USER_LIMIT, HOT_COUPON_USER_LIMIT, STOCK);
        return;
    }
    target_call(&side->target, "HSET %s stock %d peruser %d perday %d daystock %d issued 0",
                claims->coupon, STOCK, HOT_COUPON_USER_LIMIT, HOT_COUPON_USER_LIMIT, STOCK);
    side->script = target_load_script(&side->target, claim_lua);
}

void hot_coupon_free(struct side *side)
{
    g_array_unref(side->claims->ids);
    g_free(side->claims->by_user);
    g_free(side->claims);
}

static void make_users_claim(void *context, uint64_t user, struct load_request *request)
{
    const struct side *side = context;
    request->subject = (uint32_t)user;
    __builtin_prefetch(&side->claims->by_user[user]);
    hotshelf_value coupon = WORD(side->claims->coupon);
    hotshelf_value name = bench_name(request->names[0], side->claims->prefix, request->subject);
    if (side->target.peer)
        LOAD_SET(request, "EVALSHA", WORD(side->script), WORD("2"), coupon, name, coupon);
    else
        LOAD_SET(request, "COUPON.CLAIM", coupon, name);
}

static void make_claim(void *context, uint64_t serial, struct load_request *request)
{
    (void)serial;
    struct side *side = context;
    make_users_claim(side, bench_key(side->settings, side->random, side->settings->users), request);
}

static void check_claim(void *context, uint32_t user, const hotshelf_value *reply)
{
    const struct side *side = context;
    struct hot_coupon *claims = side->claims;
    if (reply->type == HOTSHELF_ERROR) {
        if (status_of_error((struct bytes){reply->bytes.data, reply->bytes.size}) !=
            HOTSHELF_USER_LIMIT)
            bench_fail("refused: %.*s", (int)reply->bytes.size, reply->bytes.data);
        claims->refusals++;
        return;
    }
    const hotshelf_value map = {HOTSHELF_MAP, {.list = {reply->list.items, reply->list.count / 2}}};
    if (reply->type == HOTSHELF_LIST && reply->list.count > GRANT_FIELDS)
        reply = &map; /* RESP2 lays a map out as a list */
    /* A build that is compared with may be from before `ended`. */
    VERIFY(reply->list.count == GRANT_FIELDS || reply->list.count == GRANT_FIELDS - 1);
    VERIFY(value_is(value_field(reply, GRANT_STATE), "ready"));
    VERIFY(bench_number(value_field(reply, GRANT_USER)->bytes, claims->prefix, UINT32_MAX) == user);
    VERIFY(claims->by_user[user] < HOT_COUPON_USER_LIMIT);
    claims->by_user[user]++;
    int64_t id = value_whole(value_field(reply, GRANT_ID));
    g_array_append_val(claims->ids, id);
}

const struct load hot_coupon_claims = {.make = make_claim, .check = check_claim, .refusable = true};

void hot_coupon_fill(struct side *side)
{
    bench_progress("loading %u grants", side->settings->users);
    side_run(side, (struct load){.make = make_users_claim, .check = check_claim},
             side->settings->users);
}

int64_t hot_coupon_issued(struct side *side)
{
    const char *coupon = side->claims->coupon;
    return value_whole(
        side->target.peer
            ? target_call(&side->target, "HGET %s issued", coupon)
            : hotshelf_field(target_call(&side->target, "COUPON.INFO %s", coupon), "issued"));
}

static int compare_ids(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left;
    int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

void hot_coupon_verify(struct side *side)
{
    struct target *target = &side->target;
    const struct hot_coupon *claims = side->claims;
    VERIFY(hot_coupon_issued(side) == claims->ids->len);
    g_array_sort(claims->ids, compare_ids);
    const int64_t *ids = (const int64_t *)claims->ids->data;
    for (size_t i = 0; i < claims->ids->len; i++)
        VERIFY(ids[i] > (i > 0 ? ids[i - 1] : 0));
    for (uint32_t user = 0; user < MIN(side->settings->users, WALLETS_READ); user++) {
        const hotshelf_value *reply = target_call(
            target, "%s %s%06u", target->peer ? "HLEN" : "COUPON.WALLET", claims->prefix, user);
        int64_t held = target->peer ? MAX(reply->integer - 1, 0) : (int64_t)reply->list.count;
        VERIFY(held == claims->by_user[user]);
    }
}

void hot_coupon_report_refusals(const struct side *side, const char *server)
{
    const struct hot_coupon *claims = side->claims;
    if (claims->refusals > 0)
        printf("  %s refused %.1f%% at a user's limit\n", server,
               100 * (double)claims->refusals / (double)(claims->refusals + claims->ids->len));
}
