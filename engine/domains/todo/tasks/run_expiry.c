#include "engine/domains/todo/tasks/run_expiry.h"

#include "engine/core/shard.h"
#include "engine/domains/todo/model/run.h"
#include "engine/domains/todo/tasks/todo_private.h"

static const struct run_entry *first_expired(struct call *call, shm_ref list, struct budget *budget)
{
    struct heap *heap = &call->writer->state.heap;
    struct packed_list_cursor cursor;
    packed_list_open_at(&cursor, call->view, list);
    for (const struct run_entry *entry; (entry = packed_list_next(&cursor)); budget->spent++) {
        struct runs runs = runs_unpack(entry);
        int64_t quiet_ms = ((const struct kind *)heap_peek(heap, entry->kind))->quiet_ms;
        if (runs_have_expired(runs, call->now_ms) &&
            (quiet_ms == UNSET || call->now_ms - runs.granted_ms >= quiet_ms))
            return packed_list_peek(heap, cursor.place);
    }
    return NULL;
}

static bool has_runs_to_forget(struct call *call, shm_ref list, struct budget *budget)
{
    if (!first_expired(call, list, budget))
        return false;
    budget->spent += TASK_FACT_WORK / 4;
    struct bytes user = packed_list_name(&call->writer->state.heap, list);
    return !index_find(call->view, &call->root->todos.index, user) &&
           shard_may_change(&call->writer->state, user);
}

static struct daily_pass *pass_of(struct writer *writer)
{
    return &todo_private_of(writer)->runs;
}

static int64_t next_due_ms(struct writer *writer)
{
    return daily_pass_due_ms(pass_of(writer), &writer->state, writer->state.root->runs.index.count);
}

static hotshelf_status step(struct call *call, struct budget *budget)
{
    struct heap *heap = &call->writer->state.heap;
    shm_ref list = daily_pass_step(pass_of(call->writer), call, &call->root->runs.index,
                                   has_runs_to_forget, budget);
    if (!list)
        return HOTSHELF_OK;
    const struct run_entry *entry = first_expired(call, list, budget);
    struct run_fact fact = {packed_list_name(heap, list),
                            text_at(heap_peek(heap, entry->kind), sizeof(struct kind)),
                            uint48_value(entry->last_granted)};
    return writer_emit(call, HEAP_DELETE, &runs_forgotten, &fact);
}

const struct task run_expiry_task = {
    .priority = TASK_NORMAL,
    .due_ms = next_due_ms,
    .step = step,
};
