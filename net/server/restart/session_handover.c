#include "net/server/restart/session_handover.h"

#include "net/protocol/binary.h"
#include "net/server/pubsub.h"
#include "net/server/session_io.h"

#include <errno.h>
#include <stdlib.h>

static const struct reply_format *const formats[] = {NULL, &binary_format, &resp2_format,
                                                     &resp3_format};

/* Its socket, or -1 after the last; and what is needed before it is created. */
struct session_head {
    int fd;
    bool local;
};

static void hand_over_head(struct session_head *head, struct handover *handover)
{
    handover_fd(handover, &head->fd);
    HANDOVER(handover, head->local);
}

static void give_bytes(struct bytes bytes, struct handover *handover)
{
    handover_buffer(handover, &(struct buffer){(char *)bytes.data, bytes.size}, 0);
}

static void hand_over_settings(struct session *session, struct handover *handover)
{
    HANDOVER(handover, session->id);
    HANDOVER(handover, session->state);
    HANDOVER(handover, session->protocol);
    HANDOVER(handover, session->out_limit);
    HANDOVER(handover, session->evict_ms);
    HANDOVER(handover, session->lingering_since_ms);
    HANDOVER(handover, session->opened_ms);
    HANDOVER(handover, session->max_staleness_ms);
    HANDOVER(handover, session->written_batch);
    HANDOVER(handover, session->routing.reads_followers);
    size_t format = 0;
    while (formats[format] != session->format)
        format++;
    HANDOVER(handover, format);
    session->format = formats[format];
    bool is_newcomer = session->in_newcomers.queued;
    HANDOVER(handover, is_newcomer);
    if (!is_newcomer)
        queue_remove(&session->server->newcomers, &session->in_newcomers);
}

static void hand_over_label(char **label, struct handover *handover)
{
    size_t size = *label ? strlen(*label) + 1 : 0;
    HANDOVER(handover, size);
    if (size > 0 && handover->is_successor && !(*label = calloc(1, size)))
        handover_check(handover, -ENOMEM);
    handover_bytes(handover, *label, size);
}

/* The successor has read the tenants file anew, which ends the same sessions as a reload would. */
static void hand_over_login(struct session *session, struct handover *handover)
{
    struct buffer name = {0};
    uint8_t hash[TENANT_HASH_SIZE] = {0};
    if (session->credential) {
        struct bytes own = session->credential->tenant.name;
        buffer_append(&name, own.data, own.size);
        memcpy(hash, session->credential->hash, sizeof hash);
    }
    handover_check(handover, name.failed ? -ENOMEM : 0);
    handover_buffer(handover, &name, 0);
    if (name.size > 0) {
        HANDOVER(handover, hash);
        session->credential = tenants_find(&session->server->tenants, buffer_from(&name, 0), hash);
        if (!session->credential)
            session_close(session);
    }
    buffer_free(&name);
}

static void hand_over_requests(struct session *session, struct handover *handover)
{
    handover_fd(handover, &session->rings_fd);
    handover_buffer(handover, &session->in, session->in_used);
    HANDOVER(handover, session->transaction.state);
    HANDOVER(handover, session->transaction.flags);
    HANDOVER(handover, session->transaction.commands);
    HANDOVER(handover, session->transaction.route);
    handover_buffer(handover, &session->transaction.frames, 0);
}

/* The successor counts changes afresh, so it is told whether there has been one. */
static void hand_over_watches(struct session *session, struct handover *handover)
{
    struct watched_keys *keys = &session->server->watched_keys;
    struct watches *watches = &session->watches;
    watches->is_broken = !watches_hold(keys, watches, 0);
    HANDOVER(handover, watches->is_broken);
    size_t count = watches_count(watches);
    HANDOVER(handover, count);
    watches_begin_adding(keys, watches);
    for (size_t i = 0; i < count && !handover->error; i++) {
        if (handover->is_successor) {
            struct buffer name = {0};
            handover_buffer(handover, &name, 0);
            if (!handover->error && !watches_add(keys, watches, buffer_from(&name, 0)))
                handover_check(handover, -ENOMEM);
            buffer_free(&name);
        } else {
            give_bytes(watches_at(watches, i)->key->name, handover);
        }
        if (!handover->error)
            HANDOVER(handover, watches_at(watches, i)->expires_ms);
    }
}

