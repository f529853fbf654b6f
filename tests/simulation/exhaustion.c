#include "simulation/exhaustion.h"

#include "simulation/system.h"

#include <errno.h>

static uint32_t steps_left;
static uint64_t count;

void exhaustion_plan(struct heap *heap, uint32_t steps)
{
    steps_left = steps;
    heap_end_ready(heap);
}

uint64_t exhaustion_count(void)
{
    return count;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names
int __real_heap_reserve_exactly(struct heap *heap, enum heap_need need);

int __wrap_heap_reserve_exactly(struct heap *heap, enum heap_need need)
{
    if (steps_left > 0 && need != HEAP_FREE && system_lets_fail() && --steps_left == 0) {
        system_count_failure();
        count++;
        return -ENOMEM;
    }
    int error = __real_heap_reserve_exactly(heap, need);
    if (steps_left > 0) /* so that the next step comes here too */
        heap_end_ready(heap);
    return error;
}
// NOLINTEND(bugprone-reserved-identifier)
