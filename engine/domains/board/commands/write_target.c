#include "engine/domains/board/commands/write_target.h"

#include "engine/core/writer.h"
#include "engine/domains/board/commands/selection.h"
#include "engine/domains/board/tasks/period_rollover.h"

hotshelf_status write_target_elsewhere(struct call *call, const struct board *board, int64_t number,
                                       bool amends, struct write_target *target)
{
    shm_ref ref = period_find(call->view, board, number);
    target->number = number;
    if (ref) {
        target->ends_ms = ((const struct period *)view_peek(call->view, ref))->ends_ms;
    } else {
        struct calendar calendar = period_calendar(call, board);
        target->ends_ms = calendar_span(&calendar, number).ends_ms;
    }
    target->is_closed = number <= board->closed_through ||
                        call->now_ms >= target->ends_ms + board->settings.grace_ms;
    if (!target->is_closed)
        return HOTSHELF_OK;
    if (amends)
        return selection_require_kept(call, board, number);
    return REFUSE(call, HOTSHELF_LATE, "period %s of board %s is closed",
                  calendar_label(board->unit, number).text, QUOTE(board_name(board)));
}

hotshelf_status write_target_by_label(struct call *call, const struct board *board,
                                      struct bytes label, bool amends, struct write_target *target)
{
    int64_t number = board->span.number;
    hotshelf_status status = label.data ? selection_parse_label(call, board, label, &number) : 0;
    return status ? status : write_target_find(call, board, number, amends, target);
}

void write_target_announce(struct call *call, const struct board *board,
                           const struct write_target *target, struct bytes member)
{
    if (target->is_closed)
        writer_add(call, &period_amended,
                   &(struct period_amended){board_name(board), member, target->number, board->unit,
                                            periods_closed_through(call, board)});
}
