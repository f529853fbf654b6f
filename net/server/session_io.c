#include "net/server/session.h"

#include "net/io/time.h"
#include "net/protocol/binary.h"
#include "net/protocol/local.h"
#include "net/server/client_limits.h"
#include "net/server/dispatch.h"
#include "net/server/blocking.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define INPUT_FULL (256 * KIB) /* whole requests beyond this are left with the kernel */
#define LINGER_MAX_MS 2000
#define LEAVE_AFTER_MS 500

/* Larger buffers go from one session to the next, by the allocator, and so stay in the cache. */
#define OUTPUT_KEPT_MAX (32 * KIB)
#define OUTPUT_USUAL_MAX (512 * KIB)

void session_touch(struct session *session)
{
    queue_add(&session->server->dirty, &session->in_dirty);
}

void session_break(struct session *session)
{
    session->broken = true;
    session_touch(session);
}

static void wake(struct session *session)
{
    session->starved = false;
    queue_add(&session->server->ready, &session->in_ready);
}

static void offer_memory(struct session *session, bool with_rings)
{
    const struct segment *segment = engine_segment(session->server->engine);
    int rings_fd = with_rings ? ring_pair_create(&session->rings) : -1;
    /* Given a layout that it cannot know, the library asks the server, and is told why. */
    bool is_loading = session->server->replication.is_loading;
    struct local_offer offer = {is_loading ? 0 : segment->header->layout, segment->fd, rings_fd};
    session->broken = (with_rings && rings_fd < 0) || local_send_offer(session->fd, offer) < 0;
    session->broken |= !with_rings;
    session->wants_ring = with_rings;
    if (rings_fd >= 0)
        close(rings_fd);
}

static void on_received(void *owner, struct bytes bytes)
{
    struct session *session = owner;
    session_touch(session);
    if (session->closing || session->broken)
        return;
    wake(session);
    if (session->rings.region)
        return; /* it was the doorbell */
    session->timing.since_ns = time_ns(CLOCK_MONOTONIC);
    bool first = session->local && session->protocol == PROTOCOL_UNKNOWN && session->in.size == 0;
    if (first && (bytes.data[0] == LOCAL_ASK_SEGMENT || bytes.data[0] == LOCAL_ASK_RINGS))
        offer_memory(session, bytes.data[0] == LOCAL_ASK_RINGS);
    else
        buffer_append(&session->in, bytes.data, bytes.size);
    session->broken |= session->in.failed;
}

static void on_sent(void *owner)
{
    session_touch(owner);
}

static void on_ended(void *owner, int error)
{
    struct session *session = owner;
    session->input_ended = true;
    session->broken |= error != 0;
    waiting_stop_watching(session);
    wake(session);
    session_touch(session);
}

static void set_flow(struct session *session)
{
    enum transport_flow flow = TRANSPORT_FLOWING;
    if (session_is_unauthenticated(session) && !session->closing)
        flow = session->starved ? TRANSPORT_READ_ONCE : TRANSPORT_PAUSED;
    else if (!session->starved && session->in.size - session->in_used > INPUT_FULL)
        flow = TRANSPORT_PAUSED;
    transport_set_flow(session->transport, flow);
}

void session_open(struct server *server, int fd, bool local)
{
    static const struct transport_events events = {on_received, on_sent, on_ended};
    bool welcome = server->stop_by_ms == UNSET && client_limits_admit(server, fd);
    struct session *session = welcome ? malloc(sizeof *session) : NULL;
    struct transport *transport =
        session ? transport_open(server->loop, fd, &events, session) : NULL;
    if (!transport) {
        free(session);
        close(fd);
        return;
    }
    *session = (struct session){.server = server,
                                .id = ++server->last_session_id,
                                .fd = fd,
                                .local = local,
                                .transport = transport,
                                .starved = true,
                                .timing = {time_ns(CLOCK_MONOTONIC)},
                                .blocked_since_ms = UNSET,
                                .lingering_since_ms = UNSET,
                                .leave_ms = UNSET,
                                .opened_ms = server->now_ms};
    queue_add(&server->sessions, &session->in_sessions);
    queue_add(&server->silent, &session->in_silent);
    server->connections++;
    set_flow(session);
}

static void destroy(struct session *session)
{
    struct server *server = session->server;
    queue_remove(&server->sessions, &session->in_sessions);
    queue_remove(&server->silent, &session->in_silent);
    queue_remove(&server->ready, &session->in_ready);
    queue_remove(&server->dirty, &session->in_dirty);
    queue_remove(&server->holding, &session->in_holding);
    queue_remove(&server->parked, &session->in_parked);
    queue_remove(&server->watching, &session->in_watching);
    engine_cancel_wait(server->engine, &session->wait);
    server->connections--;
    server->client_bytes -= session->weight;
    transport_close(session->transport);
    ring_pair_close(&session->rings);
    buffer_free(&session->in);
    buffer_free(&session->out);
    buffer_free(&session->transaction.frames);
    for (size_t i = 0; i < SESSION_LABELS; i++)
        free(session->labels[i]);
    free(session->subscriptions);
    free(session);
}

