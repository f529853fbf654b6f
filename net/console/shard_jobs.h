/*
 * Reads panels from a sharded cluster, each on a thread of its own while its HTTP connection is
 * suspended. So a shard that does not answer holds up no other request. Only the console's main
 * thread calls these.
 */
#pragma once

#include "net/console/login.h"
#include "net/console/panels.h"

#define SHARD_JOBS_MAX 64

struct shard_jobs {
    struct cli_target target; /* TLS towards the shards; and the nodes, if they are given */
    int wake_fd; /* an eventfd, for each job that is done: libmicrohttpd's own would not tell */
    GQueue running;
    GQueue idle_clients; /* the last to be used is last */
};

struct shard_job {
    /* The outcome. Without an answer, the verdict says why the visitor was not admitted. */
    json_object *answer;
    enum login_verdict verdict;

    const struct panel *panel;
    struct panel_query query;
    struct MHD_Connection *connection;
    struct cli_target target;
    struct shard_client *client;
    struct failure obstacle; /* empty if it may try to connect */
    int wake_fd;
    GThread *thread;
};

int shard_jobs_open(struct shard_jobs *jobs, struct failure *failure);

/* Once every job has been released. */
void shard_jobs_close(struct shard_jobs *jobs);

/*
 * Suspends the connection until the job is done. Returns null if too many are running. A login that
 * this node could not check is checked by another.
 */
struct shard_job *shard_jobs_start(struct shard_jobs *jobs, const struct server_monitor *monitor,
                                   const struct login *login, const struct panel *panel,
                                   const struct panel_query *query,
                                   struct MHD_Connection *connection);

/* Waits for the job's thread. Its outcome may be read afterwards. */
void shard_job_await(struct shard_job *job);
void shard_jobs_release(struct shard_jobs *jobs, struct shard_job *job);

/* Afterwards no connection is suspended, which libmicrohttpd needs in order to stop. */
void shard_jobs_await_all(struct shard_jobs *jobs);

/* Closes idle connections that were made before that time, on the steady clock. */
void shard_jobs_close_clients(struct shard_jobs *jobs, int64_t before_ms);
