/* The time from a start, after kill -9, until a board and a coupon's grants are served again. */
#include "perf/workloads/hot_coupon.h"
#include "perf/workloads/leaderboard.h"

static double measure_restart(struct side *side, const void *context)
{
    (void)context;
    return (double)MAX(target_restart(&side->target), 1);
}

static void compare(struct contest *contest, const char *work, double goal)
{
    struct figure figure = contest_figure(contest, work, "ms", goal);
    contest_measure(contest, &figure, measure_restart, NULL);
    EACH_SIDE (side, contest) {
        couriers_verify(side);
        claims_verify(side);
    }
}

void restart_bench(const struct settings *settings)
{
    struct contest contest;
    contest_begin(&contest, settings);
    EACH_SIDE (side, &contest) {
        couriers_fill(side, false);
        claims_define(side);
        claims_fill(side);
    }
    compare(&contest, "restart after kill -9, from the log alone", 0);
    EACH_SIDE (side, &contest) {
        target_call(&side->target, "%s", target_checkpoint_command(&side->target));
        target_settle(&side->target);
    }
    compare(&contest, "restart after kill -9, from a checkpoint", 3);
    EACH_SIDE (side, &contest) {
        couriers_free(side);
        claims_free(side);
    }
    contest_end(&contest);
}
