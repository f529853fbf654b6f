#include "engine/reply.h"

void reply_list_at(struct reply *reply, size_t start, size_t count)
{
    struct buffer *out = reply->out;
    size_t end = out->size;
    reply_list(reply, count);
    if (out->failed)
        return;
    char header[32];
    size_t header_size = out->size - end;
    memcpy(header, out->data + end, header_size);
    memmove(out->data + start + header_size, out->data + start, end - start);
    memcpy(out->data + start, header, header_size);
}
