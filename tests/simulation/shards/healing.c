#include "simulation/shards/healing.h"

#include "simulation/shards/digests.h"
#include "simulation/shards/feed.h"
#include "simulation/shards/grant_model.h"
#include "simulation/shards/twin.h"

#define REST_WITHIN_MS (90 * SECOND_MS)
#define LOOK_EVERY_TICKS 4
#define TICK_MS 60
#define MIDNIGHT_MS (20 * SECOND_MS) /* more than clocks differ by */
#define SELLING_TRIES 1

/* What has yet to happen, for g_free(); or null. */
static char *find_unrest(struct run *run)
{
    int64_t now_ms = 0;
    FOR_EACH_NODE (node, run) {
        const struct shard_state *shard = engine_shard(&node->engine);
        if (shard->move.stage != MOVE_NONE)
            return g_strdup_printf("shard %u is in stage %" PRId64 " of a move", node->number,
                                   shard->move.stage);
        if (shard->catalog_version != engine_shard(&run->nodes[CATALOG].engine)->catalog_version)
            return g_strdup_printf("shard %u is behind the catalog", node->number);
        now_ms = MAX(now_ms, engine_now_ms(&node->engine));
    }
    char *unrest = workload_is_idle(run) ? NULL : g_strdup("a client is waiting");
    for (uint32_t number = 1; number < run->node_count && !unrest; number++)
        unrest = digests_find_catalog_difference(run, &run->nodes[number], now_ms);
    return unrest;
}

static void come_to_rest(struct run *run)
{
    for (int64_t began_ms = run->steady_ms;;) {
        for (uint32_t ticks = 0; ticks < LOOK_EVERY_TICKS; ticks++)
            run_tick(run, TICK_MS);
        g_autofree char *unrest = find_unrest(run);
        if (!unrest)
            return;
        EXPECT(run, run->steady_ms - began_ms < REST_WITHIN_MS, "the cluster does not heal: %s",
               unrest);
    }
}

/* New users of one slot claim a coupon, until the model can hold SOLD_OUT against the history. */
static void sell_out(struct run *run)
{
    const char *coupon = run_below(run, 2) ? "total" : "daily";
    uint32_t tag = run_below(run, 1000);
    /* While shards disagree on the date, the catalog lends less than the day's stock. */
    if ((run->wall_ms + MIDNIGHT_MS) % DAY_MS < MIDNIGHT_MS)
        run->wall_ms += MIDNIGHT_MS;
    if (strcmp(coupon, "total") == 0) {
        EXPECT(run, !workload_ask(run, "COUPON.RESUME total"), "a coupon cannot be resumed");
        come_to_rest(run);
    }
    for (uint32_t user = 0, tries = 0;; user++) {
        g_autofree char *claim = g_strdup_printf("COUPON.CLAIM %s {%u}%u", coupon, tag, user);
        hotshelf_status status = workload_ask(run, claim);
        if (status == HOTSHELF_SOLD_OUT || status == HOTSHELF_DAY_SOLD_OUT)
            return;
        EXPECT(run, !status || (status == HOTSHELF_TRYAGAIN && ++tries < SELLING_TRIES),
               "the last units are not sold: %s gets %s", claim, hotshelf_status_word(status));
    }
}

static void check_slots(struct run *run)
{
    struct slot_set owned[NODES_MAX] = {0};
    struct slot_range range;
    for (uint32_t from = 0; shard_map_next_range(run->map, from, &range); from = range.last + 1U)
        slot_set_put(&owned[run->map->owners[range.first]], range, true);
    FOR_EACH_NODE (node, run)
        EXPECT(run, memcmp(&owned[node->number], engine_slots(&node->engine), sizeof *owned) == 0,
               "shard %u serves other slots than the map gives it", node->number);
}

static void check_erased(struct run *run, uint32_t number)
{
    g_autofree char *user = g_strdup_printf("gone%u", number);
    struct node *owner = run_owner_of(run, bytes_of(user));
    EXPECT(run,
           run_ask(run, owner, "TODO.LIST %s STATE all", user)->list.count == 0 &&
               run_ask(run, owner, "COUPON.WALLET %s STATE all", user)->list.count == 0 &&
               run_ask(run, run_owner_of(run, BYTES("mixed")), "BOARD.HISTORY mixed %s", user)
                       ->list.count == 0,
           "%s was erased, and is still there", user);
}

void healing_run(struct run *run)
{
    come_to_rest(run);
    check_slots(run);
    sell_out(run);
    come_to_rest(run);
    struct node *restarted = &run->nodes[run_below(run, run->node_count)];
    node_settle(run, restarted);
    node_crash(run, restarted, 0);
    node_start(run, restarted);
    FOR_EACH_NODE (node, run) {
        node_check_state(run, node); /* which finds any copy that a move has left behind */
        run->statistics->digest = run->statistics->digest * 31 + digest_of_node(run, node);
    }
    for (uint32_t number = 0; number < run->workload.erased; number++)
        check_erased(run, number);
    feed_check(run);
    grant_model_check(run);
    twin_check(run);
}
