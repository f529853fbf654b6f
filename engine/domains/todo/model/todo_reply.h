/* A todo as clients see it, in replies and in events. */
#pragma once

#include "engine/domains/todo/model/todo.h"

/* A whole todo. Its text is borrowed. */
struct todo_record {
    struct bytes user, kind, ref, data, reason;
    struct todo_fields fields;
};

void todo_reply_record(struct reply *reply, const struct todo_record *record);

/* Replies a stored todo, whose fields as of now are `fields`. */
void todo_reply(struct call *call, struct bytes user, const struct todo_entry *entry,
                const struct todo_fields *fields);

hotshelf_status todo_refuse_unknown(struct call *call, struct bytes user, struct bytes kind,
                                    struct bytes ref);
