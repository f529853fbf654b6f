/* Reads of a driver's todo list. */
#include "perf/suites/suites.h"
#include "perf/workloads/scripts.h"
#include "perf/workloads/todo_lists.h"

void list_bench(const struct settings *settings)
{
    struct comparison comparison;
    comparison_begin(&comparison, settings);
    EACH_SIDE (side, &comparison)
        todo_lists_fill(side);
    comparison_run(&comparison, &(struct work){"a driver's todo list", 3, todo_lists_reads});
    EACH_SIDE (side, &comparison)
        side->script = side->target.peer ? target_load_script(&side->target, list_lua) : NULL;
    if (comparison.count > 1)
        comparison_rate(&comparison, &(struct work){"the same, if the peer filters and sorts", 0,
                                                    todo_lists_reads});
    comparison_end(&comparison);
}
