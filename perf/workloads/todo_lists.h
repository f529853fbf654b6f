/* Drivers with three todos each. One is blocking, and for one driver in ten it blocks `grab`. */
#pragma once

#include "perf/harness/comparison.h"

#define TODOS_EACH 3
#define BLOCKED_ONE_IN 10

hotshelf_value todo_lists_driver(const struct side *side, char text[NAME_SIZE], uint32_t driver);
hotshelf_value todo_lists_ref(char text[NAME_SIZE], uint32_t driver);

/* Returns how many requests a second that took. */
double todo_lists_fill(struct side *side);

/* Checks the reply to a change that leaves a todo open. */
void todo_lists_check_open(void *context, uint32_t subject, const hotshelf_value *reply);

/* Reads of a random driver's list; and additions of three todos each for new drivers. */
extern const struct load todo_lists_reads, todo_lists_newcomers;

/* Whether a random driver may `grab`. Peers have no equal of it. */
extern const struct load todo_lists_gates;

/* One round of those through a handle. Returns the mean nanoseconds, with the naming of a driver.
 */
double todo_lists_time_gates(hotshelf *handle, const struct side *side, unsigned short random[3]);
