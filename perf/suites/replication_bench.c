/* What a follower costs its leader, and how far behind it is. */
#include "perf/workloads/leaderboard.h"

#include "net/io/time.h"
#include "perf/suites/suites.h"

#include <glib.h>
#include <stdatomic.h>
#include <stdio.h>

#define PROBE_PAUSE_US 5000
#define LOOK_EVERY_US 100

enum { ALONE, FOLLOWED, REPLICA, SETUPS };

static const char *const titles[SETUPS] = {"--ack disk, alone", "--ack disk, with a follower",
                                           "--ack replica"};

struct setup {
    struct side side;
    struct target follower;
    char leader[32];
    const char *leader_flags[8], *follower_flags[8];
    double rates[ROUNDS_MAX], waits_us[ROUNDS_MAX];
};

static void await_follower(struct setup *setup)
{
    int64_t position = target_info(&setup->side.target, "position");
    while (setup->follower.pid && (target_info(&setup->follower, "position") < position ||
                                   target_info(&setup->follower, "lag_ms") < 0))
        g_usleep(10000);
}

static void begin(struct setup *setup, int kind, const struct settings *settings)
{
    const char *ack = kind == REPLICA ? "replica" : "disk";
    *setup = (struct setup){
        {settings, .random = {0, 0, (uint16_t)settings->seed}},
        .leader_flags = {"--checkpoint-after", "1024G", "--ack", ack,
                         kind == ALONE ? NULL : "--relay-port", "0"},
        .follower_flags = {"--checkpoint-after", "1024G", "--ack", ack, "--follow", setup->leader}};
    target_start(&setup->side.target, NULL, settings, setup->leader_flags);
    snprintf(setup->leader, sizeof setup->leader, CLI_DEFAULT_HOST ":%u", setup->side.target.port);
    if (kind != ALONE)
        target_start_beside_load(&setup->follower, settings, setup->follower_flags);
    await_follower(setup);
    leaderboard_fill(&setup->side, false);
    target_call(&setup->side.target, "BOARD.DEFINE probe SCALE 0");
    await_follower(setup);
}

static double load(struct setup *setup, const struct settings *settings, double rate)
{
    struct load updates = leaderboard_updates;
    updates.context = &setup->side;
    updates.rate = rate;
    return load_run(&setup->side.target, settings, &updates, 0);
}

static double update(struct setup *setup, const struct settings *settings)
{
    double rate = load(setup, settings, 0);
    await_follower(setup);
    return rate;
}

/* Counts up on the leader, noting when each count is acknowledged and when the follower has it. */
struct prober {
    hotshelf *leader, *follower;
    hotshelf_bytes member;
    atomic_bool is_stopping;
    _Atomic int64_t last; /* once the writer has stopped */
    GArray *acked_ms, *seen_ms;
};

static void note_time(GArray *times_ms)
{
    double now_ms = (double)time_ns(CLOCK_MONOTONIC) / 1e6;
    g_array_append_val(times_ms, now_ms);
}

static void *write_probes(void *context)
{
    struct prober *prober = context;
    hotshelf_decimal count;
    do {
        VERIFY(hotshelf_board_record(prober->leader, hotshelf_str("probe"), prober->member,
                                     hotshelf_str("score"), (hotshelf_decimal){1, 0}, &count) == 0);
        note_time(prober->acked_ms);
        g_usleep(PROBE_PAUSE_US);
    } while (!prober->is_stopping);
    prober->last = count.units;
    return NULL;
}

static void *watch_probes(void *context)
{
    struct prober *prober = context;
    while (prober->seen_ms->len < prober->last) {
        hotshelf_standing seen;
        int result =
            hotshelf_board_rank(prober->follower, hotshelf_str("probe"), prober->member, &seen);
        VERIFY(result == 0 || result == HOTSHELF_NOT_FOUND);
        while (result == 0 && prober->seen_ms->len < seen.score.units)
            note_time(prober->seen_ms);
        g_usleep(LOOK_EVERY_US);
    }
    return NULL;
}

/* A rate of zero is as many as the leader takes. */
static void report_lag(struct setup *setup, const char *title, double rate)
{
    struct settings settings = *setup->side.settings;
    settings.round_ms *= settings.rounds;
    struct prober prober = {.member = hotshelf_str(rate > 0 ? "paced" : "saturated"),
                            .last = INT64_MAX,
                            .acked_ms = g_array_new(false, false, sizeof(double)),
                            .seen_ms = g_array_new(false, false, sizeof(double))};
    VERIFY(hotshelf_clone(&prober.leader, setup->side.target.handle) == 0);
    VERIFY(hotshelf_attach(&prober.follower, setup->follower.dir, NULL) == 0);
    GThread *writer = g_thread_new("writer", write_probes, &prober);
    GThread *watcher = g_thread_new("watcher", watch_probes, &prober);
    rate = load(setup, &settings, rate);
    prober.is_stopping = true;
    g_thread_join(writer);
    g_thread_join(watcher);
    double *lags_ms = (double *)prober.seen_ms->data;
    size_t count = prober.seen_ms->len;
    VERIFY(count == prober.acked_ms->len);
    for (size_t i = 0; i < count; i++)
        lags_ms[i] = MAX(lags_ms[i] - g_array_index(prober.acked_ms, double, i), 0);
    printf("%s, at %.0f updates a second: the follower lags by %.1f ms, p99 %.1f, worst %.1f\n",
           title, rate, bench_quantile(lags_ms, count, 0.5), bench_quantile(lags_ms, count, 0.99),
           bench_quantile(lags_ms, count, 1));
    fflush(stdout);
    g_array_free(prober.acked_ms, true);
    g_array_free(prober.seen_ms, true);
    hotshelf_close(prober.leader);
    hotshelf_close(prober.follower);
}

/* It is the follower's board that is compared with the model. */
static void end(struct setup *setup)
{
    await_follower(setup);
    struct side reader = setup->side;
    if (setup->follower.pid)
        reader.target = setup->follower;
    leaderboard_verify(&reader);
    leaderboard_free(&setup->side);
    if (setup->follower.pid)
        target_stop(&setup->follower);
    target_stop(&setup->side.target);
}

void replication_bench(const struct settings *settings)
{
    struct settings single = *settings;
    single.connections = single.pipeline = 1;
    struct setup setups[SETUPS];
    for (int kind = 0; kind < SETUPS; kind++)
        begin(&setups[kind], kind, settings);
    for (uint32_t round = 0; round < settings->rounds; round++) {
        bench_progress("replication, round %u", round + 1);
        for (struct setup *setup = setups; setup < setups + SETUPS; setup++) {
            setup->rates[round] = update(setup, settings);
            setup->waits_us[round] = 1e6 / update(setup, &single);
        }
    }
    putchar('\n');
    double rates[SETUPS];
    double waits_us[SETUPS];
    for (int kind = 0; kind < SETUPS; kind++) {
        rates[kind] = bench_quantile(setups[kind].rates, settings->rounds, 0.5);
        waits_us[kind] = bench_quantile(setups[kind].waits_us, settings->rounds, 0.5);
        printf("%s: %.0f updates a second (%.2fx); one at a time, %.0f us each (%.2fx)\n",
               titles[kind], rates[kind], rates[kind] / rates[ALONE], waits_us[kind],
               waits_us[kind] / waits_us[ALONE]);
    }
    for (int kind = FOLLOWED; kind < SETUPS; kind++) {
        report_lag(&setups[kind], titles[kind], rates[kind] / 2);
        report_lag(&setups[kind], titles[kind], 0);
    }
    for (int kind = 0; kind < SETUPS; kind++)
        end(&setups[kind]);
}
