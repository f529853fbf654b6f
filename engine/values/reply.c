#include "engine/values/reply.h"

#include "shm/base/failure.h"

#define MOVE_AT_ONCE MIB

void reply_move_back(struct reply *reply, size_t head, size_t start)
{
    struct buffer *out = reply->out;
    if (out->failed)
        return;
    char moved[64];
    size_t size = out->size - head;
    INVARIANT(size <= sizeof moved);
    memcpy(moved, out->data + head, size);
    for (; head - start > MOVE_AT_ONCE; head -= MOVE_AT_ONCE) {
        char *part = out->data + head - MOVE_AT_ONCE;
        memmove(part + size, part, MOVE_AT_ONCE);
        if (!reply_yield(reply))
            return;
    }
    memmove(out->data + start + size, out->data + start, head - start);
    memcpy(out->data + start, moved, size);
}

void reply_list_at(struct reply *reply, size_t start, size_t count)
{
    size_t head = reply->out->size;
    reply_list(reply, count);
    reply_move_back(reply, head, start);
}
