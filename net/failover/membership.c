#include "net/failover/membership.h"

#include "engine/runtime/engine_stats.h"
#include "engine/runtime/replica.h"
#include "net/failover/sentinel_events.h"
#include "net/replication/replication.h"
#include "net/replication/role.h"
#include "net/server/metrics.h"
#include "net/server/server.h"
#include "net/tls/channel.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define DISK_HUNG_AFTER_MS 5000
#define HEALTHY_WITHIN_MS 4000 /* so that clients leave a follower before it refuses them */
#define ETCD_HEARD_WITHIN_MS 1000
#define ETCD_ROUND_MAX_MS 3000
#define ACK_LASTS_MS 1000

static void update_own_state(struct membership *membership)
{
    const struct replication *replication = membership->replication;
    const struct engine *engine = server_engine(membership->server);
    struct replication_summary summary = replication_summary(replication);
    struct cluster_wish *own = &membership->to_etcd;
    int64_t now_ms = server_now_ms(membership->server);
    bool is_blank = engine_is_blank(engine);
    own->self.epoch = is_blank ? 0 : engine_log_end(engine)->last.epoch;
    own->self.batch = is_blank ? 0 : engine_log_end(engine)->last.number;
    own->is_stopping = server_is_stopping(membership->server);
    own->self.is_healthy =
        replication_serves_reads(replication, HEALTHY_WITHIN_MS) && !engine_is_abandoned(engine);
    own->hears_leader = summary.is_streaming && replication_is_fresh(replication, ACK_LASTS_MS);
    own->is_synchronous = engine_ack(engine) == HOTSHELF_ACK_REPLICA;
    own->log_id = engine_log_end(engine)->last.log_id;
    own->epoch_seen = summary.epoch_seen;
    if (!engine_is_syncing(engine) || engine_syncs(engine) != membership->seen_syncs)
        membership->syncing_since_ms = now_ms;
    membership->seen_syncs = engine_syncs(engine);
    if (now_ms - membership->syncing_since_ms < DISK_HUNG_AFTER_MS && !engine_is_abandoned(engine))
        own->alive_ms = now_ms;
}

static void write_mailbox(struct membership *membership)
{
    struct mailbox *mailbox = membership->mailbox;
    pthread_mutex_lock(&mailbox->lock);
    mailbox->wish = membership->to_etcd;
    mailbox->news_fd = membership->wake_fd;
    pthread_mutex_unlock(&mailbox->lock);
}

static void write_mailbox_and_wake(struct membership *membership)
{
    write_mailbox(membership);
    eventfd_write(membership->mailbox->wish_fd, 1);
}

static void read_mailbox(struct membership *membership)
{
    struct mailbox *mailbox = membership->mailbox;
    struct cluster_news *etcd = &membership->from_etcd;
    char last_problem[sizeof etcd->problem];
    memcpy(last_problem, etcd->problem, sizeof last_problem);
    pthread_mutex_lock(&mailbox->lock);
    *etcd = mailbox->news;
    pthread_mutex_unlock(&mailbox->lock);
    if (strcmp(last_problem, etcd->problem) != 0)
        server_notice(membership->server, "cluster %s: %s", mailbox->name,
                      etcd->problem[0] ? etcd->problem : "all is well again");
}

static void join(struct membership *membership, int wake_fd)
{
    struct replication_summary summary = replication_summary(membership->replication);
    struct member *self = &membership->to_etcd.self;
    *self = (struct member){summary.node, .relay_port = summary.relay_port};
    address_set(&self->address, bytes_of(summary.host), server_port(membership->server));
    membership->to_etcd.was_follower = summary.was_follower;
    membership->wake_fd = wake_fd;
    update_own_state(membership);
    write_mailbox_and_wake(membership);
}

static void leave(struct membership *membership)
{
    membership->wake_fd = -1;
    write_mailbox(membership);
}

static void list_follower(struct membership *membership, uint64_t node)
{
    membership->to_etcd.epoch = engine_epoch(server_engine(membership->server));
    membership->to_etcd.follower = node;
    membership->to_etcd.number++;
    write_mailbox_and_wake(membership);
}

