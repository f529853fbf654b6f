#include "engine/domains/board/tasks/member_change.h"

#include "engine/core/writer.h"
#include "engine/domains/board/model/rerank.h"

void member_draft(struct member_scored *fact, const struct seat *seat)
{
    fact->board = board_name(seat->board);
    fact->member = seat->member.key.name;
    fact->period = seat->number;
    fact->group = (struct bytes){0};
    fact->values.given = fact->ends_ms.given = 0;
    fact->at_ms = fact->slid_ms = fact->last_ms = UNSET;
    fact->seat = seat;
}

bool member_score(struct member_scored *fact, struct view *view, const struct tally *tally)
{
    const struct seat *seat = fact->seat;
    uint8_t scale = seat->board->scale;
    bool fits = tally_score(tally, view, seat_scoring(seat), scale, &fact->score);
    fact->tie = tie_for(seat, fact->score);
    const struct scoring *next = rerank_scoring(view, seat->board, seat->number);
    fact->reranked.given = next && tally_score(tally, view, next, scale, fact->reranked.each);
    return fits;
}

void member_remove(struct call *call, const struct seat *seat)
{
    writer_add(call, &member_removed,
               &(struct member_removed){board_name(seat->board), seat->member.key.name,
                                        seat->number, seat});
}
