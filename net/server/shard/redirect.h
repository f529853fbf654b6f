/*
 * Where a request on a shard goes. The engine refuses what is not its own, whatever happens here.
 * This adds what only the server knows: who has the slot, and whether to wait instead.
 */
#pragma once

#include "net/server/session.h"

/* A request's way through here. Each call may refuse it, or stall its session. */
struct routed {
    struct session *session;
    struct request *request;
    struct refusal *refusal;
    int64_t stalled_since_ms; /* zero in its first run */
};

/* Before it runs or is queued. `status` is a refusal for the node's role, or OK. */
hotshelf_status redirect_before(struct routed *routed, hotshelf_status status, bool is_queued);

/*
 * After the engine has refused it with MOVED or TRYAGAIN. Returns OK if that stands or the session
 * has stalled, and otherwise a refusal to take its place.
 */
hotshelf_status redirect_after(struct routed *routed, hotshelf_status status);
