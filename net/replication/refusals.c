#include "net/replication/refusals.h"

#include "net/replication/replication_state.h"

uint16_t refusals_flags(const struct replication *replication, uint32_t max_staleness_ms)
{
    bool reads = !replication->status->is_loading &&
                 staleness_is_within(&replication->staleness, replication_now_ms(replication),
                                     max_staleness_ms);
    bool writes = replication->role == ROLE_PROMOTING || replication_leads(replication);
    return (uint16_t)((reads ? 0 : COMMAND_READ) | (writes ? 0 : COMMAND_WRITE));
}

void refusals_update(struct replication *replication)
{
    struct replication_status *status = replication->status;
    status->node = replication->node_file.stored.id;
    status->is_settling = replication->node_file.stored.region == REGION_SETTLING;
    bool was_loading = status->is_loading;
    status->is_loading =
        !engine_is_readable(replication->engine) || replication->staleness.has_never_caught_up;
    if (was_loading && !status->is_loading) /* local clients can attach to the segment now */
        server_evict_local_sessions(replication->server);
    uint16_t flags = refusals_flags(replication, 0);
    if (flags & ~status->refused_flags) /* throttled writes can be refused at once */
        server_wake_sessions(replication->server);
    status->refused_flags = flags;
}

hotshelf_status refusals_explain(const struct replication *replication, uint16_t flags,
                                 struct refusal *refusal)
{
    struct address leader = upstream_client_address(&replication->upstream);
    if (!(flags & COMMAND_WRITE) && !replication->status->is_loading)
        return staleness_refuse(&replication->staleness, replication_now_ms(replication),
                                replication->role == ROLE_LEADER, refusal);
    if (!(flags & COMMAND_WRITE))
        return refusal_set(refusal, HOTSHELF_LOADING, "%s",
                           engine_is_in_doubt(replication->engine)
                               ? "the last write here may be on no other node, and nothing is "
                                 "shown until another node has settled that"
                               : "this node has not yet caught up with a leader");
    if (replication->role == ROLE_LEADER)
        return refusal_set(refusal, HOTSHELF_READONLY,
                           "this node could not renew its lease in etcd");
    if (replication_is_remote(replication))
        return refusal_set(refusal, HOTSHELF_READONLY,
                           "this is a remote follower; write to the leader's region");
    if (!leader.port)
        return refusal_set(refusal, HOTSHELF_READONLY,
                           "this is a follower, and has reached no leader");
    return refusal_set(refusal, HOTSHELF_READONLY, "this is a follower; write to %s",
                       address_text(&leader).text);
}

const char *refusals_why_writes_wait(const struct replication *replication)
{
    const struct engine *engine = replication->engine;
    if (replication->switchover.stage == SWITCHOVER_DRAINING)
        return "this node is handing the lead to another";
    if (engine_ack(engine) == HOTSHELF_ACK_REPLICA && !engine_takes_writes(engine))
        return "a write needs a follower that has caught up, and there is none; add one, or accept "
               "that losing this node loses writes by starting it with --ack disk";
    if (engine_is_pausing_coupons(engine))
        return "this node has been promoted, and is still pausing the coupons";
    return NULL;
}
