#include "net/routing/shard_mailbox.h"

#include "engine/values/units.h"
#include "net/io/time.h"

#include <errno.h>
#include <openssl/ssl.h>
#include <sys/eventfd.h>
#include <unistd.h>

int shard_mailbox_init(struct shard_mailbox *mailbox, const char *name, struct failure *failure)
{
    *mailbox = (struct shard_mailbox){name, eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                                      .lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(&mailbox->changed, &steady);
    pthread_condattr_destroy(&steady);
    return mailbox->server_fd < 0 ? fail_errno(failure, -errno, "cannot start") : 0;
}

static void lock(struct shard_mailbox *mailbox)
{
    pthread_mutex_lock(&mailbox->lock);
}

static void unlock(struct shard_mailbox *mailbox)
{
    pthread_mutex_unlock(&mailbox->lock);
}

static void unlock_and_wake(struct shard_mailbox *mailbox)
{
    unlock(mailbox);
    pthread_cond_broadcast(&mailbox->changed);
}

void shard_mailbox_close(struct shard_mailbox *mailbox)
{
    lock(mailbox);
    mailbox->is_closed = true;
    unlock_and_wake(mailbox);
}

void shard_mailbox_destroy(struct shard_mailbox *mailbox)
{
    if (mailbox->server_fd >= 0)
        close(mailbox->server_fd);
    SSL_CTX_free(mailbox->tls_context);
    shard_map_unref(mailbox->map);
    g_queue_clear_full(&mailbox->errands, (GDestroyNotify)errand_unref);
    g_queue_clear_full(&mailbox->emergencies, (GDestroyNotify)errand_unref);
}

void shard_mailbox_post_status(struct shard_mailbox *mailbox, const struct shard_status *status)
{
    lock(mailbox);
    bool is_new_role =
        status->leads != mailbox->status.leads || status->has_joined != mailbox->status.has_joined;
    mailbox->status = *status;
    mailbox->wants_map |= is_new_role;
    unlock(mailbox);
    if (is_new_role)
        pthread_cond_broadcast(&mailbox->changed);
}

struct shard_status shard_mailbox_status(struct shard_mailbox *mailbox)
{
    lock(mailbox);
    struct shard_status status = mailbox->status;
    unlock(mailbox);
    return status;
}

void shard_mailbox_post_context(struct shard_mailbox *mailbox, SSL_CTX *context)
{
    lock(mailbox);
    SSL_CTX_free(mailbox->tls_context);
    mailbox->tls_context = context;
    unlock(mailbox);
}

SSL_CTX *shard_mailbox_context(struct shard_mailbox *mailbox)
{
    lock(mailbox);
    SSL_CTX *context = mailbox->tls_context;
    if (context)
        SSL_CTX_up_ref(context);
    unlock(mailbox);
    return context;
}

void shard_mailbox_post_map(struct shard_mailbox *mailbox, struct shard_map *map)
{
    lock(mailbox);
    shard_map_unref(mailbox->map);
    mailbox->map = map;
    unlock(mailbox);
    eventfd_write(mailbox->server_fd, 1);
}

struct shard_map *shard_mailbox_map(struct shard_mailbox *mailbox)
{
    lock(mailbox);
    struct shard_map *map = shard_map_ref(mailbox->map);
    unlock(mailbox);
    return map;
}

void shard_mailbox_want_map(struct shard_mailbox *mailbox)
{
    lock(mailbox);
    bool is_new = !mailbox->wants_map;
    mailbox->wants_map = true;
    unlock(mailbox);
    if (is_new)
        pthread_cond_broadcast(&mailbox->changed);
}

void shard_mailbox_post_trouble(struct shard_mailbox *mailbox, size_t source, const char *text)
{
    struct failure *trouble = &mailbox->troubles[source];
    lock(mailbox);
    bool is_new = strcmp(trouble->text, text) != 0;
    g_strlcpy(trouble->text, text, sizeof trouble->text);
    unlock(mailbox);
    if (is_new)
        eventfd_write(mailbox->server_fd, 1);
}

struct failure shard_mailbox_trouble(struct shard_mailbox *mailbox)
{
    lock(mailbox);
    size_t first = 0;
    while (first + 1 < SHARD_TROUBLES && !mailbox->troubles[first].text[0])
        first++;
    struct failure trouble = mailbox->troubles[first];
    unlock(mailbox);
    return trouble;
}

bool shard_mailbox_has_trouble(struct shard_mailbox *mailbox, size_t source)
{
    lock(mailbox);
    bool has_trouble = mailbox->troubles[source].text[0];
    unlock(mailbox);
    return has_trouble;
}

void shard_mailbox_post_errand(struct shard_mailbox *mailbox, struct errand *errand)
{
    lock(mailbox);
    g_queue_push_tail(errand->kind == ERRAND_EMERGENCY ? &mailbox->emergencies : &mailbox->errands,
                      errand);
    unlock_and_wake(mailbox);
}

void shard_mailbox_finish_errand(struct shard_mailbox *mailbox, struct errand *errand)
{
    errand->is_done = true;
    errand_unref(errand);
    eventfd_write(mailbox->server_fd, 1);
}

struct errand *shard_mailbox_take_errand(struct shard_mailbox *mailbox, bool is_emergency)
{
    GQueue *queue = is_emergency ? &mailbox->emergencies : &mailbox->errands;
    lock(mailbox);
    while (!mailbox->is_closed && g_queue_is_empty(queue))
        pthread_cond_wait(&mailbox->changed, &mailbox->lock);
    struct errand *errand = mailbox->is_closed ? NULL : g_queue_pop_head(queue);
    unlock(mailbox);
    return errand;
}

bool shard_mailbox_await_lead(struct shard_mailbox *mailbox)
{
    lock(mailbox);
    while (!mailbox->is_closed && !(mailbox->status.leads && mailbox->status.has_joined))
        pthread_cond_wait(&mailbox->changed, &mailbox->lock);
    unlock(mailbox);
    return !mailbox->is_closed;
}

/* Until `*is_over` or the time is up, and then clears it. */
static bool await(struct shard_mailbox *mailbox, bool *is_over, int64_t most_ms)
{
    int64_t end_ms = time_steady_ms() + most_ms;
    struct timespec end = {end_ms / SECOND_MS, end_ms % SECOND_MS * MS_NS};
    lock(mailbox);
    while (!mailbox->is_closed && !*is_over &&
           pthread_cond_timedwait(&mailbox->changed, &mailbox->lock, &end) == 0)
        continue;
    *is_over = false;
    unlock(mailbox);
    return !mailbox->is_closed;
}

bool shard_mailbox_sleep(struct shard_mailbox *mailbox, int64_t ms)
{
    return await(mailbox, &(bool){false}, ms);
}

bool shard_mailbox_await_wish(struct shard_mailbox *mailbox, int64_t most_ms)
{
    return await(mailbox, &mailbox->wants_map, most_ms);
}
