#include "engine/reply.h"

#include "shm/failure.h"

void reply_move_back(struct reply *reply, size_t head, size_t start)
{
    struct buffer *out = reply->out;
    if (out->failed)
        return;
    char moved[64];
    size_t size = out->size - head;
    INVARIANT(size <= sizeof moved);
    memcpy(moved, out->data + head, size);
    memmove(out->data + start + size, out->data + start, head - start);
    memcpy(out->data + start, moved, size);
}

void reply_list_at(struct reply *reply, size_t start, size_t count)
{
    size_t head = reply->out->size;
    reply_list(reply, count);
    reply_move_back(reply, head, start);
}

void reply_each_of_record(struct reply *reply, const struct reply_key *keys,
                          const hotshelf_value *values, size_t count, size_t more)
{
    (keys ? reply_map : reply_list)(reply, count + more);
    for (size_t i = 0; i < count; i++) {
        const hotshelf_value *value = &values[i];
        if (keys)
            reply_text(reply, (struct bytes){keys[i].text, keys[i].size});
        if (value->type == HOTSHELF_INTEGER)
            reply_integer(reply, value->integer);
        else if (value->type == HOTSHELF_BYTES)
            reply_text(reply, (struct bytes){value->bytes.data, value->bytes.size});
        else if (value->type == HOTSHELF_DECIMAL)
            reply_decimal(reply, value->decimal.units, value->decimal.scale);
        else
            reply_null(reply);
    }
}
