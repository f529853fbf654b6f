/*
 * A union is built in a staging set, which one fact then puts in its key's place. The task does the
 * large ones, one at a time, each for a future. Meanwhile writes to its keys wait, and reads see
 * them as they were. One that is small, or in an EXEC, is built within its request. A staging set
 * that a restart leaves behind is dropped.
 */
#pragma once

#include "engine/domains/zset/model/union_facts.h"
#include "engine/tasks/task.h"

struct union_source {
    struct bytes key;
    double weight;
    uint32_t members, position;
};

/* One allocation, which also has the arrays and their text. */
struct union_progress {
    struct bytes destination;
    enum union_aggregate aggregate;
    bool begun, finished;
    int64_t time_ms;       /* at which the sources are tested for expiry */
    uint32_t source, rank; /* of the next member */
    int64_t members;       /* of the result */
    uint32_t source_count;
    struct bytes *keys; /* of the sources and the destination, sorted */
    struct union_source sources[];
};

extern const struct task union_task;

/* Copies the names of the destination and the sources. Null without memory. Release with free(). */
struct union_progress *union_new(struct bytes destination, const hotshelf_value *keys,
                                 uint32_t count);

/*
 * Returns how many members the sources have now. Sorts them smallest first, as Redis does, since
 * the order of a sum decides its rounding.
 */
uint64_t union_size_sources(struct call *call, struct union_progress *progress);

/* Does all the work within the caller's request, which has a savepoint. */
hotshelf_status union_run_at_once(struct call *call, struct union_progress *progress);

/* Whether the union that the task is running reads or will replace the key. */
bool union_uses(struct writer *writer, struct bytes key);
