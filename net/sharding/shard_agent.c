#include "net/sharding/shard_agent.h"

#include "net/sharding/courier.h"
#include "net/sharding/forwarder.h"
#include "net/sharding/map_keeper.h"
#include "net/sharding/region_keeper.h"
#include "shm/base/thread.h"

#define FORWARDERS 3

/* The couriers come first, by channel. */
enum { THREAD_MAP = CHANNELS, THREAD_EMERGENCIES, THREADS = THREAD_EMERGENCIES + 1 + FORWARDERS };

struct shard_agent {
    struct shard_mailbox mailbox;
    struct map_store store;
    struct agent_thread {
        struct shard_agent *agent;
        pthread_t id;
        struct peers peers;
    } threads[THREADS];
    size_t started;
};

static void *run(void *context)
{
    struct agent_thread *thread = context;
    struct shard_agent *agent = thread->agent;
    ptrdiff_t job = thread - agent->threads;
    if (agent->mailbox.is_remote)
        region_keeper_run(&agent->store, thread->peers.options->replication.host);
    else if (job < THREAD_MAP)
        courier_run(&thread->peers, &agent->store, (enum shard_channel)job);
    else if (job == THREAD_MAP)
        map_keeper_run(&thread->peers, &agent->store);
    else
        forwarder_run(&thread->peers, &agent->store, job == THREAD_EMERGENCIES);
    peers_destroy(&thread->peers);
    return NULL;
}

static int start_threads(struct shard_agent *agent, const struct node_options *options)
{
    int error = 0;
    while (!error && agent->started < (agent->mailbox.is_remote ? 1 : THREADS)) {
        struct agent_thread *thread = &agent->threads[agent->started];
        thread->agent = agent;
        peers_init(&thread->peers, options);
        error = thread_start(&thread->id, run, thread);
        agent->started += !error;
    }
    return error;
}

int shard_agent_start(struct shard_agent **result, struct node_options *options, const char *urls,
                      struct etcd_login *login, const char *cluster, const char *shard,
                      struct failure *failure)
{
    struct shard_agent *agent = g_new0(struct shard_agent, 1);
    agent->store =
        (struct map_store){&agent->mailbox, .prefix = g_strconcat("/hotshelf/", cluster, "/", NULL),
                           PTHREAD_MUTEX_INITIALIZER};
    options->server.shard = &agent->mailbox;
    int error = shard_mailbox_init(&agent->mailbox, shard, failure);
    agent->mailbox.is_remote = options->replication.is_remote;
    if (!error && !(error = etcd_open(&agent->store.etcd, urls, login, failure)) &&
        (error = start_threads(agent, options)))
        fail_errno(failure, error, "cannot start a thread");
    if (error)
        shard_agent_stop(agent);
    *result = error ? NULL : agent;
    return error;
}

void shard_agent_stop(struct shard_agent *agent)
{
    if (!agent)
        return;
    shard_mailbox_close(&agent->mailbox);
    for (size_t i = 0; i < agent->started; i++)
        pthread_join(agent->threads[i].id, NULL);
    etcd_close(agent->store.etcd);
    g_free(agent->store.prefix);
    shard_mailbox_destroy(&agent->mailbox);
    g_free(agent);
}