static bool is_listing(const struct membership *membership)
{
    return membership->to_etcd.epoch == engine_epoch(server_engine(membership->server)) &&
           membership->to_etcd.number != membership->from_etcd.granted;
}

static bool can_resign(const struct membership *membership)
{
    const struct cluster_news *etcd = &membership->from_etcd;
    return !etcd->problem[0] &&
           server_now_ms(membership->server) - etcd->read_ms < ETCD_HEARD_WITHIN_MS;
}

static void resign(struct membership *membership, uint64_t successor)
{
    membership->to_etcd.resigned_epoch = engine_epoch(server_engine(membership->server));
    list_follower(membership, successor);
}

const struct member *membership_live_leader(const struct membership *membership)
{
    const struct cluster_news *etcd = &membership->from_etcd;
    bool is_lately_heard = server_now_ms(membership->server) - etcd->read_ms <= etcd->lease_ms ||
                           replication_is_fresh(membership->replication, ACK_LASTS_MS);
    if (!etcd->has_leader || !is_lately_heard)
        return NULL;
    struct replication_summary summary = replication_summary(membership->replication);
    bool is_self = etcd->record.leader == summary.node;
    return is_self && !summary.leads ? NULL : cluster_find(etcd, etcd->record.leader);
}

struct topology membership_topology(const struct membership *membership)
{
    struct topology topology = {membership->leader, membership_live_leader(membership) != NULL};
    topology_add_members(&topology, &membership->from_etcd);
    return topology;
}

static void tell_subscribers(struct membership *membership)
{
    const struct member *leader = membership_live_leader(membership);
    if (leader)
        membership->leader = leader->address;
    struct topology next = membership_topology(membership);
    sentinel_events_publish(membership->server, membership->mailbox->name, &membership->announced,
                            &next);
    membership->announced = next;
}

/* While nobody has the lease, a follower stays with the last leader, which may get it back. */
static int follow_leader(struct membership *membership, const struct replication_summary *summary,
                         struct failure *failure)
{
    const struct member *leader = membership_live_leader(membership);
    struct address relay = {0};
    if (leader && leader->node != summary->node) {
        relay = leader->address;
        relay.port = leader->relay_port;
    }
    if (summary->is_follower && (!relay.port || address_equal(&relay, &summary->upstream)))
        return 0;
    return role_follow(membership->replication, &relay, relay.port ? leader->address.port : 0, 0,
                       failure);
}

/* Its lease has ended but nobody has taken over, so the other thread is about to get a new one. */
static bool has_only_lost_lease(const struct membership *membership,
                                const struct replication_summary *summary)
{
    const struct cluster_news *etcd = &membership->from_etcd;
    return summary->is_leader && !etcd->has_leader && etcd->record.leader == summary->node &&
           etcd->record.epoch == membership->granted_epoch;
}

/*
 * Under HOTSHELF_ACK_REPLICA nothing commits without the one follower that could take over. So
 * while that one acks, writes need not wait for etcd, which may be electing a leader of its own.
 */
static int64_t lease_from_follower_ms(const struct engine *engine, int64_t confirmed_ms)
{
    return engine_ack(engine) == HOTSHELF_ACK_REPLICA && confirmed_ms ? confirmed_ms + ACK_LASTS_MS
                                                                      : 0;
}

static int advance(struct membership *membership, struct failure *failure)
{
    struct server *server = membership->server;
    struct replication *replication = membership->replication;
    const struct cluster_news *etcd = &membership->from_etcd;
    update_own_state(membership);
    write_mailbox(membership);
    read_mailbox(membership);
    tell_subscribers(membership);
    struct replication_summary summary = replication_summary(replication);
    if (!etcd->is_leader && !has_only_lost_lease(membership, &summary))
        return follow_leader(membership, &summary, failure);
    membership->lease_until_ms = etcd->is_leader
                                     ? etcd->lease_until_ms
                                     : MIN(membership->lease_until_ms, server_now_ms(server));
    int64_t by_follower_ms = lease_from_follower_ms(server_engine(server), summary.confirmed_ms);
    replication_set_lease(replication, MAX(membership->lease_until_ms, by_follower_ms));
    if (etcd->record.epoch == membership->granted_epoch || server_is_stopping(server))
        return 0;
    membership->granted_epoch = etcd->record.epoch;
    return role_promote(replication, etcd->record.epoch, etcd->record.follower, failure);
}

