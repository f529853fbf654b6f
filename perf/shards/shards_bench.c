#include "perf/shards/shards_bench.h"

#include "perf/harness/caller.h"
#include "perf/shards/bench_cluster.h"
#include "perf/workloads/hot_coupon.h"

#include <inttypes.h>

#define LOTS 1000000000

/* The cost of a claim */

/* In microseconds for each claim. That of the optional `other` is added to it. */
static double time_claims(struct side *side, const struct target *other)
{
    target_settle(&side->target);
    int64_t used_ns = target_used_ns(&side->target) + (other ? target_used_ns(other) : 0);
    side_run(side, hot_coupon_claims, side->settings->users);
    used_ns = target_used_ns(&side->target) + (other ? target_used_ns(other) : 0) - used_ns;
    return (double)used_ns / 1000 / side->settings->users;
}

static void report_cost(struct bench_cluster *cluster, struct side *lone,
                        const struct settings *settings)
{
    struct side *shard = &cluster->shards[1];
    hot_coupon_define(lone);
    hot_coupon_define(shard);
    double lone_us[ROUNDS_MAX];
    double ratios[ROUNDS_MAX];
    for (uint32_t round = 0; round < settings->rounds; round++) {
        bench_progress("claims, round %u", round + 1);
        lone_us[round] = time_claims(lone, NULL);
        target_settle(&lone->target);
        ratios[round] = 100 * time_claims(shard, &cluster->shards[0].target) / lone_us[round];
        target_settle(&shard->target);
    }
    hot_coupon_verify(lone);
    hot_coupon_verify(shard);
    printf("\na claim on a shard, with the catalog's part: %.0f%% of a lone node's %.2f us of "
           "processor time (%.0f%% to %.0f%%); the goal is 110%%\n",
           bench_median(ratios, settings->rounds), bench_median(lone_us, settings->rounds),
           bench_quantile(ratios, settings->rounds, 0),
           bench_quantile(ratios, settings->rounds, 1));
    hot_coupon_free(lone);
}

/* Moves */

/* Claims one at a time for users whose slots are moving, and follows them. */
struct bystander {
    hotshelf *handles[2];
    size_t current;
    uint32_t claims;
};

static void claim_once(void *context)
{
    struct bystander *own = context;
    char name[NAME_SIZE];
    const hotshelf_value args[] = {WORD("aside"), bench_name(name, "by:", own->claims)};
    const hotshelf_value *reply;
    int status;
    while ((status = hotshelf_call(own->handles[own->current], "COUPON.CLAIM", args, 2, &reply)) ==
           HOTSHELF_MOVED)
        own->current = !own->current;
    if (status)
        bench_fail("%s", hotshelf_message(own->handles[own->current]));
    own->claims++;
}

static void report_moves(struct bench_cluster *cluster, const struct settings *settings)
{
    struct side *source = &cluster->shards[1];
    struct bystander bystander = {0};
    for (size_t i = 0; i < 2; i++)
        VERIFY(hotshelf_connect(&bystander.handles[i], CLI_DEFAULT_HOST,
                                cluster->shards[1 + i].target.port, NULL) == 0);
    target_call(&source->target, "COUPON.DEFINE aside STOCK %d AMOUNT 1", LOTS);
    target_move(&cluster->shards[2].target, LOAD_CORE);
    for (size_t from = 1; from <= 2; from++) {
        bench_progress("moving %u grants", source->claims->ids->len);
        struct caller caller;
        caller_start(&caller, claim_once, &bystander);
        struct move_figures move = cluster_move(cluster, ALL_SLOTS, from, 3 - from);
        struct caller_result asked = caller_stop(&caller);
        printf("a move of %u grants of %u users: %.0f a second; the goal is 200000. Writes paused "
               "for %" PRId64
               " ms, and the slowest claim meanwhile took %.0f ms; the goal is 100\n",
               source->claims->ids->len, settings->users, source->claims->ids->len / move.seconds,
               move.pause_ms, asked.worst_us / 1000);
    }
    hot_coupon_verify(source);
    for (size_t i = 0; i < 2; i++)
        hotshelf_close(bystander.handles[i]);
}

/* Waits for stock */

/* Each user claims once. All are the second shard's, which is the hardest case for the lender. */
struct sale {
    struct slot_range slots;
    uint32_t next_user;
};

static void make_sale_claim(void *context, uint64_t serial, struct load_request *request)
{
    (void)serial;
    struct sale *sale = context;
    LOAD_SET(request, "COUPON.CLAIM", WORD("sale"),
             cluster_next_user(sale->slots, &sale->next_user, request->names[0]));
}

static void check_sale_claim(void *context, uint32_t subject, const hotshelf_value *reply)
{
    (void)context;
    (void)subject;
    VERIFY(value_is(hotshelf_field(reply, "state"), "ready"));
}

static void report_waits(const struct settings *settings)
{
    struct bench_cluster cluster;
    cluster_start(&cluster, settings, 3);
    cluster_balance(&cluster);
    struct target *target = &cluster.shards[1].target;
    struct sale sale = {cluster_share(&cluster, 1)};
    const struct load load = {&sale, make_sale_claim, check_sale_claim};
    uint32_t last = MAX(settings->users / 100, 1);
    target_call(target, "COUPON.DEFINE sale STOCK %u AMOUNT 1", settings->users);
    double rate = load_run(target, settings, &load, settings->users - last);
    int64_t waits = target_info(target, "shard_stock_waits");
    load_run(target, settings, &load, last);
    VERIFY(value_whole(hotshelf_field(target_call(target, "COUPON.INFO sale"), "left")) == 0);
    printf("a sale of %u on one shard of three, at %.0f claims a second: %.3f in 1000 waited for "
           "stock before the last 1%%; the goal is 1. In that, %" PRId64 " claims did\n",
           settings->users, rate, 1000.0 * (double)waits / (settings->users - last),
           target_info(target, "shard_stock_waits") - waits);
    cluster_stop(&cluster);
}

void shards_bench(const struct settings *settings)
{
    struct bench_cluster cluster;
    cluster_start(&cluster, settings, 3);
    cluster_move(&cluster, ALL_SLOTS, 0, 1);
    struct side lone;
    side_start(&lone, settings, NULL, NULL);
    report_cost(&cluster, &lone, settings);
    target_kill(&lone.target);
    report_moves(&cluster, settings);
    target_stop(&lone.target); /* only now, as freeing its files holds up every sync on the disk */
    hot_coupon_free(&cluster.shards[1]);
    cluster_stop(&cluster);
    report_waits(settings);
}
