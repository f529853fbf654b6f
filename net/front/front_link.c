#include "net/front/front_link.h"

#include "net/front/connection.h"
#include "net/io/loop_methods.h"

#include <openssl/ssl.h>
#include <stdlib.h>

/* So many bytes may be on their way, in each direction. */
#define INPUT_WINDOW ((int64_t)(256 * KIB))
#define OUTPUT_WINDOW ((int64_t)(256 * KIB))

struct front_link {
    struct transport transport;
    struct outbox *outbox;
    const struct front_events *events; /* null once it is closed */
    void *owner;

    int64_t received, credit; /* counts of bytes of input */
    int64_t given, passed_on; /* and of output */
    size_t holds;             /* see MESSAGE_HOLDS */
    enum {
        OUTPUT_UNKNOWN,
        OUTPUT_DRAINING,
        OUTPUT_DRAINED, /* and nothing has been given or permitted since */
    } output;
    int64_t permitted_at; /* `received`, as of the last permit; or -1 if that has been ended */
    uint64_t permitted_generation;
    bool is_asked;

    alignas(SHM_LINE) struct connection connection;
};

static struct front_link *link_of(struct transport *transport)
{
    return OWNER_OF(transport, struct front_link, transport);
}

static void tell(struct front_link *link, enum message_type type, int64_t number)
{
    outbox_add(link->outbox, &(struct message){type, &link->connection, number});
}

/* Credit is never taken back, so a pause lets the rest of a window come. */
static void set_flow(struct transport *transport, enum transport_flow flow)
{
    struct front_link *link = link_of(transport);
    int64_t window = flow == TRANSPORT_FLOWING ? INPUT_WINDOW : (int64_t)TRANSPORT_READ_ONCE_SIZE;
    if (flow == TRANSPORT_PAUSED || link->credit - link->received >= window / 2)
        return;
    link->credit = link->received + window;
    tell(link, MESSAGE_CREDIT, link->credit);
}

void front_link_drain(struct front_link *link)
{
    if (link->output != OUTPUT_UNKNOWN)
        return;
    link->output = OUTPUT_DRAINING;
    link->permitted_at = -1;
    tell(link, MESSAGE_DRAIN, 0);
}

static int64_t send_bytes(struct transport *transport, struct bytes bytes)
{
    struct front_link *link = link_of(transport);
    bytes.size = MIN(bytes.size, (size_t)OUTPUT_WINDOW);
    if (!outbox_try_add(link->outbox,
                        &(struct message){MESSAGE_OUTPUT, &link->connection, 0, bytes}))
        return -ENOMEM;
    link->given += (int64_t)bytes.size;
    link->output = OUTPUT_UNKNOWN;
    if (link->given - link->passed_on >= OUTPUT_WINDOW)
        front_link_drain(link);
    return (int64_t)bytes.size;
}

static bool is_sending(const struct transport *transport)
{
    return OWNER_OF(transport, const struct front_link, transport)->output == OUTPUT_DRAINING;
}

static void close_link(struct transport *transport)
{
    link_of(transport)->events = NULL;
    tell(link_of(transport), MESSAGE_CLOSE, 0);
}

/* The front thread is frozen, and leaves the connection alone. */
static struct bytes unsent_bytes(const struct transport *transport)
{
    return buffer_from(&OWNER_OF(transport, const struct front_link, transport)->connection.out, 0);
}

static void finish(struct transport *transport)
{
    tell(link_of(transport), MESSAGE_FINISH, 0);
}

struct front_link *front_link_open(struct outbox *outbox, int fd, SSL_CTX *tls_context,
                                   const struct front_events *events, void *owner)
{
    static const struct transport_methods methods = {set_flow,   send_bytes,   is_sending,
                                                     close_link, unsent_bytes, finish};
    struct front_link *link = aligned_alloc(alignof(struct front_link), sizeof *link);
    if (!link)
        return NULL;
    *link = (struct front_link){{&methods, -1},
                                outbox,
                                events,
                                owner,
                                .permitted_at = -1,
                                .connection = {link, fd, tls_context}};
    if (tls_context)
        SSL_CTX_up_ref(tls_context);
    tell(link, MESSAGE_OPEN, 0);
    return link;
}

struct transport *front_link_transport(struct front_link *link)
{
    return &link->transport;
}

void front_link_hear(struct front_link *link, const struct message *message)
{
    const struct front_events *events = link->events;
    if (message->type == MESSAGE_CLOSED) {
        free(link);
    } else if (!events) {
        return;
    } else if (message->type == MESSAGE_INPUT) {
        link->received += (int64_t)message->payload.size;
        link->passed_on = MAX(link->passed_on, message->number);
        events->transport.received(link->owner, message->payload);
    } else if (message->type == MESSAGE_DRAINED) {
        link->output = OUTPUT_DRAINED;
        link->passed_on = link->given;
        events->transport.sent(link->owner);
    } else if (message->type == MESSAGE_HOLDS) {
        link->holds = (size_t)message->number;
        events->transport.sent(link->owner);
    } else if (message->type == MESSAGE_ASK) {
        link->is_asked = true;
        events->asked(link->owner);
    } else if (message->type == MESSAGE_ENDED) {
        events->transport.ended(link->owner, (int)message->number);
    } else {
        (message->type == MESSAGE_SECURED ? events->secured : events->refused)(link->owner,
                                                                               message->payload);
    }
}

bool front_link_lacks_permit(const struct front_link *link, uint64_t generation)
{
    return link->is_asked || link->permitted_at != link->received ||
           link->permitted_generation != generation;
}

void front_link_deny(struct front_link *link)
{
    if (link->is_asked)
        tell(link, MESSAGE_NO_PERMIT, 0);
    link->is_asked = false;
}

void front_link_permit(struct front_link *link, const struct read_permit *permit)
{
    link->is_asked = false;
    link->permitted_at = link->received;
    link->permitted_generation = permit->generation;
    link->output = OUTPUT_UNKNOWN;
    struct bytes used = {(const char *)permit,
                         offsetof(struct read_permit, tenant) + permit->tenant_size};
    outbox_add(link->outbox,
               &(struct message){MESSAGE_PERMIT, &link->connection, link->received, used});
}

size_t front_link_held_bytes(const struct front_link *link)
{
    size_t on_its_way = (size_t)(link->given - link->passed_on);
    return MAX(link->holds, link->output == OUTPUT_DRAINING ? on_its_way : 0);
}

const struct command *front_link_last_read(const struct front_link *link, int64_t *came_ns)
{
    *came_ns = atomic_load_explicit(&link->connection.last_read_ns, memory_order_relaxed);
    return atomic_load_explicit(&link->connection.last_command, memory_order_relaxed);
}
