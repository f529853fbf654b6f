#include "perf/shards/bench_cluster.h"
#include "perf/shards/shards_bench.h"

#include <inttypes.h>

#define GRANTS_EACH 5
#define ID_DIGITS 11 /* which make 15 bytes */

struct filling {
    struct slot_range slots;
    uint32_t next_user;
    char text[NAME_SIZE];
    hotshelf_value user;
};

static void make_claim(void *context, uint64_t serial, struct load_request *request)
{
    struct filling *filling = context;
    if (serial % GRANTS_EACH == 0)
        filling->user = cluster_next_user(filling->slots, &filling->next_user, filling->text);
    LOAD_SET(request, "COUPON.CLAIM",
             bench_name(request->names[0], "c", (uint32_t)(serial % GRANTS_EACH)), filling->user,
             WORD("ID"), bench_long_name(request->names[1], "tap-", (uint32_t)serial, ID_DIGITS));
}

static void check_claim(void *context, uint32_t subject, const hotshelf_value *reply)
{
    (void)context;
    (void)subject;
    VERIFY(value_is(hotshelf_field(reply, "state"), "ready"));
}

void spread_bench(const struct settings *settings)
{
    struct bench_cluster cluster;
    cluster_start(&cluster, settings, CLUSTER_SHARDS_MAX);
    cluster_balance(&cluster);
    uint64_t each = (uint64_t)MAX(settings->users / CLUSTER_SHARDS_MAX, 1) * GRANTS_EACH;
    uint64_t grants = each * CLUSTER_SHARDS_MAX;
    for (uint32_t coupon = 0; coupon < GRANTS_EACH; coupon++)
        target_call(&cluster.shards[0].target,
                    "COUPON.DEFINE c%06u STOCK %" PRIu64 " AMOUNT 1 VALID 7d", coupon,
                    grants / GRANTS_EACH);
    int64_t used = 0;
    int64_t backed = 0;
    for (size_t shard = 0; shard < CLUSTER_SHARDS_MAX; shard++) {
        bench_progress("claiming on shard %zu", shard + 1);
        struct target *target = &cluster.shards[shard].target;
        struct filling filling = {cluster_share(&cluster, shard)};
        load_run(target, settings, &(struct load){&filling, make_claim, check_claim}, each);
        target_settle(target);
        used += target_info(target, "used_memory");
        backed += target_info(target, "segment_memory");
    }
    for (uint32_t coupon = 0; coupon < GRANTS_EACH; coupon++)
        VERIFY(
            value_whole(hotshelf_field(target_call(&cluster.shards[CLUSTER_SHARDS_MAX - 1].target,
                                                   "COUPON.INFO c%06u", coupon),
                                       "left")) == 0);
    printf("\n%" PRIu64
           " grants on %d shards, sold out exactly: %.1f bytes each with their events, "
           "in %.2f GB of shared memory\n",
           grants, CLUSTER_SHARDS_MAX, (double)used / (double)grants, (double)backed / 1e9);
    cluster_stop(&cluster);
}