/* A blocking pop runs again, with the timeout that it had. Its ticket says in which order. */
static void hand_over_pop(struct session *session, struct handover *handover)
{
    HANDOVER(handover, session->waiter_ticket);
    HANDOVER(handover, session->blocked_until_ms);
    if (!handover->is_successor || !session->waiter_ticket)
        return;
    struct key_waiters *waiters = &session->server->key_waiters;
    session->wait.resumed = session->wait.for_keys = true;
    waiters->last_ticket = MAX(waiters->last_ticket, session->waiter_ticket);
    waiters->count++;
}

static void hand_over_session(struct session *session, struct handover *handover)
{
    hand_over_settings(session, handover);
    for (size_t i = 0; i < SESSION_LABELS; i++)
        hand_over_label(&session->labels[i], handover);
    hand_over_login(session, handover);
    pubsub_hand_over(session, handover);
    hand_over_requests(session, handover);
    hand_over_watches(session, handover);
    hand_over_pop(session, handover);
}

/* Replies go in pieces, as together they may be too large for a buffer. An empty one is the last.
 */
static void give_piece(struct bytes piece, struct handover *handover)
{
    if (piece.size > 0)
        give_bytes(piece, handover);
}

static void give_replies(const struct session *session, struct handover *handover)
{
    INVARIANT(session->deferred_count == 0);
    give_piece(transport_unsent(session->transport), handover);
    const struct output_chunk *chunk;
    STAILQ_FOREACH(chunk, &session->backlog.chunks, entry)
    give_piece(buffer_from(&chunk->bytes, chunk->sent), handover);
    give_piece(buffer_from(&session->out, session->out_sent), handover);
    give_bytes(BYTES(""), handover);
}

static void take_replies(struct session *session, struct handover *handover)
{
    for (;;) {
        struct buffer piece = {0};
        handover_buffer(handover, &piece, 0);
        if (piece.size == 0 ||
            !handover_check(handover, chunk_list_add(&session->backlog, piece, 0) ? 0 : -ENOMEM))
            return;
    }
}

/* The others end with the exec. */
static bool can_be_given(const struct session *session)
{
    return session->state != SESSION_BROKEN && !session->out.failed &&
           !session->routing.is_forwarding && (!session->rings.region || session->rings_fd >= 0);
}

void sessions_give(struct server *server, struct handover *handover)
{
    struct queue_link *link;
    TAILQ_FOREACH (link, &server->sessions, entry) {
        struct session *session = SESSION_OF(link, in_sessions);
        if (!can_be_given(session))
            continue;
        hand_over_head(&(struct session_head){session->fd, session->local}, handover);
        hand_over_session(session, handover);
        give_replies(session, handover);
    }
    hand_over_head(&(struct session_head){-1}, handover);
}

static void take_session(struct session *session, struct handover *handover)
{
    struct server *server = session->server;
    hand_over_session(session, handover);
    take_replies(session, handover);
    session_set_input(session, INPUT_BUFFERED);
    if (session->rings_fd >= 0) {
        server->ring_fds++;
        handover_check(handover, ring_pair_resume(&session->rings, session->rings_fd));
        session_set_input(session, INPUT_RING_READABLE);
    }
    queue_add(&server->ready, &session->in_ready);
    session_mark_dirty(session);
}

static int compare_tickets(const void *a, const void *b)
{
    uint64_t first = ((const struct session *)a)->waiter_ticket;
    uint64_t second = ((const struct session *)b)->waiter_ticket;
    return (first < second) - (first > second);
}

/* They run before any other request, and so join their lines in the order that they had. */
static void put_pops_first(struct server *server)
{
    GSList *pops = NULL;
    struct queue_link *link;
    TAILQ_FOREACH (link, &server->ready, entry)
        if (SESSION_OF(link, in_ready)->waiter_ticket)
            pops = g_slist_prepend(pops, SESSION_OF(link, in_ready));
    for (pops = g_slist_sort(pops, compare_tickets); pops; pops = g_slist_delete_link(pops, pops)) {
        link = &((struct session *)pops->data)->in_ready;
        queue_remove(&server->ready, link);
        queue_insert_after(&server->ready, NULL, link);
    }
}

void sessions_take_over(struct server *server, struct handover *handover)
{
    for (;;) {
        struct session_head head = {-1};
        hand_over_head(&head, handover);
        if (head.fd < 0 || handover->error)
            break;
        struct session *session = session_create(server, head.fd, head.local);
        if (session)
            take_session(session, handover);
        else
            handover_check(handover, -ENOMEM);
    }
    put_pops_first(server);
}
