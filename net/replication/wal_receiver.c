#include "net/replication/wal_receiver.h"

#include "engine/runtime/replica.h"
#include "net/tls/tls_transport.h"

#include <errno.h>

#define ACK_EVERY_MS 40 /* even with nothing new: it is a heartbeat, and prompts a keepalive */

static void on_received(void *owner, struct bytes bytes)
{
    struct wal_receiver *receiver = owner;
    buffer_append(&receiver->in, bytes.data, bytes.size);
    receiver->has_received = true;
}

static void on_sent(void *owner)
{
    (void)owner;
}

static void on_ended(void *owner, int error)
{
    ((struct wal_receiver *)owner)->error = error ? error : -ECONNRESET;
}

bool wal_receiver_open(struct wal_receiver *receiver, struct loop *loop,
                       const struct channel *channel)
{
    static const struct transport_events events = {on_received, on_sent, on_ended};
    *receiver = (struct wal_receiver){
        channel->tls ? tls_transport_open(loop, channel->fd, channel->tls, &events, NULL, receiver)
                     : transport_open(loop, channel->fd, &events, receiver),
        .has_received = true};
    return receiver->transport != NULL;
}

void wal_receiver_close(struct wal_receiver *receiver)
{
    transport_close(receiver->transport);
    buffer_free(&receiver->in);
}

static void take_keepalive(struct wal_receiver *receiver, const struct repl_keepalive *keepalive)
{
    receiver->is_handed_over = keepalive->hands_over;
    if (keepalive->hands_over)
        return;
    receiver->newest = *keepalive;
    if (!receiver->oldest.magic)
        receiver->oldest = *keepalive;
}

/* Returns -EAGAIN if the log can take no more yet. */
static int take_input(struct wal_receiver *receiver, struct engine *engine)
{
    union {
        struct batch_header batch;
        struct repl_keepalive keepalive;
    } head;
    for (struct bytes rest;
         (rest = buffer_from(&receiver->in, receiver->in_used)).size >= sizeof head;
         receiver->in_used += sizeof head) {
        memcpy(&head, rest.data, sizeof head);
        if (head.keepalive.magic == REPL_KEEPALIVE_MAGIC) {
            take_keepalive(receiver, &head.keepalive);
            continue;
        }
        if (!batch_header_intact(&head.batch) || head.batch.size > LOG_BATCH_MAX)
            return -EBADMSG;
        if (rest.size - sizeof head < head.batch.size)
            return 0;
        int error = engine_receive(engine, &head.batch,
                                   (struct bytes){rest.data + sizeof head, head.batch.size});
        if (error)
            return error;
        receiver->in_used += head.batch.size;
    }
    return 0;
}

/* The oldest keepalive is kept too, or a follower that always lags would never get any fresher. */
static void update_staleness(struct wal_receiver *receiver, const struct engine *engine,
                             struct staleness *staleness, int64_t now_ms)
{
    uint64_t applied = engine_applied(engine)->number;
    const struct repl_keepalive *met = applied >= receiver->newest.committed   ? &receiver->newest
                                       : applied >= receiver->oldest.committed ? &receiver->oldest
                                                                               : NULL;
    if (!receiver->oldest.magic || !met)
        return;
    staleness_note_caught_up(staleness, MIN(met->clock_ms, now_ms));
    receiver->oldest = met == &receiver->newest ? (struct repl_keepalive){0} : receiver->newest;
}

/* It is an error if the socket does not take the whole ack. */
static int send_ack(struct wal_receiver *receiver, const struct engine *engine, int64_t now_ms)
{
    uint64_t flag = engine_disk_is_full(engine) ? REPL_ACK_DISK_FULL : 0;
    struct repl_ack ack = {engine_log_synced(engine)->last.number | flag, now_ms};
    if (transport_sending(receiver->transport) ||
        (ack.synced == receiver->acked && ack.clock_ms - receiver->acked_ms < ACK_EVERY_MS))
        return 0;
    receiver->acked = ack.synced;
    receiver->acked_ms = ack.clock_ms;
    int64_t sent =
        transport_send(receiver->transport, (struct bytes){(const char *)&ack, sizeof ack});
    return sent == sizeof ack ? 0 : sent < 0 ? (int)sent : -ENOBUFS;
}

int wal_receiver_advance(struct wal_receiver *receiver, struct engine *engine,
                         struct staleness *staleness, int64_t now_ms)
{
    int error = receiver->in.failed ? -ENOMEM : take_input(receiver, engine);
    bool is_full = error == -EAGAIN;
    if (error && !is_full)
        return error;
    if (receiver->in_used > receiver->in.size / 2) {
        buffer_drop(&receiver->in, receiver->in_used);
        receiver->in_used = 0;
    }
    update_staleness(receiver, engine, staleness, now_ms);
    if (receiver->has_received || is_full)
        receiver->heard_ms = now_ms;
    receiver->has_received = false;
    if (receiver->is_handed_over)
        return 0;
    if (receiver->error)
        return is_full ? 0 : receiver->error;
    transport_set_flow(receiver->transport, is_full ? TRANSPORT_PAUSED : TRANSPORT_FLOWING);
    return now_ms - receiver->heard_ms > REPL_TIMEOUT_MS ? -ETIMEDOUT
                                                         : send_ack(receiver, engine, now_ms);
}
