#include "net/io/file_threads.h"

#include "engine/wal/directory.h"
#include "shm/base/thread.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

static void *work(void *argument)
{
    struct file_thread *thread = argument;
    for (;;) {
        TEMP_FAILURE_RETRY(sem_wait(&thread->start));
        if (!thread->job)
            return NULL;
        thread->result = directory_run_job(thread->directory_fd, thread->job);
        /* Pairs with the acquire in file_threads_collect(). */
        atomic_store_explicit(&thread->finished, true, memory_order_release);
        eventfd_write(thread->wake_fd, 1);
    }
}

static int spawn(struct file_thread *thread)
{
    sem_init(&thread->start, 0, 0);
    int error = thread_start(&thread->thread, work, thread);
    if (error)
        sem_destroy(&thread->start);
    return error;
}

int file_threads_open(struct file_threads *threads, size_t count)
{
    *threads = (struct file_threads){.wake_fd = eventfd(0, EFD_CLOEXEC)};
    if (threads->wake_fd < 0)
        return -errno;
    for (; threads->count < count; threads->count++) {
        struct file_thread *thread = &threads->each[threads->count];
        thread->wake_fd = threads->wake_fd;
        int error = spawn(thread);
        if (error)
            return error;
    }
    return 0;
}

static bool any_busy(const struct file_threads *threads)
{
    for (size_t i = 0; i < threads->count; i++)
        if (threads->each[i].job)
            return true;
    return false;
}

void file_threads_close(struct file_threads *threads)
{
    while (any_busy(threads)) {
        file_threads_submit(threads);
        file_threads_await(threads);
        file_threads_collect(threads);
    }
    for (size_t i = 0; i < threads->count; i++) {
        struct file_thread *thread = &threads->each[i];
        sem_post(&thread->start);
        pthread_join(thread->thread, NULL);
        sem_destroy(&thread->start);
    }
    if (threads->wake_fd >= 0)
        close(threads->wake_fd);
}

void file_threads_add(struct file_threads *threads, int directory_fd, struct file_job *job)
{
    struct file_thread *thread = threads->each;
    while (thread->job) {
        thread++;
        INVARIANT(thread < threads->each + threads->count);
    }
    thread->job = job;
    thread->directory_fd = directory_fd;
}

void file_threads_submit(struct file_threads *threads)
{
    for (size_t i = 0; i < threads->count; i++) {
        struct file_thread *thread = &threads->each[i];
        if (thread->job && !thread->submitted) {
            thread->submitted = true;
            sem_post(&thread->start);
        }
    }
}

void file_threads_await(struct file_threads *threads)
{
    eventfd_t count;
    eventfd_read(threads->wake_fd, &count);
}

void file_threads_collect(struct file_threads *threads)
{
    for (size_t i = 0; i < threads->count; i++) {
        struct file_thread *thread = &threads->each[i];
        /* Pairs with the release in work(). */
        if (!atomic_load_explicit(&thread->finished, memory_order_acquire))
            continue;
        atomic_store_explicit(&thread->finished, false, memory_order_relaxed);
        struct file_job *job = thread->job;
        thread->job = NULL;
        thread->submitted = false;
        job->done(job, thread->result);
    }
}
