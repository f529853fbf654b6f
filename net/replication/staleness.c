#include "net/replication/staleness.h"

#include "net/io/server_time.h"

#include <inttypes.h>

void staleness_note_caught_up(struct staleness *staleness, int64_t steady_ms)
{
    staleness->fresh_ms = MAX(staleness->fresh_ms, steady_ms);
    staleness->has_never_caught_up = false;
}

bool staleness_is_within(const struct staleness *staleness, int64_t now_ms, uint32_t bound_ms)
{
    return server_is_fresh(staleness->fresh_ms, now_ms, bound_ms);
}

hotshelf_status staleness_refuse(const struct staleness *staleness, int64_t now_ms, bool is_leader,
                                 struct refusal *refusal)
{
    const char *cause = is_leader ? "no follower confirms that this node still leads"
                                  : "this node is behind its leader, or out of touch";
    if (staleness->fresh_ms == SHM_NEVER_FRESH_MS)
        return refusal_set(refusal, HOTSHELF_MASTERDOWN,
                           "%s, so its data may be any age; MAXSTALENESS none accepts that", cause);
    return refusal_set(refusal, HOTSHELF_MASTERDOWN,
                       "%s, so its data may be %" PRId64
                       " ms out of date; MAXSTALENESS sets how much this connection accepts",
                       cause, now_ms - staleness->fresh_ms);
}
