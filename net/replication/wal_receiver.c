#include "net/replication/wal_receiver.h"

#include "net/server/server.h"

#include <errno.h>

#define ACK_EVERY_MS 40 /* when there is nothing new, to show life and have the clock echoed */

static void on_received(void *owner, struct bytes bytes)
{
    struct inflow *inflow = owner;
    buffer_append(&inflow->in, bytes.data, bytes.size);
    inflow->has_news = true;
}

static void on_sent(void *owner)
{
    (void)owner;
}

static void on_ended(void *owner, int error)
{
    ((struct inflow *)owner)->error = error ? error : -ECONNRESET;
}

bool inflow_open(struct inflow *inflow, struct server *server, int fd)
{
    static const struct stream_events events = {on_received, on_sent, on_ended};
    *inflow = (struct inflow){stream_open(server->loop, fd, &events, inflow), .has_news = true};
    return inflow->stream != NULL;
}

void inflow_close(struct inflow *inflow)
{
    stream_close(inflow->stream);
    buffer_free(&inflow->in);
}

static void take_note(struct inflow *inflow, const struct wire_note *note)
{
    inflow->is_handed_over = note->hands_over;
    if (note->hands_over)
        return;
    inflow->newest = *note;
    if (!inflow->oldest.magic)
        inflow->oldest = *note;
}

/* Returns -EAGAIN if the log can take no more yet. */
static int take_input(struct inflow *inflow, struct log *log)
{
    union {
        struct batch_header batch;
        struct wire_note note;
    } head;
    for (struct bytes rest; (rest = buffer_from(&inflow->in, inflow->in_used)).size >= sizeof head;
         inflow->in_used += sizeof head) {
        memcpy(&head, rest.data, sizeof head);
        if (head.note.magic == WIRE_NOTE_MAGIC) {
            take_note(inflow, &head.note);
            continue;
        }
        if (!batch_header_intact(&head.batch) || head.batch.size > LOG_BATCH_MAX)
            return -EBADMSG;
        if (rest.size - sizeof head < head.batch.size)
            return 0;
        int error =
            log_receive(log, &head.batch, (struct bytes){rest.data + sizeof head, head.batch.size});
        if (error)
            return error;
        inflow->in_used += head.batch.size;
    }
    return 0;
}

/* The oldest note is kept, or a follower that never quite catches up would never be any fresher. */
static void note_freshness(struct inflow *inflow, struct server *server)
{
    uint64_t applied = server->engine.applier.applied.number;
    const struct wire_note *met = applied >= inflow->newest.committed   ? &inflow->newest
                                  : applied >= inflow->oldest.committed ? &inflow->oldest
                                                                        : NULL;
    if (!inflow->oldest.magic || !met)
        return;
    replication_was_fresh(server, MIN(met->clock_ms, server->engine.steady_ms));
    inflow->oldest = met == &inflow->newest ? (struct wire_note){0} : inflow->newest;
}

/* Should the socket not take so few bytes whole, the connection is given up. */
static int send_ack(struct inflow *inflow, const struct engine *engine)
{
    struct wire_ack ack = {engine->writer.log.synced.last.number, engine->steady_ms};
    if (stream_sending(inflow->stream) ||
        (ack.synced == inflow->acked && ack.clock_ms - inflow->acked_ms < ACK_EVERY_MS))
        return 0;
    inflow->acked = ack.synced;
    inflow->acked_ms = ack.clock_ms;
    int64_t sent = stream_send(inflow->stream, (struct bytes){(const char *)&ack, sizeof ack});
    return sent == sizeof ack ? 0 : sent < 0 ? (int)sent : -ENOBUFS;
}

int inflow_advance(struct inflow *inflow, struct server *server)
{
    struct engine *engine = &server->engine;
    int error = inflow->in.failed ? -ENOMEM : take_input(inflow, &engine->writer.log);
    bool is_full = error == -EAGAIN;
    if (error && !is_full)
        return error;
    if (inflow->in_used > inflow->in.size / 2) {
        buffer_drop(&inflow->in, inflow->in_used);
        inflow->in_used = 0;
    }
    note_freshness(inflow, server);
    if (inflow->has_news || is_full)
        inflow->heard_ms = engine->steady_ms;
    inflow->has_news = false;
    if (inflow->is_handed_over)
        return 0;
    if (inflow->error)
        return is_full ? 0 : inflow->error;
    stream_set_flow(inflow->stream, is_full ? STREAM_PAUSED : STREAM_FLOWING);
    return engine->steady_ms - inflow->heard_ms > WIRE_SILENCE_MS ? -ETIMEDOUT
                                                                  : send_ack(inflow, engine);
}
