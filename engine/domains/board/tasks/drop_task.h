/*
 * Drops a board whose periods a mirror may lack, after sending those through the topic of changes.
 * Rows go by rank, so nothing may move a member meanwhile: commands that would do so wait, and the
 * board's other tasks pass it over. One board leaves at a time. After a restart or a failover, it
 * is simply still there.
 */
#pragma once

#include "engine/core/writer.h"
#include "engine/domains/board/model/board.h"
#include "engine/tasks/future.h"

/* Drops it at once if there is little to send. Otherwise the request waits, with a future. */
hotshelf_status drop_begin(struct call *call, const struct board *board);

/* The board whose rows are being sent, or null. */
const struct board *drop_under_way(struct writer *writer);

static inline bool board_is_leaving(struct writer *writer, const struct board *board)
{
    return !TAILQ_EMPTY(&writer->futures->all) && drop_under_way(writer) == board;
}

/* Of the boards that are not leaving, the one whose deadline for a task comes first, or null. */
const struct board *board_first_due(struct writer *writer, enum board_task task);
int64_t board_first_due_ms(struct writer *writer, enum board_task task);

extern const struct task drop_task;
