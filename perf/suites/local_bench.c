#include "perf/suites/local_bench.h"

#include "perf/harness/caller.h"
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
    const struct couriers *couriers = local->side->couriers;
    char text[NAME_SIZE];
    hotshelf_bytes name =
        bench_name(text, couriers->prefix, bench_key(settings, local->random, settings->members))
            .bytes;
    if (local->redis) {
        redisReply *reply =
            redisCommand(local->redis, "ZREVRANK %s %b", couriers->board, name.data, name.size);
        VERIFY(reply && reply->type == REDIS_REPLY_INTEGER && reply->integer < settings->members);
        freeReplyObject(reply);
        return;
    }
    hotshelf_standing standing;
    VERIFY(hotshelf_board_rank(local->handle, hotshelf_str(couriers->board), name, &standing) == 0);
    VERIFY(standing.total == settings->members && standing.rank >= 1 &&
           standing.rank <= standing.total);
}

static struct caller_result ask_alone(struct local *local, void (*ask)(void *context))
{
    struct caller caller;
    caller_start(&caller, ask, local);
    g_usleep((gulong)local->side->settings->round_ms * 1000 / 3);
    return caller_stop(&caller);
}

/* The caller has the load's core to itself, so the updates come from the server's. */
static struct caller_result ask_beside_writer(struct local *local, struct side *side, double *rate)
{
    struct caller caller;
    caller_start(&caller, ask_rank, local);
    target_move_to(SERVER_CORE);
    *rate = side_run(side, couriers_updates, 0);
    struct caller_result result = caller_stop(&caller);
    target_move_to(LOAD_CORE);
    target_settle(&side->target);
    return result;
}

void local_compare_ranks(struct contest *contest)
{
    const char *work = "rank in an attached process, writer saturated";
    bench_progress("%s", work);
    struct local locals[SERVERS_MAX];
    for (size_t i = 0; i < contest->count; i++)
        open_local(&locals[i], &contest->sides[i]);
    size_t rounds = contest->settings->rounds;
    enum { RATE, P99, IDLE_RATE, IDLE_P99, UPDATES };
    struct figure figures[] = {
        [RATE] = contest_figure(contest, work, PER_SECOND, 70),
        [P99] = {work, "p99", "us", 0, contest->count, rounds},
        [IDLE_RATE] = {work, "with no writer, as the peers have none", PER_SECOND, 0, 1, rounds},
        [IDLE_P99] = {work, "p99 with no writer", "us", 0, 1, rounds},
        [UPDATES] = {work, "the writer's updates meanwhile", PER_SECOND, 0, 1, rounds},
    };
    for (size_t round = 0; round < rounds; round++) {
        for (size_t i = 0; i < contest->count; i++) {
            struct caller_result result = ask_alone(&locals[i], ask_rank);
            if (i == 0) {
                figures[IDLE_RATE].values[0][round] = result.rate;
                figures[IDLE_P99].values[0][round] = result.p99_us;
                result =
                    ask_beside_writer(locals, contest->sides, &figures[UPDATES].values[0][round]);
            }
            figures[RATE].values[i][round] = result.rate;
            figures[P99].values[i][round] = result.p99_us;
        }
    }
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        report_add(contest->settings->report, &figures[i]);
    for (size_t i = 0; i < contest->count; i++)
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

struct way {
    const struct load *load;
    bool one_at_a_time;
};

/* Returns the rate or, one at a time, the mean microseconds. */
static double measure_way(struct side *side, const void *context)
{
    const struct way *way = context;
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

static void report_way(struct contest *contest, const char *work, const char *detail,
                       struct way way)
{
    struct figure figure = contest_figure(contest, work, way.one_at_a_time ? "us" : PER_SECOND, 0);
    figure.detail = detail;
    contest_measure(contest, &figure, measure_way, &way);
}

static void measure_ways(struct contest *contest, const char *work)
{
    struct side *side = contest->sides;
    couriers_fill(side, false);
    report_way(contest, work, NULL, (struct way){&couriers_updates});
    report_way(contest, work, "round trip of one synced update",
               (struct way){&couriers_updates, true});
    struct figure figure = {work, "round trip of a PING", "us", 0, 1, contest->settings->rounds};
    contest_measure(contest, &figure, measure_ping, NULL);
    couriers_verify(side);
    report_way(contest, work, "ranks, read in place", (struct way){&couriers_ranks});
    couriers_free(side);
    contest_end(contest);
}

void local_bench(const struct settings *settings)
{
    struct settings alone = *settings;
    alone.peer_count = 0;
    struct contest contest;
    contest_begin(&contest, &alone);
    measure_ways(&contest, "score update through one pair of rings");
    target_embed(&contest.sides->target, &alone);
    measure_ways(&contest, "score update with the engine embedded");
}
