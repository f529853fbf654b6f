#include "net/tls/tls_transport.h"

#include "net/io/loop_methods.h"

#include <stdlib.h>

#define SEND_MAX (TRANSPORT_SEND_MAX / 2) /* so that the socket takes all the records at once */
#define RECORD_OVERHEAD 32
#define OUTGOING_KEPT_MAX (4 * KIB)

struct tls_transport {
    struct transport base;
    struct transport *socket;
    struct tls *tls;
    const struct transport_events *events;
    void (*has_step)(void *owner);
    void *owner;
    enum { STAGE_HANDSHAKE, STAGE_OPEN, STAGE_ENDED } stage;
    enum transport_flow flow; /* that the owner has asked for */
    struct buffer held;       /* what has come for the handshake's next step */
    bool is_end_held;         /* the socket's input has ended after that */
    bool is_finishing;
};

static struct tls_transport *layer_of(struct transport *base)
{
    return OWNER_OF(base, struct tls_transport, base);
}

/* Passes on what TLS has written, unless the socket is busy. */
static int send_records(struct tls_transport *layer)
{
    struct buffer *outgoing = &layer->tls->outgoing;
    int64_t sent = outgoing->size > 0 ? transport_send(layer->socket, buffer_from(outgoing, 0)) : 0;
    if (sent > 0)
        buffer_drop(outgoing, (size_t)sent);
    if (outgoing->size == 0 && outgoing->capacity > OUTGOING_KEPT_MAX)
        buffer_free(outgoing);
    if (layer->is_finishing && !transport_sending(layer->socket)) {
        layer->is_finishing = false;
        transport_finish(layer->socket);
    }
    return (int)MIN(sent, 0);
}

static void end(struct tls_transport *layer, int error)
{
    layer->stage = STAGE_ENDED;
    layer->events->ended(layer->owner, error);
}

static void decrypt(struct tls_transport *layer, struct bytes bytes)
{
    layer->tls->incoming = bytes;
    char text[TLS_RECORD_MAX]; /* has room for any record, so TLS keeps no part of one back */
    int64_t size = -EAGAIN;
    while (layer->tls->incoming.size > 0 && (size = tls_read(layer->tls, text, sizeof text)) > 0) {
        if (layer->flow == TRANSPORT_READ_ONCE)
            layer->flow = TRANSPORT_PAUSED;
        layer->events->received(layer->owner, (struct bytes){text, (size_t)size});
    }
    layer->tls->incoming = (struct bytes){0};
    int error = layer->tls->outgoing.size > 0 ? send_records(layer) : 0; /* such as an alert */
    if (error || (size <= 0 && size != -EAGAIN))
        end(layer, error ? error : (int)size);
    else if (layer->flow == TRANSPORT_READ_ONCE) /* its record is not yet whole */
        transport_set_flow(layer->socket, TRANSPORT_READ_ONCE);
}

static void on_received(void *owner, struct bytes bytes)
{
    struct tls_transport *layer = owner;
    if (layer->stage == STAGE_OPEN) {
        decrypt(layer, bytes);
    } else if (layer->stage == STAGE_HANDSHAKE) {
        buffer_append(&layer->held, bytes.data, bytes.size);
        layer->has_step(layer->owner);
    }
}

static void on_sent(void *owner)
{
    struct tls_transport *layer = owner;
    int error = send_records(layer);
    if (error)
        end(layer, error);
    else if (!transport_sending(layer->socket))
        layer->events->sent(layer->owner);
}

static void on_ended(void *owner, int error)
{
    struct tls_transport *layer = owner;
    if (layer->stage == STAGE_HANDSHAKE && layer->held.size > 0 && !error)
        layer->is_end_held = true;
    else
        end(layer, error);
}

int tls_transport_step(struct transport *transport)
{
    struct tls_transport *layer = layer_of(transport);
    struct buffer held = layer->held;
    layer->held = (struct buffer){0};
    layer->tls->incoming = buffer_from(&held, 0);
    int error = held.failed ? -ENOMEM : tls_handshake(layer->tls);
    int send_error = send_records(layer);
    error = send_error ? send_error : error == -EAGAIN && layer->is_end_held ? -ECONNRESET : error;
    if (error != -EAGAIN)
        layer->stage = error ? STAGE_ENDED : STAGE_OPEN;
    transport_set_flow(layer->socket, error == -EAGAIN ? TRANSPORT_READ_ONCE : layer->flow);
    if (!error)
        decrypt(layer, layer->tls->incoming);
    if (layer->is_end_held)
        end(layer, 0);
    layer->tls->incoming = (struct bytes){0};
    buffer_free(&held);
    return error;
}

static void set_flow(struct transport *base, enum transport_flow flow)
{
    struct tls_transport *layer = layer_of(base);
    layer->flow = flow;
    if (layer->stage != STAGE_HANDSHAKE)
        transport_set_flow(layer->socket, flow);
}

static int64_t send_bytes(struct transport *base, struct bytes bytes)
{
    struct tls_transport *layer = layer_of(base);
    size_t size = MIN(bytes.size, SEND_MAX);
    if (!buffer_reserve(&layer->tls->outgoing,
                        size + (size / TLS_RECORD_MAX + 1) * RECORD_OVERHEAD))
        return -ENOMEM;
    for (size_t done = 0; done < size;) {
        int64_t taken = tls_write(layer->tls, (struct bytes){bytes.data + done, size - done});
        if (taken < 0)
            return taken;
        done += (size_t)taken;
    }
    int error = send_records(layer);
    return error ? error : (int64_t)size;
}

static bool is_sending(const struct transport *base)
{
    return transport_sending(OWNER_OF(base, const struct tls_transport, base)->socket);
}

static void finish(struct transport *base)
{
    struct tls_transport *layer = layer_of(base);
    tls_finish(layer->tls);
    layer->is_finishing = true;
    send_records(layer);
}

static void close_transport(struct transport *base)
{
    struct tls_transport *layer = layer_of(base);
    transport_close(layer->socket);
    tls_free(layer->tls);
    buffer_free(&layer->held);
    free(layer);
}

struct transport *tls_transport_open(struct loop *loop, int fd, struct tls *tls,
                                     const struct transport_events *events,
                                     void (*has_step)(void *owner), void *owner)
{
    /* It has no `unsent`: the keys cannot be handed to another process. */
    static const struct transport_methods methods = {set_flow, send_bytes, is_sending,
                                                     close_transport, .finish = finish};
    static const struct transport_events socket_events = {on_received, on_sent, on_ended};
    struct tls_transport *layer = malloc(sizeof *layer);
    struct transport *socket = layer ? transport_open(loop, fd, &socket_events, layer) : NULL;
    if (!socket) {
        free(layer);
        return NULL;
    }
    *layer = (struct tls_transport){{&methods, -1},
                                    socket,
                                    tls,
                                    events,
                                    has_step,
                                    owner,
                                    has_step ? STAGE_HANDSHAKE : STAGE_OPEN};
    tls->fd = -1;
    if (has_step)
        transport_set_flow(socket, TRANSPORT_READ_ONCE);
    return &layer->base;
}
