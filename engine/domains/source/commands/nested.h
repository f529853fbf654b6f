/*
 * Runs the commands that are nested in a request's list. Each is a count and so many words, and in
 * SOURCE.APPLY has its message's offset before that. They run as in an EXEC, with the caller's
 * rights and with their lookups made side by side. But the first refusal ends the run, and is the
 * request's own, so its savepoint undoes them all.
 */
#pragma once

#include "engine/domains/source/commands/source_handlers.h"

extern const struct param nested_column[1];
#define NESTED_LIST .type = PARAM_LIST, .max = SOURCE_WORDS_MAX, COLUMNS(nested_column)

/*
 * The offsets must be in order, from `from` to before `to`. With UNSET for `to`, there are none. On
 * a shard, the commands must be about those slots.
 */
hotshelf_status nested_run(struct call *call, struct slot_range slots, int64_t from, int64_t to);
