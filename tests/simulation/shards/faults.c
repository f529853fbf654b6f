#include "simulation/shards/faults.h"

static struct node *any_node(struct run *run)
{
    return &run->nodes[run_below(run, run->node_count)];
}

static bool is_in_move(struct node *node)
{
    return node->is_up && engine_shard(&node->engine)->move.stage != MOVE_NONE;
}

/* Mostly short, but now and then beyond every timeout. */
static int64_t any_outage_ms(struct run *run)
{
    return run_below(run, 20U << run_below(run, run_below(run, 4) ? 6 : 11));
}

static void begin_move(struct run *run)
{
    struct node *source = &run->nodes[run->map->owners[run_below(run, HASH_SLOTS)]];
    struct node *target = any_node(run);
    struct slot_range slots;
    if (source == target || !source->is_up || is_in_move(source) ||
        !engine_admits(&source->engine) || (is_in_move(target) && run_below(run, 16) > 0) ||
        !slot_set_next(engine_slots(&source->engine),
                       run_below(run, 2) ? 0 : run_below(run, HASH_SLOTS), &slots))
        return;
    if (run_below(run, 3) > 0)
        slots.last = (uint16_t)(slots.first + run_below(run, slots.last - slots.first + 1U));
    node_begin_move(run, source, slots, target);
}

/* The map decides against a move to a shard that is drained. */
static void drain_or_undrain(struct run *run)
{
    struct map_drain drain = {run->map->shards[any_node(run)->number].name, run_below(run, 4) == 0};
    map_drain(run->map, &drain, &(struct failure){""});
}

/* The steps of a move are short, so crashes favour them. */
static void strike(struct run *run)
{
    struct node *node = any_node(run);
    if (node->is_up && run_chance(run, run->odds.crash * (is_in_move(node) ? 3 : 1)))
        node_crash(run, node, any_outage_ms(run));
    if (node->is_up && run_chance(run, 2 * run->odds.crash))
        engine_request_checkpoint(&node->engine);
    if (run_chance(run, run->odds.cut))
        any_node(run)->cut_until_ms = run->steady_ms + any_outage_ms(run);
    if (run_chance(run, run->odds.cut / 2))
        run->network.map_lost_until_ms = run->steady_ms + any_outage_ms(run);
    if (run_chance(run, 2 * run->odds.cut))
        drain_or_undrain(run);
    if (run_chance(run, run->odds.move))
        begin_move(run);
}

/* To just before midnight, by the clock of one of the shards. */
static void leap_to_day_end(struct run *run)
{
    run->wall_ms = ((run->wall_ms + DAY_MS / 2) / DAY_MS + 1) * DAY_MS - any_node(run)->skew_ms;
    run->wall_ms -= run_below(run, 200);
    run->statistics->day_ends++;
}

static uint32_t none_or_up_to(struct run *run, uint32_t most)
{
    return run_below(run, 4) == 0 ? 0 : run_below(run, most + 1);
}

void faults_run(struct run *run)
{
    run->odds.crash = none_or_up_to(run, 12);
    run->odds.cut = none_or_up_to(run, 16);
    run->odds.message = none_or_up_to(run, 100);
    run->odds.slow_disk = none_or_up_to(run, 500);
    run->odds.move = 30 + run_below(run, 300);
    run->odds.catalog_write = 10U << run_below(run, 5);
    run->workload.is_on = true;
    for (uint32_t ticks = 80 + run_below(run, 240); ticks > 0; ticks--) {
        strike(run);
        if (run_chance(run, 8))
            leap_to_day_end(run);
        run_tick(run, run_chance(run, 15) ? any_outage_ms(run) : 1 + run_below(run, 20));
    }
    run->odds = (struct odds){0};
    run->workload.is_on = false;
    run->network.map_lost_until_ms = 0;
    FOR_EACH_NODE (node, run)
        node->down_until_ms = node->cut_until_ms = 0;
}
