#include "net/cluster/election.h"

#include "engine/status.h"
#include "engine/store/batch.h"
#include "engine/units.h"
#include "net/client/link.h"
#include "net/cluster/registry.h"
#include "net/time.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define LEASE_SECONDS 3
#define LEASE_TRUSTED_MS 2700 /* from when its renewal was sent; the rest is for drift */
#define RENEW_EVERY_MS 400
#define ROUND_MS 100
#define SERVER_HUNG_AFTER_MS 2000
#define DEFER_MS 1000    /* to the node that is to have the first try */
#define FOUNDING_MS 1500 /* for the nodes of a new cluster to find each other */

struct election {
    struct mailbox mailbox;
    struct registry registry;
    pthread_t thread;
    bool has_thread;
    atomic_bool is_stopping;

    struct cluster_wish wish;
    struct cluster_news news;
    int64_t lease, renewed_ms;
    int64_t vacant_since_ms;
    struct failure failure;
};

static bool holds_lead(const struct election *election)
{
    return election->news.has_leader && election->registry.leader_lease == election->lease;
}

static bool server_works(const struct election *election)
{
    return time_steady_ms() - election->wish.alive_ms < SERVER_HUNG_AFTER_MS;
}

/* A leader that has hung lets its lease run out. A follower may just be loading. */
static int keep_lease(struct election *election)
{
    struct etcd *etcd = &election->registry.etcd;
    int64_t now_ms = time_steady_ms();
    if (election->lease && (now_ms - election->renewed_ms < RENEW_EVERY_MS ||
                            (holds_lead(election) && !server_works(election))))
        return 0;
    int error = election->lease ? etcd_renew(etcd, election->lease, &election->failure) : -ENOENT;
    if (error == -ENOENT)
        error = etcd_grant(etcd, LEASE_SECONDS, &election->lease, &election->failure);
    if (!error)
        election->renewed_ms = now_ms;
    return error;
}

static bool is_ahead(const struct member *a, const struct member *b)
{
    return a->epoch != b->epoch   ? a->epoch > b->epoch
           : a->batch != b->batch ? a->batch > b->batch
                                  : a->node > b->node;
}

/* With no record, the node that has come furthest founds the cluster. */
static bool may_found(const struct election *election, int64_t vacant_ms)
{
    for (size_t i = 0; i < election->news.member_count; i++)
        if (is_ahead(&election->news.members[i], &election->wish.self))
            return false;
    return vacant_ms >= FOUNDING_MS;
}

static bool may_lead(const struct election *election)
{
    const struct cluster_record *record = &election->news.record;
    uint64_t self = election->wish.self.node;
    int64_t vacant_ms = time_steady_ms() - election->vacant_since_ms;
    if (!server_works(election) || election->wish.is_stopping)
        return false;
    if (record->epoch == 0)
        return may_found(election, vacant_ms);
    uint64_t first = record->is_handover ? record->follower : record->leader;
    return (self == record->leader || self == record->follower) &&
           election->wish.log_id == record->log_id &&
           (self == first || !cluster_find(&election->news, first) || vacant_ms >= DEFER_MS);
}

/* A leader that comes back keeps its listed follower. A follower that takes over has none yet. */
static int take_lead(struct election *election)
{
    const struct cluster_record *old = &election->news.record;
    const struct cluster_wish *wish = &election->wish;
    struct cluster_record record = {batch_next_term(MAX(old->epoch, wish->epoch_seen)),
                                    wish->log_id, wish->self.node,
                                    old->leader == wish->self.node ? old->follower : 0};
    return registry_swap(&election->registry, REGISTRY_TAKE, &record, election->lease,
                         &election->failure);
}

/* A wish is granted only by a swap that is seen to succeed, which also voids any lost before it. */
static int serve_as_leader(struct election *election)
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

static bool must_enrol(const struct election *election)
{
    const struct member *self = &election->wish.self;
    const struct member *entry = cluster_find(&election->news, self->node);
    return election->registry.own_lease != election->lease ||
           (election->news.record.epoch == 0 && entry &&
            (entry->epoch != self->epoch || entry->batch != self->batch));
}

