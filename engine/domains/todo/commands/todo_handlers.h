/* What the handlers of the todo commands share. */
#pragma once

#include "engine/core/probe.h"
#include "engine/domains/todo/commands/todo_commands.h"

enum { TODO_USER, TODO_KIND, TODO_REF };

#define TODO_USER_PARAM                                                                            \
    [TODO_USER] = {.name = "user", .type = PARAM_NAME, .help = "The user whose todos these are."}
#define TODO_KIND_PARAM                                                                            \
    [TODO_KIND] = {.name = "kind", .type = PARAM_NAME, .help = "A kind from TODO.DEFINE."}
#define TODO_REF_PARAM                                                                             \
    [TODO_REF] = {                                                                                 \
        .name = "ref", .type = PARAM_NAME, .help = "Your id for the todo within its kind."}
#define TODO_KIND_PARAMS TODO_USER_PARAM, TODO_KIND_PARAM
#define TODO_REF_PARAMS TODO_KIND_PARAMS, TODO_REF_PARAM

/* Asks for the user's todos, for a command that begins with any of those. */
void todo_probe(struct probe *probe, struct view *view, const struct root *root);

/* Replies a field whose value is a kind's `blocks` or `nodes`. */
void todo_reply_names(struct call *call, const char *key, shm_ref list);
