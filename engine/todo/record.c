#include "engine/todo/record.h"

#include "engine/events/topics.h"

const char *const todo_level_words[] = {"normal", "timed", "blocking", NULL};
const char *const todo_state_words[] = {"open", "done", "closed", "expired", "all", NULL};

void todo_reply_record(struct reply *reply, const struct todo_record *record)
{
    const struct todo_fields *fields = &record->fields;
    reply_map(reply, 13);
    reply_field_text(reply, "user", record->user);
    reply_field_text(reply, "kind", record->kind);
    reply_field_text(reply, "ref", record->ref);
    reply_field_word(reply, "level", todo_level_words[fields->level]);
    reply_field_word(reply, "state", todo_state_words[fields->state]);
    reply_field_integer(reply, "priority", fields->priority);
    reply_field_integer(reply, "start", fields->start_ms);
    reply_field_integer(reply, "due", fields->due_ms);
    reply_field_text(reply, "data", record->data);
    reply_field_integer(reply, "version", fields->version);
    reply_field_integer(reply, "created", fields->created_ms);
    reply_field_integer(reply, "ended", fields->ended_ms);
    reply_field_text(reply, "reason", record->reason);
}

void todo_reply(struct call *call, struct bytes user, const struct todo_entry *entry,
                const struct todo_fields *fields)
{
    struct view *view = call->view;
    struct name_copy kind;
    struct text_copy data;
    struct text_copy reason;
    struct todo_record record = {.user = user,
                                 .kind =
                                     text_fetch_name(view, entry->kind, sizeof(struct kind), &kind),
                                 .ref = todo_ref(entry),
                                 .data = text_fetch(view, entry->data, &data),
                                 .fields = *fields};
    if (entry->has_reason)
        record.reason = text_fetch_tail(view, entry->ending, sizeof(struct todo_ending), &reason);
    todo_reply_record(call->reply, &record);
}

hotshelf_status todo_refuse_unknown(struct call *call, struct bytes user, struct bytes kind,
                                    struct bytes ref)
{
    return REFUSE(call, HOTSHELF_NOT_FOUND, "user %s has no todo %s of kind %s", QUOTE(user),
                  QUOTE(ref), QUOTE(kind));
}

static const char *event_type(const void *fact)
{
    static const char *const types[TODO_RENEWED + 1] = {
        [TODO_ADDED] = "todo.added",     [TODO_UPDATED] = "todo.updated",
        [TODO_DONE] = "todo.done",       [TODO_CLOSED] = "todo.closed",
        [TODO_EXPIRED] = "todo.expired", [TODO_ESCALATED] = "todo.escalated",
    };
    return types[((const struct todo_changed *)fact)->cause];
}

static void reply_event_record(struct reply *reply, const void *fact, int64_t time_ms)
{
    (void)time_ms;
    todo_reply_record(reply, &((const struct todo_changed *)fact)->record);
}

const struct event_form todo_event = {event_type, reply_event_record};
