#include "net/replication/replication.h"

#include "net/io/time.h"
#include "net/replication/position.h"
#include "net/replication/refusals.h"
#include "net/replication/replication_commands.h"
#include "net/replication/replication_info.h"
#include "net/replication/replication_state.h"
#include "net/replication/role.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#define TICK_MS 50
#define TICK_GRACE_MS 200    /* a leader that is this late for a tick may have frozen or died */
#define ACK_WAIT_MAX_MS 4000 /* after which the clients that wait are disconnected */

/* Before each commit */

/*
 * Gives up on a commit that waits too long for other nodes. A write that has been applied can no
 * longer be refused, so its client is disconnected instead, and a stop abandons the engine.
 */
static void limit_stall(struct replication *replication)
{
    struct server *server = replication->server;
    struct engine *engine = replication->engine;
    int64_t now_ms = server_now_ms(server);
    bool waits = engine_awaits_others(engine);
    if (!waits || engine_published(engine) != replication->seen_published)
        replication->stalled_since_ms = UNSET;
    replication->seen_published = engine_published(engine);
    if (!waits)
        return;
    replication->stalled_since_ms = MIN(replication->stalled_since_ms, now_ms);
    if (now_ms - replication->stalled_since_ms >= ACK_WAIT_MAX_MS)
        server_drop_pending_sessions(server);
    bool has_unwritten = engine_ack(engine) == HOTSHELF_ACK_MEMORY && engine_has_unwritten(engine);
    if (server_is_stopping(server) && !has_unwritten &&
        (now_ms >= server_stop_by_ms(server) || !replication_leads(replication)))
        engine_abandon(engine);
}

static int advance_failover(struct replication *replication, bool ticks, struct failure *failure)
{
    if (!replication_uses_etcd(replication) || !(ticks || replication->was_woken))
        return 0;
    replication->was_woken = false;
    return replication->failover.ops->advance(replication->failover.self, failure);
}

/* Without etcd, it is the followers that tell a leader whether it may have been replaced. */
static int check_still_leader(struct replication *replication, struct failure *failure)
{
    const struct followers *followers = &replication->followers;
    struct node_file *file = &replication->node_file;
    if (replication->role != ROLE_LEADER || replication_uses_etcd(replication))
        return 0;
    if (batch_term(followers->later_epoch) > batch_term(replication_epoch_seen(replication))) {
        server_notice(replication->server, "another node has led since, in epoch %" PRIu64,
                      followers->later_epoch);
        int error = role_follow(replication, NULL, 0, 0, failure);
        return error ? error : node_file_store_epoch(file, followers->later_epoch, false, failure);
    }
    if (!followers->confirmed_ms || file->stored.role == STORED_LEADER)
        return 0;
    struct node_record record = file->stored;
    record.role = STORED_LEADER;
    return node_file_store(file, record, failure);
}

static int advance_switchover(struct replication *replication, struct failure *failure)
{
    struct switchover *switchover = &replication->switchover;
    const struct failover_hooks *failover = &replication->failover;
    if (switchover->stage == SWITCHOVER_HANDING_OVER)
        switchover_await_successor(switchover, replication->server,
                                   replication->role == ROLE_FOLLOWER,
                                   replication->upstream.stage == UPSTREAM_STREAMING);
    if (switchover->stage != SWITCHOVER_DRAINING)
        return 0;
    bool uses_etcd = replication_uses_etcd(replication);
    const struct follower *successor = switchover_drain(
        switchover, replication->server, &replication->followers, replication_leads(replication),
        !uses_etcd || failover->ops->can_resign(failover->self));
    if (!successor)
        return 0;
    struct address relay = successor->address;
    relay.port = successor->relay_port;
    if (uses_etcd)
        failover->ops->resign(failover->self, switchover->successor);
    return role_follow(replication, &relay, switchover->address.port, switchover->session_id,
                       failure);
}

