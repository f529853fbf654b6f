#include "net/replication/replication.h"

#include "engine/runtime/replica.h"
#include "engine/wal/history.h"
#include "net/io/time.h"
#include "net/replication/position.h"
#include "net/server/blocking.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define TICK_MS 50
#define ACK_WAIT_MAX_MS 4000 /* after which a client is told by the closing of its connection */

void replication_init(struct replication *replication)
{
    *replication = (struct replication){.lease_until_ms = UNSET,
                                        .fresh_ms = SHM_ALWAYS_FRESH_MS,
                                        .waiting_since_ms = UNSET,
                                        .next_tick_ms = UNSET,
                                        .wake_fd = -1,
                                        .relay_process = RELAY_PROCESS_NONE};
}

int replication_prepare(struct server *server, struct failure *failure)
{
    const struct replication_options *options = &server->options.replication;
    struct replication *replication = &server->replication;
    server->options.engine.checkpoint.keeps_log = options->has_relay;
    int error = node_read(&replication->node, &server->directory, failure);
    if (error)
        return error;
    enum node_role stored = replication->node.role;
    if (stored == NODE_FOLLOWER || stored == NODE_UNKNOWN || options->leader.port ||
        options->mailbox) {
        replication->role = ROLE_FOLLOWER;
        replication->fresh_ms = SHM_NEVER_FRESH_MS;
    }
    return options->has_relay ? relay_process_bind(server, failure) : 0;
}

static bool on_wake(void *context)
{
    struct replication *replication = context;
    eventfd_read(replication->wake_fd, &(eventfd_t){0});
    replication->membership.has_mail = true;
    return true;
}

static int activate(struct server *server, struct failure *failure)
{
    struct replication *replication = &server->replication;
    if (replication->is_active)
        return 0;
    if (engine_log_synced(server->engine)->last.number == 0) /* whatever it was, it has lost it */
        replication->node = (struct node){0};
    int error = node_store(&replication->node, replication->node, &server->directory, failure);
    if (error)
        return error;
    replication->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (replication->wake_fd < 0)
        return fail_errno(failure, -errno, "cannot begin to replicate");
    loop_watch(server->loop, replication->wake_fd, on_wake, replication);
    replication->is_active = true;
    replication->next_tick_ms = 0;
    return 0;
}

static void become_follower(struct server *server, const struct address *leader)
{
    server->replication.role = ROLE_FOLLOWER;
    server->replication.has_never_caught_up |= engine_is_blank(server->engine);
    upstream_point(server, leader);
}

/* One that last led stays stored as a leader, until the node that --follow names has answered. */
static int start_following(struct server *server, struct failure *failure)
{
    const struct replication_options *options = &server->options.replication;
    struct node node = server->replication.node;
    if (!options->mailbox && !options->leader.port)
        server_notice(server,
                      "this node was a follower when it last ran, and stays one until it is sent "
                      "REPLICAOF NO ONE");
    const struct address *leader = options->mailbox       ? NULL
                                   : options->leader.port ? &options->leader
                                                          : &node.leader;
    if (options->mailbox || node.role == NODE_ALONE || node.role == NODE_FOLLOWER)
        return replication_follow(server, leader, NULL, failure);
    become_follower(server, leader);
    return activate(server, failure);
}

/* Where the file `node` has no role, the log shows it. The engine was opened as a follower. */
static int infer_role(struct server *server, struct failure *failure)
{
    const struct replication_options *options = &server->options.replication;
    struct replication *replication = &server->replication;
    int follows = history_ends_received(&server->directory.files, engine_log_end(server->engine));
    if (follows < 0)
        return fail_errno(failure, follows, "cannot tell whether this node led or followed");
    follows |= batch_term(replication->node.epoch) >
               batch_term(engine_log_end(server->engine)->last.epoch);
    replication->node.role = follows ? NODE_FOLLOWER : NODE_LEADER;
    if (!follows && !options->leader.port && !options->mailbox) {
        engine_lead(server->engine, replication_epoch_seen(server) + 1);
        replication->role = ROLE_LEADER;
        replication->fresh_ms = SHM_ALWAYS_FRESH_MS;
    }
    return 0;
}

int replication_start(struct server *server, struct failure *failure)
{
    const struct replication_options *options = &server->options.replication;
    struct replication *replication = &server->replication;
    int error = replication->node.role == NODE_UNKNOWN ? infer_role(server, failure) : 0;
    if (error || (!options->has_relay && replication->role == ROLE_LEADER))
        return error;
    if (!options->is_possible)
        return fail(failure, -EPERM,
                    "%s is a follower's, and an embedded engine cannot follow; to make it lead, "
                    "run hotshelf serve on it and send REPLICAOF NO ONE",
                    server->options.dir);
    replication->membership.wish.was_follower = replication->node.role == NODE_FOLLOWER;
    followers_begin(&replication->followers, SHM_ANY_NODE);
    replication->first_batch = engine_log_end(server->engine)->last.number;
    error = replication->role == ROLE_LEADER ? activate(server, failure)
                                             : start_following(server, failure);
    if (!error && options->has_relay)
        error = relay_process_start(server, failure);
    if (!error && options->mailbox)
        membership_open(server);
    if (!error)
        replication_announce(server);
    return error;
}

