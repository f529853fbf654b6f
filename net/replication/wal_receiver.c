#include "net/replication/wal_receiver.h"

#include "net/server/server.h"

#include <errno.h>

#define ACK_EVERY_MS 40 /* when there is nothing new, to show life and have the clock echoed */

static void on_received(void *owner, struct bytes bytes)
{
    struct wal_receiver *receiver = owner;
    buffer_append(&receiver->in, bytes.data, bytes.size);
    receiver->has_news = true;
}

static void on_sent(void *owner)
{
    (void)owner;
}

static void on_ended(void *owner, int error)
{
    ((struct wal_receiver *)owner)->error = error ? error : -ECONNRESET;
}

bool wal_receiver_open(struct wal_receiver *receiver, struct server *server, int fd)
{
    static const struct transport_events events = {on_received, on_sent, on_ended};
    *receiver = (struct wal_receiver){transport_open(server->loop, fd, &events, receiver),
                                      .has_news = true};
    return receiver->transport != NULL;
}

void wal_receiver_close(struct wal_receiver *receiver)
{
    transport_close(receiver->transport);
    buffer_free(&receiver->in);
}

static void take_note(struct wal_receiver *receiver, const struct wire_note *note)
{
    receiver->is_handed_over = note->hands_over;
    if (note->hands_over)
        return;
    receiver->newest = *note;
    if (!receiver->oldest.magic)
        receiver->oldest = *note;
}

/* Returns -EAGAIN if the log can take no more yet. */
static int take_input(struct wal_receiver *receiver, struct engine *engine)
{
    union {
        struct batch_header batch;
        struct wire_note note;
    } head;
    for (struct bytes rest;
         (rest = buffer_from(&receiver->in, receiver->in_used)).size >= sizeof head;
         receiver->in_used += sizeof head) {
        memcpy(&head, rest.data, sizeof head);
        if (head.note.magic == WIRE_NOTE_MAGIC) {
            take_note(receiver, &head.note);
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

/* The oldest note is kept, or a follower that never quite catches up would never be any fresher. */
static void note_freshness(struct wal_receiver *receiver, struct server *server)
{
    uint64_t applied = engine_applied(server->engine)->number;
    const struct wire_note *met = applied >= receiver->newest.committed   ? &receiver->newest
                                  : applied >= receiver->oldest.committed ? &receiver->oldest
                                                                          : NULL;
    if (!receiver->oldest.magic || !met)
        return;
    replication_was_fresh(server, MIN(met->clock_ms, server->now_ms));
    receiver->oldest = met == &receiver->newest ? (struct wire_note){0} : receiver->newest;
}

/* Should the socket not take so few bytes whole, the connection is given up. */
static int send_ack(struct wal_receiver *receiver, const struct server *server)
{
    struct wire_ack ack = {engine_log_synced(server->engine)->last.number, server->now_ms};
    if (transport_sending(receiver->transport) ||
        (ack.synced == receiver->acked && ack.clock_ms - receiver->acked_ms < ACK_EVERY_MS))
        return 0;
    receiver->acked = ack.synced;
    receiver->acked_ms = ack.clock_ms;
    int64_t sent =
        transport_send(receiver->transport, (struct bytes){(const char *)&ack, sizeof ack});
    return sent == sizeof ack ? 0 : sent < 0 ? (int)sent : -ENOBUFS;
}

int wal_receiver_advance(struct wal_receiver *receiver, struct server *server)
{
    struct engine *engine = server->engine;
    int error = receiver->in.failed ? -ENOMEM : take_input(receiver, engine);
    bool is_full = error == -EAGAIN;
    if (error && !is_full)
        return error;
    if (receiver->in_used > receiver->in.size / 2) {
        buffer_drop(&receiver->in, receiver->in_used);
        receiver->in_used = 0;
    }
    note_freshness(receiver, server);
    if (receiver->has_news || is_full)
        receiver->heard_ms = server->now_ms;
    receiver->has_news = false;
    if (receiver->is_handed_over)
        return 0;
    if (receiver->error)
        return is_full ? 0 : receiver->error;
    transport_set_flow(receiver->transport, is_full ? TRANSPORT_PAUSED : TRANSPORT_FLOWING);
    return server->now_ms - receiver->heard_ms > WIRE_SILENCE_MS ? -ETIMEDOUT
                                                                 : send_ack(receiver, server);
}
