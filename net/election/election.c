#include "net/election/election.h"

#include "engine/values/status.h"
#include "engine/values/units.h"
#include "engine/wal/batch.h"
#include "net/election/registry.h"
#include "net/io/time.h"
#include "net/tls/channel.h"
#include "shm/base/thread.h"

#include <errno.h>
#include <glib.h>
#include <inttypes.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* A leader counts on nine tenths of its lease, in case clocks run at different rates. */
#define LEASE_TRUSTED_MS_PER_SECOND 900
#define RENEWALS_PER_LEASE 8
#define ALARM_EVERY_MS 1000
#define ROUND_MS 100
#define SERVER_HUNG_AFTER_MS 2000
#define DEFER_MS 1000    /* how long the preferred node has to take the lead first */
#define FOUNDING_MS 1500 /* for the nodes of a new cluster to find each other */

struct election {
    struct mailbox mailbox;
    struct registry registry;
    pthread_t thread;
    bool has_thread;
    atomic_bool is_stopping;

    struct cluster_wish wish;
    struct cluster_news news;
    int64_t lease_seconds; /* to ask for */
    struct etcd_lease lease;
    int64_t vacant_since_ms, alarm_read_ms;
    struct failure failure;
};

static bool holds_lead(const struct election *election)
{
    return election->news.has_leader &&
           election->registry.last_read.leader_lease == election->lease.id;
}

static bool server_is_alive(const struct election *election)
{
    return time_steady_ms() - election->wish.alive_ms < SERVER_HUNG_AFTER_MS;
}

/* A leader whose server has hung lets its lease expire. A silent follower may only be loading. */
static int keep_lease(struct election *election, bool at_once)
{
    struct etcd *etcd = election->registry.etcd;
    struct etcd_lease *lease = &election->lease;
    bool is_due = at_once || time_steady_ms() - lease->renewed_ms >=
                                 lease->seconds * SECOND_MS / RENEWALS_PER_LEASE;
    if (lease->id && (!is_due || (holds_lead(election) && !server_is_alive(election))))
        return 0;
    int error = lease->id ? etcd_renew(etcd, lease, &election->failure) : -ENOENT;
    if (error != -ENOENT)
        return error;
    return etcd_grant(etcd, election->lease_seconds, lease, &election->failure);
}

static bool is_ahead(const struct member *a, const struct member *b)
{
    return a->epoch != b->epoch   ? a->epoch > b->epoch
           : a->batch != b->batch ? a->batch > b->batch
                                  : a->node > b->node;
}

/*
 * With no record, the node with the most log founds the cluster. Nobody does while any node is
 * healthy: then etcd has lost the record, and a leader that does not know it yet is still running.
 */
static bool may_found(const struct election *election, int64_t vacant_ms)
{
    for (size_t i = 0; i < election->news.member_count; i++)
        if (election->news.members[i].is_healthy ||
            is_ahead(&election->news.members[i], &election->wish.self))
            return false;
    return vacant_ms >= FOUNDING_MS && !election->wish.self.is_healthy;
}

static bool may_lead(const struct election *election)
{
    const struct cluster_record *record = &election->news.record;
    uint64_t self = election->wish.self.node;
    int64_t vacant_ms = time_steady_ms() - election->vacant_since_ms;
    if (!server_is_alive(election) || election->wish.is_stopping)
        return false;
    if (record->epoch == 0)
        return may_found(election, vacant_ms);
    uint64_t preferred = record->is_handover ? record->follower : record->leader;
    /*
     * A member of etcd 3.4 that has been frozen revokes every lease. So a follower that still hears
     * from its leader gives that a whole lease to take the lead again.
     */
    int64_t defer_ms = election->wish.hears_leader                ? election->news.lease_ms
                       : cluster_find(&election->news, preferred) ? DEFER_MS
                                                                  : 0;
    /* A founder that crashed before its log had begun has drawn a new id for that log. */
    bool has_log = election->wish.log_id == record->log_id ||
                   (self == record->leader && election->wish.epoch_seen == 0);
    return (self == record->leader || self == record->follower) && has_log &&
           (self == preferred || vacant_ms >= defer_ms);
}

/* Whether this node is known to have every write that an earlier leader acknowledged. */
static bool has_every_write(const struct election *election)
{
    const struct cluster_record *old = &election->news.record;
    if (old->epoch == 0)
        return batch_term(election->wish.epoch_seen) == 0 &&
               (!election->wish.was_follower || election->wish.self.batch == 0);
    return old->leader == election->wish.self.node || old->is_handover || old->is_synchronous;
}

