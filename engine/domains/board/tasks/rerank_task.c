#include "engine/domains/board/tasks/rerank_task.h"

#include "engine/core/writer.h"
#include "engine/domains/board/model/board_facts.h"
#include "engine/domains/board/model/rerank.h"
#include "engine/domains/board/model/window.h"
#include "engine/domains/board/tasks/board_private.h"
#include "engine/domains/board/tasks/period_rollover.h"
#include "engine/tasks/future.h"

static hotshelf_status emit_tuned(struct call *call, enum heap_need need, const struct board *board,
                                  const struct settings_given *settings)
{
    return writer_emit(
        call, need, &board_tuned,
        &(struct board_tuned){board_name(board), *settings, periods_closed_through(call, board)});
}

/*
 * The next members in the old order. A member that a write moves is copied by that write, so a walk
 * by key misses only those whose new score did not fit. The walk starts again to find them.
 */
static size_t next_members(struct writer *writer, const struct member_ref *member,
                           struct tree_entry *entries)
{
    struct heap *heap = &writer->state.heap;
    struct rerank_position *hint = &board_private_of(writer)->rerank;
    const struct ranking *ranking = &member->period->standings.ranking;
    struct tree_key last = {hint->score, hint->number, text_at(&hint->name, 0)};
    uint32_t rank = hint->period == member->period_ref
                        ? tree_rank(&heap->latest, &ranking->order, &last, 0)
                        : 0;
    size_t count = tree_range(&heap->latest, &ranking->order, rank, PROBES_MAX, entries);
    for (size_t i = 0; i < count; i++)
        view_load(&heap->latest, entries[i].item, ranking->members.name_offset);
    *hint = (struct rerank_position){0};
    if (count == PROBES_MAX) { /* the last is where the next run begins */
        last = ranking_member_at(heap, ranking, entries[--count].item).key;
        *hint = (struct rerank_position){member->period_ref, last.score, last.number};
        text_store(&hint->name, 0, last.name);
    }
    return count;
}

static bool new_score(struct view *view, const struct member_ref *member, int64_t *score)
{
    struct metric_values values;
    member_read_values(view, member, &values);
    return metric_values_score(&values, view,
                               rerank_scoring(view, member->board, member->period_number),
                               member->board->scale, score);
}

/* Unless a write has done that already. */
static hotshelf_status copy_member(struct call *call, const struct member_ref *member)
{
    const struct board *board = member->board;
    struct bytes name = member->ranked.key.name;
    if (index_find(call->view, &member->period->reranked.ranking.members, name))
        return HOTSHELF_OK;
    int64_t score;
    if (!new_score(call->view, member, &score))
        return REFUSE(call, HOTSHELF_OVERFLOW,
                      "the new score of member %s would not fit in 64 bits at SCALE %d",
                      QUOTE(name), board->scale);
    return writer_emit(
        call, HEAP_GROW, &rerank_copied,
        &(struct rerank_copied){board_name(board), name, member->period_number, score, member});
}

static hotshelf_status copy_some(struct call *call, const struct board *board,
                                 const struct period *period, struct budget *budget)
{
    struct heap *heap = &call->writer->state.heap;
    const struct ranking *ranking = &period->standings.ranking;
    struct member_ref member;
    member_find_period(&member, call->view, board, period->number);
    struct tree_entry entries[PROBES_MAX];
    size_t count = next_members(call->writer, &member, entries);
    struct probe probes[PROBES_MAX];
    for (size_t i = 0; i < count; i++) {
        struct bytes name = ranking_member_at(heap, ranking, entries[i].item).key.name;
        probe_clear(&probes[i]);
        probe_name(&probes[i], &period->reranked.ranking.members, name);
        if (board->windows)
            probe_packed_list(&probes[i], heap_peek(heap, board->windows), name);
    }
    probe_run(call->view, probes, count);
    shm_ref formula = rerank_scoring(call->view, board, period->number)->formula;
    budget->spent += (count + 1) * TASK_FACT_WORK * formula_effort(view_peek(call->view, formula));

    hotshelf_status status = HOTSHELF_OK;
    for (size_t i = 0; i < count && !status; i++) {
        member.ranked = ranking_member_at(heap, ranking, entries[i].item);
        status = copy_member(call, &member);
    }
    return status;
}

