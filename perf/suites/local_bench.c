#include "perf/suites/local_bench.h"

#include "perf/harness/caller.h"
#include "perf/suites/suites.h"
#include "perf/workloads/leaderboard.h"

#include <hiredis.h>

struct local {
    const struct side *side;
    unsigned short random[3];
    hotshelf *handle;
    redisContext *redis;
};

static void open_local(struct local *local, const struct side *side)
{
    *local = (struct local){side, {1, 2, (uint16_t)side->settings->seed}};
    g_autofree char *socket_path = g_build_filename(side->target.dir, "peer.sock", NULL);
    if (side->target.peer)
        local->redis = redisConnectUnix(socket_path);
    else if (hotshelf_attach(&local->handle, side->target.dir, NULL))
        bench_fail("%s", hotshelf_message(local->handle));
}

static void close_local(struct local *local)
{
    hotshelf_close(local->handle);
    redisFree(local->redis);
}

static void ask_rank(void *context)
{
    struct local *local = context;
    const struct settings *settings = local->side->settings;
    const struct leaderboard *leaderboard = local->side->leaderboard;
    char text[NAME_SIZE];
    hotshelf_bytes name =
        bench_name(text, leaderboard->prefix, bench_key(settings, local->random, settings->members))
            .bytes;
    if (local->redis) {
        redisReply *reply =
            redisCommand(local->redis, "ZREVRANK %s %b", leaderboard->board, name.data, name.size);
        VERIFY(reply && reply->type == REDIS_REPLY_INTEGER && reply->integer < settings->members);
        freeReplyObject(reply);
        return;
    }
    hotshelf_standing standing;
    VERIFY(hotshelf_board_rank(local->handle, hotshelf_str(leaderboard->board), name, &standing) ==
           0);
    VERIFY(standing.total == settings->members && standing.rank >= 1 &&
           standing.rank <= standing.total);
}

/* A peer is sent them as one pipeline. */
static void ask_ranks(void *context)
{
    struct local *local = context;
    const struct settings *settings = local->side->settings;
    const struct leaderboard *leaderboard = local->side->leaderboard;
    if (!local->redis) {
        leaderboard_ask_ranks(local->side, &library_linked, local->handle, local->random);
        return;
    }
    for (size_t i = 0; i < RANKS_AT_ONCE; i++) {
        char text[NAME_SIZE];
        uint32_t member = bench_key(settings, local->random, settings->members);
        hotshelf_bytes name = bench_name(text, leaderboard->prefix, member).bytes;
        redisAppendCommand(local->redis, "ZREVRANK %s %b", leaderboard->board, name.data,
                           name.size);
    }
    for (size_t i = 0; i < RANKS_AT_ONCE; i++) {
        redisReply *reply;
        VERIFY(redisGetReply(local->redis, (void **)&reply) == REDIS_OK);
        VERIFY(reply->type == REDIS_REPLY_INTEGER && reply->integer < settings->members);
        freeReplyObject(reply);
    }
}

static struct caller_result ask_alone(struct local *local, void (*ask)(void *context))
{
    struct caller caller;
    caller_start(&caller, ask, local);
    g_usleep((gulong)local->side->settings->round_ms * 1000 / 3);
    return caller_stop(&caller);
}

/* The caller has the load's core to itself, so the updates come from the server's. */
static struct caller_result ask_beside_writer(struct local *local, void (*ask)(void *context),
                                              struct side *side, double *rate)
{
    struct caller caller;
    caller_start(&caller, ask, local);
    target_move_to(SERVER_CORE);
    *rate = side_run(side, leaderboard_updates, 0);
    struct caller_result result = caller_stop(&caller);
    target_move_to(LOAD_CORE);
    target_settle(&side->target);
    return result;
}

