/* A big leaderboard: updates, ranks and its top, and latency while checkpoints are made. */
#include "perf/suites/local_bench.h"
#include "perf/suites/suites.h"
#include "perf/workloads/leaderboard.h"
#include "perf/workloads/ping.h"

#define CHECKPOINT UINT32_MAX /* as a subject */
#define CHECKPOINT_EVERY 500  /* requests, of which those that find one running are refused */

static void make_update_or_checkpoint(void *context, uint64_t serial, struct load_request *request)
{
    if (serial % CHECKPOINT_EVERY > 0) {
        leaderboard_updates.make(context, serial, request);
        return;
    }
    request->command = target_checkpoint_command(&((const struct side *)context)->target);
    request->count = 0;
    request->subject = CHECKPOINT;
}

static void check_update_or_checkpoint(void *context, uint32_t subject, const hotshelf_value *reply)
{
    if (subject != CHECKPOINT)
        leaderboard_updates.check(context, subject, reply);
    else if (reply->type == HOTSHELF_ERROR)
        VERIFY(g_strstr_len(reply->bytes.data, (gssize)reply->bytes.size, "already in progress"));
}

static double measure_unpipelined(struct side *side, const void *context)
{
    (void)context;
    struct settings settings = *side->settings;
    settings.pipeline = 1;
    struct load load = leaderboard_updates;
    load.context = side;
    load.polls = true;
    load.busy_ns = &side->load_ns;
    return load_run(&side->target, &settings, &load, 0);
}

/* A PING that the generator holds back would flatter the share, but not by processor time. */
static void report_share(struct comparison *comparison, const struct figure *ranks)
{
    struct figure pings = comparison_figure(comparison, "PING", PER_SECOND, 0);
    pings.servers = 1;
    comparison_measure(comparison, &pings, side_top_rate, &ping_load);
    struct figure share = {"ranks as a share of PINGs", NULL, IN_PERCENT, 65, 1, pings.rounds};
    struct figure by_time = {share.work,  "by the server's processor time", IN_PERCENT, 0, 1,
                             pings.rounds};
    for (size_t round = 0; round < pings.rounds; round++)
        share.values[0][round] = 100 * ranks->values[0][round] / pings.values[0][round];
    report_add(comparison->settings->report, &share);
    if (comparison->settings->running.port)
        return;
    for (size_t round = 0; round < pings.rounds; round++)
        by_time.values[0][round] =
            share.values[0][round] * pings.busy[0][round] / ranks->busy[0][round];
    report_add(comparison->settings->report, &by_time);
}

static void compare_ranks(struct comparison *comparison)
{
    struct figure ranks = comparison_figure(comparison, "rank of a member", PER_SECOND, 9);
    comparison_measure(comparison, &ranks, side_top_rate, &leaderboard_ranks);
    comparison_latency(comparison, &(struct work){ranks.work, 0, leaderboard_ranks},
                       comparison_arrivals(comparison, &ranks));
    report_share(comparison, &ranks);
}

void board_bench(const struct settings *settings)
{
    struct comparison comparison;
    comparison_begin(&comparison, settings);
    comparison_each(&comparison, leaderboard_fill_board);
    double arrivals =
        comparison_run(&comparison, &(struct work){"score update", 9, leaderboard_updates});
    struct figure figure =
        comparison_figure(&comparison, "synced update, not pipelined", PER_SECOND, 1.3);
    comparison_measure(&comparison, &figure, measure_unpipelined, NULL);
    if (!settings->running.port) {
        struct load load = {.make = make_update_or_checkpoint,
                            .check = check_update_or_checkpoint,
                            .refusable = true};
        comparison_latency(&comparison,
                           &(struct work){"p99.9 of an update during checkpoints", 5, load},
                           arrivals);
        local_compare_ranks(&comparison);
    }
    comparison_each(&comparison, leaderboard_verify);
    compare_ranks(&comparison);
    comparison_run(&comparison, &(struct work){"top 100 with scores", 8, leaderboard_tops});
    EACH_SIDE (side, &comparison)
        leaderboard_free(side);
    comparison_end(&comparison);
}
