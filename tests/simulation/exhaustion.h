/* Makes the segment run out of memory at any one step of a command or a task, however empty it is.
 */
#pragma once

#include "shm/heap/heap.h"

/* The nth step from now is refused, counting only while system_let_fail() is on. 0 is never. */
void exhaustion_plan(struct heap *heap, uint32_t steps);

/* In all worlds so far. */
uint64_t exhaustion_count(void);
