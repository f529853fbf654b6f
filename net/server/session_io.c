#include "net/server/session_io.h"

#include "net/io/time.h"
#include "net/protocol/binary.h"
#include "net/protocol/local.h"
#include "net/server/audit.h"
#include "net/server/blocking.h"
#include "net/server/client_limits.h"
#include "net/tls/tls.h"

#include <stdlib.h>
#include <unistd.h>

#define INPUT_FULL (256 * KIB) /* whole requests beyond this are left with the kernel */
#define LINGER_MAX_MS 2000

/* A larger buffer is freed once sent, so that the next session reuses it while it is cached. */
#define OUTPUT_KEPT_MAX (32 * KIB)
#define OUTPUT_USUAL_MAX (512 * KIB)
#define OUTPUT_SPILLED_MIN (4 * MIB)

static void wake(struct session *session)
{
    if (session->input == INPUT_AWAITS_SOCKET)
        session_set_input(session, INPUT_BUFFERED);
    else if (session->input == INPUT_AWAITS_RING)
        session_set_input(session, INPUT_RING_READABLE);
    queue_add(&session->server->ready, &session->in_ready);
}

/* Sends an attaching client the segment. Without rings, that is all that it connected for. */
static void offer_memory(struct session *session, bool with_rings)
{
    const struct segment *segment = engine_segment(session->server->engine);
    int rings_fd = with_rings ? ring_pair_create(&session->rings) : -1;
    /* The library knows no layout 0, so it asks the server, which replies LOADING. */
    bool is_loading = session->server->replication.status.is_loading;
    struct local_offer offer = {is_loading ? 0 : segment->header->layout, segment->fd, rings_fd};
    bool has_failed = (with_rings && rings_fd < 0) || local_send_offer(session->fd, offer) < 0;
    if (has_failed || !with_rings)
        session_break(session);
    else
        session_set_input(session, INPUT_RING_READABLE);
    if (rings_fd >= 0 && segment_can_be_kept(segment) &&
        client_limits_have_descriptor(session->server)) {
        session->rings_fd = rings_fd;
        session->server->ring_fds++;
    } else if (rings_fd >= 0) {
        close(rings_fd);
    }
}

static void on_received(void *owner, struct bytes bytes)
{
    struct session *session = owner;
    session_mark_dirty(session);
    if (session->state != SESSION_OPEN) {
        session->is_idle_at_stop = false;
        return;
    }
    wake(session);
    if (session->rings.region)
        return; /* these bytes only signal that a ring has changed */
    session->timing.since_ns = time_ns(CLOCK_MONOTONIC);
    bool first = session->local && session->protocol == PROTOCOL_UNKNOWN && session->in.size == 0;
    if (first && (bytes.data[0] == LOCAL_ASK_SEGMENT || bytes.data[0] == LOCAL_ASK_RINGS))
        offer_memory(session, bytes.data[0] == LOCAL_ASK_RINGS);
    else
        buffer_append(session->is_interrupted ? &session->in_aside : &session->in, bytes.data,
                      bytes.size);
    if (session->in.failed)
        session_break(session);
}

static void on_sent(void *owner)
{
    session_mark_dirty(owner);
}

static void on_ended(void *owner, int error)
{
    struct session *session = owner;
    session->at_eof = true;
    if (error)
        session_break(session);
    blocking_unblock(session);
    wake(session);
    session_mark_dirty(session);
}

static void on_secured(void *owner, struct bytes name)
{
    struct session *session = owner;
    session->credential = session->certified = tenants_named(&session->server->tenants, name);
    session_mark_dirty(session);
}

static void on_refused(void *owner, struct bytes cause)
{
    audit_failed_handshake(owner, cause);
    session_close(owner);
    session_mark_dirty(owner);
}

static void set_flow(struct session *session)
{
    enum transport_flow flow = TRANSPORT_FLOWING;
    if (session_is_unauthenticated(session) && session->state == SESSION_OPEN)
        flow = session_awaits_input(session) ? TRANSPORT_READ_ONCE : TRANSPORT_PAUSED;
    else if (!session_awaits_input(session) && session->in.size - session->in_used > INPUT_FULL)
        flow = TRANSPORT_PAUSED;
    transport_set_flow(session->transport, flow);
}

void session_open(struct server *server, int fd, bool local)
{
    if (server->stop_by_ms == UNSET && client_limits_admit(server, fd))
        session_create(server, fd, local);
    else
        close(fd);
}