void replication_close(struct server *server)
{
    struct replication *replication = &server->replication;
    struct shm_header *header = engine_segment(server->engine)->header;
    if (header) /* another may lead before its lease would have ended */
        header->clocks.fresh_until_ms = MIN(header->clocks.fresh_until_ms, time_steady_ms());
    membership_close(server);
    relay_process_close(&replication->relay_process);
    if (replication->wake_fd >= 0)
        close(replication->wake_fd);
}

uint64_t replication_epoch_seen(const struct server *server)
{
    const struct engine *engine = server->engine;
    return MAX(engine_leads(engine) ? engine_epoch(engine) : engine_log_end(engine)->last.epoch,
               server->replication.node.epoch);
}

int replication_remember(struct server *server, uint64_t epoch, bool is_keeping,
                         struct failure *failure)
{
    struct node node = server->replication.node;
    node.epoch = epoch;
    node.is_keeping = is_keeping;
    return node_store(&server->replication.node, node, &server->directory, failure);
}

int replication_remember_leader(struct server *server, const struct address *leader,
                                struct failure *failure)
{
    struct node node = server->replication.node;
    node.role = NODE_FOLLOWER;
    node.leader = leader && !server->options.replication.mailbox ? *leader : (struct address){0};
    return node_store(&server->replication.node, node, &server->directory, failure);
}

static void step_down(struct server *server, struct session *keep)
{
    struct replication *replication = &server->replication;
    server_notice(server, "no longer the leader");
    /* Otherwise it has only now been told of a leader that may have been writing all along. */
    bool was_leader_until_now =
        server->options.replication.mailbox || replication->switchover.stage == SWITCHOVER_HANDING;
    replication->fresh_ms =
        was_leader_until_now ? MAX(MIN(server->now_ms, replication->fresh_ms), SHM_NEVER_FRESH_MS)
                             : SHM_NEVER_FRESH_MS;
    engine_set_lease(server->engine, 0);
    sessions_drop_waiting(server);
    sessions_send_away(server, false, keep);
    followers_forget(&replication->followers);
}

int replication_follow(struct server *server, const struct address *leader, struct session *keep,
                       struct failure *failure)
{
    int error = activate(server, failure);
    if (error || (error = replication_remember_leader(server, leader, failure)))
        return error;
    if (server->replication.role == ROLE_LEADER)
        step_down(server, keep);
    become_follower(server, leader);
    refusals_update(server);
    return 0;
}

int replication_promote(struct server *server, uint64_t epoch, uint64_t awaited,
                        struct failure *failure)
{
    struct replication *replication = &server->replication;
    struct node node = {replication->node.id, epoch, replication->node.role};
    bool is_new_term = batch_term(epoch) > batch_term(replication_epoch_seen(server));
    if (is_new_term && !server->options.replication.mailbox)
        node.role = NODE_PROMOTED;
    int error = node_store(&replication->node, node, &server->directory, failure);
    if (error)
        return error;
    upstream_point(server, NULL);
    engine_set_lease(server->engine, 0);
    replication->role = ROLE_PROMOTED;
    replication->lead_from_ms = 0;
    replication->next_epoch = epoch;
    replication->next_awaited = awaited;
    return 0;
}

static void take_lead(struct server *server)
{
    struct replication *replication = &server->replication;
    engine_lead(server->engine, replication->next_epoch);
    replication->role = ROLE_LEADER;
    replication->first_batch = engine_log_end(server->engine)->last.number;
    replication->has_never_caught_up = false;
    followers_begin(&replication->followers, replication->next_awaited);
    waiting_tick(server); /* for a REPLICAOF that waits to reply */
    server_notice(server, "leading in epoch %" PRIu64, replication->next_epoch);
}

bool replication_leads(const struct server *server)
{
    return server->replication.role == ROLE_LEADER &&
           server->now_ms < server->replication.lease_until_ms;
}

struct address replication_leader(const struct server *server)
{
    const struct upstream *upstream = &server->replication.upstream;
    struct address leader = upstream->leader;
    leader.port = upstream->client_port;
    return leader;
}

uint64_t replication_committed(const struct server *server)
{
    const struct engine *engine = server->engine;
    return engine_ack(engine) == HOTSHELF_ACK_REPLICA ? engine_replicated(engine)
                                                      : engine_log_synced(engine)->last.number;
}

