#include "net/replication/role.h"

#include "engine/runtime/engine_shard.h"
#include "engine/wal/history.h"
#include "net/io/time.h"
#include "net/replication/refusals.h"
#include "net/replication/replication_state.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/eventfd.h>

static void set_role(struct replication *replication, enum role next)
{
    INVARIANT(next != ROLE_LEADER || replication->role == ROLE_PROMOTING);
    INVARIANT(next == ROLE_FOLLOWER || replication->upstream.leader.port == 0);
    replication->role = next;
}

static bool on_wake(void *context)
{
    struct replication *replication = context;
    eventfd_read(replication->wake_fd, &(eventfd_t){0});
    replication->was_woken = true;
    return true;
}

/*
 * A node that founds a cluster is named in etcd before its log has begun, and only it may lead
 * next. So until its first batch is synced it stores no epoch, and keeps its id through a crash.
 */
static bool has_yet_to_join(const struct replication *replication)
{
    return replication_uses_etcd(replication) && replication->node_file.stored.epoch == 0 &&
           engine_log_synced(replication->engine)->last.number == 0;
}

int role_take_turns(struct replication *replication, struct failure *failure)
{
    replication->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (replication->wake_fd < 0)
        return fail_errno(failure, -errno, "cannot begin to replicate");
    loop_watch(server_loop(replication->server), replication->wake_fd, on_wake, replication);
    replication->upstream.context = (struct upstream_context){
        .server = replication->server,
        .options = &replication->options,
        .node_file = &replication->node_file,
        .staleness = &replication->staleness,
        .reload = &replication->reload,
        .relay_port = replication->relay.port,
        .wake_fd = replication->wake_fd,
    };
    replication->status->is_active = true;
    replication->status->next_tick_ms = 0;
    return 0;
}

/* From here on, the node has an id, and the server calls replication in each turn. */
static int activate(struct replication *replication, struct failure *failure)
{
    struct node_file *file = &replication->node_file;
    if (replication->status->is_active)
        return 0;
    if (engine_log_synced(replication->engine)->last.number == 0 && !has_yet_to_join(replication))
        node_file_forget(file); /* with no log, it is not the node that it was */
    int error = node_file_store(file, file->stored, failure);
    return error ? error : role_take_turns(replication, failure);
}

static void become_follower(struct replication *replication, const struct address *leader,
                            uint16_t client_port)
{
    set_role(replication, ROLE_FOLLOWER);
    replication->staleness.has_never_caught_up |= engine_is_blank(replication->engine);
    upstream_set_leader(&replication->upstream, leader, client_port);
}

static void step_down(struct replication *replication, uint64_t keep_session_id)
{
    struct server *server = replication->server;
    struct staleness *staleness = &replication->staleness;
    server_notice(server, "no longer the leader");
    /* Otherwise it has only now been told of a leader that may have been writing all along. */
    bool was_leader_until_now = replication_uses_etcd(replication) ||
                                replication->switchover.stage == SWITCHOVER_HANDING_OVER;
    staleness->fresh_ms =
        was_leader_until_now
            ? MAX(MIN(server_now_ms(server), staleness->fresh_ms), SHM_NEVER_FRESH_MS)
            : SHM_NEVER_FRESH_MS;
    engine_set_lease(replication->engine, 0);
    server_drop_pending_sessions(server);
    server_evict_tcp_sessions(server, keep_session_id);
    followers_forget(&replication->followers);
}

int role_follow(struct replication *replication, const struct address *leader, uint16_t client_port,
                uint64_t keep_session_id, struct failure *failure)
{
    int error = activate(replication, failure);
    if (error || (error = node_file_store_following(&replication->node_file, leader, failure)))
        return error;
    if (replication->role == ROLE_LEADER)
        step_down(replication, keep_session_id);
    become_follower(replication, leader, client_port);
    refusals_update(replication);
    return 0;
}