struct session *session_create(struct server *server, int fd, bool local)
{
    static const struct front_events events = {
        {on_received, on_sent, on_ended}, on_secured, on_refused, on_sent};
    struct session *session = malloc(sizeof *session);
    struct front_link *link = NULL;
    struct transport *transport = NULL;
    if (session && (local || !server->fronts))
        transport = transport_open(server->loop, fd, &events.transport, session);
    else if (session &&
             (link = front_pool_adopt(server->fronts, fd, server->certificate.for_clients, &events,
                                      session)))
        transport = front_link_transport(link);
    if (!transport) {
        free(session);
        close(fd);
        return NULL;
    }
    *session = (struct session){.server = server,
                                .id = ++server->last_session_id,
                                .fd = fd,
                                .local = local,
                                .peer = address_of_socket(fd, false),
                                .transport = transport,
                                .link = link,
                                .rings_fd = -1,
                                .input = INPUT_AWAITS_SOCKET,
                                .out_limit = SESSION_OUTPUT_FULL,
                                .timing = {time_ns(CLOCK_MONOTONIC)},
                                .throttled_since_ms = UNSET,
                                .wait = BLOCKING_FRESH_WAIT,
                                .evict_ms = UNSET,
                                .opened_ms = server->now_ms};
    STAILQ_INIT(&session->backlog.chunks);
    STAILQ_INIT(&session->slices.chunks);
    queue_add(&server->sessions, &session->in_sessions);
    queue_add(&server->newcomers, &session->in_newcomers);
    server->connections++;
    set_flow(session);
    return session;
}

static void destroy(struct session *session)
{
    struct server *server = session->server;
    queue_remove(&server->sessions, &session->in_sessions);
    queue_remove(&server->newcomers, &session->in_newcomers);
    queue_remove(&server->ready, &session->in_ready);
    queue_remove(&server->dirty, &session->in_dirty);
    queue_remove(&server->deferring, &session->in_deferring);
    queue_remove(&server->throttled, &session->in_throttled);
    queue_remove(session_blocked_queue(session), &session->in_blocked);
    queue_remove(&server->stalled, &session->in_stalled);
    queue_remove(&server->backlogged, &session->in_backlogged);
    errand_unref(session->routing.errand);
    if (server->overran == session)
        server->overran = NULL;
    engine_cancel_wait(server->engine, &session->wait);
    blocking_end_pop(session);
    watches_clear(&server->watched_keys, &session->watches);
    server->connections--;
    server->client_bytes -= session->counted_bytes;
    transport_close(session->transport);
    ring_pair_close(&session->rings);
    if (session->rings_fd >= 0) {
        close(session->rings_fd);
        server->ring_fds--;
    }
    buffer_free(&session->in);
    chunk_list_concat(&server->garbage, &session->backlog);
    chunk_list_discard(&server->garbage, session_take_output(session));
    chunk_list_concat(&server->garbage, &session->slices);
    buffer_free(&session->transaction.frames);
    for (size_t i = 0; i < SESSION_LABELS; i++)
        free(session->labels[i]);
    free(session->subscriptions);
    free(session);
}

static void read_ring(struct session *session)
{
    int64_t size = ring_pair_read(&session->rings, &session->in);
    if (size < 0)
        session_break(session);
    if (size > 0)
        session->timing.since_ns = time_ns(CLOCK_MONOTONIC);
    if (size > 0 && ring_pair_should_wake(&session->rings, RING_ROOM))
        local_ring_doorbell(session->fd);
}

/* Tells the protocol by the first byte, and answers a binary hello. False if it cannot yet. */
static bool detect_protocol(struct session *session)
{
    struct bytes input = buffer_from(&session->in, 0);
    if (input.size > 0 && input.data[0] != BINARY_FIRST_BYTE) {
        session->protocol = PROTOCOL_RESP;
        session->format = &resp2_format;
        const struct replication_hooks *replication = &session->server->replication;
        if (replication->ops->redirect_follower(replication->self, (uint8_t)input.data[0],
                                                &session->out))
            session_close(session);
        if (input.data[0] == TLS_FIRST_BYTE) {
            reply_error(&(struct reply){&session->out, session->format},
                        "ERR this port speaks clear text, and the client has sent TLS");
            session_close(session);
        }
        return true;
    }
    if (input.size < BINARY_HELLO_SIZE && !session->at_eof)
        return false;
    uint32_t version = input.size < BINARY_HELLO_SIZE ? 0 : binary_read_hello(input.data);
    if (input.size > 0)
        binary_put_hello(&session->out, MIN(version, BINARY_VERSION));
    session->protocol = PROTOCOL_BINARY;
    session->format = &binary_format;
    session->in_used = MIN(input.size, BINARY_HELLO_SIZE);
    if (version == 0)
        session_close(session);
    return true;
}

