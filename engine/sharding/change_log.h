/*
 * Names the definitions that have changed, in private memory. It holds no values: whoever reads it
 * sends each as it stands by then, so a change that was rolled back, or comes twice, does no harm.
 *
 * A log begins with a change for every definition. So a reader that has lost its place, or has one
 * in another log, starts at position zero. A log that has grown long is simply begun again.
 */
#pragma once

#include "shm/base/bytes.h"

#include <glib.h>

struct change {
    uint8_t domain, type; /* the type is the domain's own */
    uint32_t serial;
    struct bytes name, detail; /* optional */
};

/* It starts as zeros, and takes no changes until it is begun. */
struct change_log {
    int64_t id;
    GArray *changes;
    GStringChunk *names;
    GHashTable *positions; /* of the latest of each change that has no name, plus one */
    size_t read_through;   /* no reader has seen any from here on */
    size_t limit;
    struct latest_change {
        size_t key;
        size_t end;
    } last; /* that was looked up in `positions`: a sale has the same one for each claim */
};

void change_log_begin(struct change_log *log, int64_t id);

/* After the first changes have been added. */
void change_log_set_limit(struct change_log *log);
void change_log_end(struct change_log *log);

/* Returns whether that is new to any reader. */
bool change_log_add(struct change_log *log, struct change change);

/* Of a change that has no name. */
static inline size_t change_key(const struct change *change)
{
    return (size_t)change->serial << 16 | (size_t)change->domain << 8 | change->type;
}

/* If so, adding that change, which has no name, would do nothing. */
static inline bool change_log_has_just_had(const struct change_log *log,
                                           const struct change *change)
{
    return log->last.key == change_key(change) && log->last.end > log->read_through;
}

static inline size_t change_log_length(const struct change_log *log)
{
    return log->changes ? log->changes->len : 0;
}

struct change change_log_read(struct change_log *log, size_t position);
