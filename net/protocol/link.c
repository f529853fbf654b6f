#include "net/protocol/link.h"

#include "net/io/tcp.h"
#include "net/io/time.h"
#include "net/protocol/binary.h"
#include "net/protocol/local.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#define RECEIVE_MIN (16 * KIB)
#define LOOK_AROUND_EVERY_MS 1000

/* A server that turns a connection away does so by an error in RESP, which goes to `refusal`. */
static int greet(struct link *link, struct refusal *refusal)
{
    link->pid = getpid();
    struct buffer out = {0};
    struct buffer in = {0};
    binary_put_hello(&out, BINARY_VERSION);
    int error = out.failed ? -ENOMEM : 0;
    while (!error && in.size < BINARY_HELLO_SIZE)
        error = link_exchange(link, &out, &in, true);
    bool is_refused = link_read_refusal(buffer_from(&in, 0), refusal);
    if (is_refused ||
        (!error && (in.size > BINARY_HELLO_SIZE || binary_read_hello(in.data) != BINARY_VERSION)))
        error = -EPROTO;
    buffer_free(&out);
    buffer_free(&in);
    return error;
}

bool link_read_refusal(struct bytes said, struct refusal *refusal)
{
    struct bytes start = BYTES("-ERR ");
    if (said.size < start.size || memcmp(said.data, start.data, start.size) != 0)
        return false;
    size_t size = 0;
    for (const char *at = said.data + start.size;
         at < said.data + said.size && *at >= ' ' && *at <= '~' && size + 1 < sizeof refusal->text;)
        refusal->text[size++] = *at++;
    refusal->text[size] = 0;
    return true;
}

int link_greet(struct link *link)
{
    return greet(link, &(struct refusal){0});
}

static int connect_to(struct link *link, const struct addrinfo *address)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    link->channel = (struct channel){fd};
    if (fd < 0)
        return -errno;
    tcp_set_options(fd);
    if (connect(fd, address->ai_addr, address->ai_addrlen) < 0 && errno != EINPROGRESS)
        return -errno;
    int error = channel_wait(fd, POLLOUT, link->timeout_ms);
    int outcome = 0;
    getsockopt(fd, SOL_SOCKET, SO_ERROR, &outcome, &(socklen_t){sizeof outcome});
    return error ? error : -outcome;
}

static int dial(struct link *link, const char *host, uint16_t port, bool greets,
                struct failure *failure)
{
    char service[8];
    snprintf(service, sizeof service, "%u", port);
    struct addrinfo *addresses;
    int error =
        getaddrinfo(host, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &addresses);
    if (error)
        return fail(failure, -EHOSTUNREACH, "cannot find host '%s': %s", host, gai_strerror(error));
    for (const struct addrinfo *address = addresses; address; address = address->ai_next) {
        struct refusal refusal = {0};
        if (!(error = connect_to(link, address)) &&
            !(error = channel_secure(&link->channel, link->tls_context, host, link->timeout_ms)) &&
            !(error = greets ? greet(link, &refusal) : 0))
            break;
        const struct tls *tls = link->channel.tls;
        bool has_answered = refusal.text[0] || (tls && tls->problem[0]);
        fail(failure, error, "cannot connect to %s port %u: %s", host, port,
             refusal.text[0] ? refusal.text : tls_problem(tls, error));
        link_close(link);
        if (has_answered) /* another address would only hide the cause */
            break;
    }
    freeaddrinfo(addresses);
    if (!error && link->channel.tls)
        tls_read_ahead(link->channel.tls);
    return error;
}

int link_connect_tcp(struct link *link, const char *host, uint16_t port, struct failure *failure)
{
    return dial(link, host, port, true, failure);
}

int link_connect_for_resp(struct link *link, const char *host, uint16_t port,
                          struct failure *failure)
{
    return dial(link, host, port, false, failure);
}

int link_call(struct link *link, const char *const *words, struct buffer *in, struct buffer *values)
{
    struct buffer out = {0};
    binary_begin_request(&out, 0, OPCODE_BY_NAME);
    for (; *words; words++)
        binary_format.text(&out, bytes_of(*words));
    binary_end_frame(&out, 0);
    int result = out.failed ? -ENOMEM : 0;
    while (result == 0 && binary_frame_size(buffer_from(in, 0)) == 0)
        result = link_exchange(link, &out, in, true);
    if (result == 0)
        result = binary_decode_reply(buffer_from(in, 0), &(uint32_t){0}, values);
    const hotshelf_value *reply = (const hotshelf_value *)values->data;
    if (result == 0 && reply->type == HOTSHELF_ERROR)
        result = (int)status_of_error((struct bytes){reply->bytes.data, reply->bytes.size});
    buffer_free(&out);
    return result;
}

