#include "engine/domains/todo/tasks/kind_drop.h"

#include "engine/core/shard.h"
#include "engine/domains/todo/model/run.h"
#include "engine/domains/todo/tasks/draft.h"
#include "engine/domains/todo/tasks/todo_private.h"
#include "engine/tasks/future.h"

static const struct todo_entry *next_dropped_todo(struct call *call,
                                                  struct packed_list_cursor *cursor)
{
    const struct todo_entry *entry;
    while ((entry = packed_list_next(cursor)) &&
           !kind_is_dropped(call->view, call->root, entry->kind))
        continue;
    return entry;
}

/* A list that has to be passed over is found in a later round. */
static bool may_change(struct call *call, shm_ref list)
{
    const struct state *state = &call->writer->state;
    return shard_may_change(state, packed_list_name(&state->heap, list));
}

static bool has_dropped_todo(struct call *call, shm_ref list, struct budget *budget)
{
    struct packed_list_cursor cursor;
    packed_list_open_at(&cursor, call->view, list);
    budget->spent += cursor.entries;
    return next_dropped_todo(call, &cursor) && may_change(call, list);
}

/* It has a share of its own, as the search of a long list may have used up the budget. */
static hotshelf_status drop_todos(struct call *call, shm_ref list, struct budget *budget)
{
    struct heap *heap = &call->writer->state.heap;
    struct bytes user = packed_list_name(heap, list);
    struct packed_list_cursor cursor;
    packed_list_open_at(&cursor, call->view, list);
    size_t until = budget->spent + TASK_SLICE_WORK / 2;
    while (next_dropped_todo(call, &cursor)) {
        struct draft draft;
        draft_copy(&draft, call, user, &cursor);
        budget->spent += 2 * TASK_FACT_WORK;
        hotshelf_status status = draft_reclaim(&draft, call);
        if (status || !draft_pass_forgotten(&cursor) || budget->spent >= until ||
            !heap_admits(heap))
            return status;
    }
    return HOTSHELF_OK;
}

static const struct run_entry *first_dropped_run(struct call *call, shm_ref list)
{
    struct packed_list_cursor cursor;
    packed_list_open_at(&cursor, call->view, list);
    for (const struct run_entry *entry; (entry = packed_list_next(&cursor));)
        if (kind_is_dropped(call->view, call->root, entry->kind))
            return packed_list_peek(&call->writer->state.heap, cursor.place);
    return NULL;
}

static bool has_dropped_run(struct call *call, shm_ref list, struct budget *budget)
{
    budget->spent += packed_list_entries(&call->writer->state.heap, list);
    return first_dropped_run(call, list) && may_change(call, list);
}

static struct bytes name_of(const struct heap *heap, shm_ref kind)
{
    return text_at(heap_peek(heap, kind), sizeof(struct kind));
}

static hotshelf_status drop_run(struct call *call, shm_ref list)
{
    const struct heap *heap = &call->writer->state.heap;
    const struct run_entry *entry = first_dropped_run(call, list);
    struct run_fact fact = {packed_list_name(heap, list), name_of(heap, entry->kind),
                            uint48_value(entry->last_granted)};
    return writer_emit(call, HEAP_DELETE, &runs_forgotten, &fact);
}

hotshelf_status kind_drop_finish(struct call *call, shm_ref kind)
{
    const struct heap *heap = &call->writer->state.heap;
    if (kind_peek_counts(heap, kind)->referrers > 0)
        return HOTSHELF_OK;
    uint32_t dropped = call->root->dropped_kinds;
    hotshelf_status status = HOTSHELF_OK;
    while (!status && call->root->dropped_kinds == dropped)
        status = writer_emit(call, HEAP_DELETE, &kind_forgotten,
                             &(struct kind_forgotten){name_of(heap, kind)});
    return status;
}

/* Forgets one kind, or else begins the next round. */
static hotshelf_status drop_kind(struct call *call, struct drop_pass *pass, struct budget *budget)
{
    const struct tree *kinds = &call->root->kinds_by_name;
    budget->spent += TASK_FACT_WORK + 4 * (size_t)kinds->count;
    struct tree_entry entry;
    for (uint32_t rank = 0; tree_range(call->view, kinds, rank, 1, &entry); rank++) {
        if (kind_is_dropped(call->view, call->root, entry.item) &&
            kind_peek_counts(&call->writer->state.heap, entry.item)->referrers == 0) {
            future_complete(call->writer, NULL); /* for a TODO.DEFINE of that name */
            return kind_drop_finish(call, entry.item);
        }
    }
    pass->stage = DROP_TODOS;
    return HOTSHELF_OK;
}

static hotshelf_status step(struct call *call, struct budget *budget)
{
    struct drop_pass *pass = &todo_private_of(call->writer)->drop;
    if (pass->stage == DROP_KINDS)
        return drop_kind(call, pass, budget);
    bool of_todos = pass->stage == DROP_TODOS;
    shm_ref list = daily_pass_step(&pass->scan, call,
                                   of_todos ? &call->root->todos.index : &call->root->runs.index,
                                   of_todos ? has_dropped_todo : has_dropped_run, budget);
    if (list)
        return of_todos ? drop_todos(call, list, budget) : drop_run(call, list);
    pass->stage += !pass->scan.is_running;
    return HOTSHELF_OK;
}

static int64_t due_ms(struct writer *writer)
{
    return writer->state.root->dropped_kinds > 0 ? 0 : UNSET;
}

const struct task kind_drop_task = {
    .priority = TASK_NORMAL,
    .completes_futures = true,
    .due_ms = due_ms,
    .step = step,
};