/* Copies some members, or ends the re-ranking: then `outcome` and the refusal say how. */
static hotshelf_status advance(struct call *call, const struct board *board, struct budget *budget,
                               hotshelf_status *outcome)
{
    struct heap *heap = &call->writer->state.heap;
    hotshelf_status status = periods_catch_up(call, board);
    if (status)
        return status;
    const struct period *period = rerank_find_unfinished(heap, board);
    if (!period) {
        const struct board_settings *settings =
            &((const struct rerank *)heap_peek(heap, board->rerank))->settings;
        struct settings_given given = {text_peek(heap, settings->scoring.text), settings->grace_ms,
                                       settings->keep};
        budget->spent += TASK_FACT_WORK;
        return emit_tuned(call, HEAP_DELETE, board, &given);
    }
    *outcome = copy_some(call, board, period, budget);
    if (!*outcome)
        return HOTSHELF_OK;
    return writer_emit(call, HEAP_DELETE, &rerank_aborted,
                       &(struct rerank_aborted){board_name(board)});
}

static int64_t number_of(struct call *call, const struct board *board)
{
    return board && board->rerank
               ? ((const struct rerank *)view_peek(call->view, board->rerank))->number
               : 0;
}

static int64_t next_due_ms(struct writer *writer)
{
    return board_first_due_ms(&writer->state, BOARD_TASK_RERANK);
}

static hotshelf_status step(struct call *call, struct budget *budget)
{
    const struct board *board = board_first_due(&call->writer->state, BOARD_TASK_RERANK);
    int64_t number = number_of(call, board);
    hotshelf_status outcome = HOTSHELF_OK;
    hotshelf_status status = advance(call, board, budget, &outcome);
    if (board->rerank)
        return status;
    struct future *future = future_find(call->writer->futures, &rerank_task, number);
    if (future && outcome) {
        future->status = outcome;
        future->refusal = *call->refusal;
    }
    future_complete(call->writer, future);
    return HOTSHELF_OK;
}

const struct task rerank_task = {
    .priority = TASK_NORMAL,
    .due_ms = next_due_ms,
    .step = step,
    .completes_futures = true,
};

/* For an EXEC, which cannot wait. If memory runs out, the whole EXEC is rolled back. */
static hotshelf_status run_at_once(struct call *call, const struct board *board)
{
    hotshelf_status outcome = HOTSHELF_OK;
    hotshelf_status status = HOTSHELF_OK;
    struct rerank_position *position = &board_private_of(call->writer)->rerank;
    struct rerank_position task_position = *position;
    for (struct budget budget = BUDGET_UNLIMITED; !status && board->rerank;)
        status = advance(call, board, &budget, &outcome);
    *position = task_position;
    return status ? status : outcome;
}

hotshelf_status rerank_to(struct call *call, const struct board *board,
                          const struct settings_given *settings, const struct formula *formula)
{
    if (bytes_equal(formula_bytes(formula),
                    formula_bytes(view_peek(call->view, board->settings.scoring.formula))) ||
        !period_from(call->view, board, board->span.number))
        return emit_tuned(call, HEAP_GROW, board, settings);
    hotshelf_status status = writer_step(call, HEAP_GROW);
    if (status)
        return status;
    struct future *future = NULL;
    if (call->request->wait && !(future = future_start(call, &rerank_task, 0, NULL)))
        return HOTSHELF_OOM;
    writer_add(call, &rerank_begun, &(struct rerank_begun){board_name(board), *settings});
    if (!future)
        return run_at_once(call, board);
    future->number = number_of(call, board);
    return future_await(call);
}

/* If the board was dropped meanwhile, the definition counts as having come just before that. */
hotshelf_status rerank_resume(struct call *call, const struct board *board)
{
    return future_of(call)->number == number_of(call, board) ? future_await(call)
                                                             : future_collect(call);
}