void local_compare_ranks(struct comparison *comparison)
{
    const char *work = "rank in an attached process, writer saturated";
    const char *batch_work = "attached ranks, 64 in a call, writer saturated";
    bench_progress("%s", work);
    struct local locals[SERVERS_MAX];
    for (size_t i = 0; i < comparison->count; i++)
        open_local(&locals[i], &comparison->sides[i]);
    size_t rounds = comparison->settings->rounds;
    enum { RATE, P99, IDLE_RATE, IDLE_P99, UPDATES, BATCHED, PIPELINED };
    struct figure figures[] = {
        [RATE] = comparison_figure(comparison, work, PER_SECOND, 70),
        [P99] = {work, "p99", "us", 0, comparison->count, rounds},
        [IDLE_RATE] = {work, "with no writer, as the peers have none", PER_SECOND, 0, 1, rounds},
        [IDLE_P99] = {work, "p99 with no writer", "us", 0, 1, rounds},
        [UPDATES] = {work, "the writer's updates meanwhile", PER_SECOND, 0, 1, rounds},
        [BATCHED] = comparison_figure(comparison, batch_work, PER_SECOND, 150),
        [PIPELINED] = {batch_work, "when the peers pipeline 64", PER_SECOND, 0, comparison->count,
                       rounds},
    };
    for (size_t round = 0; round < rounds; round++) {
        for (size_t i = 0; i < comparison->count; i++) {
            struct caller_result result = ask_alone(&locals[i], ask_rank);
            if (i == 0) {
                figures[IDLE_RATE].values[0][round] = result.rate;
                figures[IDLE_P99].values[0][round] = result.p99_us;
                result = ask_beside_writer(locals, ask_rank, comparison->sides,
                                           &figures[UPDATES].values[0][round]);
            }
            figures[RATE].values[i][round] = result.rate;
            figures[P99].values[i][round] = result.p99_us;
            struct caller_result batches =
                i == 0 ? ask_beside_writer(locals, ask_ranks, comparison->sides, &(double){0})
                       : ask_alone(&locals[i], ask_ranks);
            figures[PIPELINED].values[i][round] = batches.rate * RANKS_AT_ONCE;
            figures[BATCHED].values[i][round] = i == 0 ? batches.rate * RANKS_AT_ONCE : result.rate;
        }
    }
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        report_add(comparison->settings->report, &figures[i]);
    for (size_t i = 0; i < comparison->count; i++)
        close_local(&locals[i]);
}

static void ask_ping(void *context)
{
    const hotshelf_value *reply;
    VERIFY(hotshelf_call(((struct local *)context)->handle, "PING", NULL, 0, &reply) == 0);
    VERIFY(value_is(reply, "PONG"));
}

static double measure_ping(struct side *side, const void *context)
{
    (void)context;
    struct local local;
    open_local(&local, side);
    double median_us = ask_alone(&local, ask_ping).median_us;
    close_local(&local);
    return median_us;
}

struct local_case {
    const struct load *load;
    bool one_at_a_time;
};

/* Returns the rate or, one at a time, the mean microseconds. */
static double measure_way(struct side *side, const void *context)
{
    const struct local_case *way = context;
    struct settings settings = *side->settings;
    if (way->one_at_a_time)
        settings.connections = settings.pipeline = 1;
    struct load load = *way->load;
    load.context = side;
    hotshelf *attached = NULL;
    if (side->target.port && hotshelf_attach(&attached, side->target.dir, NULL))
        bench_fail("%s", hotshelf_message(attached));
    double rate = load_run_handle(&library_linked, attached ? attached : side->target.handle,
                                  &settings, &load, 0);
    hotshelf_close(attached);
    return way->one_at_a_time ? 1e6 / rate : rate;
}

static void report_way(struct comparison *comparison, const char *work, const char *detail,
                       struct local_case way)
{
    struct figure figure =
        comparison_figure(comparison, work, way.one_at_a_time ? "us" : PER_SECOND, 0);
    figure.detail = detail;
    comparison_measure(comparison, &figure, measure_way, &way);
}

static void measure_ways(struct comparison *comparison, const char *work)
{
    struct side *side = comparison->sides;
    leaderboard_fill(side, false);
    report_way(comparison, work, NULL, (struct local_case){&leaderboard_updates});
    report_way(comparison, work, "round trip of one synced update",
               (struct local_case){&leaderboard_updates, true});
    struct figure figure = {work, "round trip of a PING", "us", 0, 1, comparison->settings->rounds};
    comparison_measure(comparison, &figure, measure_ping, NULL);
    leaderboard_verify(side);
    report_way(comparison, work, "ranks, read in place", (struct local_case){&leaderboard_ranks});
    leaderboard_free(side);
    comparison_end(comparison);
}

void local_bench(const struct settings *settings)
{
    struct settings alone = *settings;
    alone.peer_count = 0;
    struct comparison comparison;
    comparison_begin(&comparison, &alone);
    measure_ways(&comparison, "score update through one pair of rings");
    target_embed(&comparison.sides->target, &alone);
    measure_ways(&comparison, "score update with the engine embedded");
}
