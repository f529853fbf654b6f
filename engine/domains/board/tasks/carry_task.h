/* Keeps members' carried values up with their periods. See model/carry.h. */
#pragma once

#include "engine/domains/board/model/member.h"
#include "engine/tasks/task.h"

/* Works through the uncarried periods. */
extern const struct task carry_task;

/*
 * For a request that needs the board to have no uncarried period. It waits, is refused if memory is
 * full, or inside an EXEC may do the work at once.
 */
hotshelf_status carry_catch_up(struct call *call, const struct board *board);

/*
 * After a write to a member in a period, within the same heap step. Unless it `has_changed` what is
 * carried, it only keeps that from going idle.
 */
void carry_note_write(struct call *call, const struct board *board, int64_t period,
                      struct bytes member, bool has_changed);
