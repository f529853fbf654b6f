#include "net/front/front.h"

#include "net/front/front_reads.h"
#include "net/front/handshakes.h"
#include "net/io/time.h"
#include "net/tls/channel.h"

#include <poll.h>
#include <sys/eventfd.h>

#define SLEEP_MAX_MS (3600 * SECOND_MS)

static void report(struct front *front, int error, const struct failure *failure)
{
    outbox_add(&front->outbox, &(struct message){MESSAGE_DONE, NULL, error,
                                                 error ? bytes_of(failure->text) : BYTES("")});
}

static void freeze(struct front *front)
{
    struct failure failure;
    int error = 0;
    if (front->state == FRONT_RUNNING) {
        /* A connection with TLS is not handed over, so this is the last chance for its replies. */
        connections_flush(front);
        loop_submit(front->loop);
        error = loop_freeze(front->loop);
        connections_freeze(front);
    }
    front->state = FRONT_FROZEN;
    report(front, error ? fail_errno(&failure, error, "cannot stop a front thread's loop") : 0,
           &failure);
}

static void obey(void *context, const struct message *message)
{
    struct front *front = context;
    struct connection *connection = message->subject;
    if (message->type == MESSAGE_STOP) {
        front->state = FRONT_STOPPED;
    } else if (message->type == MESSAGE_FREEZE) {
        freeze(front);
    } else if (message->type == MESSAGE_OPEN) {
        if (connection_open(front, connection, handshakes_note_step) && connection->tls)
            handshakes_add(connection);
    } else if (message->type == MESSAGE_CLOSE) {
        handshakes_remove(connection);
        connection_close(connection);
    } else if (front->state == FRONT_RUNNING) {
        connection_obey(connection, message);
    }
}

static bool on_doorbell(void *context)
{
    eventfd_read(((struct front *)context)->doorbell.fd, &(eventfd_t){0});
    return true;
}

/* Arms the doorbell, if it returns more than zero. */
static int64_t time_to_sleep_ms(struct front *front, int64_t due_ms)
{
    int64_t sleep_ms = due_ms - time_steady_ms();
    sleep_ms = MIN(sleep_ms, outbox_is_empty(&front->outbox) ? SLEEP_MAX_MS : OUTBOX_RETRY_MS);
    if (sleep_ms <= 0)
        return 0;
    doorbell_arm(&front->doorbell);
    return thread_ring_is_empty(front->inbox) ? sleep_ms : 0;
}

static int take_turn(struct front *front)
{
    int64_t reads_ms = front_reads_due_ms(front->reads);
    int64_t handshakes_ms = handshakes_due_ms(front), connections_ms = connections_due_ms(front);
    int64_t due_ms = MIN(reads_ms, MIN(handshakes_ms, connections_ms));
    int error = loop_run(front->loop, time_to_sleep_ms(front, due_ms));
    doorbell_disarm(&front->doorbell);
    front->now_ms = time_steady_ms();
    inbox_receive(front->inbox, obey, front);
    if (error || front->state != FRONT_RUNNING)
        return error;
    front_reads_run(front->reads);
    connections_flush(front);
    outbox_send(&front->outbox);
    if (handshakes_due_ms(front) > front->now_ms)
        return 0;
    loop_submit(front->loop);
    handshakes_run(front);
    connections_flush(front);
    outbox_send(&front->outbox);
    return 0;
}

/* When its loop is not to be run again. The writer may still close connections. */
static void await_stop(struct front *front)
{
    while (front->state != FRONT_STOPPED) {
        outbox_send(&front->outbox);
        if (channel_wait(front->doorbell.fd, POLLIN, time_to_sleep_ms(front, UNSET)) == 0)
            on_doorbell(front);
        inbox_receive(front->inbox, obey, front);
    }
}

static int set_up(struct front *front, struct failure *failure)
{
    TAILQ_INIT(&front->connections);
    TAILQ_INIT(&front->ready);
    TAILQ_INIT(&front->dirty);
    TAILQ_INIT(&front->backlogged);
    TAILQ_INIT(&front->holding);
    handshakes_init(&front->handshakes);
    front->reads = front_reads_create(front);
    if (!front->reads)
        return fail_errno(failure, -ENOMEM, "cannot start a front thread");
    int error = loop_create_for_sockets(&front->loop, front->shared->writer_loop, failure);
    if (!error)
        loop_watch(front->loop, front->doorbell.fd, on_doorbell, front);
    return error;
}

void *front_run(void *context)
{
    struct front *front = context;
    struct failure failure;
    int error = set_up(front, &failure);
    report(front, error, &failure);
    outbox_send(&front->outbox);
    while (!error && front->state == FRONT_RUNNING)
        if ((error = take_turn(front)))
            report(front, fail_errno(&failure, error, "a front thread's loop failed"), &failure);
    front->state = MAX(front->state, FRONT_FROZEN);
    await_stop(front);
    if (front->loop)
        loop_destroy(front->loop);
    front_reads_destroy(front->reads);
    report(front, 0, NULL);
    for (outbox_send(&front->outbox); !outbox_is_empty(&front->outbox); outbox_send(&front->outbox))
        poll(NULL, 0, OUTBOX_RETRY_MS);
    return NULL;
}
