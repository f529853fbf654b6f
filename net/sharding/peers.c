#include "net/sharding/peers.h"

#include "net/protocol/binary.h"
#include "net/protocol/local.h"
#include "net/replication/handshake.h"

#include <errno.h>
#include <openssl/ssl.h>

#define CONNECT_MAX_MS 1000

static struct shard_mailbox *mailbox_of(const struct peers *peers)
{
    return peers->options->server.shard;
}

/* A leader that has been replaced may be frozen or cut off, and never answer. */
static bool is_forsaken(struct link *link)
{
    struct peer_link *peer = OWNER_OF(link, struct peer_link, link);
    struct shard_mailbox *mailbox = mailbox_of(peer->peers);
    if (mailbox->is_closed || !peer->address.port)
        return mailbox->is_closed;
    g_autoptr(shard_map) map = shard_mailbox_map(mailbox);
    return !address_equal(&map->shards[peer - peer->peers->each].leader.address, &peer->address);
}

void peers_init(struct peers *peers, const struct node_options *options)
{
    *peers = (struct peers){options};
    for (size_t i = 0; i < COUNT_OF(peers->each); i++)
        peers->each[i] = (struct peer_link){{{-1}, .is_forsaken = is_forsaken}, .peers = peers};
}

static void disconnect(struct peer_link *peer)
{
    link_close(&peer->link);
    g_clear_pointer(&peer->link.tls_context, SSL_CTX_free);
}

void peers_destroy(struct peers *peers)
{
    for (size_t i = 0; i < COUNT_OF(peers->each); i++)
        disconnect(&peers->each[i]);
    buffer_free(&peers->request);
    buffer_free(&peers->frame);
    buffer_free(&peers->values);
}

void peers_begin(struct peers *peers, uint16_t opcode)
{
    buffer_rewind(&peers->request, 0);
    binary_begin_request(&peers->request, 0, opcode);
}

void peers_add_text(struct peers *peers, struct bytes text)
{
    binary_format.text(&peers->request, text);
}

void peers_add_number(struct peers *peers, int64_t number)
{
    binary_format.integer(&peers->request, number);
}

static int dial(struct peers *peers, struct peer_link *peer)
{
    const struct server_options *server = &peers->options->server;
    struct link *link = &peer->link;
    if (!peer->address.port) {
        int fd = local_connect(server->dir);
        link->channel = (struct channel){MAX(fd, -1)};
        int error = fd < 0 ? fd : link_greet(link);
        return error ? fail_errno(&peers->failure, error, "cannot reach this node's server") : 0;
    }
    link->tls_context = shard_mailbox_context(mailbox_of(peers));
    if (server->tls.each[TLS_CERT] && !link->tls_context)
        return fail(&peers->failure, -EAGAIN, "this node has yet to load its certificate");
    int error = handshake_check_privacy(server, &peer->address, &peers->failure);
    return error ? error
                 : link_connect_tcp(link, peer->address.host, peer->address.port, &peers->failure);
}

static int connect_to(struct peers *peers, struct peer_link *peer, const struct address *address)
{
    if (address_equal(address, &peer->address) && link_usable(&peer->link))
        return 0;
    disconnect(peer);
    peer->address = *address;
    peer->link.timeout_ms = CONNECT_MAX_MS;
    const struct replication_options *login = &peers->options->replication;
    int error = dial(peers, peer);
    if (!error && login->tenant && peers->options->server.tenants &&
        (error = link_log_in(&peer->link, login->tenant, login->token)))
        fail(&peers->failure, error, "cannot log in as %s", login->tenant);
    if (error)
        disconnect(peer);
    return error;
}

static int find_leader(struct peers *peers, int64_t shard, struct address *address)
{
    *address = (struct address){0};
    if (shard == PEERS_SELF)
        return 0;
    struct shard_status own = shard_mailbox_status(mailbox_of(peers));
    if (own.leads && own.has_joined && own.state.number == shard)
        return 0;
    g_autoptr(shard_map) map = shard_mailbox_map(mailbox_of(peers));
    if (!map || !map->shards[shard].leader.id)
        return fail(&peers->failure, -ENOENT, "none of its nodes is known");
    *address = map->shards[shard].leader.address; /* it may lead on while etcd is down */
    return 0;
}

static int exchange(struct peers *peers, struct link *link)
{
    binary_end_frame(&peers->request, 0);
    buffer_rewind(&peers->frame, 0);
    buffer_rewind(&peers->values, 0);
    int error = peers->request.failed ? -ENOMEM : 0;
    while (!error && binary_frame_size(buffer_from(&peers->frame, 0)) == 0)
        error = link_exchange(link, &peers->request, &peers->frame, true);
    return binary_frame_size(buffer_from(&peers->frame, 0)) == 0
               ? error
               : binary_decode_reply(buffer_from(&peers->frame, 0), &(uint32_t){0}, &peers->values);
}

int peers_call(struct peers *peers, int64_t shard, int timeout_ms, const hotshelf_value **reply)
{
    struct address address;
    if (find_leader(peers, shard, &address) || connect_to(peers, &peers->each[shard], &address))
        return PEERS_NOT_SENT;
    return peers_call_on(peers, shard, timeout_ms, reply);
}

int peers_call_on(struct peers *peers, int64_t shard, int timeout_ms, const hotshelf_value **reply)
{
    struct peer_link *peer = &peers->each[shard];
    peer->link.timeout_ms = timeout_ms;
    int error = exchange(peers, &peer->link);
    if (error) {
        disconnect(peer);
        return fail_errno(&peers->failure, error == PEERS_NOT_SENT ? -ECONNRESET : error,
                          "there was no answer");
    }
    *reply = (const hotshelf_value *)peers->values.data;
    if ((*reply)->type != HOTSHELF_ERROR)
        return 0;
    struct bytes line = {(*reply)->bytes.data, (*reply)->bytes.size};
    return fail(&peers->failure, (int)status_of_error(line), "%.*s", (int)line.size, line.data);
}
