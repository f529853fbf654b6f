#include "engine/domains/board/tasks/null_score_task.h"

#include "engine/core/writer.h"
#include "engine/domains/board/model/null_score_upgrade.h"
#include "engine/domains/board/tasks/drop_task.h"
#include "engine/domains/board/tasks/member_change.h"

/* Whether its stored scores are what its metrics give. Drafts the fact that would make them so. */
static bool is_scored_right(struct view *view, const struct member_ref *member,
                            struct member_scored *fact)
{
    struct metric_values values;
    member_read_values(view, member, &values);
    member_draft(fact, member);
    member_score(fact, view, &values);
    struct ranking_member reranked_copy;
    return board_flip(member->board, fact->score) == member->ranked.key.score &&
           (!member->board->rerank ||
            !ranking_find(view, &member->period->shadow.ranking, fact->member, &reranked_copy) ||
            (fact->reranked.given &&
             board_flip(member->board, fact->reranked.each[0]) == reranked_copy.key.score));
}

struct null_upgrade_pass {
    struct call *call;
    struct member_ref member;
    struct budget *budget;
    hotshelf_status status;
};

/* The fact moves the member in its trees, and leaves the index that is being scanned alone. */
static void null_upgrade_member(shm_ref record, void *context)
{
    struct null_upgrade_pass *pass = context;
    struct call *call = pass->call;
    struct member_ref *member = &pass->member;
    if (pass->status)
        return;
    member->ranked =
        ranking_member_at(&call->writer->state.heap, &member->period->standings.ranking, record);
    pass->budget->spent += TASK_FACT_WORK * formula_effort(member_formula(call->view, member));
    struct member_scored fact;
    if (is_scored_right(call->view, member, &fact))
        return;
    fact.tie = (int64_t)member->ranked.key.number; /* as in a re-ranking, ties keep their order */
    pass->status = writer_emit(call, HEAP_UPKEEP, &member_scored, &fact);
}

static hotshelf_status step(struct call *call, struct budget *budget)
{
    struct heap *heap = &call->writer->state.heap;
    const struct board *board = board_first_due(call->writer, BOARD_TASK_RESCORE);
    struct null_upgrade next = *(const struct null_upgrade *)heap_peek(heap, board->null_upgrade);
    shm_ref ref = period_from(call->view, board, next.period);
    budget->spent += TASK_FACT_WORK;
    if (!ref)
        return writer_emit(call, HEAP_DELETE, &null_upgrade_done,
                           &(struct board_fact){board_name(board)});
    const struct period *period = heap_peek(heap, ref);
    struct null_upgrade_pass pass = {.call = call, .budget = budget};
    member_find_period(&pass.member, call->view, board, period->number);
    uint32_t cursor = period->number == next.period ? next.cursor : 0;
    next.cursor = period->scoring.is_nullable || board->rerank
                      ? index_scan(call->view, &period->standings.ranking.members, cursor,
                                   null_upgrade_member, &pass)
                      : 0;
    next.period = period->number + (next.cursor == 0);
    hotshelf_status status = pass.status ? pass.status : writer_step(call, HEAP_DELETE);
    if (!status)
        *(struct null_upgrade *)heap_edit(heap, board->null_upgrade) = next;
    return status;
}

static int64_t next_due_ms(struct writer *writer)
{
    return board_first_due_ms(writer, BOARD_TASK_RESCORE);
}

const struct task null_score_task = {
    .priority = TASK_NORMAL,
    .due_ms = next_due_ms,
    .step = step,
};
