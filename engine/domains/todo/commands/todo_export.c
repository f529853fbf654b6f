/* The reads that only an export runs. They are not in the command table. */
#include "engine/domains/todo/commands/todo_handlers.h"
#include "engine/domains/todo/model/todo_due.h"

static hotshelf_status export_user(struct call *call)
{
    struct bytes user = call->request->args[TODO_USER].text;
    size_t start = call->reply->out->size;
    size_t count = 0;
    struct packed_list_cursor cursor;
    packed_list_open(&cursor, call->view, &call->root->todos, user);
    for (const struct todo_entry *entry; (entry = packed_list_next(&cursor));) {
        struct todo_fields fields;
        if (!todo_fields_now(call, entry, &fields))
            continue;
        bool has_base = fields.escalated && fields.base_level != UNSET;
        reply_map(call->reply, 4);
        reply_word(call->reply, "todo");
        todo_reply(call, user, entry, &fields);
        reply_field_integer(call->reply, "forget", fields.forget_ms);
        reply_field_integer(call->reply, "escalated", fields.escalated);
        reply_field_word(call->reply, "base_level",
                         has_base ? todo_level_words[fields.base_level] : NULL);
        count++;
    }
    reply_list_at(call->reply, start, count);
    return HOTSHELF_OK;
}

static const struct param user_params[] = {TODO_USER_PARAM};

const struct command todo_export_user = {
    .name = "export todos",
    .flags = COMMAND_READ,
    PARAMS(user_params),
    .run = export_user,
};

static hotshelf_status require_kind(struct call *call)
{
    hotshelf_status status = kind_require(call, call->request->args[0].text, &(shm_ref){0});
    return status ? status : reply_ok(call->reply);
}

static const struct param kind_params[] = {{.name = "kind", .type = PARAM_NAME}};

const struct command todo_export_kind = {
    .name = "export todos",
    .flags = COMMAND_READ,
    PARAMS(kind_params),
    .run = require_kind,
};
