#include "net/front/messages.h"

#include "shm/base/failure.h"

#define BATCH_FIRST_SIZE (4 * KIB)
/* A longer one would take long to grow, and to reach its consumer. */
#define BATCH_FULL (256 * KIB)
#define ROOM_FOR_SMALL (2 * KIB)
#define RECEIVED_MAX (4 * MIB)

/* Its payload follows it. */
struct message_head {
    void *subject;
    int64_t number;
    uint32_t type, size;
};

static bool add(struct outbox *outbox, const struct message *message, size_t spare)
{
    struct buffer *batch = &outbox->batch;
    struct message_head head = {message->subject, message->number, message->type,
                                (uint32_t)message->payload.size};
    size_t needed = sizeof head + head.size + spare;
    if (!buffer_reserve(batch, batch->capacity ? needed : MAX(needed, BATCH_FIRST_SIZE))) {
        buffer_rewind(batch, batch->size);
        return false;
    }
    buffer_append(batch, &head, sizeof head);
    buffer_append(batch, message->payload.data, head.size);
    return true;
}

void outbox_add(struct outbox *outbox, const struct message *message)
{
    bool has_memory = add(outbox, message, 0);
    INVARIANT(has_memory);
}

bool outbox_try_add(struct outbox *outbox, const struct message *message)
{
    if (outbox->batch.size >= BATCH_FULL)
        outbox_send(outbox);
    return add(outbox, message, ROOM_FOR_SMALL);
}

void outbox_send(struct outbox *outbox)
{
    if (!outbox_is_empty(outbox) && thread_ring_put(outbox->ring, &outbox->batch))
        doorbell_ring(outbox->doorbell);
}

void inbox_receive(struct thread_ring *ring, void (*take)(void *context, const struct message *),
                   void *context)
{
    size_t received = 0;
    for (struct buffer batch; received < RECEIVED_MAX && thread_ring_take(ring, &batch);) {
        struct message_head head;
        for (size_t at = 0; at < batch.size; at += head.size) {
            memcpy(&head, batch.data + at, sizeof head);
            at += sizeof head;
            take(context, &(struct message){
                              head.type, head.subject, head.number, {batch.data + at, head.size}});
        }
        received += batch.size;
        buffer_free(&batch);
    }
}
