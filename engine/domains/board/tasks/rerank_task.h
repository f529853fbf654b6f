/* Starts a re-ranking, copies its members in the background, and ends it. See model/rerank.h. */
#pragma once

#include "engine/domains/board/model/board.h"
#include "engine/tasks/task.h"

extern const struct task rerank_task;

/*
 * For BOARD.DEFINE, after periods_catch_up(): gives a board new settings. If its members must be
 * re-ranked for that, the request waits for a future; inside an EXEC it does all the work at once.
 */
hotshelf_status rerank_to(struct call *call, const struct board *board,
                          const struct settings_given *settings, const struct formula *formula);

/* For that request when it runs again. `board` is whichever has the name by now, or null. */
hotshelf_status rerank_resume(struct call *call, const struct board *board);
