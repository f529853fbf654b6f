/* The time from a start, after kill -9, until a board and a coupon's grants are served again. */
#include "perf/suites/suites.h"
#include "perf/workloads/hot_coupon.h"
#include "perf/workloads/leaderboard.h"

static double measure_restart(struct side *side, const void *context)
{
    (void)context;
    return (double)MAX(target_restart(&side->target), 1);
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
    comparison_each(&comparison, leaderboard_fill_board);
    comparison_each(&comparison, hot_coupon_define);
    comparison_each(&comparison, hot_coupon_fill);
    if (!settings->brief)
        compare(&comparison, "restart after kill -9, from the log alone", 0);
    EACH_SIDE (side, &comparison) {
        target_call(&side->target, "%s", target_checkpoint_command(&side->target));
        target_settle(&side->target);
    }
    compare(&comparison, "restart after kill -9, from a checkpoint", 5);
    EACH_SIDE (side, &comparison) {
        leaderboard_free(side);
        hot_coupon_free(side);
    }
    comparison_end(&comparison);
}
