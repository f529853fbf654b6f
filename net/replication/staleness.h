/* How far a node's published state may be behind the truth, which bounds the reads it answers. */
#pragma once

#include "engine/command/command.h"
#include "shm/segment/layout.h"

/* A follower that is promoted by hand waits this long, so its last ack is good for as long. */
#define STALENESS_PROMOTION_WAIT_MS 250

struct staleness {
    /*
     * The state has every write that any leader had acknowledged by this time, on the steady clock.
     * A follower learns it from its leader's keepalives. A leader has it from its lease in etcd, or
     * from an ack of a follower that would have to be the one to replace it. It may also be
     * SHM_ALWAYS_FRESH_MS or SHM_NEVER_FRESH_MS.
     */
    int64_t fresh_ms;
    bool has_never_caught_up; /* since it began to follow with no data, or with a new checkpoint */
};

/* A follower has applied all that had been committed at that time. */
void staleness_note_caught_up(struct staleness *staleness, int64_t steady_ms);

/* The bound may be zero for the default, or HOTSHELF_ANY_STALENESS. */
bool staleness_is_within(const struct staleness *staleness, int64_t now_ms, uint32_t bound_ms);

hotshelf_status staleness_refuse(const struct staleness *staleness, int64_t now_ms, bool is_leader,
                                 struct refusal *refusal);
