#include "engine/domains/board/model/member.h"

#include "engine/domains/board/model/window.h"

void seat_in_period(struct seat *seat, struct view *view, const struct board *board, int64_t number)
{
    seat->board = board;
    seat->metrics = view_peek(view, board->metrics);
    seat->number = number;
    seat->period_ref = period_find(view, board, number);
    seat->period = seat->period_ref ? view_peek(view, seat->period_ref) : NULL;
}

void seat_find(struct seat *seat, struct view *view, const struct board *board, int64_t number,
               struct bytes member)
{
    seat_in_period(seat, view, board, number);
    if (seat->period)
        ranking_find(view, &seat->period->standings.ranking, member, &seat->member);
    else
        seat->member = (struct ranking_member){.key.name = member};
}

const struct sheet *seat_sheet(struct view *view, const struct seat *seat)
{
    return seat->member.record
               ? standings_sheet(view, &seat->period->standings.ranking, seat->member.record, NULL)
               : NULL;
}

void seat_tally(struct view *view, const struct seat *seat, struct tally *tally)
{
    tally_of_sheet(tally, seat->board, seat->metrics, seat_sheet(view, seat));
    window_tally(view, seat->board, seat->metrics, seat->member.key.name, tally);
}

bool seat_of_fact(struct state *state, const struct seat *hint, struct bytes name, int64_t number,
                  struct bytes member, struct seat *seat)
{
    if (hint && hint->period) {
        *seat = *hint;
        return true;
    }
    const struct board *board = board_named(state, name);
    if (board)
        seat_find(seat, &state->heap.latest, board, number, member);
    return board && seat->period;
}
