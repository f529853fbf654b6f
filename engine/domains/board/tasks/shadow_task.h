/*
 * Starts a re-ranking or a whole freeze, copies its members in the background, and ends it. See
 * model/shadow.h. The request waits for a future; inside an EXEC it does all the work at once.
 */
#pragma once

#include "engine/domains/board/model/board.h"
#include "engine/tasks/task.h"

extern const struct task shadow_task;

/* For these two, the board is caught up, and has no shadow. */

/* Gives a board new settings and any further metrics, and re-ranks it if the formula differs. */
hotshelf_status shadow_retune(struct call *call, const struct board *board,
                              const struct settings_given *settings,
                              const struct schema_given *schema, const struct formula *formula);

hotshelf_status shadow_freeze(struct call *call, const struct board *board, int64_t period);

/* For either request when it runs again. `board` is whichever has the name by now, or null. */
hotshelf_status shadow_resume(struct call *call, const struct board *board);
