/*
 * All that passes between the writer and a front thread, besides struct front_shared. Messages go
 * in batches, one for a turn, and arrive in order.
 *
 * The writer keeps every session, and is the authority on it. A front thread moves the bytes. It
 * forwards all input, unless it holds a *permit*: the writer's word that it has answered all the
 * input so far, and that the session is in no state that a read would need to know of. With one,
 * the front answers reads itself. At the first request that it cannot answer, it gives the permit
 * up, and forwards that and all behind it. So replies stay in order, and a read behind a write of
 * the same connection runs on the writer, after that write.
 *
 * A client that never pauses makes every permit stale, as more input is always on its way. So after
 * a stale one the front keeps new input back and asks again. The writer answers within a turn.
 */
#pragma once

#include "engine/command/rights.h"
#include "shm/ring/thread_ring.h"

enum message_type {
    /* From the writer. The subject is a struct connection, or null for the last two. */
    MESSAGE_OPEN,
    MESSAGE_OUTPUT, /* bytes to send */
    MESSAGE_CREDIT, /* input may be received until `number` bytes have been forwarded */
    MESSAGE_PERMIT, /* a struct read_permit. It holds if just `number` bytes have been forwarded */
    MESSAGE_NO_PERMIT,
    MESSAGE_DRAIN,  /* ends any permit, and asks for MESSAGE_DRAINED once all output has left */
    MESSAGE_FINISH, /* as transport_finish() */
    MESSAGE_CLOSE,
    MESSAGE_FREEZE, /* as loop_freeze(), forwarding all input that it has */
    MESSAGE_STOP,

    /* To the writer. The subject is a struct front_link, or null for the last two. */
    MESSAGE_SECURED, /* the handshake is over. The name in the client's certificate, if any */
    MESSAGE_REFUSED, /* the handshake has failed. The cause, in words */
    MESSAGE_INPUT,   /* bytes. At least `number` bytes of all output have been passed on */
    MESSAGE_ASK,     /* for a permit or its denial, until which it forwards nothing */
    MESSAGE_DRAINED,
    MESSAGE_HOLDS,  /* `number` bytes of output wait for a client that is slow to take them */
    MESSAGE_ENDED,  /* `number` is as for `ended` in struct transport_events */
    MESSAGE_CLOSED, /* the last of its subject, which the writer now frees */
    MESSAGE_COUNTS, /* for engine_add_counts() */
    MESSAGE_DONE,   /* with starting, freezing or stopping. Or an error in `number`, and its text */
};

struct message {
    enum message_type type;
    void *subject;
    int64_t number;
    struct bytes payload;
};

struct read_permit {
    uint64_t generation; /* see struct front_shared */
    const struct reply_format *format;
    uint32_t max_staleness_ms;
    uint32_t rights;
    uint8_t tenant_size; /* zero where there are no tenants */
    char tenant[TENANT_NAME_MAX];
};

struct outbox {
    struct thread_ring *ring;
    struct doorbell *doorbell; /* the consumer's */
    struct buffer batch;
};

/* For a message that is small, and cannot be done without. */
void outbox_add(struct outbox *outbox, const struct message *message);

/* For any other. False if there is no memory for it. */
bool outbox_try_add(struct outbox *outbox, const struct message *message);

/* Sends the batch. If the ring is full, the batch stays, and this must soon be called again. */
void outbox_send(struct outbox *outbox);

#define OUTBOX_RETRY_MS 1

static inline bool outbox_is_empty(const struct outbox *outbox)
{
    return outbox->batch.size == 0;
}

/* Hands over the messages that have come, or a few megabytes of them. */
void inbox_receive(struct thread_ring *ring, void (*take)(void *context, const struct message *),
                   void *context);
