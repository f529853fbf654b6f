#include "net/failover/membership.h"

#include "engine/runtime/replica.h"
#include "net/server/server.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/eventfd.h>

#define DISK_HUNG_AFTER_MS 5000
#define HEALTHY_WITHIN_MS 4000 /* so that clients leave a follower before it refuses them */
#define ETCD_HEARD_WITHIN_MS 1000
#define ACK_LASTS_MS 1000

static struct mailbox *mailbox_of(const struct server *server)
{
    return server->options.replication.mailbox;
}

static void describe_self(struct server *server)
{
    struct membership *membership = &server->replication.membership;
    const struct engine *engine = server->engine;
    struct cluster_wish *wish = &membership->wish;
    bool is_blank = engine_is_blank(engine);
    wish->self.epoch = is_blank ? 0 : engine_log_end(engine)->last.epoch;
    wish->self.batch = is_blank ? 0 : engine_log_end(engine)->last.number;
    wish->is_stopping = server->stop_by_ms != UNSET;
    wish->self.is_healthy =
        !(refusals_flags(server, HEALTHY_WITHIN_MS) & COMMAND_READ) && !engine_is_abandoned(engine);
    wish->hears_leader = server->replication.upstream.stage == UPSTREAM_FLOWING &&
                         staleness_is_within(server, ACK_LASTS_MS);
    wish->is_synchronous = engine_ack(engine) == HOTSHELF_ACK_REPLICA;
    wish->log_id = engine_log_end(engine)->last.log_id;
    wish->epoch_seen = replication_epoch_seen(server);
    if (!engine_is_syncing(engine) || engine_syncs(engine) != membership->seen_syncs)
        membership->syncing_since_ms = server->now_ms;
    membership->seen_syncs = engine_syncs(engine);
    if (server->now_ms - membership->syncing_since_ms < DISK_HUNG_AFTER_MS &&
        !engine_is_abandoned(engine))
        wish->alive_ms = server->now_ms;
}

static void post_wish(struct server *server, int news_fd)
{
    struct mailbox *mailbox = mailbox_of(server);
    pthread_mutex_lock(&mailbox->lock);
    mailbox->wish = server->replication.membership.wish;
    mailbox->news_fd = news_fd;
    pthread_mutex_unlock(&mailbox->lock);
}

static void post_urgent_wish(struct server *server)
{
    post_wish(server, server->replication.wake_fd);
    eventfd_write(mailbox_of(server)->wish_fd, 1);
}

void membership_open(struct server *server)
{
    struct replication *replication = &server->replication;
    struct member *self = &replication->membership.wish.self;
    *self = (struct member){replication->node.id, .relay_port = replication->relay_process.port};
    address_set(&self->address, bytes_of(server->options.replication.host), server->port);
    describe_self(server);
    post_urgent_wish(server);
}

void membership_close(struct server *server)
{
    if (mailbox_of(server))
        post_wish(server, -1);
}

void membership_list(struct server *server, uint64_t follower)
{
    struct cluster_wish *wish = &server->replication.membership.wish;
    wish->epoch = engine_epoch(server->engine);
    wish->follower = follower;
    wish->number++;
    post_urgent_wish(server);
}

bool membership_is_listing(const struct server *server)
{
    const struct membership *membership = &server->replication.membership;
    return membership->wish.epoch == engine_epoch(server->engine) &&
           membership->wish.number != membership->news.granted;
}

bool membership_can_resign(const struct server *server)
{
    const struct membership *membership = &server->replication.membership;
    return !mailbox_of(server) ||
           (!membership->news.problem[0] &&
            server->now_ms - membership->news.read_ms < ETCD_HEARD_WITHIN_MS);
}

void membership_resign(struct server *server, uint64_t successor)
{
    server->replication.membership.wish.resigned_epoch = engine_epoch(server->engine);
    membership_list(server, successor);
}

const struct member *membership_live_leader(const struct server *server)
{
    const struct cluster_news *news = &server->replication.membership.news;
    bool is_lately_heard = server->now_ms - news->read_ms <= news->lease_ms ||
                           staleness_is_within(server, ACK_LASTS_MS);
    if (!news->has_leader || !is_lately_heard)
        return NULL;
    bool is_self = news->record.leader == server->replication.node.id;
    return is_self && !replication_leads(server) ? NULL : cluster_find(news, news->record.leader);
}

