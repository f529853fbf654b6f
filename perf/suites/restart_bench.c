/*
 * The time from a start, after kill -9, until a board and a coupon's grants are served again; and
 * how long a restart in place keeps a client waiting.
 */
#include "net/io/time.h"
#include "perf/suites/suites.h"
#include "perf/workloads/hot_coupon.h"
#include "perf/workloads/leaderboard.h"

#include <signal.h>
#include <unistd.h>

#define RESTART_PATIENCE_MS 60000
#define WRITES_AFTER_RESTART 100

static double measure_restart(struct side *side, const void *context)
{
    (void)context;
    return (double)MAX(target_restart(&side->target), 1);
}

/* As after a crash that comes before the image has been made. */
static double measure_without_image(struct side *side, const void *context)
{
    g_autofree char *path = g_build_filename(side->target.dir, "image", NULL);
    unlink(path);
    return measure_restart(side, context);
}

static double measure_image(struct side *side, const void *context)
{
    (void)context;
    target_call(&side->target, "SAVE");
    int64_t start_ms = time_steady_ms();
    target_settle(&side->target);
    return (double)MAX(time_steady_ms() - start_ms, 1);
}

/* The longest round trip of a client that keeps making synced writes, and checks each reply. */
static double measure_pause(struct side *side, const void *context)
{
    (void)context;
    struct target *target = &side->target;
    int64_t restarts = target_info(target, "restarts_in_place");
    int64_t deadline_ms = time_steady_ms() + RESTART_PATIENCE_MS;
    int64_t longest_ns = 0;
    target_call(target, "DEL pause");
    kill(target->pid, SIGUSR2);
    for (int count = 0, after = 0; after < WRITES_AFTER_RESTART; count++) {
        int64_t start_ns = time_steady_ns();
        VERIFY(target_call(target, "ZADD pause 1 m%d", count)->integer == 1);
        after += target_info(target, "restarts_in_place") > restarts;
        int64_t taken_ns = time_steady_ns() - start_ns;
        longest_ns = MAX(longest_ns, taken_ns);
        VERIFY(time_steady_ms() < deadline_ms);
    }
    return (double)longest_ns / MS_NS;
}

static void measure_alone(struct comparison *comparison, const char *work, const char *detail,
                          double (*measure)(struct side *side, const void *context))
{
    struct figure figure = {work, detail, "ms", 0, 1, comparison->settings->rounds};
    comparison_measure(comparison, &figure, measure, NULL);
}

static void report_pause(struct comparison *comparison, const char *work)
{
    if (target_info(&comparison->sides->target, "can_restart_in_place"))
        measure_alone(comparison, work, NULL, measure_pause);
}

static void compare(struct comparison *comparison, const char *work, double goal)
{
    struct figure figure = comparison_figure(comparison, work, "ms", goal);
    comparison_measure(comparison, &figure, measure_restart, NULL);
    EACH_SIDE (side, comparison) {
        leaderboard_verify(side);
        hot_coupon_verify(side);
    }
}

void restart_bench(const struct settings *settings)
{
    struct comparison comparison;
    comparison_begin(&comparison, settings);
    report_pause(&comparison, "pause of a restart in place, with no data");
    comparison_each(&comparison, leaderboard_fill_board);
    comparison_each(&comparison, hot_coupon_define);
    comparison_each(&comparison, hot_coupon_fill);
    report_pause(&comparison, "pause of a restart in place, with all the data");
    if (!settings->brief)
        compare(&comparison, "restart after kill -9, from the log alone", 0);
    EACH_SIDE (side, &comparison) {
        target_call(&side->target, "%s", target_checkpoint_command(&side->target));
        target_settle(&side->target);
    }
    const char *work = "restart after kill -9, from a checkpoint";
    compare(&comparison, work, 5);
    if (!settings->brief) {
        measure_alone(&comparison, work, "before its image has been made", measure_without_image);
        measure_alone(&comparison, work, "making that image", measure_image);
    }
    EACH_SIDE (side, &comparison) {
        leaderboard_free(side);
        hot_coupon_free(side);
    }
    comparison_end(&comparison);
}
