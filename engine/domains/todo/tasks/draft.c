#include "engine/domains/todo/tasks/draft.h"

#include <inttypes.h>

void draft_copy(struct draft *draft, struct call *call, struct bytes user,
                const struct packed_list_cursor *cursor)
{
    const struct heap *heap = &call->writer->state.heap;
    const struct todo_entry *entry = packed_list_peek(heap, cursor->place);
    struct todo_record *record = &draft->record;
    record->user = user;
    record->kind = text_at(heap_peek(heap, entry->kind), sizeof(struct kind));
    record->ref = todo_ref(entry);
    record->data = text_peek(heap, entry->data);
    record->reason = entry->has_reason
                         ? text_at(heap_peek(heap, entry->ending), sizeof(struct todo_ending))
                         : (struct bytes){0};
    todo_unpack(call->view, entry, &record->fields);
    draft->location = (struct todo_location){entry->kind, cursor->place};
    draft->is_direct = false;
}

void draft_open(struct draft *draft, struct call *call, int64_t start_ms)
{
    const struct kind *kind = draft_kind(call, draft);
    struct todo_record *record = &draft->record;
    record->data = record->reason = (struct bytes){0};
    record->fields = (struct todo_fields){
        .level = kind->level,
        .state = HOTSHELF_TODO_OPEN,
        .priority = kind->priority,
        .version = record->fields.version,
        .created_ms = call->now_ms,
        .start_ms = start_ms,
        .due_ms = time_after(start_ms == UNSET ? call->now_ms : start_ms, kind->ttl_ms),
        .ended_ms = UNSET,
        .forget_ms = UNSET,
        .stamp = UNSET,
        .base_level = UNSET,
    };
}

void draft_set_due(struct draft *draft, const struct call *call, int64_t due_ms)
{
    struct todo_fields *fields = &draft->record.fields;
    if (due_ms == fields->due_ms)
        return;
    fields->due_ms = due_ms;
    if (!fields->escalated)
        return;
    fields->escalated = false;
    if (fields->base_level == UNSET)
        fields->base_level =
            fields->level == HOTSHELF_BLOCKING ? draft_kind(call, draft)->level : fields->level;
    if (due_ms <= call->now_ms)
        return; /* it escalates again at once, so no event should show it as not blocking */
    fields->level = fields->base_level;
    fields->base_level = UNSET;
}

void draft_set_level(struct draft *draft, int64_t level)
{
    struct todo_fields *fields = &draft->record.fields;
    if (fields->escalated && level != fields->level)
        fields->base_level = level;
    fields->level = level;
}

void draft_finish(struct draft *draft, struct call *call, hotshelf_todo_state state)
{
    struct todo_fields *fields = &draft->record.fields;
    fields->state = state;
    fields->ended_ms = call->now_ms;
    fields->forget_ms = time_after(call->now_ms, draft_kind(call, draft)->policy.keep_ms);
}

bool draft_differs(const struct draft *draft, const struct todo_record *before)
{
    const struct todo_fields *fields = &draft->record.fields;
    return fields->level != before->fields.level || fields->due_ms != before->fields.due_ms ||
           fields->priority != before->fields.priority ||
           !text_same(draft->record.data, before->data);
}

hotshelf_status draft_check_timed(const struct draft *draft, struct call *call)
{
    const struct todo_record *record = &draft->record;
    if (record->fields.level != HOTSHELF_TIMED || record->fields.due_ms != UNSET)
        return HOTSHELF_OK;
    return REFUSE(call, HOTSHELF_INVALID, "todo %s is timed, so it needs DUE or a kind with a TTL",
                  QUOTE(record->ref));
}

hotshelf_status draft_check_start(const struct draft *draft, struct call *call)
{
    const struct todo_record *record = &draft->record;
    int64_t start_ms = record->fields.start_ms;
    int64_t due_ms = record->fields.due_ms;
    if (start_ms == UNSET || due_ms >= start_ms)
        return HOTSHELF_OK;
    return REFUSE(call, HOTSHELF_INVALID,
                  "the deadline %" PRId64 " (%s) of todo %s is before its START, %" PRId64
                  " (%s)%s",
                  due_ms, date_text(due_ms).text, QUOTE(record->ref), start_ms,
                  date_text(start_ms).text, time_hint(due_ms));
}