/*
 * A leader that comes back keeps its listed follower, unless it has only now become synchronous:
 * that follower may then lack acknowledged writes. A follower that takes over lists nobody yet.
 */
static int take_lead(struct election *election)
{
    const struct cluster_record *old = &election->news.record;
    const struct cluster_wish *wish = &election->wish;
    uint64_t epoch = MAX(old->epoch, wish->epoch_seen);
    bool keeps_follower =
        old->leader == wish->self.node && (old->is_synchronous || !wish->is_synchronous);
    struct cluster_record record = {
        has_every_write(election) ? batch_next_term(epoch) : batch_next_era(epoch), wish->log_id,
        wish->self.node, keeps_follower ? old->follower : 0,
        .is_synchronous = wish->is_synchronous};
    return registry_swap(&election->registry, REGISTRY_TAKE, &record, election->lease.id,
                         &election->failure);
}

/*
 * Stores the follower that the server wants listed. Only a swap that is seen to succeed counts: it
 * changes the record's revision, so no earlier swap whose answer was lost can be applied after it.
 */
static int update_record(struct election *election)
{
    const struct cluster_wish *wish = &election->wish;
    struct cluster_record record = election->news.record;
    if (record.leader != wish->self.node) /* somebody has deleted the record */
        return registry_swap(&election->registry, REGISTRY_GIVE_UP, NULL, 0, &election->failure);
    if (wish->epoch != record.epoch || wish->number == election->news.granted)
        return 0;
    record.follower = wish->follower;
    record.is_handover = wish->resigned_epoch == record.epoch;
    int done =
        registry_swap(&election->registry, record.is_handover ? REGISTRY_GIVE_UP : REGISTRY_KEEP,
                      &record, 0, &election->failure);
    if (done > 0)
        election->news.granted = wish->number;
    return done;
}

static bool entry_is_outdated(const struct election *election)
{
    const struct member *self = &election->wish.self;
    const struct member *entry = cluster_find(&election->news, self->node);
    if (election->registry.last_read.own_lease != election->lease.id)
        return true;
    return entry && (entry->is_healthy != self->is_healthy ||
                     (election->news.record.epoch == 0 &&
                      (entry->epoch != self->epoch || entry->batch != self->batch)));
}

/* The entry may be missing because the lease has expired, so that is renewed first. */
static int update_entry(struct election *election)
{
    int error = keep_lease(election, true);
    return error ? error
                 : registry_put_member(&election->registry, &election->wish.self,
                                       election->lease.id, &election->failure);
}

/* Returns 1 if it has changed something in etcd, so that the keys must be read again. */
static int act(struct election *election)
{
    if (entry_is_outdated(election))
        return update_entry(election);
    if (election->news.has_leader) {
        election->vacant_since_ms = UNSET;
        return holds_lead(election) ? update_record(election) : 0;
    }
    election->vacant_since_ms = MIN(election->vacant_since_ms, time_steady_ms());
    return may_lead(election) ? take_lead(election) : 0;
}

static void describe_problem(struct election *election, int error)
{
    struct cluster_news *news = &election->news;
    const struct cluster_record *record = &news->record;
    news->problem[0] = 0;
    if (news->alarm[0])
        g_snprintf(news->problem, sizeof news->problem,
                   "etcd has the alarm %s and takes no write, so there can be no failover%s%.150s",
                   news->alarm, error ? "; " : "", error ? election->failure.text : "");
    else if (error)
        g_strlcpy(news->problem, election->failure.text, sizeof news->problem);
    else if (!news->has_leader && record->epoch > 0 && !cluster_find(news, record->leader) &&
             !cluster_find(news, record->follower))
        g_snprintf(
            news->problem, sizeof news->problem,
            "no node is up that is known to have every write; the last leader was node %" PRIu64,
            record->leader);
}

static void poll_alarm(struct election *election)
{
    _Static_assert(sizeof election->news.alarm == ETCD_ALARM_SIZE, "it holds any alarm's name");
    int64_t now_ms = time_steady_ms();
    if (now_ms - election->alarm_read_ms < ALARM_EVERY_MS)
        return;
    election->alarm_read_ms = now_ms;
    etcd_read_alarm(election->registry.etcd, election->news.alarm, &(struct failure){""});
}