/* Returns 1 if it has changed something, and should look again. */
static int act(struct election *election)
{
    if (must_enrol(election))
        return registry_enrol(&election->registry, &election->wish.self, election->lease,
                              &election->failure);
    if (election->news.has_leader) {
        election->vacant_since_ms = UNSET;
        return holds_lead(election) ? serve_as_leader(election) : 0;
    }
    election->vacant_since_ms = MIN(election->vacant_since_ms, time_steady_ms());
    return may_lead(election) ? take_lead(election) : 0;
}

static void name_problem(struct election *election, int error)
{
    struct cluster_news *news = &election->news;
    const struct cluster_record *record = &news->record;
    news->problem[0] = 0;
    if (error)
        g_strlcpy(news->problem, election->failure.text, sizeof news->problem);
    else if (!news->has_leader && record->epoch > 0 && !cluster_find(news, record->leader) &&
             !cluster_find(news, record->follower))
        g_snprintf(
            news->problem, sizeof news->problem,
            "no node is up that is known to have every write; the last leader was node %" PRIu64,
            record->leader);
}

/* The lease is trusted only along with a read after its renewal, which takes a quorum. */
static void take_round(struct election *election)
{
    struct cluster_news *news = &election->news;
    uint64_t self = election->wish.self.node;
    int result = keep_lease(election);
    for (bool looks = result == 0; looks; looks = result > 0 && !election->is_stopping) {
        int64_t read_ms = time_steady_ms();
        if ((result = registry_read(&election->registry, self, news, &election->failure)))
            break;
        news->read_ms = read_ms;
        news->is_leader = holds_lead(election) && news->record.leader == self;
        if (news->is_leader)
            news->lease_until_ms = election->renewed_ms + LEASE_TRUSTED_MS;
        result = act(election);
    }
    name_problem(election, MIN(result, 0));
}

/* Returns whether there is a server. */
static bool swap_mail(struct election *election, bool has_news)
{
    struct mailbox *mailbox = &election->mailbox;
    pthread_mutex_lock(&mailbox->lock);
    bool has_server = mailbox->news_fd >= 0;
    election->wish = mailbox->wish;
    if (has_news && has_server) {
        mailbox->news = election->news;
        eventfd_write(mailbox->news_fd, 1);
    }
    pthread_mutex_unlock(&mailbox->lock);
    return has_server;
}

static void *run(void *context)
{
    struct election *election = context;
    while (!election->is_stopping) {
        if (swap_mail(election, false)) {
            take_round(election);
            swap_mail(election, true);
        }
        if (link_wait(election->mailbox.wish_fd, POLLIN, ROUND_MS) == 0)
            eventfd_read(election->mailbox.wish_fd, &(eventfd_t){0});
    }
    if (election->lease)
        etcd_revoke(&election->registry.etcd, election->lease, &election->failure);
    return NULL;
}

static bool is_name(const char *name)
{
    size_t size = strlen(name);
    return size > 0 && size <= CLUSTER_NAME_MAX &&
           strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-.") == size;
}

static int start_thread(struct election *election)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    int error = pthread_create(&election->thread, NULL, run, election);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    election->has_thread = !error;
    return -error;
}

int election_start(struct election **result, const char *urls, const char *name,
                   struct failure *failure)
{
    if (!is_name(name))
        return fail(failure, -EINVAL,
                    "a cluster's name must be 1 to %d letters, digits, '_', '-' and '.', not %s",
                    CLUSTER_NAME_MAX, QUOTE(bytes_of(name)));
    struct election *election = g_new(struct election, 1);
    *election = (struct election){
        {name, eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), PTHREAD_MUTEX_INITIALIZER, .news_fd = -1},
        .registry.prefix = g_strconcat("/hotshelf/", name, "/", NULL),
        .vacant_since_ms = UNSET};
    int error = election->mailbox.wish_fd < 0 ? fail_errno(failure, -errno, "cannot start")
                                              : etcd_open(&election->registry.etcd, urls, failure);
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
    etcd_close(&election->registry.etcd);
    g_free(election->registry.prefix);
    g_free(election);
}