hotshelf_status draft_check_room(const struct draft *draft, struct call *call, uint32_t todos)
{
    if (draft_is_stored(draft) || todos < TODOS_PER_USER_MAX)
        return HOTSHELF_OK;
    return REFUSE(call, HOTSHELF_TOO_LARGE, "user %s may have %d todos, finished ones included",
                  QUOTE(draft->record.user), TODOS_PER_USER_MAX);
}

static enum heap_need need_of(const struct draft *draft, enum todo_cause cause)
{
    if (cause == TODO_ADDED || cause == TODO_UPDATED || !draft_is_stored(draft))
        return HEAP_GROW;
    if (cause == TODO_ESCALATED || cause == TODO_RENEWED)
        return HEAP_UPKEEP;
    /* Every open todo was promised the memory for its ending, but not for a reason. */
    if (draft->record.reason.data)
        return HEAP_AMEND;
    return cause == TODO_EXPIRED ? HEAP_EXPIRE : HEAP_FINISH;
}

static hotshelf_status emit(struct draft *draft, struct call *call, enum todo_cause cause,
                            enum heap_need need)
{
    draft->record.fields.version += cause != TODO_RENEWED;
    struct todo_changed fact = {draft->record, cause, draft->is_direct ? 1 : UNSET,
                                &draft->location};
    return writer_emit(call, need, &todo_changed, &fact);
}

hotshelf_status draft_emit(struct draft *draft, struct call *call, enum todo_cause cause)
{
    return emit(draft, call, cause, need_of(draft, cause));
}

hotshelf_status draft_forget(struct draft *draft, struct call *call)
{
    const struct todo_record *record = &draft->record;
    return writer_emit(
        call, HEAP_DELETE, &todo_forgotten,
        &(struct todo_forgotten){record->user, record->kind, record->ref, &draft->location});
}

/* An open todo ends by its deadline, if that finished it before any drop of its kind. */
static enum todo_cause end_at_last(struct draft *draft, struct call *call)
{
    struct todo_fields *fields = &draft->record.fields;
    int64_t dropped_ms = draft_kind(call, draft)->dropped_ms;
    struct todo_fields lapsed = *fields;
    if (todo_is_overdue(fields, MIN(dropped_ms, call->now_ms)) &&
        todo_due_apply_on_time(call->view, draft->location.kind, &lapsed) == TODO_EXPIRED) {
        *fields = lapsed;
        return TODO_EXPIRED;
    }
    fields->state = HOTSHELF_TODO_CLOSED;
    fields->ended_ms = fields->forget_ms = dropped_ms;
    draft->record.reason = BYTES("dropped");
    return TODO_CLOSED;
}

hotshelf_status draft_reclaim(struct draft *draft, struct call *call)
{
    struct todo_record *record = &draft->record;
    if (record->fields.state != HOTSHELF_TODO_OPEN)
        return draft_forget(draft, call);
    hotshelf_status status = emit(draft, call, end_at_last(draft, call), HEAP_RECLAIM);
    if (!status)
        writer_add(
            call, &todo_forgotten,
            &(struct todo_forgotten){record->user, record->kind, record->ref, &draft->location});
    return status;
}

hotshelf_status draft_catch_up(struct call *call, struct draft *draft)
{
    struct todo_fields *fields = &draft->record.fields;
    if (!todo_is_overdue(fields, call->now_ms))
        return HOTSHELF_OK;
    return draft_emit(draft, call,
                      todo_due_apply_on_time(call->view, draft->location.kind, fields));
}

hotshelf_status draft_apply_late_deadline(struct call *call, struct draft *draft)
{
    struct todo_fields *fields = &draft->record.fields;
    if (!todo_is_overdue(fields, call->now_ms))
        return HOTSHELF_OK;
    return draft_emit(draft, call,
                      todo_due_apply(fields, draft_kind(call, draft)->policy, call->now_ms));
}
