#include "engine/domains/board/tasks/member_change.h"

#include "engine/core/writer.h"
#include "engine/domains/board/model/carry.h"
#include "engine/domains/board/model/rerank.h"

void member_draft(struct member_scored *fact, const struct member_ref *member)
{
    fact->board = board_name(member->board);
    fact->member = member->ranked.key.name;
    fact->period = member->period_number;
    fact->group = (struct bytes){0};
    fact->values.given = fact->times_ms.given = 0;
    fact->at_ms = fact->slid_ms = fact->last_ms = UNSET;
    fact->hint = member;
}

bool member_score(struct member_scored *fact, struct view *view, const struct metric_values *values)
{
    const struct member_ref *member = fact->hint;
    uint8_t scale = member->board->scale;
    bool fits = metric_values_score(values, view, member_scoring(member), scale, &fact->score);
    fact->tie = member_tie_for(member, fact->score);
    fact->reranked.given = rerank_scoring(view, member->board, member->period_number) &&
                           rerank_score(view, member, values, fact->reranked.each);
    return fits;
}

static bool is_uncarried(const struct member_ref *member)
{
    return member->ranked.record && member->period_number != PERIOD_STAGED &&
           carry_lags(member->board, member->period_number);
}

enum heap_need member_removal_need(const struct member_ref *member, enum heap_need usual)
{
    return is_uncarried(member) ? HEAP_AMEND : usual;
}

void member_remove(struct call *call, const struct member_ref *member)
{
    if (is_uncarried(member)) {
        struct member_carried carried;
        carry_latest(call->view, member->board, member->ranked.key.name, call->now_ms, &carried);
        if (!carry_is_empty(&carried))
            writer_add(call, &member_carried, &carried);
    }
    writer_add(call, &member_removed,
               &(struct member_removed){board_name(member->board), member->ranked.key.name,
                                        member->period_number, member});
}