static int advance_reload(struct replication *replication, struct failure *failure)
{
    struct engine *engine = replication->engine;
    struct reload *reload = &replication->reload;
    if (reload->kind == RELOAD_NONE && !engine_is_abandoned(engine) && engine_must_reload(engine)) {
        server_notice(replication->server,
                      "loading the data anew, to make room for the leader's next batch");
        upstream_disconnect(&replication->upstream);
        reload_begin(reload, engine, &(struct reload){RELOAD_UNCHANGED});
    }
    if (reload->kind == RELOAD_NONE)
        return 0;
    return reload_advance(reload, replication->server, &replication->relay, &replication->staleness,
                          replication->node_file.stored.epoch, failure);
}

static int advance_follower(struct replication *replication, struct failure *failure)
{
    struct upstream *upstream = &replication->upstream;
    if (server_is_stopping(replication->server))
        upstream_set_leader(upstream, NULL, 0);
    bool should_lead = false;
    int error = advance_reload(replication, failure);
    if (error || replication->reload.kind != RELOAD_NONE ||
        (error = upstream_advance(upstream, &should_lead, failure)))
        return error;
    if (should_lead)
        error = role_promote(replication, replication_epoch_seen(replication) + 1, SHM_ANY_NODE,
                             failure);
    else if (upstream->stage == UPSTREAM_STREAMING && upstream->receiver.is_handed_over &&
             !replication_is_remote(replication) && !replication_uses_etcd(replication))
        error = role_promote(replication, batch_next_term(replication_epoch_seen(replication)),
                             SHM_ANY_NODE, failure);
    if (!error)
        role_finish_promotion(replication);
    return error;
}

static void advance_leader(struct replication *replication)
{
    struct engine *engine = replication->engine;
    bool can_commit = followers_advance(&replication->followers, engine, &replication->failover,
                                        replication_now_ms(replication)) ||
                      engine_ack(engine) != HOTSHELF_ACK_REPLICA;
    engine_set_lease(engine, replication->lease_until_ms);
    engine_take_writes(engine, can_commit && !engine_is_abandoned(engine) &&
                                   replication->switchover.stage != SWITCHOVER_DRAINING);
}

static bool tick_if_due(struct replication *replication)
{
    int64_t now_ms = replication_now_ms(replication);
    if (now_ms < replication->status->next_tick_ms)
        return false;
    replication->status->next_tick_ms = now_ms + TICK_MS;
    relay_process_tick(&replication->relay, TICK_MS);
    return true;
}

static int before_commit(struct replication *replication, struct failure *failure)
{
    bool ticks = tick_if_due(replication);
    if (ticks || replication->has_had_interlude)
        limit_stall(replication);
    replication->has_had_interlude = false;
    int error = advance_failover(replication, ticks, failure);
    if (error || (error = check_still_leader(replication, failure)) ||
        (error = advance_switchover(replication, failure)) ||
        (error = advance_follower(replication, failure)) ||
        (error = role_finish_founding(replication, failure)) ||
        (error = role_finish_leaving_remote(replication, failure)))
        return error;
    if (replication->role == ROLE_LEADER)
        advance_leader(replication);
    return 0;
}

/* After each commit */

/* Until when a leader is sure that no other node has taken over: see struct staleness. */
static int64_t leader_fresh_ms(const struct replication *replication)
{
    const struct failover_hooks *failover = &replication->failover;
    enum stored_role stored = replication->node_file.stored.role;
    int64_t confirmed_ms = replication->followers.confirmed_ms;
    int64_t until_ms = UNSET;
    if (replication_uses_etcd(replication))
        until_ms = MAX(failover->ops->lease_until_ms(failover->self), confirmed_ms);
    else if (stored == STORED_ALONE)
        return SHM_ALWAYS_FRESH_MS;
    else if (stored == STORED_LEADER && engine_ack(replication->engine) == HOTSHELF_ACK_REPLICA)
        until_ms = confirmed_ms ? confirmed_ms + STALENESS_PROMOTION_WAIT_MS : 0;
    int64_t tick_ms = MAX(replication->status->next_tick_ms, replication_now_ms(replication));
    return MAX(MIN(until_ms, tick_ms + TICK_GRACE_MS), SHM_NEVER_FRESH_MS);
}

