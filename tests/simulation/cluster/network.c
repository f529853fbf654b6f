#include "simulation/cluster/network.h"

#include "shm/base/buffer.h"
#include "simulation/cluster/machines.h"
#include "simulation/cluster/processes.h"
#include "simulation/cluster/run.h"

#include <arpa/inet.h>
#include <glib.h>
#include <netdb.h>
#include <poll.h>

#define MESSAGES_MAX 200 /* that a socket pair holds, before its sender blocks */

enum packet_kind { PACKET_CONNECT, PACKET_ACCEPT, PACKET_DATA, PACKET_END, PACKET_RESET };

struct packet {
    enum packet_kind kind;
    int64_t arrives_us;
    size_t size;
    char data[];
};

enum socket_state { SOCKET_NEW, SOCKET_LISTENING, SOCKET_CONNECTING, SOCKET_OPEN, SOCKET_CLOSED };

struct socket {
    struct description description;
    enum socket_state state;
    uint32_t machine;
    uint16_t port;
    struct socket *peer;
    GQueue backlog;  /* of a listener */
    GQueue outgoing; /* packets on their way to the peer */
    struct buffer incoming;
    size_t room; /* for what has been sent, and the peer has yet to read */
    bool was_full, has_sent_end, has_received_end;
    int error;
};

static struct {
    GQueue sockets; /* all but the closed */
    GQueue sending; /* those with outgoing packets */
    int64_t cut_until_us[MACHINES][MACHINES];
    int64_t latency_us; /* the most, as a rule */
    struct waiters carrier;
} network;

static void post(struct socket *from, enum packet_kind kind, struct bytes data)
{
    struct packet *packet = g_malloc(sizeof *packet + data.size);
    int64_t latency_us = run_between(20, run_one_in(300) ? 50 * MS_US : network.latency_us);
    *packet = (struct packet){kind, now_us() + latency_us, data.size};
    bytes_copy(packet->data, data);
    run_digest(data.data, data.size);
    if (g_queue_is_empty(&from->outgoing)) {
        g_queue_push_tail(&network.sending, from);
        waiters_wake(&network.carrier);
    }
    g_queue_push_tail(&from->outgoing, packet);
}

static void drop_outgoing(struct socket *socket)
{
    g_queue_clear_full(&socket->outgoing, g_free);
    g_queue_remove(&network.sending, socket);
}

static void mark_closed(struct socket *socket)
{
    socket->state = SOCKET_CLOSED;
    buffer_free(&socket->incoming);
    g_queue_remove(&network.sockets, socket);
}

static void reset(struct socket *socket)
{
    if (!socket->error)
        socket->error = socket->state == SOCKET_CONNECTING ? ECONNREFUSED : ECONNRESET;
    drop_outgoing(socket);
    description_changed(&socket->description);
}

static void close_socket(struct description *description)
{
    struct socket *socket = (struct socket *)description;
    for (struct socket *unaccepted; (unaccepted = g_queue_pop_head(&socket->backlog));) {
        if (unaccepted->state != SOCKET_CLOSED)
            post(unaccepted, PACKET_RESET, BYTES(""));
        mark_closed(unaccepted);
    }
    if (socket->peer && socket->state != SOCKET_CLOSED && !socket->error)
        post(socket, socket->incoming.size > 0 ? PACKET_RESET : PACKET_END, BYTES(""));
    mark_closed(socket);
}

static uint32_t poll_socket(const struct description *description)
{
    const struct socket *socket = (const struct socket *)description;
    if (socket->error)
        return POLLIN | POLLOUT | POLLERR | POLLHUP;
    bool is_readable = socket->incoming.size > 0 || socket->backlog.length > 0;
    return (is_readable ? POLLIN : 0) | (socket->has_received_end ? POLLIN | POLLRDHUP : 0) |
           (socket->state == SOCKET_OPEN && socket->room > 0 ? POLLOUT : 0) |
           (socket->has_received_end && socket->has_sent_end ? POLLHUP : 0);
}

static const struct description_kind socket_kind = {"a socket", poll_socket, close_socket};

/* As in Linux, an empty socket has room for any small message, such as a handshake's. */
static struct socket *new_socket(uint32_t machine)
{
    struct socket *socket = g_new(struct socket, 1);
    *socket = (struct socket){{&socket_kind}, .machine = machine, .room = KIB << run_below(9)};
    g_queue_push_tail(&network.sockets, socket);
    return socket;
}

static void meet_listener(struct socket *socket)
{
    for (const GList *link = network.sockets.head; link; link = link->next) {
        struct socket *listener = link->data;
        if (listener->state != SOCKET_LISTENING || listener->machine != socket->machine ||
            listener->port != socket->port)
            continue;
        socket->state = SOCKET_OPEN;
        g_queue_push_tail(&listener->backlog, socket);
        description_changed(&listener->description);
        post(socket, PACKET_ACCEPT, BYTES(""));
        return;
    }
    mark_closed(socket);
    post(socket, PACKET_RESET, BYTES(""));
}