static void take_news(struct server *server)
{
    struct membership *membership = &server->replication.membership;
    struct mailbox *mailbox = mailbox_of(server);
    char problem[sizeof membership->news.problem];
    memcpy(problem, membership->news.problem, sizeof problem);
    pthread_mutex_lock(&mailbox->lock);
    membership->news = mailbox->news;
    pthread_mutex_unlock(&mailbox->lock);
    if (strcmp(problem, membership->news.problem) != 0)
        server_notice(server, "cluster %s: %s", mailbox->name,
                      membership->news.problem[0] ? membership->news.problem : "all is well again");
}

/* While nobody has the lease, the last leader may still be sending, and may get it back. */
static int follow_leader(struct server *server, struct failure *failure)
{
    struct replication *replication = &server->replication;
    const struct member *leader = membership_live_leader(server);
    struct address relay = {0};
    if (leader && leader->node != replication->node.id) {
        relay = leader->address;
        relay.port = leader->relay_port;
    }
    if (replication->role == ROLE_FOLLOWER &&
        (!relay.port || address_equal(&relay, &replication->upstream.leader)))
        return 0;
    int error = replication_follow(server, &relay, NULL, failure);
    if (relay.port)
        replication->upstream.client_port = leader->address.port;
    return error;
}

static void tell_subscribers(struct server *server)
{
    struct membership *membership = &server->replication.membership;
    const struct member *leader = membership_live_leader(server);
    if (leader)
        membership->leader = leader->address;
    sentinel_announce(server, &membership->announced);
}

/* Nobody has taken over, and the thread is about to take the lead again. */
static bool has_only_lost_lease(const struct server *server)
{
    const struct replication *replication = &server->replication;
    const struct cluster_news *news = &replication->membership.news;
    return replication->role == ROLE_LEADER && !news->has_leader &&
           news->record.leader == replication->node.id &&
           news->record.epoch == replication->membership.granted_epoch;
}

/*
 * Under HOTSHELF_ACK_REPLICA nothing commits without the one follower that could take over. So
 * while that one acks, writes need not wait for etcd, which may be electing a leader of its own.
 */
static int64_t lease_from_follower_ms(const struct server *server)
{
    int64_t confirmed_ms = server->replication.followers.confirmed_ms;
    return engine_ack(server->engine) == HOTSHELF_ACK_REPLICA && confirmed_ms
               ? confirmed_ms + ACK_LASTS_MS
               : 0;
}

int membership_advance(struct server *server, bool ticks, struct failure *failure)
{
    struct replication *replication = &server->replication;
    struct membership *membership = &replication->membership;
    const struct cluster_news *news = &membership->news;
    if (!ticks && !membership->has_mail)
        return 0;
    membership->has_mail = false;
    describe_self(server);
    post_wish(server, replication->wake_fd);
    take_news(server);
    tell_subscribers(server);
    if (!news->is_leader && !has_only_lost_lease(server))
        return follow_leader(server, failure);
    membership->lease_until_ms =
        news->is_leader ? news->lease_until_ms : MIN(membership->lease_until_ms, server->now_ms);
    replication->lease_until_ms = MAX(membership->lease_until_ms, lease_from_follower_ms(server));
    if (news->record.epoch == membership->granted_epoch || server->stop_by_ms != UNSET)
        return 0;
    membership->granted_epoch = news->record.epoch;
    return replication_promote(server, news->record.epoch, news->record.follower, failure);
}

void membership_describe(struct buffer *out, const struct server *server)
{
    const struct cluster_news *news = &server->replication.membership.news;
    buffer_printf(out,
                  "cluster_name:%s\r\ncluster_nodes:%zu\r\ncluster_leader:%" PRIu64
                  "\r\ncluster_listed_follower:%" PRIu64 "\r\ncluster_lease_ms:%" PRId64
                  "\r\ncluster_alarm:%s\r\ncluster_error:%s\r\n",
                  mailbox_of(server)->name, news->member_count,
                  membership_live_leader(server) ? news->record.leader : 0, news->record.follower,
                  news->lease_ms, news->alarm, news->problem);
}