struct session *session_next_ready(struct server *server)
{
    for (struct queue_link *link; (link = TAILQ_FIRST(&server->ready));) {
        struct session *session = SESSION_OF(link, in_ready);
        if (session->is_interrupted) {
            queue_remove(&server->ready, link);
            continue;
        }
        session_mark_dirty(session);
        if (session->input == INPUT_RING_READABLE && session_runnable(session)) {
            session_set_input(session, INPUT_BUFFERED);
            read_ring(session);
        }
        bool has_protocol = session->protocol != PROTOCOL_UNKNOWN || detect_protocol(session);
        if (has_protocol && session_runnable(session))
            return session;
        if (has_protocol || !session_runnable(session))
            queue_remove(&server->ready, link);
        else
            session_await_input(session);
    }
    return NULL;
}

void session_await_input(struct session *session)
{
    queue_remove(&session->server->ready, &session->in_ready);
    session_set_input(session, session->rings.region ? INPUT_AWAITS_RING : INPUT_AWAITS_SOCKET);
}

void session_interrupt(struct session *session)
{
    session->is_interrupted = true;
    if (!session->rings.region)
        transport_set_flow(session->transport, TRANSPORT_PAUSED);
}

static void move_back(struct session *session, struct buffer *buffer, struct buffer *aside)
{
    buffer_append(buffer, aside->data, aside->size);
    if (aside->failed || buffer->failed)
        session_break(session);
    buffer_free(aside);
}

void session_resume(struct session *session)
{
    session->is_interrupted = false;
    move_back(session, &session->in, &session->in_aside);
    move_back(session, &session->out, &session->out_aside);
    session_mark_dirty(session);
}

static int64_t write_ring(struct session *session, struct bytes bytes)
{
    if (session->at_eof)
        return (int64_t)bytes.size; /* the client has gone, so they are dropped */
    int64_t written = ring_pair_write(&session->rings, bytes);
    if (written > 0 && ring_pair_should_wake(&session->rings, RING_BYTES))
        local_ring_doorbell(session->fd);
    if (written >= 0 && (size_t)written < bytes.size &&
        !ring_pair_sleep(&session->rings, RING_ROOM))
        session_mark_dirty(session);
    return written;
}

/* Returns how many bytes were taken, or a negative errno, which has broken the session. */
static int64_t send_bytes(struct session *session, struct bytes bytes)
{
    int64_t sent = session->rings.region ? write_ring(session, bytes)
                                         : transport_send(session->transport, bytes);
    if (sent < 0)
        session_break(session);
    if (sent > 0)
        session->out_limit = SESSION_OUTPUT_FULL;
    return sent;
}

/* Returns whether all of it has gone. */
static bool send_backlog(struct session *session)
{
    for (struct output_chunk *chunk; (chunk = STAILQ_FIRST(&session->backlog.chunks));) {
        int64_t sent = send_bytes(session, buffer_from(&chunk->bytes, chunk->sent));
        if (sent <= 0)
            return false;
        chunk->sent += (size_t)sent;
        session->backlog.unsent -= (size_t)sent;
        if (chunk->sent < chunk->bytes.size)
            return false;
        chunk_list_discard_first(&session->server->garbage, &session->backlog);
    }
    return true;
}

/* A buffer may be large and nearly empty, after a long reply has been replaced by a refusal. */
static bool is_worth_spilling(const struct session *session)
{
    size_t end = session_sendable_end(session);
    return end - session->out_sent >= OUTPUT_SPILLED_MIN ||
           session->out.capacity > CHUNK_FREE_AT_ONCE;
}

static void send_output(struct session *session)
{
    struct buffer *out = &session->out;
    /* Spilling and dropping both move the deferred replies, so a long one has to go out first. */
    bool may_move = out->size - session_sendable_end(session) < OUTPUT_SPILLED_MIN;
    if (may_move && is_worth_spilling(session))
        session_spill_output(session);
    size_t end = session_sendable_end(session);
    if (session->state == SESSION_BROKEN || !send_backlog(session) || end == session->out_sent)
        return;
    struct bytes bytes = {out->data + session->out_sent, end - session->out_sent};
    int64_t sent = send_bytes(session, bytes);
    session->out_sent += (size_t)MAX(sent, 0);
    if (may_move && session->out_sent > out->size / 2) {
        session->out_usual = MIN(out->size, OUTPUT_USUAL_MAX);
        for (size_t i = 0; i < session->deferred_count; i++)
            session->deferred[i].offset -= session->out_sent;
        buffer_drop(out, session->out_sent);
        session->out_sent = 0;
    }
}

