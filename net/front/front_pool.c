#include "net/front/front_pool.h"

#include "engine/runtime/engine.h"
#include "net/front/front.h"
#include "net/front/front_state.h"
#include "net/tls/channel.h"
#include "shm/base/thread.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* The writer's side of one thread. */
struct front_end {
    struct front_pool *pool;
    pthread_t thread;
    struct outbox outbox;
    struct thread_ring *inbox;
    size_t links;
    bool owes_done;
    struct read_counts collected;
    struct front front;
};

struct front_pool {
    struct loop *loop;
    struct engine *engine;
    size_t count, started;
    int error;
    struct failure failure;
    alignas(SHM_LINE) struct doorbell doorbell;
    alignas(SHM_LINE) struct front_shared shared;
    struct front_end ends[];
};

/* Messages */

static void hear(void *context, const struct message *message)
{
    struct front_end *end = context;
    struct front_pool *pool = end->pool;
    if (message->subject) {
        end->links -= message->type == MESSAGE_CLOSED;
        front_link_hear(message->subject, message);
    } else if (message->type == MESSAGE_COUNTS) {
        if (pool->engine)
            engine_add_counts(pool->engine, message->payload);
    } else {
        end->owes_done = false;
        if (message->number && !pool->error)
            pool->error = fail(&pool->failure, (int)message->number, "%.*s",
                               (int)message->payload.size, message->payload.data);
    }
}

static void receive(struct front_pool *pool)
{
    doorbell_disarm(&pool->doorbell);
    for (size_t i = 0; i < pool->started; i++)
        inbox_receive(pool->ends[i].inbox, hear, &pool->ends[i]);
}

void front_pool_send(struct front_pool *pool)
{
    for (size_t i = 0; i < pool->started; i++)
        outbox_send(&pool->ends[i].outbox);
}

/* Arms the doorbell, if it returns more than zero. */
static int64_t time_to_sleep_ms(struct front_pool *pool, int64_t most_ms)
{
    front_pool_send(pool);
    if (most_ms > 0)
        doorbell_arm(&pool->doorbell);
    for (size_t i = 0; i < pool->started && most_ms > 0; i++) {
        if (!outbox_is_empty(&pool->ends[i].outbox))
            most_ms = OUTBOX_RETRY_MS;
        if (!thread_ring_is_empty(pool->ends[i].inbox))
            most_ms = 0;
    }
    return most_ms;
}

static bool on_doorbell(void *context)
{
    eventfd_read(((struct front_pool *)context)->doorbell.fd, &(eventfd_t){0});
    return true;
}

int front_pool_run_loop(struct front_pool *pool, int64_t timeout_ms, struct failure *failure)
{
    int error = loop_run(pool->loop, time_to_sleep_ms(pool, timeout_ms));
    if (error)
        return fail_errno(failure, error, "the event loop failed");
    receive(pool);
    return pool->error ? fail(failure, pool->error, "%s", pool->failure.text) : 0;
}

static void await_done(struct front_pool *pool)
{
    for (size_t i = 0; i < pool->started; i++) {
        while (pool->ends[i].owes_done) {
            if (channel_wait(pool->doorbell.fd, POLLIN, time_to_sleep_ms(pool, SECOND_MS)) == 0)
                on_doorbell(pool);
            receive(pool);
        }
    }
}

static void order_all(struct front_pool *pool, enum message_type type)
{
    for (size_t i = 0; i < pool->started; i++) {
        outbox_add(&pool->ends[i].outbox, &(struct message){type});
        pool->ends[i].owes_done = true;
    }
    await_done(pool);
}

int front_pool_freeze(struct front_pool *pool)
{
    order_all(pool, MESSAGE_FREEZE);
    return pool->error;
}

/* Starting and stopping */

static int open_doorbell(struct doorbell *doorbell)
{
    doorbell->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return doorbell->fd < 0 ? -errno : 0;
}

static int start_thread(struct front_end *end, size_t number)
{
    int error = thread_start(&end->thread, front_run, &end->front);
    char name[16];
    snprintf(name, sizeof name, "front-%u", (uint8_t)number);
    if (!error)
        pthread_setname_np(end->thread, name);
    return error;
}

static int start_front(struct front_pool *pool)
{
    struct front_end *end = &pool->ends[pool->count++];
    struct front *front = &end->front;
    end->pool = pool;
    front->shared = &pool->shared;
    pthread_mutex_init(&front->reading, NULL);
    front->inbox = thread_ring_create();
    end->inbox = thread_ring_create();
    end->outbox = (struct outbox){front->inbox, &front->doorbell};
    front->outbox = (struct outbox){end->inbox, &pool->doorbell};
    int error = open_doorbell(&front->doorbell);
    if (!error)
        error = front->inbox && end->inbox ? start_thread(end, pool->count) : -ENOMEM;
    end->owes_done = !error;
    pool->started += !error;
    return error;
}