void replication_was_fresh(struct server *server, int64_t steady_ms)
{
    server->replication.fresh_ms = MAX(server->replication.fresh_ms, steady_ms);
    server->replication.has_never_caught_up = false;
}

/* A write that has been applied is never refused, so all that is left is to hang up. */
static void watch_waiting(struct server *server)
{
    struct replication *replication = &server->replication;
    struct engine *engine = server->engine;
    bool waits = engine_awaits_others(engine);
    if (!waits || engine_published(engine) != replication->seen_published)
        replication->waiting_since_ms = UNSET;
    replication->seen_published = engine_published(engine);
    if (!waits)
        return;
    replication->waiting_since_ms = MIN(replication->waiting_since_ms, server->now_ms);
    if (server->now_ms - replication->waiting_since_ms >= ACK_WAIT_MAX_MS)
        sessions_drop_waiting(server);
    bool has_unwritten = engine_ack(engine) == HOTSHELF_ACK_MEMORY && engine_has_unwritten(engine);
    if (server->stop_by_ms != UNSET && !has_unwritten &&
        (server->now_ms >= server->stop_by_ms || !replication_leads(server)))
        engine_abandon(engine);
}

static int advance_follower(struct server *server, struct failure *failure)
{
    struct replication *replication = &server->replication;
    struct upstream *upstream = &replication->upstream;
    if (server->stop_by_ms != UNSET)
        upstream_point(server, NULL);
    if (!replication->reload.kind && !engine_is_abandoned(server->engine) &&
        engine_must_reload(server->engine)) {
        server_notice(server, "loading the data anew, to make room for the leader's next batch");
        upstream_drop(server);
        reload_begin(server, &(struct reload){RELOAD_AS_IT_IS});
    }
    int error = replication->reload.kind ? reload_advance(server, failure) : 0;
    if (error || replication->reload.kind || (error = upstream_advance(server, failure)))
        return error;
    if (upstream->stage == UPSTREAM_FLOWING && upstream->receiver.is_handed_over &&
        !server->options.replication.mailbox)
        error = replication_promote(server, batch_next_term(replication_epoch_seen(server)),
                                    SHM_ANY_NODE, failure);
    if (replication->role == ROLE_PROMOTED && !engine_is_abandoned(server->engine) &&
        server->now_ms >= replication->lead_from_ms &&
        (engine_leads(server->engine) || engine_is_settled(server->engine)))
        take_lead(server);
    return error;
}

/* Without etcd, it is the followers that tell a leader whether it may have been replaced. */
static int heed_followers(struct server *server, struct failure *failure)
{
    struct replication *replication = &server->replication;
    const struct followers *followers = &replication->followers;
    if (replication->role != ROLE_LEADER || server->options.replication.mailbox)
        return 0;
    if (batch_term(followers->later_epoch) > batch_term(replication_epoch_seen(server))) {
        server_notice(server, "another node has led since, in epoch %" PRIu64,
                      followers->later_epoch);
        int error = replication_follow(server, NULL, NULL, failure);
        return error ? error : replication_remember(server, followers->later_epoch, false, failure);
    }
    if (!followers->confirmed_ms || replication->node.role == NODE_LEADER)
        return 0;
    struct node node = replication->node;
    node.role = NODE_LEADER;
    return node_store(&replication->node, node, &server->directory, failure);
}

int replication_advance(struct server *server, struct failure *failure)
{
    struct replication *replication = &server->replication;
    struct engine *engine = server->engine;
    bool ticks = server->now_ms >= replication->next_tick_ms;
    if (ticks) {
        replication->next_tick_ms = server->now_ms + TICK_MS;
        relay_process_tick(server, TICK_MS);
        watch_waiting(server);
    }
    int error =
        server->options.replication.mailbox ? membership_advance(server, ticks, failure) : 0;
    if (error || (error = heed_followers(server, failure)) ||
        (error = switchover_advance(server, failure)) ||
        (error = advance_follower(server, failure)))
        return error;
    if (replication->role == ROLE_LEADER) {
        bool can_commit = followers_advance(server) || engine_ack(engine) != HOTSHELF_ACK_REPLICA;
        engine_set_lease(engine, replication->lease_until_ms);
        engine_take_writes(engine, can_commit && !engine_is_abandoned(engine) &&
                                       replication->switchover.stage != SWITCHOVER_DRAINING);
    }
    return 0;
}

void replication_announce(struct server *server)
{
    if (server->replication.role == ROLE_LEADER)
        server->replication.fresh_ms = staleness_leader_fresh_ms(server);
    position_post(server);
    refusals_update(server);
}

bool replication_is_drained(const struct server *server)
{
    for (size_t i = 0; i < WIRE_FOLLOWERS_MAX; i++) {
        const struct follower *follower = &server->replication.followers.each[i];
        if (follower_is_healthy(server, follower) &&
            follower->synced < engine_log_end(server->engine)->last.number)
            return false;
    }
    return true;
}
