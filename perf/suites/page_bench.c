/* Reads of a store's page of coupons, and of a cart's price. */
#include "perf/suites/suites.h"
#include "perf/workloads/carts.h"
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

void price_bench(const struct settings *settings)
{
    struct comparison comparison;
    comparison_begin(&comparison, settings);
    EACH_SIDE (side, &comparison)
        carts_fill(side);
    comparison_run(&comparison,
                   &(struct work){"price of 20 lines with 50 grants", 10, carts_load(settings)});
    comparison_end(&comparison);
}