static void read_ring(struct session *session)
{
    int64_t size = ring_pair_read(&session->rings, &session->in);
    session->broken |= size < 0;
    if (size > 0)
        session->timing.since_ns = time_ns(CLOCK_MONOTONIC);
    if (size > 0 && ring_pair_should_wake(&session->rings, RING_ROOM))
        local_ring_doorbell(session->fd);
}

/* A follower may have been given the clients' port. */
static void point_to_relay(struct session *session)
{
    const struct server *server = session->server;
    struct wire_welcome welcome = {WIRE_MAGIC, WIRE_ELSEWHERE, server->port,
                                   server->replication.relay_process.port};
    buffer_append(&session->out, &welcome, sizeof welcome);
    session->closing = true;
}

/* Tells the protocol by the first byte, and answers a binary hello. False if it cannot yet. */
static bool greet(struct session *session)
{
    struct bytes input = buffer_from(&session->in, 0);
    if (input.size > 0 && input.data[0] != BINARY_FIRST_BYTE) {
        session->protocol = PROTOCOL_RESP;
        session->format = &resp2_format;
        if ((uint8_t)input.data[0] == (uint8_t)WIRE_MAGIC)
            point_to_relay(session);
        return true;
    }
    if (input.size < BINARY_HELLO_SIZE && !session->input_ended)
        return false;
    uint32_t version = input.size < BINARY_HELLO_SIZE ? 0 : binary_read_hello(input.data);
    if (input.size > 0)
        binary_put_hello(&session->out, MIN(version, BINARY_VERSION));
    session->protocol = PROTOCOL_BINARY;
    session->format = &binary_format;
    session->in_used = MIN(input.size, BINARY_HELLO_SIZE);
    session->closing = version == 0;
    return true;
}

struct session *session_next_ready(struct server *server)
{
    for (struct queue_link *link; (link = TAILQ_FIRST(&server->ready));) {
        struct session *session = SESSION_OF(link, in_ready);
        session_touch(session);
        if (session->wants_ring && session_runnable(session)) {
            session->wants_ring = false;
            read_ring(session);
        }
        bool greeted = session->protocol != PROTOCOL_UNKNOWN || greet(session);
        if (greeted && session_runnable(session))
            return session;
        if (greeted || !session_runnable(session))
            queue_remove(&server->ready, link);
        else
            session_starve(session);
    }
    return NULL;
}

void session_starve(struct session *session)
{
    queue_remove(&session->server->ready, &session->in_ready);
    session->starved = true;
    session->wants_ring = session->rings.region != NULL;
}

void sessions_rotate(struct server *server)
{
    struct queue_link *first = TAILQ_FIRST(&server->ready);
    if (first) {
        queue_remove(&server->ready, first);
        queue_add(&server->ready, first);
    }
}

void session_hold(struct session *session, size_t offset)
{
    struct server *server = session->server;
    uint64_t batch = engine_pending(server->engine);
    uint64_t covered = session->hold_count > 0 ? session->holds[session->hold_count - 1].batch
                                               : engine_published(server->engine);
    if (batch <= covered)
        return;
    INVARIANT(session->hold_count < SESSION_HOLDS);
    session->holds[session->hold_count++] =
        (struct hold){batch, offset, {session->timing.since_ns}};
    queue_add(&server->holding, &session->in_holding);
}

void sessions_release(struct server *server)
{
    uint64_t published = engine_published(server->engine);
    if (published == server->released_batch)
        return;
    server->released_batch = published;
    int64_t now_ns = time_ns(CLOCK_MONOTONIC);
    for (struct queue_link *link = TAILQ_FIRST(&server->holding), *next; link; link = next) {
        next = TAILQ_NEXT(link, entry);
        struct session *session = SESSION_OF(link, in_holding);
        while (session->hold_count > 0 && session->holds[0].batch <= published) {
            metrics_time(&server->metrics, &session->holds[0].timing, now_ns);
            memmove(session->holds, session->holds + 1,
                    --session->hold_count * sizeof(struct hold));
            session_touch(session);
        }
        if (session->hold_count == 0)
            queue_remove(&server->holding, link);
    }
}

static int64_t write_ring(struct session *session, struct bytes bytes)
{
    if (session->input_ended)
        return (int64_t)bytes.size; /* its owner has gone */
    int64_t written = ring_pair_write(&session->rings, bytes);
    if (written > 0 && ring_pair_should_wake(&session->rings, RING_BYTES))
        local_ring_doorbell(session->fd);
    if (written >= 0 && (size_t)written < bytes.size &&
        !ring_pair_sleep(&session->rings, RING_ROOM))
        session_touch(session);
    return written;
}

