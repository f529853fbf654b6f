#include "shm/base/handover.h"

#include <errno.h>
#include <fcntl.h>

void handover_bytes(struct handover *handover, void *data, size_t size)
{
    if (handover->error || size == 0)
        return;
    if (handover->is_successor)
        handover->error = fread(data, size, 1, handover->file) == 1 ? 0 : -EBADMSG;
    else
        handover->error = fwrite(data, size, 1, handover->file) == 1 ? 0 : -errno;
}

void handover_buffer(struct handover *handover, struct buffer *buffer, size_t offset)
{
    size_t size = buffer->size - offset;
    HANDOVER(handover, size);
    if (handover->error || size == 0)
        return;
    if (handover->is_successor) {
        if (!handover_check(handover, buffer_reserve(buffer, size) ? 0 : -ENOMEM))
            return;
        buffer->size = size;
    }
    handover_bytes(handover, buffer->data + offset, size);
}

void handover_fd(struct handover *handover, int *fd)
{
    HANDOVER(handover, *fd);
    if (!handover->error && *fd >= 0 &&
        fcntl(*fd, F_SETFD, handover->is_successor ? FD_CLOEXEC : 0) < 0)
        handover->error = -errno;
}
