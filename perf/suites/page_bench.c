/* Reads of a store's page of coupons. */
#include "perf/suites/suites.h"
#include "perf/workloads/scripts.h"
#include "perf/workloads/store_pages.h"

void page_bench(const struct settings *settings)
{
    struct comparison comparison;
    comparison_begin(&comparison, settings);
    EACH_SIDE (side, &comparison) {
        store_pages_fill(side);
        side->script = side->target.peer ? target_load_script(&side->target, page_lua) : NULL;
    }
    comparison_run(&comparison,
                   &(struct work){"store page of 200 coupons", 15, store_pages_load(settings)});
    comparison_end(&comparison);
}