static void send_output(struct session *session)
{
    struct buffer *out = &session->out;
    size_t end = session->hold_count > 0 ? session->holds[0].offset : out->size;
    if (end == session->out_sent)
        return;
    struct bytes bytes = {out->data + session->out_sent, end - session->out_sent};
    int64_t sent = session->rings.region ? write_ring(session, bytes)
                                         : transport_send(session->transport, bytes);
    session->broken |= sent < 0;
    session->out_sent += (size_t)MAX(sent, 0);
    if (session->out_sent > out->size / 2) {
        session->out_usual = MIN(out->size, OUTPUT_USUAL_MAX);
        for (size_t i = 0; i < session->hold_count; i++)
            session->holds[i].offset -= session->out_sent;
        buffer_drop(out, session->out_sent);
        session->out_sent = 0;
    }
}

static void manage_input(struct session *session)
{
    if (session->closing)
        session->in_used = session->in.size;
    if (session->in_used > session->in.size / 2) {
        session->progress_at = session->progress_at >= session->in_used
                                   ? session->progress_at - session->in_used
                                   : SIZE_MAX;
        buffer_drop(&session->in, session->in_used);
        session->in_used = 0;
    }
    /* A backlog is refused all at once, but a later try gets a wait of its own. */
    if (session->starved)
        session->blocked_since_ms = UNSET;
    if (session->wants_ring && session->starved && !ring_pair_sleep(&session->rings, RING_BYTES))
        session->starved = false;
    /* A ring's owner has gone, and all that it sent has run. */
    session->closing |= session->wants_ring && session->starved && session->input_ended;
    if (!session->starved && session_runnable(session))
        wake(session);
    if (!session->rings.region)
        set_flow(session);
}

/* Closing a socket with unread input resets it, and the peer could lose our last words. */
static bool must_linger(struct session *session)
{
    struct server *server = session->server;
    if (session->input_ended || session->rings.region || session->quiet)
        return false;
    if (session->lingering_since_ms == UNSET) {
        session->lingering_since_ms = server->now_ms;
        shutdown(session->fd, SHUT_WR);
    }
    return server->now_ms - session->lingering_since_ms < LINGER_MAX_MS;
}

static void flush(struct session *session)
{
    /* A reply that could not be buffered may be an applied write's, which is never refused. */
    session->broken |= session->out.failed;
    if (session->timing.counts[LATENCY_READ] || session->timing.counts[LATENCY_WRITE])
        metrics_time(&session->server->metrics, &session->timing, time_ns(CLOCK_MONOTONIC));
    if (!session->broken) {
        send_output(session);
        if (session->out.size == 0 && session->out.capacity > OUTPUT_KEPT_MAX)
            buffer_free(&session->out);
        manage_input(session);
    }
    client_limits_count_memory(session);
    bool drained = session->out.size == 0 && !transport_sending(session->transport);
    if (session->broken || (session->closing && drained && !must_linger(session)))
        destroy(session);
}

void sessions_flush(struct server *server)
{
    /* Those that are touched again meanwhile wait for the next turn. */
    struct queue_link *last = TAILQ_LAST(&server->dirty, queue);
    for (struct queue_link *link = TAILQ_FIRST(&server->dirty), *next; link; link = next) {
        next = link == last ? NULL : TAILQ_NEXT(link, entry);
        queue_remove(&server->dirty, link);
        flush(SESSION_OF(link, in_dirty));
    }
}

void sessions_tick(struct server *server)
{
    dispatch_tick(server);
    struct queue_link *link;
    TAILQ_FOREACH (link, &server->sessions, entry) {
        struct session *session = SESSION_OF(link, in_sessions);
        session->broken |= session_is_unauthenticated(session) &&
                           server->now_ms - session->opened_ms >= UNAUTHENTICATED_STAY_MS;
        bool leaves = server->now_ms >= session->leave_ms && session->starved &&
                      session->in_used == session->in.size;
        session->closing |= leaves;
        if (leaves || session->broken || session->lingering_since_ms != UNSET)
            session_touch(session);
    }
}

bool sessions_drop_waiting(struct server *server)
{
    bool any = false;
    struct queue_link *link;
    TAILQ_FOREACH (link, &server->sessions, entry) {
        struct session *session = SESSION_OF(link, in_sessions);
        if (session->hold_count > 0 || session->wait.for_futures || session->wait.future) {
            session_break(session);
            any = true;
        }
    }
    return any;
}

void sessions_send_away(struct server *server, bool local, const struct session *keep)
{
    struct queue_link *link;
    TAILQ_FOREACH (link, &server->sessions, entry) {
        struct session *session = SESSION_OF(link, in_sessions);
        if (session != keep && session->local == local && !session->rings.region &&
            !session->subscriptions)
            session->leave_ms = MIN(session->leave_ms, server->now_ms + LEAVE_AFTER_MS);
    }
}

void sessions_finish(struct server *server)
{
    struct queue_link *link;
    TAILQ_FOREACH (link, &server->sessions, entry) {
        struct session *session = SESSION_OF(link, in_sessions);
        session->quiet = session->starved && session->out.size == 0;
        session->closing = true;
        session_touch(session);
    }
}

void sessions_destroy(struct server *server)
{
    for (struct queue_link *link = TAILQ_FIRST(&server->sessions), *next; link; link = next) {
        next = TAILQ_NEXT(link, entry);
        destroy(SESSION_OF(link, in_sessions));
    }
}