static void receive_packet(struct socket *socket, const struct packet *packet)
{
    if (socket->state == SOCKET_CLOSED || socket->error) {
        if (packet->kind == PACKET_CONNECT || packet->kind == PACKET_DATA)
            post(socket, PACKET_RESET, BYTES(""));
        return;
    }
    if (packet->kind == PACKET_CONNECT)
        meet_listener(socket);
    else if (packet->kind == PACKET_ACCEPT)
        socket->state = SOCKET_OPEN;
    else if (packet->kind == PACKET_DATA)
        buffer_append(&socket->incoming, packet->data, packet->size);
    else if (packet->kind == PACKET_END)
        socket->has_received_end = true;
    else
        reset(socket);
    description_changed(&socket->description);
}

/* The socket whose next packet arrives first, or null. */
static struct socket *next_sender(int64_t *arrives_us)
{
    struct socket *first = NULL;
    *arrives_us = NEVER;
    for (const GList *link = network.sending.head; link; link = link->next) {
        struct socket *socket = link->data;
        const struct packet *packet = socket->outgoing.head->data;
        int64_t due_us =
            MAX(packet->arrives_us, network.cut_until_us[socket->machine][socket->peer->machine]);
        if (due_us < *arrives_us) {
            first = socket;
            *arrives_us = due_us;
        }
    }
    return first;
}

static int carry_packets(char **arguments)
{
    (void)arguments;
    for (;;) {
        int64_t arrives_us;
        struct socket *socket = next_sender(&arrives_us);
        if (!socket || arrives_us > now_us()) {
            waiters_wait(&network.carrier, arrives_us);
            continue;
        }
        g_autofree struct packet *packet = g_queue_pop_head(&socket->outgoing);
        if (g_queue_is_empty(&socket->outgoing))
            g_queue_remove(&network.sending, socket);
        receive_packet(socket->peer, packet);
    }
    return 0;
}

void network_start(void)
{
    network.latency_us = INT64_C(100) << run_below(6);
    process_start(MACHINE_OF_CLIENTS, carry_packets, NULL);
}

void network_cut(uint32_t from, uint32_t to, int64_t until_us)
{
    network.cut_until_us[from][to] = MAX(network.cut_until_us[from][to], until_us);
}

int64_t network_cut_until_us(uint32_t from, uint32_t to)
{
    return network.cut_until_us[from][to];
}

void network_reset_some(uint32_t machine)
{
    for (const GList *link = network.sockets.head; link; link = link->next) {
        struct socket *socket = link->data;
        if (socket->machine == machine && socket->state == SOCKET_OPEN && run_one_in(2)) {
            reset(socket);
            post(socket, PACKET_RESET, BYTES(""));
        }
    }
}

void network_lose_machine(uint32_t machine)
{
    for (const GList *link = network.sockets.head, *next; link; link = next) {
        next = link->next;
        struct socket *socket = link->data;
        if (socket->machine == machine) {
            drop_outgoing(socket);
            mark_closed(socket);
        }
    }
}

/* Both ends of a SOCK_SEQPACKET pair, which is used in one direction. */
struct message_queue {
    struct description description;
    GQueue messages;
};

static uint32_t poll_messages(const struct description *description)
{
    return ((const struct message_queue *)description)->messages.length > 0 ? POLLIN : 0;
}

static const struct description_kind pair_kind = {"a socket pair", poll_messages};

static ssize_t send_message(struct message_queue *queue, const void *data, size_t size)
{
    while (queue->messages.length == MESSAGES_MAX)
        waiters_wait(&queue->description.waiters, NEVER);
    g_queue_push_tail(&queue->messages, g_bytes_new(data, size));
    description_changed(&queue->description);
    return (ssize_t)size;
}

static int64_t send_stream(struct socket *socket, const char *data, size_t size)
{
    if (socket->error || socket->has_sent_end)
        return socket->error ? -socket->error : -EPIPE;
    size_t taken = socket->state == SOCKET_OPEN ? MIN(size, socket->room) : 0;
    socket->room -= taken;
    socket->was_full |= taken < size;
    if (taken > 0 && taken < size)
        run_count(COUNT_SHORT_SENDS);
    for (size_t at = 0, piece; at < taken; at += piece) {
        piece = run_one_in(3) ? 1 + run_below(taken - at) : taken - at;
        post(socket, PACKET_DATA, (struct bytes){data + at, piece});
    }
    return taken > 0 ? (int64_t)taken : -EAGAIN;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names
int __wrap_getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
                       struct addrinfo **result)
{
    (void)hints;
    struct {
        struct addrinfo info;
        struct sockaddr_in address;
    } *found = g_malloc0(sizeof *found);
    found->address = (struct sockaddr_in){
        AF_INET, htons((uint16_t)strtoul(service, NULL, 10)), {inet_addr(host)}};
    found->info = (struct addrinfo){.ai_family = AF_INET,
                                    .ai_addrlen = sizeof found->address,
                                    .ai_addr = (struct sockaddr *)&found->address};
    *result = &found->info;
    return 0;
}

