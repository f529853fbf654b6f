#include "net/replication/staleness.h"

#include "net/server/connection_commands.h"

#include <inttypes.h>

/* Past its next tick, a leader that has frozen or died vouches for nothing. */
#define TICK_GRACE_MS 200

int64_t staleness_leader_fresh_ms(const struct server *server)
{
    const struct replication *replication = &server->replication;
    int64_t confirmed_ms = replication->followers.confirmed_ms;
    int64_t until_ms = UNSET;
    if (server->options.replication.mailbox)
        until_ms = MAX(replication->membership.lease_until_ms, confirmed_ms);
    else if (replication->node.role == NODE_ALONE)
        return SHM_ALWAYS_FRESH_MS;
    else if (replication->node.role == NODE_LEADER &&
             engine_ack(server->engine) == HOTSHELF_ACK_REPLICA)
        until_ms = confirmed_ms ? confirmed_ms + STALENESS_PROMOTION_WAIT_MS : 0;
    int64_t tick_ms = MAX(replication->next_tick_ms, server->now_ms);
    return MAX(MIN(until_ms, tick_ms + TICK_GRACE_MS), SHM_NEVER_FRESH_MS);
}

bool staleness_is_within(const struct server *server, uint32_t bound_ms)
{
    int64_t fresh_ms = server->replication.fresh_ms;
    if (fresh_ms == SHM_ALWAYS_FRESH_MS || bound_ms == HOTSHELF_ANY_STALENESS)
        return true;
    return fresh_ms != SHM_NEVER_FRESH_MS &&
           server->now_ms - fresh_ms <= (bound_ms ? bound_ms : HOTSHELF_DEFAULT_STALENESS_MS);
}

hotshelf_status staleness_refuse(const struct server *server, struct refusal *refusal)
{
    const struct replication *replication = &server->replication;
    const char *cause = replication->role == ROLE_LEADER
                            ? "no follower confirms that this node still leads"
                            : "this node is behind its leader, or out of touch";
    if (replication->fresh_ms == SHM_NEVER_FRESH_MS)
        return refusal_set(refusal, HOTSHELF_MASTERDOWN,
                           "%s, so its data may be any age; MAXSTALENESS none accepts that", cause);
    return refusal_set(refusal, HOTSHELF_MASTERDOWN,
                       "%s, so its data may be %" PRId64
                       " ms out of date; MAXSTALENESS sets how much this connection accepts",
                       cause, server->now_ms - replication->fresh_ms);
}

static hotshelf_status set_bound(struct call *call)
{
    struct bytes word = call->request->args[0].text;
    int64_t bound_ms = HOTSHELF_ANY_STALENESS;
    if (!is_word(word, "none") &&
        (!parse_duration(word, &bound_ms) || bound_ms < 1 || bound_ms >= HOTSHELF_ANY_STALENESS))
        return REFUSE(call, HOTSHELF_INVALID,
                      "the bound must be none, or a duration from 1ms to 49d, not %s", QUOTE(word));
    connection_session(call)->max_staleness_ms = (uint32_t)bound_ms;
    return reply_ok(call->reply);
}

static const struct param params[] = {{.name = "duration|none", .type = PARAM_NAME}};

const struct command staleness_command = {
    .name = "MAXSTALENESS",
    .opcode = 0x001a,
    .flags = CONNECTION_FLAGS | COMMAND_NO_MULTI,
    .route = ROUTE_LOCAL,
    PARAMS(params),
    .run = set_bound,
    .help = "Sets how far behind the leader this connection's reads may be; 5s at first.",
};
