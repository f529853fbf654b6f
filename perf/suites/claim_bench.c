/* Claims on one hot coupon. */
#include "perf/suites/suites.h"
#include "perf/workloads/hot_coupon.h"

void claim_bench(const struct settings *settings)
{
    const char *work = "claim on one hot coupon";
    struct comparison comparison;
    comparison_begin(&comparison, settings);
    EACH_SIDE (side, &comparison)
        hot_coupon_define(side);
    comparison_run(&comparison, &(struct work){work, 20, hot_coupon_claims});
    EACH_SIDE (side, &comparison) {
        hot_coupon_verify(side);
        hot_coupon_report_refusals(side, settings->report->servers[side - comparison.sides]);
        hot_coupon_free(side);
    }
    comparison_end(&comparison);
}
