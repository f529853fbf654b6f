#include "net/embedded/embedded.h"

#include "net/node/node.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct embedded {
    struct node_options options;
    pthread_t thread;
    pid_t pid;
    int stop_fd;
    sem_t opened;
    _Atomic int error;
    struct failure failure;
};

/* The segment's liveness and the io_uring both belong to a thread, so this one does everything. */
static void *serve(void *argument)
{
    struct embedded *embedded = argument;
    struct server_node node;
    int error = node_open(&node, &embedded->options, &embedded->failure);
    embedded->error = error;
    sem_post(&embedded->opened);
    if (!error) {
        embedded->error = server_run(node.server, embedded->stop_fd, &embedded->failure);
        node_close(&node);
    }
    return NULL;
}

static int spawn(struct embedded *embedded)
{
    sigset_t all;
    sigfillset(&all); /* the host's handlers are not for this thread */
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    int error = pthread_attr_setsigmask_np(&attributes, &all);
    if (!error)
        error = pthread_create(&embedded->thread, &attributes, serve, embedded);
    pthread_attr_destroy(&attributes);
    return -error;
}

static void release(struct embedded *embedded)
{
    if (embedded->stop_fd >= 0)
        close(embedded->stop_fd);
    sem_destroy(&embedded->opened);
    free(embedded);
}

int embedded_start(struct embedded **result, const char *dir, const hotshelf_options *options,
                   struct failure *failure)
{
    struct embedded *embedded = calloc(1, sizeof *embedded);
    if (!embedded)
        return fail_errno(failure, -ENOMEM, "cannot start the engine");
    embedded->options.server = (struct server_options){
        .dir = dir,
        .bind = options->port ? SERVER_LOOPBACK : NULL,
        .port = options->port,
        .engine.state = {.memory_bytes =
                             options->memory_bytes ? options->memory_bytes : SERVER_DEFAULT_MEMORY,
                         .events_kept =
                             options->events_kept ? options->events_kept : EVENTS_KEPT_DEFAULT,
                         .manual_clock = options->manual_clock},
        .engine.ack = options->ack,
        .tenants = options->tenants_file,
    };
    embedded->pid = getpid();
    sem_init(&embedded->opened, 0, 0);
    embedded->stop_fd = eventfd(0, EFD_CLOEXEC);
    int error = embedded->stop_fd < 0 ? -errno : spawn(embedded);
    if (error) {
        release(embedded);
        return fail_errno(failure, error, "cannot start the engine's thread");
    }
    TEMP_FAILURE_RETRY(sem_wait(&embedded->opened));
    error = embedded->error;
    if (error) {
        *failure = embedded->failure;
        embedded_stop(embedded);
        return error;
    }
    *result = embedded;
    return 0;
}

const char *embedded_failure(const struct embedded *embedded)
{
    return embedded->error ? embedded->failure.text : NULL;
}

void embedded_stop(struct embedded *embedded)
{
    /* A forked child shares the descriptor, but the engine is its parent's. */
    if (embedded->pid == getpid()) {
        eventfd_write(embedded->stop_fd, 1);
        pthread_join(embedded->thread, NULL);
    }
    release(embedded);
}