int role_promote(struct replication *replication, uint64_t epoch, uint64_t synchronous,
                 struct failure *failure)
{
    struct node_file *file = &replication->node_file;
    struct node_record record = {file->stored.id, has_yet_to_join(replication) ? 0 : epoch,
                                 file->stored.role};
    bool is_new_term = batch_term(epoch) > batch_term(replication_epoch_seen(replication));
    if (file->stored.region == REGION_REMOTE)
        record.region = REGION_REMOTE;
    else if (is_new_term && !replication_uses_etcd(replication))
        record.role = STORED_PROMOTED;
    int error = node_file_store(file, record, failure);
    if (error)
        return error;
    upstream_set_leader(&replication->upstream, NULL, 0);
    engine_set_lease(replication->engine, 0);
    set_role(replication, ROLE_PROMOTING);
    replication->promotion = (struct promotion){epoch, synchronous};
    return 0;
}

int role_promote_by_hand(struct replication *replication, struct failure *failure)
{
    if (engine_ack(replication->engine) == HOTSHELF_ACK_REPLICA && !replication->options.has_relay)
        return fail(failure, -EINVAL,
                    "under --ack replica a leader needs a follower, and this node can have "
                    "none; restart it with --relay-port, or with --ack disk to go on alone");
    int error = role_promote(replication, batch_next_era(replication_epoch_seen(replication)),
                             SHM_ANY_NODE, failure);
    if (!error)
        replication->promotion.not_before_ms = time_steady_ms() + STALENESS_PROMOTION_WAIT_MS;
    return error;
}

void role_finish_promotion(struct replication *replication)
{
    struct engine *engine = replication->engine;
    const struct promotion *promotion = &replication->promotion;
    if (replication->role != ROLE_PROMOTING || engine_is_abandoned(engine) ||
        replication_now_ms(replication) < promotion->not_before_ms ||
        !(engine_leads(engine) || engine_is_settled(engine)))
        return;
    if (replication->node_file.stored.region == REGION_REMOTE)
        engine_lead_region(engine, promotion->epoch);
    else
        engine_lead(engine, promotion->epoch);
    set_role(replication, ROLE_LEADER);
    replication->first_batch = engine_log_end(engine)->last.number;
    replication->staleness.has_never_caught_up = false;
    followers_begin(&replication->followers, promotion->synchronous);
    server_wake_sessions(replication->server); /* for a REPLICAOF that waits to reply */
    server_notice(replication->server, "leading in epoch %" PRIu64, promotion->epoch);
}

int role_finish_founding(struct replication *replication, struct failure *failure)
{
    struct node_file *file = &replication->node_file;
    if (replication->role != ROLE_LEADER || file->stored.epoch > 0 ||
        !replication_uses_etcd(replication) || has_yet_to_join(replication))
        return 0;
    return node_file_store_epoch(file, engine_epoch(replication->engine), false, failure);
}

int role_finish_leaving_remote(struct replication *replication, struct failure *failure)
{
    struct node_record record = replication->node_file.stored;
    if (record.region != REGION_REMOTE || replication->role != ROLE_LEADER ||
        engine_log_synced(replication->engine)->last.number < replication->first_batch)
        return 0;
    record.role = STORED_PROMOTED;
    record.region = engine_shard(replication->engine) ? REGION_SETTLING : REGION_PROMOTED;
    return node_file_store(&replication->node_file, record, failure);
}

/* No flag ends either state: a remote follower stays one, and a promoted one goes on leading. */
static int reconcile_region(struct replication *replication, struct failure *failure)
{
    struct replication_options *options = &replication->options;
    enum stored_region region = replication->node_file.stored.region;
    if (region == REGION_REMOTE && (replication_uses_etcd(replication) || !options->is_possible))
        return fail(failure, -EPERM,
                    "%s is a remote follower's, and may lack writes; to make it lead, run hotshelf "
                    "serve on it without --etcd, and send REGION.PROMOTE; to make it an ordinary "
                    "follower, empty it; a shard is promoted by hotshelf cluster promote",
                    server_options(replication->server)->dir);
    if (region == REGION_SETTLING && !options->is_remote)
        return fail(failure, -EPERM,
                    "%s has been promoted, but may yet disagree with the other shards; start it "
                    "with --remote as before, and run hotshelf cluster promote --confirm again",
                    server_options(replication->server)->dir);
    if ((region == REGION_PROMOTED || region == REGION_SETTLING) && options->is_remote) {
        server_notice(replication->server,
                      "this node has been promoted, so it ignores --remote and --follow");
        options->is_remote = false;
        options->leader = (struct address){0};
    }
    return 0;
}