int link_ask(struct link *link, const char *const *words, char **text)
{
    struct buffer in = {0};
    struct buffer values = {0};
    int result = link_call(link, words, &in, &values);
    const hotshelf_value *reply = (const hotshelf_value *)values.data;
    if (result == 0 && text && reply->type == HOTSHELF_BYTES &&
        !(*text = strndup(reply->bytes.data, reply->bytes.size)))
        result = -ENOMEM;
    buffer_free(&in);
    buffer_free(&values);
    return result;
}

int link_log_in(struct link *link, const char *tenant, const char *token)
{
    return link_ask(link, (const char *[]){"AUTH", tenant, token, NULL}, NULL);
}

bool link_usable(const struct link *link)
{
    return link->channel.fd >= 0 && link->pid == getpid() &&
           channel_wait(link->channel.fd, POLLRDHUP, 0) == -ETIMEDOUT;
}

void link_close(struct link *link)
{
    ring_pair_close(&link->rings);
    channel_close(&link->channel);
}

/* These four return a count of bytes, which is zero where they would have had to wait. */

static int64_t unless_blocked(int64_t result)
{
    return result == -EAGAIN ? 0 : result;
}

static int64_t socket_receive(struct link *link, void *data, size_t size)
{
    int64_t result = channel_receive(&link->channel, data, size);
    return result == 0 ? -ECONNRESET : unless_blocked(result);
}

static int64_t send_some(struct link *link, struct bytes bytes)
{
    if (!link->rings.region)
        return unless_blocked(channel_send(&link->channel, bytes));
    int64_t size = ring_pair_write(&link->rings, bytes);
    if (size > 0 && ring_pair_should_wake(&link->rings, RING_BYTES))
        local_ring_doorbell(link->channel.fd);
    return size;
}

static int64_t receive_some(struct link *link, struct buffer *in)
{
    if (link->rings.region) {
        int64_t size = ring_pair_read(&link->rings, in);
        if (size > 0 && ring_pair_should_wake(&link->rings, RING_ROOM))
            local_ring_doorbell(link->channel.fd);
        return size;
    }
    if (!buffer_reserve(in, RECEIVE_MIN))
        return -ENOMEM;
    int64_t size = socket_receive(link, in->data + in->size, in->capacity - in->size);
    in->size += (size_t)MAX(size, 0);
    return size;
}

static int wait_on_socket(struct link *link, short events, int64_t timeout_ms)
{
    int64_t end_ms = time_steady_ms() + timeout_ms;
    while (link->is_forsaken && timeout_ms > LOOK_AROUND_EVERY_MS) {
        int error = channel_wait(link->channel.fd, events, LOOK_AROUND_EVERY_MS);
        if (error != -ETIMEDOUT || link->is_forsaken(link))
            return error;
        timeout_ms = end_ms - time_steady_ms();
    }
    return channel_wait(link->channel.fd, events, MAX(timeout_ms, 0));
}

static int wait_for_server(struct link *link, bool for_room)
{
    int64_t timeout_ms = link->timeout_ms + link->patience_ms;
    if (!link->rings.region)
        return wait_on_socket(link, for_room ? POLLIN | POLLOUT : POLLIN, timeout_ms);
    if (!ring_pair_sleep(&link->rings, for_room ? RING_BYTES | RING_ROOM : RING_BYTES))
        return 0;
    int error = channel_wait(link->channel.fd, POLLIN, timeout_ms);
    char doorbells[64];
    return error ? error : (int)MIN(socket_receive(link, doorbells, sizeof doorbells), 0);
}

int link_exchange(struct link *link, struct buffer *out, struct buffer *in, bool await)
{
    size_t sent = 0;
    size_t had = in->size;
    int64_t result = 0;
    while (result >= 0 && (sent < out->size || (await && in->size == had))) {
        result = sent < out->size ? send_some(link, buffer_from(out, sent)) : 0;
        sent += (size_t)MAX(result, 0);
        if (result == 0)
            result = receive_some(link, in);
        if (result == 0)
            result = wait_for_server(link, sent < out->size);
    }
    /* What the server said before it went is still worth having. */
    while (result < 0 && receive_some(link, in) > 0)
        continue;
    buffer_drop(out, out->size);
    return (int)MIN(result, 0);
}