static void after_commit(struct replication *replication)
{
    if (replication->role == ROLE_LEADER)
        replication->staleness.fresh_ms = leader_fresh_ms(replication);
    position_post(replication);
    refusals_update(replication);
    replication_commands_advance(replication);
}

/* The server's other hooks */

static int keep_lease(struct replication *replication, struct failure *failure)
{
    replication->has_had_interlude = true;
    int error = advance_failover(replication, tick_if_due(replication), failure);
    if (error || (error = check_still_leader(replication, failure)))
        return error;
    if (replication->role == ROLE_LEADER)
        advance_leader(replication);
    after_commit(replication);
    return 0;
}

static bool is_drained(const struct replication *replication)
{
    return followers_have_synced(&replication->followers,
                                 engine_log_end(replication->engine)->last.number,
                                 replication_now_ms(replication));
}

static int64_t lease_until_ms(const struct replication *replication)
{
    return replication->role == ROLE_LEADER ? replication->lease_until_ms : UNSET;
}

static bool redirect_follower(const struct replication *replication, uint8_t first_byte,
                              struct buffer *out)
{
    if (first_byte != (uint8_t)REPL_MAGIC)
        return false;
    struct repl_welcome welcome = {REPL_MAGIC, REPL_WRONG_PORT, server_port(replication->server),
                                   replication->relay.port};
    buffer_append(out, &welcome, sizeof welcome);
    return true;
}

static void restart_relay(struct replication *replication)
{
    relay_process_kill(&replication->relay);
}

/* A handshake may be fetching files. */
static const char *obstacle(const struct replication *replication)
{
    enum upstream_stage stage = replication->upstream.stage;
    if (replication->role == ROLE_PROMOTING || replication->switchover.stage != SWITCHOVER_NONE ||
        replication->region.is_awaited)
        return "a change of leader";
    if (stage == UPSTREAM_HANDSHAKE || stage == UPSTREAM_ACCEPTED)
        return "a handshake with the leader";
    return NULL;
}

static const struct replication_ops ops = {
    .before_commit = before_commit,
    .after_commit = after_commit,
    .keep_lease = keep_lease,
    .is_drained = is_drained,
    .refused_flags = refusals_flags,
    .refuse = refusals_explain,
    .why_writes_wait = refusals_why_writes_wait,
    .leads = replication_leads,
    .lease_until_ms = lease_until_ms,
    .redirect_follower = redirect_follower,
    .replicate_rights_changed = restart_relay,
    .obstacle = obstacle,
    .describe = replication_describe,
    .measure = replication_measure,
};

/* Starting and closing */

static void on_relay_report(void *owner, const struct relay_report *report)
{
    struct replication *replication = owner;
    if (report->is_remote && !report->later_epoch) {
        remotes_take_report(&replication->remotes, report);
        return;
    }
    followers_take_report(&replication->followers, replication->engine,
                          replication->role == ROLE_LEADER, report);
    replication->status->awaited_acks += replication->is_ack_awaited;
    replication->is_ack_awaited = false;
}

static void on_relay_exit(void *owner)
{
    struct replication *replication = owner;
    followers_forget(&replication->followers);
    replication->remotes.count = 0;
}

struct replication *replication_create(struct server *server,
                                       const struct replication_options *options)
{
    static const struct relay_events relay_events = {on_relay_report, on_relay_exit};
    struct replication *replication = malloc(sizeof *replication);
    if (!replication)
        return NULL;
    *replication = (struct replication){
        .server = server,
        .engine = server_engine(server),
        .status = server_set_replication(server, &ops, replication),
        .options = *options,
        .wake_fd = -1,
        .role = ROLE_LEADER,
        .lease_until_ms = UNSET,
        .staleness.fresh_ms = SHM_ALWAYS_FRESH_MS,
        .stalled_since_ms = UNSET,
        .region.risk.complete_until_ms = UNSET,
    };
    followers_begin(&replication->followers, SHM_ANY_NODE);
    relay_process_init(&replication->relay, server, &relay_events, replication);
    return replication;
}

void replication_set_failover(struct replication *replication, struct failover_hooks failover)
{
    replication->failover = failover;
}

