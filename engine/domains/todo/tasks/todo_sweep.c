#include "engine/domains/todo/tasks/todo_sweep.h"

#include "engine/core/shard.h"
#include "engine/domains/todo/model/long_lists.h"
#include "engine/domains/todo/tasks/draft.h"
#include "engine/domains/todo/tasks/todo_private.h"

#define SWEEP_LOOKAHEAD 3 /* how many users ahead to prefetch */
#define SWEEP_PREFETCH 248

static struct deadline deadline_at(struct state *state, uint32_t rank)
{
    const struct packed_lists *todos = &state->root->todos;
    return deadline_index_at(&state->heap.latest, &todos->deadlines,
                             shard_count_parked(state, todos) + rank);
}

static int64_t next_due_ms(struct writer *writer)
{
    int64_t due_ms = deadline_at(&writer->state, 0).time;
    return MAX(due_ms, 0);
}

static bool is_to_go(const struct call *call, const struct draft *draft)
{
    return draft->record.fields.state != HOTSHELF_TODO_OPEN || draft_is_dropped(call, draft);
}

/* Takes one todo, as that may free the index. The list stays due until a step finds none. */
static hotshelf_status sweep_indexed(struct call *call, struct list_index *index,
                                     struct packed_list_cursor *cursor, struct deadline deadline)
{
    struct todo_swept swept = {packed_list_name(&call->writer->state.heap, deadline.record)};
    if (!list_index_seek_due(index, cursor, deadline.time, &swept.next_ms))
        return writer_emit(call, HEAP_FINISH, &todo_swept, &swept);
    packed_list_next(cursor);
    struct draft draft;
    draft_copy(&draft, call, swept.user, cursor);
    return is_to_go(call, &draft) ? draft_reclaim(&draft, call) : draft_catch_up(call, &draft);
}

/* Goes only up to the list's own deadline, so that events come in order of deadline. */
static hotshelf_status sweep_list(struct call *call, struct deadline deadline,
                                  struct budget *budget, size_t *walked)
{
    struct todo_swept swept = {packed_list_name(&call->writer->state.heap, deadline.record), UNSET};
    struct packed_list_cursor cursor;
    packed_list_open_at(&cursor, call->view, deadline.record);
    struct list_index *index = cursor.entries >= LONG_LIST
                                   ? long_lists_use(&call->writer->state.heap, deadline.record)
                                   : NULL;
    if (index) {
        budget->spent += TASK_FACT_WORK;
        return sweep_indexed(call, index, &cursor, deadline);
    }
    for (; packed_list_next(&cursor); ++*walked) {
        struct draft draft;
        draft_copy(&draft, call, swept.user, &cursor);
        const struct todo_fields *fields = &draft.record.fields;
        if (todo_next_ms(fields) <= deadline.time) {
            budget->spent += TASK_FACT_WORK;
            bool forgets = is_to_go(call, &draft);
            hotshelf_status status =
                forgets ? draft_reclaim(&draft, call) : draft_catch_up(call, &draft);
            if (status || (forgets && !draft_pass_forgotten(&cursor)) || budget_left(budget) == 0 ||
                !heap_admits(&call->writer->state.heap))
                return status;
            if (forgets)
                continue;
        }
        swept.next_ms = MIN(swept.next_ms, todo_next_ms(fields));
    }
    budget->spent += TASK_FACT_WORK;
    return writer_emit(call, HEAP_FINISH, &todo_swept, &swept);
}

static hotshelf_status sweep(struct call *call, struct budget *budget)
{
    struct state *state = &call->writer->state;
    struct deadline deadline = deadline_at(state, 0);
    struct bytes user = packed_list_name(&state->heap, deadline.record);
    if (!shard_may_change(state, user)) {
        budget->spent += TASK_FACT_WORK;
        return writer_emit(call, HEAP_DELETE, &todo_swept,
                           &(struct todo_swept){user, DEADLINE_PARKED});
    }
    view_prefetch(call->view, deadline_at(state, SWEEP_LOOKAHEAD).record, SWEEP_PREFETCH);
    /* The walk is charged afterwards, or it could use up the budget before it got to a due todo. */
    size_t walked = 0;
    hotshelf_status status = sweep_list(call, deadline, budget, &walked);
    budget->spent += walked;
    if (status != HOTSHELF_OOM || !heap_admits(&call->writer->state.heap))
        return status;
    return reclaim_step(call, &todo_private_of(call->writer)->reclaim, budget);
}

const struct task todo_sweep_task = {
    .priority = TASK_NORMAL,
    .due_ms = next_due_ms,
    .step = sweep,
};
