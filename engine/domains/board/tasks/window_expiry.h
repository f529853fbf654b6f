/*
 * Drops the values that have left their window, in order of time, and scores their members again.
 * A write first does the same for its own member.
 */
#pragma once

#include "engine/domains/board/model/member.h"
#include "engine/tasks/task.h"

extern const struct task window_expiry_task;

/* Emits what is overdue for one member, who may leave the board as a result. Refreshes `member`. */
hotshelf_status window_catch_up(struct call *call, struct member_ref *member);
