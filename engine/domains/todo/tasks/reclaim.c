#include "engine/domains/todo/tasks/reclaim.h"

#include "engine/core/shard.h"
#include "engine/domains/todo/tasks/draft.h"

#define REST_MAX_MS (60 * SECOND_MS) /* commands may finish todos meanwhile */

/* Moves the pass on, unless the list has gone or there is more to do in it. */
static hotshelf_status reclaim_list(struct call *call, struct reclaim_pass *pass, shm_ref list,
                                    struct budget *budget)
{
    struct heap *heap = &call->writer->state.heap;
    struct bytes user = packed_list_name(heap, list);
    struct packed_list_cursor cursor;
    packed_list_open_at(&cursor, call->view,
                        shard_may_change(&call->writer->state, user) ? list : 0);
    for (const struct todo_entry *entry; (entry = packed_list_next(&cursor));) {
        struct todo_fields fields;
        if (todo_fields_now(call, entry, &fields)) {
            pass->next_ms = MIN(pass->next_ms, todo_next_ms(&fields));
            continue;
        }
        struct draft draft;
        draft_copy(&draft, call, user, &cursor);
        budget->spent += 2 * TASK_FACT_WORK;
        hotshelf_status status = draft_reclaim(&draft, call);
        if (status == HOTSHELF_OOM && !heap_awaits_publication(heap))
            continue; /* one that needs no event may yet go, and make room for this one */
        pass->has_freed |= status == HOTSHELF_OK;
        if (status || !draft_pass_forgotten(&cursor) || budget_left(budget) == 0 ||
            !heap_admits(heap))
            return status;
    }
    budget->spent += cursor.entries + TASK_FACT_WORK / 8;
    pass->rank++;
    return HOTSHELF_OK;
}

hotshelf_status reclaim_step(struct call *call, struct reclaim_pass *pass, struct budget *budget)
{
    if (call->now_ms < pass->rests_until_ms && pass->rests_until_ms - call->now_ms <= REST_MAX_MS)
        return HOTSHELF_OOM;
    if (pass->rank == 0)
        pass->next_ms = call->now_ms + REST_MAX_MS;
    struct deadline deadline =
        deadline_index_at(call->view, &call->root->todos.deadlines, pass->rank);
    if (deadline.time <= call->now_ms)
        return reclaim_list(call, pass, deadline.record, budget);
    /* What was freed may have let the sweep move lists, and so have made this pass miss some. */
    *pass = (struct reclaim_pass){.rests_until_ms =
                                      pass->has_freed ? 0 : MIN(pass->next_ms, deadline.time)};
    budget->spent++;
    return HOTSHELF_OK;
}