/* etcd renews a lease without a quorum, so a renewal counts only once a read has followed it. */
static void run_round(struct election *election)
{
    struct cluster_news *news = &election->news;
    const struct etcd_lease *lease = &election->lease;
    uint64_t self = election->wish.self.node;
    election->wish.self.is_healthy &= server_is_alive(election);
    int result = keep_lease(election, false);
    /* Under an alarm, a node that has just started gets no lease, and must still learn why. */
    bool is_reached = result != 0 && !lease->id;
    for (bool reads = result == 0; reads; reads = result > 0 && !election->is_stopping) {
        if ((result = registry_read(&election->registry, self, news, &election->failure)))
            break;
        is_reached = true;
        news->lease_ms = lease->seconds * SECOND_MS;
        news->is_leader = holds_lead(election) && news->record.leader == self;
        if (news->is_leader)
            news->lease_until_ms = lease->renewed_ms + lease->seconds * LEASE_TRUSTED_MS_PER_SECOND;
        result = election->wish.only_watches ? 0 : act(election);
    }
    if (is_reached)
        poll_alarm(election);
    describe_problem(election, MIN(result, 0));
}

/* Takes the server's wish, and posts any news. Returns whether the server is open. */
static bool exchange_mail(struct election *election, bool has_news)
{
    struct mailbox *mailbox = &election->mailbox;
    pthread_mutex_lock(&mailbox->lock);
    bool has_server = mailbox->news_fd >= 0;
    election->wish = mailbox->wish;
    if (mailbox->is_inherited) {
        mailbox->is_inherited = false;
        election->news = mailbox->news;
        election->lease = (struct etcd_lease){mailbox->lease_id, mailbox->lease_renewed_ms,
                                              mailbox->lease_seconds};
    }
    if (has_news && has_server) {
        mailbox->news = election->news;
        mailbox->lease_id = election->lease.id;
        mailbox->lease_renewed_ms = election->lease.renewed_ms;
        mailbox->lease_seconds = election->lease.seconds;
        eventfd_write(mailbox->news_fd, 1);
    }
    pthread_mutex_unlock(&mailbox->lock);
    return has_server;
}

static void *run(void *context)
{
    struct election *election = context;
    while (!election->is_stopping) {
        if (exchange_mail(election, false)) {
            run_round(election);
            exchange_mail(election, true);
        }
        if (channel_wait(election->mailbox.wish_fd, POLLIN, ROUND_MS) == 0)
            eventfd_read(election->mailbox.wish_fd, &(eventfd_t){0});
    }
    if (election->lease.id)
        etcd_revoke(election->registry.etcd, &election->lease, &election->failure);
    return NULL;
}

static bool is_cluster_name(const char *name)
{
    size_t size = strlen(name);
    return size > 0 && size <= CLUSTER_NAME_MAX &&
           strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-.") == size;
}

static int start_thread(struct election *election)
{
    int error = thread_start(&election->thread, run, election);
    election->has_thread = !error;
    return error;
}

int election_start(struct election **result, const char *urls, struct etcd_login *login,
                   const char *name, const char *shard, int64_t lease_seconds,
                   struct failure *failure)
{
    if (!is_cluster_name(name))
        return fail(failure, -EINVAL,
                    "a cluster's name must be 1 to %d letters, digits, '_', '-' and '.', not %s",
                    CLUSTER_NAME_MAX, QUOTE(bytes_of(name)));
    struct election *election = g_new(struct election, 1);
    *election =
        (struct election){{name, lease_seconds * SECOND_MS, eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                           PTHREAD_MUTEX_INITIALIZER, .news_fd = -1},
                          .registry.prefix = g_strconcat(
                              "/hotshelf/", name, "/", shard ? "shards/" : NULL, shard, "/", NULL),
                          .lease_seconds = lease_seconds,
                          .vacant_since_ms = UNSET};
    int error = election->mailbox.wish_fd < 0
                    ? fail_errno(failure, -errno, "cannot start")
                    : etcd_open(&election->registry.etcd, urls, login, failure);
    if (!error && (error = start_thread(election)))
        fail_errno(failure, error, "cannot start a thread");
    if (error)
        election_stop(election);
    *result = error ? NULL : election;
    return error;
}

struct mailbox *election_mailbox(struct election *election)
{
    return &election->mailbox;
}

void election_stop(struct election *election)
{
    election->is_stopping = true;
    if (election->has_thread) {
        eventfd_write(election->mailbox.wish_fd, 1);
        pthread_join(election->thread, NULL);
    }
    if (election->mailbox.wish_fd >= 0)
        close(election->mailbox.wish_fd);
    etcd_close(election->registry.etcd);
    g_free(election->registry.prefix);
    g_free(election);
}
