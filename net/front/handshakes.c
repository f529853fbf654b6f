#include "net/front/handshakes.h"

#include "net/io/time.h"
#include "net/tls/channel.h"
#include "net/tls/tls_transport.h"

#include <poll.h>

#define HANDSHAKE_TIMEOUT_MS 10000
#define BEGUN_MAX 128     /* each may hold some 200 KiB */
#define BEGUN_SAFE_MS 300 /* for a round trip, before it may be dropped to make room */
#define TURN_NS MS_NS     /* after which no further step is begun */
#define REST_FACTOR 3
#define BUSY_WITHIN_MS 50
#define ABANDONED_AFTER_MS 100

void handshakes_init(struct handshakes *handshakes)
{
    TAILQ_INIT(&handshakes->all);
    TAILQ_INIT(&handshakes->begun);
    TAILQ_INIT(&handshakes->waiting);
}

void handshakes_add(struct connection *connection)
{
    queue_add(&connection->front->handshakes.all, &connection->in_handshakes);
}

void handshakes_remove(struct connection *connection)
{
    struct handshakes *handshakes = &connection->front->handshakes;
    handshakes->begun_count -= connection->in_begun.queued;
    queue_remove(&handshakes->all, &connection->in_handshakes);
    queue_remove(&handshakes->begun, &connection->in_begun);
    queue_remove(&handshakes->waiting, &connection->in_waiting);
}

void handshakes_note_step(void *owner)
{
    struct connection *connection = owner;
    struct queue *waiting = &connection->front->handshakes.waiting;
    if (!connection->in_handshakes.queued || connection->in_waiting.queued)
        return;
    if (connection->in_begun.queued)
        queue_insert_after(waiting, NULL, &connection->in_waiting);
    else
        queue_add(waiting, &connection->in_waiting);
}

static void drop(struct connection *connection, const char *cause)
{
    handshakes_remove(connection);
    if (connection->state == CONNECTION_OPEN)
        connection_tell(connection, MESSAGE_REFUSED, 0, bytes_of(cause));
    connection_break(connection, -ETIMEDOUT);
}

/* Under load, clients time out and try again. Serving those that have left would keep it so. */
static bool is_abandoned(const struct connection *connection)
{
    return !connection->in_begun.queued &&
           connection->front->now_ms - connection->opened_ms >= ABANDONED_AFTER_MS &&
           channel_wait(connection->fd, POLLRDHUP, 0) == 0;
}

static void step(struct connection *connection)
{
    struct front *front = connection->front;
    struct handshakes *handshakes = &front->handshakes;
    bool has_gone = connection->state == CONNECTION_BROKEN || is_abandoned(connection);
    queue_remove(&handshakes->waiting, &connection->in_waiting);
    if (!connection->in_begun.queued) {
        queue_add(&handshakes->begun, &connection->in_begun);
        handshakes->begun_count++;
        connection->begun_ms = front->now_ms;
    }
    int error = has_gone ? -ECONNRESET : tls_transport_step(connection->transport);
    if (error == -EAGAIN)
        return;
    handshakes_remove(connection);
    connection_mark_dirty(connection);
    if (!error) {
        connection_tell(connection, MESSAGE_SECURED, 0, tls_peer_name(connection->tls));
        return;
    }
    if (error == TLS_FAILED)
        connection_tell(connection, MESSAGE_REFUSED, 0,
                        bytes_of(tls_problem(connection->tls, error)));
    if (error == TLS_FAILED && connection->state == CONNECTION_OPEN)
        connection->state = CONNECTION_REFUSED; /* the client is still to get the cause */
    else
        connection_break(connection, error);
}

/* Whether the next step would begin one handshake too many. */
static bool needs_room(const struct handshakes *handshakes)
{
    return handshakes->begun_count == BEGUN_MAX &&
           !CONNECTION_OF(TAILQ_FIRST(&handshakes->waiting), in_waiting)->in_begun.queued;
}

static int64_t step_due_ms(const struct handshakes *handshakes)
{
    if (TAILQ_EMPTY(&handshakes->waiting))
        return UNSET;
    int64_t room_ms =
        needs_room(handshakes)
            ? CONNECTION_OF(TAILQ_FIRST(&handshakes->begun), in_begun)->begun_ms + BEGUN_SAFE_MS
            : 0;
    return MAX(room_ms, handshakes->rest_until_ns / MS_NS);
}

static int64_t timeout_due_ms(const struct handshakes *handshakes)
{
    const struct queue_link *oldest = TAILQ_FIRST(&handshakes->all);
    return oldest ? OWNER_OF(oldest, const struct connection, in_handshakes)->opened_ms +
                        HANDSHAKE_TIMEOUT_MS
                  : UNSET;
}

void handshakes_run(struct front *front)
{
    struct handshakes *handshakes = &front->handshakes;
    while (timeout_due_ms(handshakes) <= front->now_ms)
        drop(CONNECTION_OF(TAILQ_FIRST(&handshakes->all), in_handshakes),
             "the client has not finished the handshake in 10 s");
    if (step_due_ms(handshakes) > front->now_ms)
        return;
    bool is_busy = front->now_ms - front->served_ms < BUSY_WITHIN_MS;
    int64_t began_ns = time_steady_ns();
    /* Time in which the thread was preempted, or frozen, must not earn it a rest. */
    int64_t used_ns = time_ns(CLOCK_THREAD_CPUTIME_ID);
    int64_t spent_ns = 0;
    while (spent_ns < TURN_NS && step_due_ms(handshakes) <= front->now_ms) {
        if (needs_room(handshakes))
            drop(CONNECTION_OF(TAILQ_FIRST(&handshakes->begun), in_begun),
                 "too many handshakes are under way, and this was the slowest");
        step(CONNECTION_OF(TAILQ_FIRST(&handshakes->waiting), in_waiting));
        spent_ns = time_ns(CLOCK_THREAD_CPUTIME_ID) - used_ns;
    }
    if (is_busy) /* rests add up, so that short ones count too */
        handshakes->rest_until_ns =
            MAX(handshakes->rest_until_ns, began_ns) + (1 + REST_FACTOR) * spent_ns;
}

int64_t handshakes_due_ms(const struct front *front)
{
    int64_t step_ms = step_due_ms(&front->handshakes);
    int64_t timeout_ms = timeout_due_ms(&front->handshakes);
    return MIN(step_ms, timeout_ms);
}