static void manage_input(struct session *session)
{
    if (session->state != SESSION_OPEN) {
        session->in_used = session->in.size;
        blocking_end_pop(session);
    }
    if (session->in_used > session->in.size / 2) {
        session->progress_at = session->progress_at >= session->in_used
                                   ? session->progress_at - session->in_used
                                   : SIZE_MAX;
        buffer_drop(&session->in, session->in_used);
        session->in_used = 0;
    }
    /* Writes that were sent together share one timeout. One that comes later starts its own. */
    if (session_awaits_input(session))
        session->throttled_since_ms = UNSET;
    if (session->input == INPUT_AWAITS_RING && !ring_pair_sleep(&session->rings, RING_BYTES))
        session_set_input(session, INPUT_RING_READABLE);
    if (session->input == INPUT_AWAITS_RING && session->at_eof)
        session_close(session); /* the client has gone, and all that it sent has run */
    if (!session_awaits_input(session) && session_runnable(session))
        wake(session);
    else if (!session_awaits_input(session))
        client_limits_note_backlog(session);
    if (!session->rings.region)
        set_flow(session);
}

/* Closing a socket with unread input resets it, and the peer could lose the last replies. */
static bool must_linger(struct session *session)
{
    struct server *server = session->server;
    if (session->at_eof || session->rings.region || session->is_idle_at_stop)
        return false;
    if (session->state != SESSION_LINGERING) {
        session_set_state(session, SESSION_LINGERING);
        session->lingering_since_ms = server->now_ms;
        transport_finish(session->transport);
    }
    return server->now_ms - session->lingering_since_ms < LINGER_MAX_MS;
}

/* Whether a read that came now would need nothing of the session but what a permit has. */
static bool may_read_in_front(const struct session *session)
{
    bool is_idle = session->in_used == session->in.size && session_unsent_bytes(session) == 0 &&
                   !transport_sending(session->transport) && !session->in_newcomers.queued;
    return is_idle && session->server->fronts_may_read && session->state == SESSION_OPEN &&
           session->transaction.state == TRANSACTION_NONE && !session->subscriptions &&
           !session_is_unauthenticated(session) && session->evict_ms == UNSET &&
           (!session->server->shard.redirects_reads || session->routing.reads_followers);
}

static void manage_link(struct session *session)
{
    if (session->state != SESSION_OPEN)
        front_link_drain(session->link);
    uint64_t generation = front_pool_generation(session->server->fronts);
    if ((session->in_ready.queued && session_runnable(session)) ||
        !front_link_lacks_permit(session->link, generation))
        return;
    if (!may_read_in_front(session)) {
        front_link_deny(session->link);
        return;
    }
    struct read_permit permit = {generation, session->format, session->max_staleness_ms};
    if (session->credential) {
        const struct tenant *tenant = &session->credential->tenant;
        permit.rights = tenant->rights;
        permit.tenant_size = (uint8_t)tenant->name.size;
        bytes_copy(permit.tenant, tenant->name);
    }
    front_link_permit(session->link, &permit);
}

static void flush(struct session *session)
{
    /* The reply that did not fit may be an applied write's, so no error can replace it. */
    if (session->out.failed)
        session_break(session);
    if (session->timing.counts[LATENCY_READ] || session->timing.counts[LATENCY_WRITE])
        metrics_time(&session->server->metrics, &session->timing, time_ns(CLOCK_MONOTONIC));
    if (session->state != SESSION_BROKEN) {
        send_output(session);
        if (session->out.size == 0 && session->out.capacity > OUTPUT_KEPT_MAX)
            chunk_list_discard(&session->server->garbage, session_take_output(session));
        manage_input(session);
        if (session->link)
            manage_link(session);
    }
    client_limits_count_memory(session);
    bool drained = session_unsent_bytes(session) == 0 && !transport_sending(session->transport);
    if (session->state == SESSION_BROKEN ||
        (session->state != SESSION_OPEN && drained && !must_linger(session)))
        destroy(session);
}

/* This comes before replies leave, so that it holds for whatever their clients send next. */
static void update_fronts(struct server *server)
{
    if (server->fronts_may_read && server->replication.status.is_loading)
        server_revoke_permits(server);
    server->fronts_may_read = !server->replication.status.is_loading;
    front_pool_set_slow_us(server->fronts, server->slowlog.controls.slower_than_us);
}

void sessions_flush(struct server *server)
{
    if (server->fronts)
        update_fronts(server);
    /* Those that are marked dirty again meanwhile wait for the next turn. */
    struct queue_link *last = TAILQ_LAST(&server->dirty, queue);
    for (struct queue_link *link = TAILQ_FIRST(&server->dirty), *next; link; link = next) {
        next = link == last ? NULL : TAILQ_NEXT(link, entry);
        queue_remove(&server->dirty, link);
        if (!SESSION_OF(link, in_dirty)->is_interrupted)
            flush(SESSION_OF(link, in_dirty));
    }
    if (server->fronts)
        front_pool_send(server->fronts);
}

void sessions_destroy(struct server *server)
{
    for (struct queue_link *link = TAILQ_FIRST(&server->sessions), *next; link; link = next) {
        next = TAILQ_NEXT(link, entry);
        destroy(SESSION_OF(link, in_sessions));
    }
}
