#include "net/tls/channel.h"

#include "net/io/time.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

int channel_wait(int fd, short events, int64_t timeout_ms)
{
    int64_t deadline_ms = time_steady_ms() + timeout_ms;
    for (;;) {
        int ready = poll(&(struct pollfd){fd, events, 0}, 1, (int)MIN(timeout_ms, INT32_MAX));
        if (ready > 0 || (ready < 0 && errno != EINTR))
            return ready > 0 ? 0 : -errno;
        if (ready == 0 && timeout_ms <= INT32_MAX)
            return -ETIMEDOUT;
        int64_t left_ms = deadline_ms - time_steady_ms();
        timeout_ms = MAX(left_ms, 0);
    }
}

int channel_secure(struct channel *channel, SSL_CTX *context, const char *host, int64_t timeout_ms)
{
    if (!context)
        return 0;
    if (!channel->tls)
        channel->tls = host ? tls_new_client(context, channel->fd, host)
                            : tls_new_server(context, channel->fd);
    if (!channel->tls)
        return -ENOMEM;
    int64_t end_ms = time_steady_ms() + timeout_ms;
    int error;
    while ((error = tls_handshake(channel->tls)) == -EAGAIN) {
        int64_t left_ms = end_ms - time_steady_ms();
        error =
            left_ms > 0 ? channel_wait(channel->fd, channel->tls->awaited, left_ms) : -ETIMEDOUT;
        if (error)
            break;
    }
    return error;
}

static int64_t result_of(ssize_t size)
{
    return size >= 0 ? size : errno == EINTR ? -EAGAIN : -errno;
}

int64_t channel_send(const struct channel *channel, struct bytes bytes)
{
    return channel->tls
               ? tls_write(channel->tls, bytes)
               : result_of(send(channel->fd, bytes.data, bytes.size, MSG_DONTWAIT | MSG_NOSIGNAL));
}

int64_t channel_receive(const struct channel *channel, void *data, size_t size)
{
    return channel->tls ? tls_read(channel->tls, data, size)
                        : result_of(recv(channel->fd, data, size, MSG_DONTWAIT));
}

void channel_close(struct channel *channel)
{
    tls_free(channel->tls);
    if (channel->fd >= 0)
        close(channel->fd);
    *channel = (struct channel){.fd = -1};
}
