#include "net/console/shard_jobs.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define IDLE_CLIENTS_MAX 16

int shard_jobs_open(struct shard_jobs *jobs, struct failure *failure)
{
    jobs->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return jobs->wake_fd < 0 ? fail_errno(failure, -errno, "cannot make an eventfd") : 0;
}

void shard_jobs_close(struct shard_jobs *jobs)
{
    shard_jobs_close_clients(jobs, INT64_MAX);
    if (jobs->wake_fd >= 0)
        close(jobs->wake_fd);
}

static enum login_verdict check_login(struct shard_client *client, int result)
{
    g_autofree char *row = NULL;
    if (result == 0)
        result = shard_client_describe_login(client, &row);
    return result == HOTSHELF_WRONGPASS ? LOGIN_WRONG
           : login_rights_in(row)       ? LOGIN_ADMITTED
                                        : LOGIN_UNCHECKED;
}

static void *run(void *context)
{
    struct shard_job *job = context;
    struct data_source source = {.shards = job->client, .failure = job->obstacle};
    int result = job->obstacle.text[0]
                     ? -ENOTCONN
                     : shard_client_connect(job->client, &job->target, &source.failure);
    source.result = result ? -ENOTCONN : 0;
    if (job->verdict == LOGIN_UNCHECKED)
        job->verdict = check_login(job->client, result);
    if (job->verdict == LOGIN_ADMITTED)
        job->answer = job->panel->read(&source, &job->query);
    MHD_resume_connection(job->connection);
    eventfd_write(job->wake_fd, 1);
    return NULL;
}

static struct shard_client *take_client(struct shard_jobs *jobs, const struct login *login)
{
    const char *tenant = login->name[0] ? login->name : NULL;
    for (GList *at = jobs->idle_clients.tail; at; at = at->prev) {
        struct shard_client *client = at->data;
        if (shard_client_has_login(client, tenant, login->token)) {
            g_queue_delete_link(&jobs->idle_clients, at);
            return client;
        }
    }
    return shard_client_create(tenant, tenant ? login->token : NULL);
}

/* As the node last posted them, so they are known even while it is down. */
static char *list_seeds(const struct metrics *metrics)
{
    GString *list = g_string_new("");
    for (int64_t i = metrics->shard.seed_count + metrics->follower_count;
         metrics->shard.name[0] && i-- > 0;)
        g_string_append_printf(list, "%s%s", list->len > 0 ? "," : "",
                               address_text(&metrics->followers[i].address).text);
    return g_string_free(list, FALSE);
}

static const char *find_obstacle(const struct shard_job *job, const struct metrics *metrics)
{
    if (metrics->has_tenants && !job->client->tenant)
        return "the shards do not know the console's key; log in as a tenant to see their data";
    if (job->target.nodes[0])
        return "";
    return metrics->shard.name[0]
               ? "this node has yet to find the other shards in etcd"
               : "this node has only one shard's data, and no map; give the console --nodes";
}

struct shard_job *shard_jobs_start(struct shard_jobs *jobs, const struct server_monitor *monitor,
                                   const struct login *login, const struct panel *panel,
                                   const struct panel_query *query,
                                   struct MHD_Connection *connection)
{
    if (jobs->running.length >= SHARD_JOBS_MAX)
        return NULL;
    const struct metrics *metrics = &monitor->metrics;
    struct shard_job *job = g_new(struct shard_job, 1);
    *job = (struct shard_job){.verdict = login->verdict,
                              .panel = panel,
                              .query = *query,
                              .connection = connection,
                              .target = jobs->target,
                              .wake_fd = jobs->wake_fd,
                              .client = take_client(jobs, login)};
    job->target.nodes = jobs->target.nodes ? g_strdup(jobs->target.nodes) : list_seeds(metrics);
    job->target.tls |= metrics->certificate_expires_ms != 0;
    fail(&job->obstacle, 0, "%s", find_obstacle(job, metrics));
    g_queue_push_tail(&jobs->running, job);
    MHD_suspend_connection(connection);
    job->thread = g_thread_new("shards", run, job);
    return job;
}

void shard_job_await(struct shard_job *job)
{
    if (job->thread)
        g_thread_join(g_steal_pointer(&job->thread));
}

void shard_jobs_release(struct shard_jobs *jobs, struct shard_job *job)
{
    shard_job_await(job);
    g_queue_remove(&jobs->running, job);
    if (job->verdict == LOGIN_ADMITTED && job->client->handle)
        g_queue_push_tail(&jobs->idle_clients, job->client);
    else
        shard_client_destroy(job->client);
    if (jobs->idle_clients.length > IDLE_CLIENTS_MAX)
        shard_client_destroy(g_queue_pop_head(&jobs->idle_clients));
    json_object_put(job->answer);
    g_free((char *)job->target.nodes);
    g_free(job);
}

void shard_jobs_await_all(struct shard_jobs *jobs)
{
    for (GList *at = jobs->running.head; at; at = at->next)
        shard_job_await(at->data);
}

void shard_jobs_close_clients(struct shard_jobs *jobs, int64_t before_ms)
{
    for (guint left = jobs->idle_clients.length; left > 0; left--) {
        struct shard_client *client = g_queue_pop_head(&jobs->idle_clients);
        if (client->made_ms < before_ms)
            shard_client_destroy(client);
        else
            g_queue_push_tail(&jobs->idle_clients, client);
    }
}