/* Whether the options, whatever is stored, have it start as a follower. */
static bool is_told_to_follow(const struct replication *replication)
{
    return replication->options.leader.port || replication_uses_etcd(replication);
}

int role_read_stored(struct replication *replication, struct failure *failure)
{
    struct node_file *file = &replication->node_file;
    *file = (struct node_file){server_directory(replication->server),
                               .stores_leader = !replication_uses_etcd(replication)};
    int error = node_file_read(file, failure);
    if (error || (error = reconcile_region(replication, failure)))
        return error;
    enum stored_role stored = file->stored.role;
    if (stored == STORED_FOLLOWER || stored == STORED_UNKNOWN ||
        file->stored.region == REGION_REMOTE || is_told_to_follow(replication)) {
        set_role(replication, ROLE_FOLLOWER);
        replication->staleness.fresh_ms = SHM_NEVER_FRESH_MS;
    }
    return 0;
}

/* Where the file `node` has no role, the log shows it. The engine was opened as a follower. */
static int infer_role(struct replication *replication, struct failure *failure)
{
    struct node_record *stored = &replication->node_file.stored;
    const struct log_place *end = engine_log_end(replication->engine);
    int follows = history_ends_received(&server_directory(replication->server)->files, end);
    if (follows < 0)
        return fail_errno(failure, follows, "cannot tell whether this node led or followed");
    follows |= batch_term(stored->epoch) > batch_term(end->last.epoch);
    stored->role = follows ? STORED_FOLLOWER : STORED_LEADER;
    if (!follows && !is_told_to_follow(replication)) {
        set_role(replication, ROLE_PROMOTING);
        engine_lead(replication->engine, replication_epoch_seen(replication) + 1);
        set_role(replication, ROLE_LEADER);
        replication->staleness.fresh_ms = SHM_ALWAYS_FRESH_MS;
    }
    return 0;
}

static int start_remote(struct replication *replication, struct failure *failure)
{
    const struct replication_options *options = &replication->options;
    struct node_file *file = &replication->node_file;
    if (!options->is_remote)
        server_notice(replication->server, "this node was a remote follower when it last ran, and "
                                           "stays one until it is sent REGION.PROMOTE CONFIRM");
    struct node_record record = file->stored;
    record.role = STORED_FOLLOWER;
    record.region = REGION_REMOTE;
    const struct address *leader = options->leader.port ? &options->leader : &record.leader;
    int error = node_file_store(file, record, failure);
    if (error || (error = role_follow(replication, leader, 0, 0, failure)))
        return error;
    replication->upstream.has_choice = options->source_count > 1;
    return 0;
}

/* One that last led stays stored as a leader, until the node that --follow names has answered. */
static int start_following(struct replication *replication, struct failure *failure)
{
    const struct replication_options *options = &replication->options;
    struct node_record stored = replication->node_file.stored;
    bool uses_etcd = replication_uses_etcd(replication);
    if (!is_told_to_follow(replication))
        server_notice(replication->server,
                      "this node was a follower when it last ran, and stays one until it is sent "
                      "REPLICAOF NO ONE");
    const struct address *leader = uses_etcd              ? NULL
                                   : options->leader.port ? &options->leader
                                                          : &stored.leader;
    if (uses_etcd || stored.role == STORED_ALONE || stored.role == STORED_FOLLOWER)
        return role_follow(replication, leader, 0, 0, failure);
    become_follower(replication, leader, 0);
    return activate(replication, failure);
}

int role_start(struct replication *replication, struct failure *failure)
{
    const struct node_record *stored = &replication->node_file.stored;
    int error = stored->role == STORED_UNKNOWN ? infer_role(replication, failure) : 0;
    if (error || (!replication->options.has_relay && replication->role == ROLE_LEADER))
        return error;
    if (!replication->options.is_possible)
        return fail(failure, -EPERM,
                    "%s is a follower's, and an embedded engine cannot follow; to make it lead, "
                    "run hotshelf serve on it and send REPLICAOF NO ONE",
                    server_options(replication->server)->dir);
    replication->was_follower = stored->role == STORED_FOLLOWER;
    replication->first_batch = engine_log_end(replication->engine)->last.number;
    if (replication->options.is_remote || stored->region == REGION_REMOTE)
        return start_remote(replication, failure);
    return replication->role == ROLE_LEADER ? activate(replication, failure)
                                            : start_following(replication, failure);
}
