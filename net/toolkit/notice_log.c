#include "net/toolkit/notice_log.h"

#include "shm/base/bytes.h"
#include "shm/base/thread.h"

#include <errno.h>
#include <glib.h>
#include <inttypes.h>
#include <poll.h>
#include <unistd.h>

#define BACKLOG_MAX (4 * MIB)
#define DRAIN_MAX_US G_TIME_SPAN_SECOND

/* There is one standard error, so there is one of these. */
static struct {
    GMutex lock;
    GCond emptied;
    GQueue lines;
    size_t bytes; /* of those, and of the one that is being written. A thread runs unless zero */
    uint64_t dropped;
} backlog;

static bool is_writable(int timeout_ms)
{
    return poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, timeout_ms) > 0;
}

static void write_line(const char *line)
{
    while (write(STDERR_FILENO, line, strlen(line)) < 0 && (errno == EAGAIN || errno == EINTR))
        is_writable(-1);
}

static void push(char *line)
{
    g_queue_push_tail(&backlog.lines, line);
    backlog.bytes += strlen(line);
}

static void *write_backlog(void *unused)
{
    g_mutex_lock(&backlog.lock);
    for (char *line; (line = g_queue_pop_head(&backlog.lines)); g_free(line)) {
        g_mutex_unlock(&backlog.lock);
        write_line(line);
        g_mutex_lock(&backlog.lock);
        backlog.bytes -= strlen(line);
        if (backlog.bytes > 0 || backlog.dropped == 0)
            continue;
        push(g_strdup_printf("hotshelf: %" PRIu64 " notices were dropped, as nothing read them\n",
                             backlog.dropped));
        backlog.dropped = 0;
    }
    g_cond_broadcast(&backlog.emptied);
    g_mutex_unlock(&backlog.lock);
    return unused;
}

static bool start_thread(void)
{
    pthread_t thread;
    return thread_start(&thread, write_backlog, NULL) == 0 && pthread_detach(thread) == 0;
}

void notice_log_add(const char *line)
{
    g_autofree char *whole = g_strconcat("hotshelf: ", line, "\n", NULL);
    g_mutex_lock(&backlog.lock);
    if (backlog.bytes == 0 && is_writable(0))
        write_line(whole);
    else if (backlog.bytes < BACKLOG_MAX && (backlog.bytes > 0 || start_thread()))
        push(g_steal_pointer(&whole));
    else
        backlog.dropped++;
    g_mutex_unlock(&backlog.lock);
}

void notice_log_drain(void)
{
    int64_t end_us = g_get_monotonic_time() + DRAIN_MAX_US;
    g_mutex_lock(&backlog.lock);
    while (backlog.bytes > 0 && g_cond_wait_until(&backlog.emptied, &backlog.lock, end_us))
        continue;
    g_mutex_unlock(&backlog.lock);
}
