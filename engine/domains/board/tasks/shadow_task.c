#include "engine/domains/board/tasks/shadow_task.h"

#include "engine/core/writer.h"
#include "engine/domains/board/model/board_facts.h"
#include "engine/domains/board/model/freeze.h"
#include "engine/domains/board/model/rerank.h"
#include "engine/domains/board/tasks/board_private.h"
#include "engine/domains/board/tasks/drop_task.h"
#include "engine/domains/board/tasks/period_rollover.h"
#include "engine/tasks/future.h"

/* `schema` may be null. */
static hotshelf_status emit_tuned(struct call *call, enum heap_need need, const struct board *board,
                                  const struct settings_given *settings,
                                  const struct schema_given *schema)
{
    struct board_tuned fact = {board_name(board), *settings, periods_closed_through(call, board)};
    if (schema)
        fact.schema = *schema;
    return writer_emit(call, need, &board_tuned, &fact);
}

/*
 * The next members in the old order. A member that a write moves is copied by that write, so a walk
 * by key misses only those whose new score did not fit. The walk starts again to find them.
 */
static size_t next_members(struct writer *writer, const struct member_ref *member,
                           struct tree_entry *entries)
{
    struct heap *heap = &writer->state.heap;
    struct shadow_position *hint = &board_private_of(writer)->shadow;
    const struct ranking *ranking = &member->period->standings.ranking;
    struct tree_key last = {hint->score, hint->number, text_at(&hint->name, 0)};
    uint32_t rank = hint->period == member->period_ref
                        ? tree_rank(&heap->latest, &ranking->order, &last, 0)
                        : 0;
    size_t count = tree_range(&heap->latest, &ranking->order, rank, PROBES_MAX, entries);
    for (size_t i = 0; i < count; i++)
        view_load(&heap->latest, entries[i].item, ranking->members.name_offset);
    *hint = (struct shadow_position){0};
    if (count == PROBES_MAX) { /* the last is where the next run begins */
        last = ranking_member_at(heap, ranking, entries[--count].item).key;
        *hint = (struct shadow_position){member->period_ref, last.score, last.number};
        text_store(&hint->name, 0, last.name);
    }
    return count;
}

static bool new_score(struct view *view, const struct member_ref *member, int64_t *score)
{
    *score = board_flip(member->board, member->ranked.key.score);
    if (!member->board->rerank)
        return true;
    struct metric_values values;
    member_read_values(view, member, &values);
    return rerank_score(view, member, &values, score);
}

/* Unless a write has done that already. */
static hotshelf_status copy_member(struct call *call, const struct member_ref *member)
{
    const struct board *board = member->board;
    struct bytes name = member->ranked.key.name;
    if (index_find(call->view, &member->period->shadow.ranking.members, name))
        return HOTSHELF_OK;
    int64_t score;
    if (!new_score(call->view, member, &score))
        return REFUSE(call, HOTSHELF_OVERFLOW,
                      "the new score of member %s would not fit in 64 bits at SCALE %d",
                      QUOTE(name), board->scale);
    return writer_emit(
        call, HEAP_GROW, &shadow_copied,
        &(struct shadow_copied){board_name(board), name, member->period_number, score, member});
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
        probe_name(&probes[i], &period->shadow.ranking.members, name);
        if (period->windows)
            probe_packed_list(&probes[i], heap_peek(heap, period->windows), name);
    }
    probe_run(call->view, probes, count);
    const struct scoring *scoring = rerank_scoring(call->view, board, period->number);
    budget->spent += (count + 1) * TASK_FACT_WORK *
                     (scoring ? formula_effort(view_peek(call->view, scoring->formula)) : 1);

    hotshelf_status status = HOTSHELF_OK;
    for (size_t i = 0; i < count && !status; i++) {
        member.ranked = ranking_member_at(heap, ranking, entries[i].item);
        status = copy_member(call, &member);
    }
    return status;
}

static hotshelf_status finish_rerank(struct call *call, const struct board *board)
{
    const struct rerank *rerank = view_peek(call->view, board->rerank);
    struct settings_given settings = settings_describe(call->view, &rerank->settings);
    struct metric_names names;
    struct schema_given schema;
    schema_describe(call->view, &rerank->schema, &names, &schema);
    bool adds_metrics = rerank->schema.metric_count > board->schema.metric_count;
    return emit_tuned(call, HEAP_DELETE, board, &settings, adds_metrics ? &schema : NULL);
}

