/* Reads of a driver's todo list. */
#include "perf/suites/suites.h"
#include "perf/workloads/scripts.h"
#include "perf/workloads/todo_lists.h"

static void fill(struct side *side)
{
    todo_lists_fill(side);
}

void list_bench(const struct settings *settings)
{
    struct comparison comparison;
    comparison_begin(&comparison, settings);
    comparison_each(&comparison, fill);
    comparison_run(&comparison, &(struct work){"a driver's todo list", 3.5, todo_lists_reads});
    EACH_SIDE (side, &comparison)
        side->script = side->target.peer ? target_load_script(&side->target, list_lua) : NULL;
    if (comparison.count > 1 && !settings->brief)
        comparison_rate(&comparison, &(struct work){"the same, if the peer filters and sorts", 0,
                                                    todo_lists_reads});
    comparison_end(&comparison);
}
