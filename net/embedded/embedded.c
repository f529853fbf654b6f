/* hotshelf_open(): the server as a thread of its host's process. */
#include "net/client/handle.h"
#include "net/node/node.h"

#include "shm/base/thread.h"

#include <errno.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct embedded {
    struct own_server own;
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

static void release(struct embedded *embedded)
{
    if (embedded->stop_fd >= 0)
        close(embedded->stop_fd);
    sem_destroy(&embedded->opened);
    free(embedded);
}

static const char *failure_of(const struct own_server *own)
{
    const struct embedded *embedded = (const struct embedded *)own;
    return embedded->error ? embedded->failure.text : NULL;
}

static void stop(struct own_server *own)
{
    struct embedded *embedded = (struct embedded *)own;
    /* A forked child shares the descriptor, but the engine is its parent's. */
    if (embedded->pid == getpid()) {
        eventfd_write(embedded->stop_fd, 1);
        pthread_join(embedded->thread, NULL);
    }
    release(embedded);
}

/* Returns once the data is recovered and the server can be attached to. `dir` must outlive it. */
static int start(struct own_server **result, const char *dir, const hotshelf_options *options,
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
    embedded->own = (struct own_server){failure_of, stop};
    embedded->pid = getpid();
    sem_init(&embedded->opened, 0, 0);
    embedded->stop_fd = eventfd(0, EFD_CLOEXEC);
    int error = embedded->stop_fd < 0 ? -errno : thread_start(&embedded->thread, serve, embedded);
    if (error) {
        release(embedded);
        return fail_errno(failure, error, "cannot start the engine's thread");
    }
    TEMP_FAILURE_RETRY(sem_wait(&embedded->opened));
    error = embedded->error;
    if (error) {
        *failure = embedded->failure;
        stop(&embedded->own);
        return error;
    }
    *result = &embedded->own;
    return 0;
}

int hotshelf_open(hotshelf **result, const char *dir, const hotshelf_options *options)
{
    int error = handle_create(result, ADDRESS_DIRECTORY, dir, options);
    if (error)
        return error;
    hotshelf *handle = *result;
    if (handle->options.ack != HOTSHELF_ACK_DISK && handle->options.ack != HOTSHELF_ACK_MEMORY)
        error = fail(&handle->failure, -EINVAL, "%d is no ack level", handle->options.ack);
    else if (handle->options.events_kept > EVENTS_KEPT_MAX)
        error = fail(&handle->failure, -EINVAL, "events_kept may be %d at most", EVENTS_KEPT_MAX);
    else
        error = start(&handle->own, handle->address, &handle->options, &handle->failure);
    if (!error)
        return handle_attach(handle);
    /* Without this, a later call would quietly attach to whoever has the directory. */
    handle_forget_address(handle);
    return error;
}
