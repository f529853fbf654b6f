/* Drivers with three todos each. One is blocking, and for one driver in ten it stops grabbing. */
#pragma once

#include "perf/harness/comparison.h"

#define TODOS_EACH 3
#define BLOCKED_ONE_IN 10

hotshelf_value drivers_name(const struct side *side, char text[NAME_SIZE], uint32_t driver);
hotshelf_value drivers_ref(char text[NAME_SIZE], uint32_t driver);

/* Returns how many requests a second that took. */
double drivers_fill(struct side *side);

/* Checks the reply to a change that leaves a todo open. */
void drivers_check_open(void *context, uint32_t subject, const hotshelf_value *reply);

/* Any driver's list; and three todos for each of ever more drivers. */
extern const struct load drivers_lists, drivers_newcomers;
