/*
 * What time does to a board's periods: the next one begins, an ended one closes, and an old one is
 * forgotten. The task emits those facts as they fall due, and a write first emits any that are
 * late.
 */
#pragma once

#include "engine/domains/board/model/period.h"
#include "engine/tasks/task.h"

extern const struct task period_rollover_task;

/* The board's calendar with its time zone, which only the writer can look up. */
struct calendar period_calendar(struct call *call, const struct board *board);

/* Emits the facts that are overdue for the board. */
hotshelf_status periods_catch_up(struct call *call, const struct board *board);

/* The last period that has closed by now, with members or without. The board must be caught up. */
int64_t periods_closed_through(struct call *call, const struct board *board);