/* Once the engine is open, and the role is known. */
static int connect_with_others(struct replication *replication, struct failure *failure)
{
    int error =
        replication->options.has_relay ? relay_process_start(&replication->relay, failure) : 0;
    if (error || !replication->status->is_active)
        return error;
    if (replication_uses_etcd(replication))
        replication->failover.ops->join(replication->failover.self, replication->wake_fd);
    after_commit(replication);
    return 0;
}

int replication_start(struct replication *replication, struct failure *failure)
{
    const struct replication_options *options = &replication->options;
    int error = role_read_stored(replication, failure);
    if (!error && options->has_relay)
        error = relay_process_bind(&replication->relay, options->relay_port, failure);
    if (!error)
        error = server_recover(replication->server, replication->role != ROLE_LEADER,
                               replication->node_file.stored.epoch, failure);
    if (!error)
        error = role_start(replication, failure);
    return error ? error : connect_with_others(replication, failure);
}

void replication_hand_over(struct replication *replication, struct handover *handover)
{
    relay_process_hand_over(&replication->relay, handover);
    followers_forget(&replication->followers);
    HANDOVER(handover, replication->followers);
    HANDOVER(handover, replication->role);
    HANDOVER(handover, replication->was_follower);
    HANDOVER(handover, replication->lease_until_ms);
    HANDOVER(handover, replication->first_batch);
    HANDOVER(handover, replication->staleness);
    HANDOVER(handover, replication->node_file.stored);
    HANDOVER(handover, replication->upstream.leader);
    HANDOVER(handover, replication->upstream.client_port);
    HANDOVER(handover, replication->upstream.wants_checkpoint);
    HANDOVER(handover, replication->upstream.has_choice);
    HANDOVER(handover, replication->region);
    HANDOVER(handover, *replication->status);
    if (!handover->is_successor || handover->error)
        return;
    replication->node_file.directory = server_directory(replication->server);
    replication->node_file.stores_leader = !replication_uses_etcd(replication);
    struct failure cause;
    int error = replication->status->is_active ? role_take_turns(replication, &cause) : 0;
    if (!handover_check(handover, error ? error : connect_with_others(replication, &cause)))
        server_notice(replication->server, "%s", cause.text);
}

void replication_disconnect(struct replication *replication)
{
    upstream_close(&replication->upstream);
}

void replication_destroy(struct replication *replication)
{
    struct shm_header *header = engine_segment(replication->engine)->header;
    if (header) /* another node may lead before this one's lease would have ended */
        header->clocks.fresh_until_ms = MIN(header->clocks.fresh_until_ms, time_steady_ms());
    if (replication_uses_etcd(replication))
        replication->failover.ops->leave(replication->failover.self);
    relay_process_close(&replication->relay);
    if (replication->wake_fd >= 0)
        close(replication->wake_fd);
    free(replication);
}

/* For failover */

struct membership *replication_membership(const struct replication *replication)
{
    return replication->failover.self;
}

struct replication_summary replication_summary(const struct replication *replication)
{
    return (struct replication_summary){
        .node = replication->node_file.stored.id,
        .epoch_seen = replication_epoch_seen(replication),
        .host = replication->options.host,
        .relay_port = replication->relay.port,
        .was_follower = replication->was_follower,
        .is_follower = replication->role == ROLE_FOLLOWER,
        .is_leader = replication->role == ROLE_LEADER,
        .leads = replication_leads(replication),
        .upstream = replication->upstream.leader,
        .is_streaming = replication->upstream.stage == UPSTREAM_STREAMING,
        .confirmed_ms = replication->followers.confirmed_ms,
    };
}

bool replication_is_fresh(const struct replication *replication, uint32_t bound_ms)
{
    return staleness_is_within(&replication->staleness, replication_now_ms(replication), bound_ms);
}

bool replication_serves_reads(const struct replication *replication, uint32_t bound_ms)
{
    return !(refusals_flags(replication, bound_ms) & COMMAND_READ);
}

void replication_set_lease(struct replication *replication, int64_t until_ms)
{
    replication->lease_until_ms = until_ms;
}
