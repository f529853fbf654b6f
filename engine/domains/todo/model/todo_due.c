#include "engine/domains/todo/model/todo_due.h"

enum todo_cause todo_due_apply(struct todo_fields *fields, struct kind_policy policy, int64_t at_ms)
{
    if (policy.on_expire == KIND_BLOCK) {
        if (fields->base_level == UNSET)
            fields->base_level = fields->level;
        fields->level = HOTSHELF_BLOCKING;
        fields->escalated = true;
        return TODO_ESCALATED;
    }
    fields->state = policy.on_expire == KIND_CLOSE ? HOTSHELF_TODO_CLOSED : HOTSHELF_TODO_EXPIRED;
    fields->ended_ms = at_ms;
    fields->forget_ms = time_after(at_ms, policy.keep_ms);
    return TODO_EXPIRED;
}

enum todo_cause todo_due_apply_on_time(struct view *view, shm_ref kind, struct todo_fields *fields)
{
    return todo_due_apply(fields, kind_policy_at(view, kind, fields->due_ms), fields->due_ms);
}

bool todo_fields_now(struct call *call, const struct todo_entry *entry, struct todo_fields *fields)
{
    todo_unpack(call->view, entry, fields);
    if (todo_is_overdue(fields, call->now_ms)) {
        todo_due_apply_on_time(call->view, entry->kind, fields);
        fields->version++;
    }
    return call->now_ms < fields->forget_ms &&
           !kind_is_dropped(call->view, call->root, entry->kind);
}
