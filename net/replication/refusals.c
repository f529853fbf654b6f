#include "net/replication/refusals.h"

#include "engine/runtime/replica.h"
#include "net/server/blocking.h"

uint16_t refusals_flags(const struct server *server, uint32_t max_staleness_ms)
{
    const struct replication *replication = &server->replication;
    bool reads = !replication->is_loading && staleness_is_within(server, max_staleness_ms);
    bool writes = replication->role == ROLE_PROMOTED || replication_leads(server);
    return (uint16_t)((reads ? 0 : COMMAND_READ) | (writes ? 0 : COMMAND_WRITE));
}

void refusals_update(struct server *server)
{
    struct replication *replication = &server->replication;
    bool was_loading = replication->is_loading;
    replication->is_loading =
        !engine_is_readable(server->engine) || replication->has_never_caught_up;
    if (was_loading && !replication->is_loading)
        sessions_send_away(server, true, NULL); /* so that they attach anew, and get the segment */
    uint16_t flags = refusals_flags(server, 0);
    if (flags & ~replication->refused_flags)
        waiting_tick(server); /* writes that wait to be admitted can be told now */
    replication->refused_flags = flags;
}

hotshelf_status refusals_explain(const struct server *server, uint16_t flags,
                                 struct refusal *refusal)
{
    const struct replication *replication = &server->replication;
    struct address leader = replication_leader(server);
    if (!(flags & COMMAND_WRITE) && !replication->is_loading)
        return staleness_refuse(server, refusal);
    if (!(flags & COMMAND_WRITE))
        return refusal_set(refusal, HOTSHELF_LOADING, "%s",
                           engine_is_in_doubt(server->engine)
                               ? "the last write here may be on no other node, and nothing is "
                                 "shown until another node has settled that"
                               : "this node has not yet caught up with a leader");
    if (replication->role == ROLE_LEADER)
        return refusal_set(refusal, HOTSHELF_READONLY,
                           "this node could not renew its lease in etcd");
    if (!leader.port)
        return refusal_set(refusal, HOTSHELF_READONLY,
                           "this is a follower, and has reached no leader");
    return refusal_set(refusal, HOTSHELF_READONLY, "this is a follower; write to %s",
                       address_text(&leader).text);
}
