/*
 * The engine as one of several. The host moves batches between them, and decides which leads.
 *
 * A follower stores its leader's batches as they are, so all logs of one history agree batch for
 * batch. It applies each once that is synced, and has no commit position to wait for: the host
 * sends a batch that is not yet committed only to a follower whose having it commits it.
 */
#pragma once

#include "engine/runtime/engine.h"

/* A follower must be settled first. It keeps its whole log. A leader only changes its epoch. */
void engine_lead(struct engine *engine, uint64_t epoch);

/*
 * For a settled engine whose whole log a leader is known to have. It may then be given that
 * leader's next batches, by log_receive(). No request may be waiting for a job.
 */
void engine_follow(struct engine *engine);

/* Whether the log and the published state agree, with nothing on its way to either. */
bool engine_is_settled(const struct engine *engine);

static inline bool engine_holds_lease(const struct engine *engine)
{
    return engine->leads && engine->steady_ms < engine->lease_until_ms;
}

/* Whether it can get no further without a follower's ack, a lease, or its doubt being settled. */
bool engine_awaits_others(const struct engine *engine);

/* The last batch that has met the ack level, and that no rightful leader will ever lack. */
uint64_t engine_committed(const struct engine *engine);

/* After engine_commit(): the batch of the log that holds, or will hold, all that is published. */
uint64_t engine_shown(const struct engine *engine);

/* The batch whose facts may be on no other disk, or zero. */
uint64_t engine_doubtful(const struct engine *engine);

/* Whether the published state is one that anybody may see. */
static inline bool engine_is_readable(const struct engine *engine)
{
    return !engine->in_doubt && engine->writer.log.end.last.number > 0;
}

/* Whether nothing was ever stored, so that any leader's history may take this one's place. */
bool engine_is_blank(const struct engine *engine);

/*
 * Whether a follower has met a batch that it has no room to apply while it keeps the old state for
 * readers. Recovery needs none for that: abandon the engine, and open it again.
 */
bool engine_must_reload(const struct engine *engine);