void __wrap_freeaddrinfo(struct addrinfo *info)
{
    g_free(info);
}

/* None blocks. One of AF_UNIX can listen, but nothing connects to it. */
int __wrap_socket(int family, int type, int protocol)
{
    (void)family, (void)type, (void)protocol;
    return descriptor_open(&new_socket(fiber_process()->machine)->description);
}

int __wrap_bind(int fd, const struct sockaddr_in *address, socklen_t size)
{
    (void)size;
    struct socket *socket = descriptor_get(fd, &socket_kind);
    socket->port = address->sin_family == AF_INET ? ntohs(address->sin_port) : 0;
    return 0;
}

int __wrap_listen(int fd, int backlog)
{
    (void)backlog;
    ((struct socket *)descriptor_get(fd, &socket_kind))->state = SOCKET_LISTENING;
    return 0;
}

int __wrap_accept4(int fd, struct sockaddr *address, const socklen_t *size, int flags)
{
    (void)address, (void)size, (void)flags;
    struct socket *listener = descriptor_get(fd, &socket_kind);
    struct socket *socket = g_queue_pop_head(&listener->backlog);
    return socket ? descriptor_open(&socket->description) : (int)system_result(-EAGAIN);
}

int __wrap_connect(int fd, const struct sockaddr_in *address, socklen_t size)
{
    (void)size;
    uint32_t machine = ntohl(address->sin_addr.s_addr) - MACHINE_FIRST_ADDRESS;
    EXPECT(machine < NODES, "a connection is made to an address that no node has");
    struct socket *socket = descriptor_get(fd, &socket_kind);
    socket->state = SOCKET_CONNECTING;
    socket->peer = new_socket(machine);
    socket->peer->peer = socket;
    socket->peer->port = ntohs(address->sin_port);
    post(socket, PACKET_CONNECT, BYTES(""));
    return (int)system_result(-EINPROGRESS);
}

ssize_t __wrap_send(int fd, const void *data, size_t size, int flags)
{
    (void)flags;
    fiber_yield();
    struct description *description = descriptor_get(fd, NULL);
    if (description->kind == &pair_kind)
        return send_message((struct message_queue *)description, data, size);
    return system_result(send_stream(descriptor_get(fd, &socket_kind), data, size));
}

ssize_t __wrap_recv(int fd, void *data, size_t room, int flags)
{
    (void)flags;
    struct socket *socket = descriptor_get(fd, &socket_kind);
    size_t size = MIN(room, socket->incoming.size);
    if (size == 0)
        return socket->has_received_end ? 0
                                        : system_result(socket->error ? -socket->error : -EAGAIN);
    memcpy(data, socket->incoming.data, size);
    buffer_drop(&socket->incoming, size);
    socket->peer->room += size;
    if (socket->peer->was_full)
        description_changed(&socket->peer->description);
    socket->peer->was_full = false;
    return (ssize_t)size;
}

int __wrap_shutdown(int fd, int how)
{
    struct socket *socket = descriptor_get(fd, &socket_kind);
    if (!socket->has_sent_end && !socket->error)
        post(socket, PACKET_END, BYTES(""));
    socket->has_sent_end = true;
    socket->has_received_end |= how == SHUT_RDWR;
    description_changed(&socket->description);
    return 0;
}

int __wrap_socketpair(int family, int type, int protocol, int fds[2])
{
    (void)family, (void)type, (void)protocol;
    struct message_queue *queue = g_new(struct message_queue, 1);
    *queue = (struct message_queue){{&pair_kind}};
    fds[0] = descriptor_open(&queue->description);
    fds[1] = descriptor_open(&queue->description);
    return 0;
}

int __wrap_recvmmsg(int fd, struct mmsghdr *headers, unsigned room, int flags,
                    struct timespec *timeout)
{
    (void)flags, (void)timeout;
    struct message_queue *queue = descriptor_get(fd, &pair_kind);
    if (queue->messages.length == MESSAGES_MAX)
        description_changed(&queue->description);
    unsigned count = 0;
    for (; count < room && queue->messages.length > 0; count++) {
        g_autoptr(GBytes) message = g_queue_pop_head(&queue->messages);
        const struct iovec *part = headers[count].msg_hdr.msg_iov;
        headers[count].msg_len = (unsigned)MIN(part->iov_len, g_bytes_get_size(message));
        memcpy(part->iov_base, g_bytes_get_data(message, NULL), headers[count].msg_len);
    }
    return count > 0 ? (int)count : (int)system_result(-EAGAIN);
}
// NOLINTEND(bugprone-reserved-identifier)
