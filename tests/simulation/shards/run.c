#include "simulation/shards/run.h"

#include "engine/sharding/message.h"
#include "net/sharding/map_edits.h"
#include "simulation/shards/history.h"
#include "simulation/system.h"

#include <stdarg.h>
#include <unistd.h>

#define START_MS INT64_C(1800000000000)

static size_t records_max;

void run_limit_messages(size_t records)
{
    records_max = records;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names
size_t __real_message_records_max(const struct state *state);
size_t __wrap_message_records_max(const struct state *state);

/* With short messages, a little data takes many pages, and a pass through the news many answers. */
size_t __wrap_message_records_max(const struct state *state)
{
    return records_max ? records_max : __real_message_records_max(state);
}
// NOLINTEND(bugprone-reserved-identifier)

void run_fail(const struct run *run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "seed %" PRIu64 ": %s\n", run->seed, g_strdup_vprintf(format, arguments));
    va_end(arguments);
    _exit(1);
}

void run_trace(const struct run *run, const char *format, ...)
{
    if (!run->is_traced)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fprintf(stderr, "%6" PRId64 " %s\n", run->steady_ms, text);
}

const hotshelf_value *run_ask(struct run *run, struct node *node, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    struct line line;
    line_parse(&line, &run->table, text);
    node_run(node, &line.request, &run->answer);
    line_free(&line);
    return answer_decode(&run->answer);
}

static void join(struct run *run, struct node *node)
{
    const char name[] = {(char)('a' + node->number), 0};
    struct map_member member = {name, {.leads = true, .log_id = 1 + node->number}};
    struct failure failure;
    EXPECT(run, map_enter(run->map, &member, &failure) == 1, "a shard cannot enter the map");
    const hotshelf_value *reply =
        run_ask(run, node, "SHARD.JOIN %" PRId64 " %u %" PRId64, run->map->cluster,
                shard_map_find(run->map, bytes_of(name)), run->map->catalog);
    EXPECT(run, answer_is(reply, "OK"), "a shard cannot join");
    node_settle(run, node);
}

struct run *run_create(uint64_t seed, struct statistics *statistics)
{
    struct run *run = g_new0(struct run, 1);
    run->seed = seed;
    run->statistics = statistics;
    run->random = random_from(seed * UINT64_C(0x9e3779b97f4a7c15) >> 16);
    run->wall_ms = START_MS;
    run->steady_ms = 20 * SECOND_MS;
    run->is_traced = getenv("HOTSHELF_TRACE");
    run->node_count = 3 + (run_below(run, 3) == 0);
    run->map = shard_map_create();
    run->history = history_create();
    run_limit_messages(run_below(run, 4) > 0 ? 4U << run_below(run, 4) : 0);
    system_init(&run->random);
    command_table_init(&run->table);
    uint32_t skew_ms = run_below(run, 2) ? 10U << run_below(run, 11) : 1;
    FOR_EACH_NODE (node, run) {
        node_init(run, node, (uint32_t)(node - run->nodes));
        node->skew_ms = run_below(run, skew_ms);
        node_start(run, node);
    }
    bool brings_data = run_below(run, 4) == 0;
    if (brings_data)
        workload_prepare(run, 30);
    FOR_EACH_NODE (node, run)
        join(run, node);
    if (!brings_data)
        workload_prepare(run, 0);
    return run;
}

void run_destroy(struct run *run)
{
    couriers_free(run);
    workload_free(run);
    FOR_EACH_NODE (node, run)
        node_destroy(node);
    g_array_unref(run->history);
    shard_map_unref(run->map);
    answer_free(&run->answer);
    g_free(run);
}

static void expect_owner_alone(struct run *run, struct node *node, uint16_t slot)
{
    EXPECT(run,
           run->map->owners[slot] == node->number ||
               engine_slot_access(&node->engine, slot, true) != SLOT_SERVED,
           "shard %u takes writes for slot %u, which is another's", node->number, slot);
}

void run_tick(struct run *run, int64_t passed_ms)
{
    run->steady_ms += passed_ms;
    run->wall_ms += passed_ms;
    FOR_EACH_NODE (node, run)
        node_begin_turn(run, node);
    couriers_step(run);
    workload_step(run);
    FOR_EACH_NODE (node, run) {
        if (!node->is_up)
            continue;
        node_commit(run, node);
        if (engine_shard(&node->engine)->move.stage == MOVE_IMPORTING && run_below(run, 8) == 0)
            node_check_state(run, node); /* which must pass between any two pages */
        expect_owner_alone(run, node, (uint16_t)engine_shard(&node->engine)->move.last);
        expect_owner_alone(run, node, (uint16_t)run_below(run, HASH_SLOTS));
    }
}
