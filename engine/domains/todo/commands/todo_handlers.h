/* The todo commands, and the parameters that many of them begin with. */
#pragma once

#include "engine/core/probe.h"

enum { TODO_USER, TODO_KIND, TODO_REF };

#define TODO_USER_PARAM [TODO_USER] = {.name = "user", .type = PARAM_NAME}
#define TODO_KIND_PARAMS TODO_USER_PARAM, [TODO_KIND] = {.name = "kind", .type = PARAM_NAME}
#define TODO_REF_PARAMS TODO_KIND_PARAMS, [TODO_REF] = {.name = "ref", .type = PARAM_NAME}

/* For any of those: the user's todos. */
void todo_prefetch(struct probe *probe, struct view *view, const struct root *root);

extern const struct command todo_define, todo_pause, todo_resume, todo_kinds;
extern const struct command todo_add, todo_update, todo_done, todo_close, todo_put;
extern const struct command todo_get, todo_list, todo_gate;
extern const struct command todo_sync_begin, todo_sync;

extern const char *const todo_filter_words[]; /* by hotshelf_filter */

extern const struct saved_form todo_saved_form;
