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
        const struct hot_coupon *claims = side->claims;
        if (claims->refusals > 0)
            printf("  %s refused %.1f%% at a user's limit\n",
                   settings->report->servers[side - comparison.sides],
                   100 * (double)claims->refusals / (double)(claims->refusals + claims->ids->len));
        hot_coupon_free(side);
    }
    comparison_end(&comparison);
}
