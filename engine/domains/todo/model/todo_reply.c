#include "engine/domains/todo/model/todo_reply.h"

void todo_reply_record(struct reply *reply, const struct todo_record *record)
{
    static const struct reply_key keys[] = {
        REPLY_KEY("user"),   REPLY_KEY("kind"),     REPLY_KEY("ref"),     REPLY_KEY("level"),
        REPLY_KEY("state"),  REPLY_KEY("priority"), REPLY_KEY("start"),   REPLY_KEY("due"),
        REPLY_KEY("data"),   REPLY_KEY("version"),  REPLY_KEY("created"), REPLY_KEY("ended"),
        REPLY_KEY("reason"),
    };
    const struct todo_fields *fields = &record->fields;
    const hotshelf_value values[COUNT_OF(keys)] = {
        reply_text_value(record->user),
        reply_text_value(record->kind),
        reply_text_value(record->ref),
        reply_text_value(bytes_of(todo_level_words[fields->level])),
        reply_text_value(bytes_of(todo_state_words[fields->state])),
        reply_integer_value(fields->priority),
        reply_integer_value(fields->start_ms),
        reply_integer_value(fields->due_ms),
        reply_text_value(record->data),
        reply_integer_value(fields->version),
        reply_integer_value(fields->created_ms),
        reply_integer_value(fields->ended_ms),
        reply_text_value(record->reason),
    };
    reply_record(reply, keys, values, COUNT_OF(keys), 0);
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