static int64_t lease_until_ms(const struct membership *membership)
{
    return membership->lease_until_ms;
}

static void describe(const struct membership *membership, struct buffer *out)
{
    const struct cluster_news *etcd = &membership->from_etcd;
    buffer_printf(out,
                  "cluster_name:%s\r\ncluster_nodes:%zu\r\ncluster_leader:%" PRIu64
                  "\r\ncluster_listed_follower:%" PRIu64 "\r\ncluster_lease_ms:%" PRId64
                  "\r\ncluster_alarm:%s\r\ncluster_error:%s\r\n",
                  membership->mailbox->name, etcd->member_count,
                  membership_live_leader(membership) ? etcd->record.leader : 0,
                  etcd->record.follower, etcd->lease_ms, etcd->alarm, etcd->problem);
}

static void measure(const struct membership *membership, struct metrics *metrics)
{
    metrics->can_fail_over = metrics->leads ? membership->from_etcd.record.follower != 0 : UNSET;
    metrics->etcd_alarm = membership->from_etcd.alarm[0] != 0;
}

int membership_find_leader(struct mailbox *mailbox, uint64_t self, struct address *relay,
                           struct failure *failure)
{
    struct membership watcher = {.mailbox = mailbox,
                                 .wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                                 .to_etcd = {.self.node = self, .only_watches = true}};
    int fd = watcher.wake_fd;
    if (fd < 0)
        return fail_errno(failure, -errno, "cannot ask etcd");
    write_mailbox_and_wake(&watcher);
    int error = channel_wait(fd, POLLIN, ETCD_ROUND_MAX_MS);
    leave(&watcher);
    close(fd);
    pthread_mutex_lock(&mailbox->lock);
    struct cluster_news etcd = mailbox->news;
    pthread_mutex_unlock(&mailbox->lock);
    const struct member *leader = cluster_find(&etcd, etcd.record.leader);
    if (error || !etcd.has_leader || !leader || leader->node == self)
        return fail(failure, -EAGAIN, "%s",
                    etcd.problem[0] ? etcd.problem
                    : error         ? "etcd has not answered"
                                    : "the cluster has no leader");
    *relay = leader->address;
    relay->port = leader->relay_port;
    return 0;
}

void membership_init(struct membership *membership, struct server *server,
                     struct replication *replication, struct mailbox *mailbox)
{
    static const struct failover_ops ops = {
        .join = join,
        .leave = leave,
        .advance = advance,
        .lease_until_ms = lease_until_ms,
        .list_follower = list_follower,
        .is_listing = is_listing,
        .can_resign = can_resign,
        .resign = resign,
        .describe = describe,
        .measure = measure,
    };
    *membership = (struct membership){server, replication, mailbox, .wake_fd = -1};
    replication_set_failover(replication, (struct failover_hooks){&ops, membership});
}

void membership_hand_over(struct membership *membership, struct handover *handover)
{
    HANDOVER(handover, membership->to_etcd);
    HANDOVER(handover, membership->from_etcd);
    HANDOVER(handover, membership->lease_until_ms);
    HANDOVER(handover, membership->granted_epoch);
    HANDOVER(handover, membership->leader);
    HANDOVER(handover, membership->announced);
    struct mailbox *mailbox = membership->mailbox;
    pthread_mutex_lock(&mailbox->lock);
    HANDOVER(handover, mailbox->news);
    HANDOVER(handover, mailbox->lease_id);
    HANDOVER(handover, mailbox->lease_renewed_ms);
    HANDOVER(handover, mailbox->lease_seconds);
    mailbox->is_inherited = handover->is_successor;
    pthread_mutex_unlock(&mailbox->lock);
}