static hotshelf_status finish_freeze(struct call *call, const struct board *board)
{
    const struct period *period =
        view_peek(call->view, period_find(call->view, board, board->freezing));
    struct metric_names names;
    return writer_emit(
        call, HEAP_DELETE, &period_frozen,
        &(struct period_frozen){board_name(board), schema_names(call->view, &board->schema, &names),
                                period->number, board->order, board->ties, board->scale,
                                board->unit, period->scoring.is_nullable});
}

/* Copies some members, or ends the job: then `outcome` and the refusal say how. */
static hotshelf_status advance(struct call *call, const struct board *board, struct budget *budget,
                               hotshelf_status *outcome)
{
    hotshelf_status status = periods_catch_up(call, board);
    if (status)
        return status;
    const struct period *period = shadow_find_unfinished(&call->writer->state.heap, board);
    budget->spent += TASK_FACT_WORK;
    if (period)
        *outcome = copy_some(call, board, period, budget);
    else if (board->rerank)
        return finish_rerank(call, board);
    else if (period_find(call->view, board, board->freezing))
        return finish_freeze(call, board);
    else
        *outcome = REFUSE(call, HOTSHELF_CONFLICT,
                          "the period of board %s lost its members while it was being frozen",
                          QUOTE(board_name(board)));
    if (!*outcome)
        return HOTSHELF_OK;
    return writer_emit(call, HEAP_DELETE, &shadow_aborted, &(struct board_fact){board_name(board)});
}

/* A job is due from when it began, even if the time has been brought back since. */
static int64_t next_due_ms(struct writer *writer)
{
    int64_t begun_ms = board_first_due_ms(writer, BOARD_TASK_SHADOW);
    return begun_ms == UNSET ? UNSET : MIN(begun_ms, writer->state.root->time_ms);
}

static hotshelf_status step(struct call *call, struct budget *budget)
{
    const struct board *board = board_first_due(call->writer, BOARD_TASK_SHADOW);
    int64_t number = board->shadow_number;
    hotshelf_status outcome = HOTSHELF_OK;
    hotshelf_status status = advance(call, board, budget, &outcome);
    if (board_has_shadow(board))
        return status;
    struct future *future = future_find(call->writer->futures, &shadow_task, number);
    if (future && outcome) {
        future->status = outcome;
        future->refusal = *call->refusal;
    }
    future_complete(call->writer, future);
    return HOTSHELF_OK;
}

const struct task shadow_task = {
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
    struct shadow_position *position = &board_private_of(call->writer)->shadow;
    struct shadow_position task_position = *position;
    for (struct budget budget = BUDGET_UNLIMITED; !status && board_has_shadow(board);)
        status = advance(call, board, &budget, &outcome);
    *position = task_position;
    return status ? status : outcome;
}

static hotshelf_status start(struct call *call, const struct board *board,
                             const struct fact_type *begun, const void *fact)
{
    hotshelf_status status = writer_step(call, HEAP_GROW);
    if (status)
        return status;
    struct future *future = NULL;
    if (call->request->wait && !(future = future_start(call, &shadow_task, 0, NULL)))
        return HOTSHELF_OOM;
    writer_add(call, begun, fact);
    if (!future)
        return run_at_once(call, board);
    future->number = board->shadow_number;
    return future_await(call);
}

hotshelf_status shadow_retune(struct call *call, const struct board *board,
                              const struct settings_given *settings,
                              const struct schema_given *schema, const struct formula *formula)
{
    if (bytes_equal(formula_bytes(formula),
                    formula_bytes(view_peek(call->view, board->settings.scoring.formula))) ||
        !period_from(call->view, board, board->span.number))
        return emit_tuned(call, HEAP_GROW, board, settings, schema);
    struct rerank_begun fact = {board_name(board), *settings};
    if (schema)
        fact.schema = *schema;
    return start(call, board, &rerank_begun, &fact);
}

hotshelf_status shadow_freeze(struct call *call, const struct board *board, int64_t period)
{
    return start(call, board, &freeze_begun, &(struct freeze_begun){board_name(board), period});
}

/* If the board was dropped meanwhile, the request counts as having come just before that. */
hotshelf_status shadow_resume(struct call *call, const struct board *board)
{
    return board && future_of(call)->number == board->shadow_number ? future_await(call)
                                                                    : future_collect(call);
}
