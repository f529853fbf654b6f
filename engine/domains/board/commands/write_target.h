/* Which period a write goes to, and whether that still takes it. The board must be caught up. */
#pragma once

#include "engine/domains/board/model/period.h"

struct write_target {
    int64_t number, ends_ms;
    bool is_closed; /* so the write is an amendment */
};

hotshelf_status write_target_elsewhere(struct call *call, const struct board *board, int64_t number,
                                       bool amends, struct write_target *target);

/* Refuses a closed period, unless the write `amends` it and it is still kept. */
static inline hotshelf_status write_target_find(struct call *call, const struct board *board,
                                                int64_t number, bool amends,
                                                struct write_target *target)
{
    *target = (struct write_target){board->span.number, board->span.ends_ms};
    return number == board->span.number
               ? HOTSHELF_OK
               : write_target_elsewhere(call, board, number, amends, target);
}

/* The same by label. A null one is the current period. */
hotshelf_status write_target_by_label(struct call *call, const struct board *board,
                                      struct bytes label, bool amends, struct write_target *target);

/*
 * Before a closed period is changed, within the same heap step: sends board.amended. A null
 * `member` stands for all.
 */
void write_target_announce(struct call *call, const struct board *board,
                           const struct write_target *target, struct bytes member);
