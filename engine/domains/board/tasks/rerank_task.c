#include "engine/domains/board/tasks/rerank_task.h"

#include "engine/core/writer.h"
#include "engine/domains/board/model/board_facts.h"
#include "engine/domains/board/model/rerank.h"
#include "engine/domains/board/model/window.h"
#include "engine/domains/board/tasks/period_rollover.h"
#include "engine/tasks/future.h"

static hotshelf_status emit_tuned(struct call *call, enum heap_need need, const struct board *board,
                                  const struct terms_given *terms)
{
    return writer_emit(
        call, need, &board_tuned,
        &(struct board_tuned){board_name(board), *terms, periods_closed_through(call, board)});
}

/*
 * The next members in the old order. One that a write moves is copied by that write, so a walk by
 * key misses only those that were left out; it starts again for them.
 */
static size_t walk_on(struct writer *writer, const struct seat *seat, struct tree_entry *entries)
{
    struct heap *heap = &writer->state.heap;
    struct rerank_position *hint = writer_private(writer, DOMAIN_BOARD);
    const struct ranking *ranking = &seat->period->standings.ranking;
    struct tree_key last = {hint->score, hint->number, text_at(&hint->name, 0)};
    uint32_t rank =
        hint->subject == seat->period_ref ? tree_rank(&heap->latest, &ranking->order, &last, 0) : 0;
    size_t count = tree_range(&heap->latest, &ranking->order, rank, PROBE_WINDOW, entries);
    for (size_t i = 0; i < count; i++)
        view_load(&heap->latest, entries[i].item, ranking->members.name_offset);
    *hint = (struct rerank_position){0};
    if (count == PROBE_WINDOW) { /* the last is where the next run begins */
        last = ranking_member_at(heap, ranking, entries[--count].item).key;
        *hint = (struct rerank_position){seat->period_ref, last.score, last.number};
        text_store(&hint->name, 0, last.name);
    }
    return count;
}

static bool score_anew(struct view *view, const struct seat *seat, int64_t *score)
{
    struct tally tally;
    seat_tally(view, seat, &tally);
    return tally_score(&tally, view, rerank_scoring(view, seat->board, seat->number),
                       seat->board->scale, score);
}

struct copy {
    struct seat seat;
    int64_t score;
    bool fits;
};

static void plan_copy(struct probe *probe, struct view *view, const struct tree_key *key)
{
    (void)key;
    struct copy *copy = (struct copy *)probe->subject;
    const struct seat *seat = &copy->seat;
    const struct standings *reranked = &seat->period->reranked;
    copy->fits = score_anew(view, seat, &copy->score);
    struct bytes group = standings_peek_group_name(view, seat_sheet(view, seat)->group);
    standings_plan(probe, view, reranked,
                   group.data ? index_find(view, &reranked->groups, group) : 0,
                   (struct tree_key){board_flip(seat->board, copy->score), seat->member.key.number,
                                     probe->member});
}

static hotshelf_status copy_some(struct call *call, const struct board *board,
                                 const struct period *period, struct budget *budget)
{
    struct seat seat;
    seat_in_period(&seat, call->view, board, period->number);
    struct tree_entry entries[PROBE_WINDOW];
    size_t count = walk_on(call->writer, &seat, entries);
    struct copy copies[PROBE_WINDOW];
    struct probe probes[PROBE_WINDOW];
    for (size_t i = 0; i < count; i++) {
        seat.member = ranking_member_at(&call->writer->state.heap, &period->standings.ranking,
                                        entries[i].item);
        copies[i].seat = seat;
        ranking_probe(&probes[i], call->view, &period->reranked.ranking, seat.member.key.name,
                      plan_copy);
        probes[i].subject = &copies[i];
        window_probe(&probes[i], call->view, board);
    }
    probe_run(call->view, probes, count); /* which also works out the scores */
    shm_ref formula = rerank_scoring(call->view, board, period->number)->formula;
    budget->spent += (count + 1) * TASK_FACT_WORK * formula_effort(view_peek(call->view, formula));

    hotshelf_status status = HOTSHELF_OK;
    for (const struct copy *copy = copies; copy < copies + count && !status; copy++) {
        struct bytes member = copy->seat.member.key.name;
        if (index_find(call->view, &period->reranked.ranking.members, member))
            continue;
        if (!copy->fits)
            return REFUSE(call, HOTSHELF_OVERFLOW,
                          "the new score of member %s would not fit in 64 bits at SCALE %d",
                          QUOTE(member), board->scale);
        status = writer_emit(call, HEAP_GROW, &rerank_copied,
                             &(struct rerank_copied){board_name(board), member, period->number,
                                                     copy->score, &copy->seat});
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
        const struct terms *terms = &((const struct rerank *)heap_peek(heap, board->rerank))->terms;
        struct terms_given given = {text_peek(heap, terms->scoring.text), terms->grace_ms,
                                    terms->keep};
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
    return board_first_due_ms(&writer->state, BOARD_RERANK);
}

static hotshelf_status run_due(struct call *call, struct budget *budget)
{
    const struct board *board = board_first_due(&call->writer->state, BOARD_RERANK);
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
    .step = run_due,
    .completes_futures = true,
};

/* Inside an EXEC there is no waiting, and a want of room undoes all of it. */
static hotshelf_status run_through(struct call *call, const struct board *board)
{
    hotshelf_status outcome = HOTSHELF_OK;
    hotshelf_status status = HOTSHELF_OK;
    struct rerank_position *position = writer_private(call->writer, DOMAIN_BOARD);
    struct rerank_position of_the_task = *position;
    for (struct budget budget = BUDGET_UNLIMITED; !status && board->rerank;)
        status = advance(call, board, &budget, &outcome);
    *position = of_the_task;
    return status ? status : outcome;
}

hotshelf_status rerank_to(struct call *call, const struct board *board,
                          const struct terms_given *terms, const struct formula *formula)
{
    if (bytes_equal(formula_bytes(formula),
                    formula_bytes(view_peek(call->view, board->terms.scoring.formula))) ||
        !period_from(call->view, board, board->span.number))
        return emit_tuned(call, HEAP_GROW, board, terms);
    hotshelf_status status = writer_step(call, HEAP_GROW);
    if (status)
        return status;
    struct future *future = NULL;
    if (call->request->wait && !(future = future_start(call, &rerank_task, 0, NULL)))
        return HOTSHELF_OOM;
    writer_add(call, &rerank_begun, &(struct rerank_begun){board_name(board), *terms});
    if (!future)
        return run_through(call, board);
    future->number = number_of(call, board);
    return future_await(call);
}

/* If the board was dropped meanwhile, the definition counts as having come just before that. */
hotshelf_status rerank_resume(struct call *call, const struct board *board)
{
    return future_of(call)->number == number_of(call, board) ? future_await(call)
                                                             : future_collect(call);
}
