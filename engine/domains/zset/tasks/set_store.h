/*
 * Stores a combination of sets under a key. The result is built in a staging set, which one fact
 * then puts in the key's place. A staging set that a restart leaves behind is dropped.
 *
 * The task does the large ones, one at a time, each for a future. It works the result out in
 * private memory, sorts it there, and logs it in order. Meanwhile writes to its keys wait, and
 * reads see them as they were. One that is small, or in an EXEC, is built within its request.
 */
#pragma once

#include "engine/domains/zset/model/combination.h"
#include "engine/tasks/task.h"

extern const struct task set_store_task;

/*
 * Each takes a combination that has begun. The first takes it over too, and gives the request a
 * future, whose result is the number of members. The second needs the request to have a savepoint.
 */
hotshelf_status set_store_start(struct call *call, struct bytes destination,
                                struct combination *combination);
hotshelf_status set_store_at_once(struct call *call, struct bytes destination,
                                  struct combination *combination, int64_t *members);

/* Whether the task has begun a store; and whether that reads or will replace the key. */
bool set_store_is_running(struct writer *writer);
bool set_store_uses(struct writer *writer, struct bytes key);
