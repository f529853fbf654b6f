/*
 * A handle's way to each shard: the map, and an inner handle, or *member*, for each shard's leader.
 * Nothing here tries twice; callers do, with router_try_again(). Failures are told in the outer
 * handle's message.
 */
#pragma once

#include "net/client/handle.h"
#include "net/client/shards/slot_map.h"

#define OWN_NODE SHARDS_MAX /* the member for the one node that the handle was made for, if any */
#define MEMBERS (SHARDS_MAX + 1)

struct router {
    hotshelf *handle;
    struct slot_map map;
    hotshelf *members[MEMBERS]; /* each is made when it is first needed */
    bool has_written[MEMBERS];  /* since the last WAIT */
    size_t home;                /* the shard that gets what any shard can answer */
    size_t next_source;         /* of the map; they take turns, as one may be cut off */
    int64_t refreshed_ms;
};

/*
 * Waits for a first map, for up to the handle's timeout. With an own node it starts without, so
 * that this node can be asked what is wrong. Close it even after a failure.
 */
int router_open(struct router *router, hotshelf *handle);
void router_close(struct router *router);

/* Asks nodes for the map until one gives it. No member may owe a reply. */
int router_refresh(struct router *router);

static inline bool router_has_own_node(const struct router *router)
{
    return router->handle->port != 0;
}

/* CLUSTERDOWN, for a request that the map has no shard for. */
int router_refuse_unmapped(struct router *router);

/* Queues a request for a member, which may be NO_SHARD. Once that is 0, a reply is owed. */
int router_send(struct router *router, size_t member, const char *name, const hotshelf_value *args,
                size_t count);
void router_flush(struct router *router);

/* A reply, which lasts until its member's next request. It is unset after a negative errno. */
struct member_reply {
    const hotshelf_value *value;
    struct bytes encoded;
};

/* A MOVED also corrects the map. */
int router_receive(struct router *router, size_t member, struct member_reply *reply);

/* Both, for a member that owes nothing. `*reply` is null unless the result is 0. */
int router_call(struct router *router, size_t member, const char *name, const hotshelf_value *args,
                size_t count, const hotshelf_value **reply);

/* Whether a refusal says that nothing happened, and that another node or a later try may do. */
bool router_is_bounce(int status);

static inline bool router_may_pass(int result)
{
    return result < 0 || router_is_bounce(result);
}

/* Starts as zeros. The time runs from the first failure. */
struct retries {
    int64_t end_ms;
};

/*
 * Pauses and refreshes the map, and leaves the message as it is. False once the time is up, and for
 * a write to a far region.
 */
bool router_try_again(struct router *router, struct retries *retries);
