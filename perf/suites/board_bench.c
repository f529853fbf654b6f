/* A big leaderboard: updates, ranks and its top, and latency while checkpoints are made. */
#include "perf/suites/local_bench.h"
#include "perf/suites/suites.h"
#include "perf/workloads/leaderboard.h"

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
    return load_run(&side->target, &settings, &load, 0);
}

void board_bench(const struct settings *settings)
{
    struct comparison comparison;
    comparison_begin(&comparison, settings);
    EACH_SIDE (side, &comparison)
        leaderboard_fill(side, false);
    double arrivals =
        comparison_run(&comparison, &(struct work){"score update", 8, leaderboard_updates});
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
    EACH_SIDE (side, &comparison)
        leaderboard_verify(side);
    comparison_run(&comparison, &(struct work){"rank of a member", 10, leaderboard_ranks});
    comparison_run(&comparison, &(struct work){"top 100 with scores", 6, leaderboard_tops});
    EACH_SIDE (side, &comparison)
        leaderboard_free(side);
    comparison_end(&comparison);
}
