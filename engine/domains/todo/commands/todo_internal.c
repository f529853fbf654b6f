/* The reads that only an export and the console run. They are not in the command table. */
#include "engine/core/shard.h"
#include "engine/domains/todo/commands/todo_handlers.h"
#include "engine/domains/todo/model/todo_due.h"

static hotshelf_status export_user(struct call *call)
{
    struct bytes user = call->request->args[TODO_USER].text;
    size_t start = call->reply->out->size;
    size_t count = 0;
    struct packed_list_cursor cursor;
    packed_list_open(&cursor, call->view, &call->root->todos, user);
    if (!shard_shows(call->view, call->root, user))
        packed_list_open_at(&cursor, call->view, 0);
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

static hotshelf_status metered_kinds(struct call *call)
{
    size_t start = call->reply->out->size;
    size_t count = 0;
    struct tree_entry entry;
    for (uint32_t rank = 0; tree_range(call->view, &call->root->kinds_by_name, rank, 1, &entry);
         rank++) {
        struct kind copy;
        const struct kind *kind = view_fetch(call->view, entry.item, sizeof copy, &copy);
        if (kind->serial >= KIND_METERS || kind->dropped_ms != UNSET)
            continue;
        struct name_copy name;
        reply_map(call->reply, 3);
        reply_field_text(call->reply, "kind",
                         text_fetch_name(call->view, entry.item, sizeof copy, &name));
        reply_field_integer(call->reply, "meter", kind->serial);
        reply_field_integer(call->reply, "reference", entry.item);
        count++;
    }
    reply_list_at(call->reply, start, count);
    return HOTSHELF_OK;
}

const struct command todo_metered_kinds = {
    .name = "metered kinds",
    .opcode = 0x0200, /* for the right that it needs */
    .flags = COMMAND_READ,
    .route = ROUTE_LOCAL,
    .run = metered_kinds,
};
