#include "engine/domains/todo/model/todo_reply.h"

struct todo_texts {
    struct bytes user, kind, ref, data, reason;
};

/* clang-format off */
#define WITH_SIZE(word) {word, sizeof(word) - 1}
/* clang-format on */

static const struct bytes level_words[] = {TODO_LEVEL_WORDS(WITH_SIZE)};
static const struct bytes state_words[] = {TODO_STATE_WORDS(WITH_SIZE)};

ALWAYS_INLINE void reply_todo(struct reply *reply, const struct todo_texts *texts,
                              const struct todo_fields *fields)
{
    static const struct reply_key keys[] = {
        REPLY_KEY("user"),   REPLY_KEY("kind"),     REPLY_KEY("ref"),     REPLY_KEY("level"),
        REPLY_KEY("state"),  REPLY_KEY("priority"), REPLY_KEY("start"),   REPLY_KEY("due"),
        REPLY_KEY("data"),   REPLY_KEY("version"),  REPLY_KEY("created"), REPLY_KEY("ended"),
        REPLY_KEY("reason"),
    };
    const hotshelf_value values[COUNT_OF(keys)] = {
        reply_text_value(texts->user),
        reply_text_value(texts->kind),
        reply_text_value(texts->ref),
        reply_text_value(level_words[fields->level]),
        reply_text_value(state_words[fields->state]),
        reply_integer_value(fields->priority),
        reply_integer_value(fields->start_ms),
        reply_integer_value(fields->due_ms),
        reply_text_value(texts->data),
        reply_integer_value(fields->version),
        reply_integer_value(fields->created_ms),
        reply_integer_value(fields->ended_ms),
        reply_text_value(texts->reason),
    };
    reply_record(reply, keys, values, COUNT_OF(keys), 0);
}

void todo_reply_record(struct reply *reply, const struct todo_record *record)
{
    reply_todo(
        reply,
        &(struct todo_texts){record->user, record->kind, record->ref, record->data, record->reason},
        &record->fields);
}

void todo_reply(struct call *call, struct bytes user, const struct todo_entry *entry,
                const struct todo_fields *fields)
{
    struct view *view = call->view;
    struct name_copy kind;
    struct text_copy data;
    struct text_copy reason;
    struct todo_texts texts = {
        .user = user,
        .kind = text_fetch_name(view, entry->kind, sizeof(struct kind), &kind),
        .ref = todo_ref(entry),
        .data = text_fetch(view, entry->data, &data),
        .reason = entry->has_reason
                      ? text_fetch_tail(view, entry->ending, sizeof(struct todo_ending), &reason)
                      : (struct bytes){0}};
    reply_todo(call->reply, &texts, fields);
}

hotshelf_status todo_refuse_unknown(struct call *call, struct bytes user, struct bytes kind,
                                    struct bytes ref)
{
    return REFUSE(call, HOTSHELF_NOT_FOUND, "user %s has no todo %s of kind %s", QUOTE(user),
                  QUOTE(ref), QUOTE(kind));
}