int front_pool_start(struct front_pool **result, size_t count, struct loop *loop,
                     struct engine *engine, const struct command_table *table,
                     struct failure *failure)
{
    size_t size = sizeof(struct front_pool) + count * sizeof(struct front_end);
    struct front_pool *pool = *result = aligned_alloc(alignof(struct front_pool), size);
    if (!pool)
        return fail_errno(failure, -ENOMEM, "cannot start the front threads");
    memset(pool, 0, size);
    pool->loop = loop;
    pool->engine = engine;
    pool->shared = (struct front_shared){table, engine_segment(engine), loop, 1, UNSET, UNSET};
    int error = open_doorbell(&pool->doorbell);
    while (!error && pool->count < count)
        error = start_front(pool);
    await_done(pool);
    if (error)
        return fail_errno(failure, error, "cannot start the front threads");
    loop_watch(loop, pool->doorbell.fd, on_doorbell, pool);
    return pool->error ? fail(failure, pool->error, "%s", pool->failure.text) : 0;
}

void front_pool_stop(struct front_pool *pool)
{
    if (!pool)
        return;
    pool->engine = NULL; /* which may have failed to open again */
    order_all(pool, MESSAGE_STOP);
    for (; pool->started > 0; pool->started--)
        pthread_join(pool->ends[pool->started - 1].thread, NULL);
}

void front_pool_destroy(struct front_pool *pool)
{
    if (!pool)
        return;
    for (struct front_end *end = pool->ends; end < pool->ends + pool->count; end++) {
        thread_ring_destroy(end->inbox);
        thread_ring_destroy(end->front.inbox);
        if (end->front.doorbell.fd >= 0)
            close(end->front.doorbell.fd);
    }
    if (pool->doorbell.fd >= 0)
        close(pool->doorbell.fd);
    free(pool);
}

/* Links and permits */

struct front_link *front_pool_adopt(struct front_pool *pool, int fd, SSL_CTX *tls_context,
                                    const struct front_events *events, void *owner)
{
    struct front_end *least = pool->ends;
    for (struct front_end *end = pool->ends; end < pool->ends + pool->count; end++)
        least = end->links < least->links ? end : least;
    struct front_link *link = front_link_open(&least->outbox, fd, tls_context, events, owner);
    least->links += link != NULL;
    return link;
}

uint64_t front_pool_generation(const struct front_pool *pool)
{
    return atomic_load_explicit(&pool->shared.generation, memory_order_relaxed);
}

void front_pool_revoke(struct front_pool *pool)
{
    atomic_fetch_add(&pool->shared.generation, 1);
}

void front_pool_recall(struct front_pool *pool)
{
    front_pool_revoke(pool);
    for (size_t i = 0; i < pool->started; i++) {
        pthread_mutex_lock(&pool->ends[i].front.reading);
        pthread_mutex_unlock(&pool->ends[i].front.reading);
    }
}

static void share(_Atomic int64_t *field, int64_t value)
{
    if (atomic_load_explicit(field, memory_order_relaxed) != value)
        atomic_store(field, value);
}

void front_pool_set_slow_us(struct front_pool *pool, int64_t slow_us)
{
    share(&pool->shared.slow_ns, slow_us < 0 || slow_us > UNSET / US_NS ? UNSET : slow_us * US_NS);
}

void front_pool_hold_time(struct front_pool *pool, int64_t wall_ms)
{
    share(&pool->shared.held_ms, wall_ms);
}

static uint64_t collect(uint64_t *totals, _Atomic uint64_t *counts, _Atomic uint64_t *collected,
                        size_t count)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t more = atomic_load_explicit(&counts[i], memory_order_relaxed) -
                        atomic_load_explicit(&collected[i], memory_order_relaxed);
        totals[i] += more;
        count_up(&collected[i], more);
        sum += more;
    }
    return sum;
}

uint64_t front_pool_collect(struct front_pool *pool,
                            uint64_t commands[TABLE_GROUPS][TABLE_GROUP_ROWS],
                            uint64_t outcomes[STATUSES], struct histogram *latencies)
{
    uint64_t reads = 0;
    for (struct front_end *end = pool->ends; end < pool->ends + pool->count; end++) {
        struct read_counts *counts = &end->front.counts;
        struct read_counts *collected = &end->collected;
        for (size_t group = 0; group < TABLE_GROUPS; group++)
            collect(commands[group], counts->commands[group], collected->commands[group],
                    TABLE_GROUP_ROWS);
        reads += collect(outcomes, counts->outcomes, collected->outcomes, STATUSES);
        collect(latencies->counts, counts->latencies, collected->latencies, HISTOGRAM_BOUNDS + 1);
        collect(&latencies->sum_us, &counts->latency_sum_us, &collected->latency_sum_us, 1);
    }
    return reads;
}
