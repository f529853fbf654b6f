/* The todo commands, for callers outside the domain. */
#pragma once

#include "engine/command/command.h"

extern const struct command_group todo_commands;

extern const struct command todo_define, todo_pause, todo_resume, todo_drop, todo_kinds;
extern const struct command todo_add, todo_update, todo_done, todo_close, todo_put;
extern const struct command todo_get, todo_list, todo_gate, todo_explain;
extern const struct command todo_sync_begin, todo_sync;
extern const char *const todo_filter_words[]; /* by hotshelf_filter */

/*
 * These are for an export, and are not in the command table. The first takes a user, and replies a
 * map for each todo, in order of creation: `todo` as TODO.GET has it, `forget`, `escalated` and
 * `base_level`. The second takes a kind, and refuses if there is none of that name.
 */
extern const struct command todo_export_user, todo_export_kind;

/* The same for the console: a list of {kind, meter, reference}. See struct kind_meter. */
extern const struct command todo_metered_kinds;
