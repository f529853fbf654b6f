#include "net/server/client_limits.h"

#include <inttypes.h>
#include <sys/resource.h>
#include <sys/socket.h>

#define OWN_DESCRIPTORS 32
#define FIRST_REQUEST_MS 10000 /* a full server drops a client that has sent none in this time */
#define RAISE_EVERY_MS 200

uint32_t client_limits_descriptors(uint32_t front_threads)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &limit);
    rlim_t own = OWN_DESCRIPTORS + (rlim_t)FRONT_DESCRIPTORS * front_threads;
    return (uint32_t)MIN(limit.rlim_cur - MIN(own, limit.rlim_cur / 2), UINT32_MAX);
}

bool client_limits_admit(struct server *server, int fd)
{
    if (server->connections < server->connections_max && client_limits_have_descriptor(server))
        return true;
    struct queue_link *oldest = TAILQ_FIRST(&server->newcomers);
    if (oldest &&
        server->now_ms - SESSION_OF(oldest, in_newcomers)->opened_ms >= FIRST_REQUEST_MS) {
        queue_remove(&server->newcomers, oldest);
        session_break(SESSION_OF(oldest, in_newcomers));
        return true;
    }
    struct bytes refusal = BYTES("-ERR max number of clients reached\r\n");
    send(fd, refusal.data, refusal.size, MSG_DONTWAIT | MSG_NOSIGNAL);
    server->connections_refused++;
    return false;
}

/*
 * Only a full socket counts. Replies that wait for the disk are not the client's doing, and the
 * library, which alone uses rings, reads whenever it cannot write.
 */
static bool is_backlogged(const struct session *session)
{
    return session_unsent_bytes(session) >= session->out_limit &&
           transport_sending(session->transport);
}

void client_limits_note_backlog(struct session *session)
{
    struct server *server = session->server;
    if (!is_backlogged(session))
        return;
    queue_add(&server->backlogged, &session->in_backlogged);
    server->next_raise_ms = MIN(server->next_raise_ms, server->now_ms + RAISE_EVERY_MS);
}

void client_limits_raise_output(struct server *server)
{
    server->next_raise_ms = UNSET;
    for (struct queue_link *link; (link = TAILQ_FIRST(&server->backlogged));) {
        struct session *session = SESSION_OF(link, in_backlogged);
        queue_remove(&server->backlogged, link);
        if (is_backlogged(session))
            session->out_limit *= 2;
        session_mark_dirty(session);
    }
}

static void set_counted_bytes(struct session *session, size_t bytes)
{
    session->server->client_bytes += bytes - session->counted_bytes;
    session->counted_bytes = bytes;
}

static void drop_largest(struct server *server)
{
    struct session *largest = SESSION_OF(TAILQ_FIRST(&server->sessions), in_sessions);
    struct queue_link *link;
    TAILQ_FOREACH (link, &server->sessions, entry)
        if (SESSION_OF(link, in_sessions)->counted_bytes > largest->counted_bytes)
            largest = SESSION_OF(link, in_sessions);
    notice_printf(server->options.notice,
                  "closed client %" PRIu64 ", with %zu bytes waiting: --client-memory is %zuM",
                  largest->id, largest->counted_bytes, server->options.client_memory / MIB);
    set_counted_bytes(largest, 0);
    session_break(largest);
}

void client_limits_count_memory(struct session *session)
{
    struct server *server = session->server;
    size_t bytes = session->in.size + session->backlog.size + session->out.size +
                   session->slices.size + session->transaction.frames.size +
                   session->watches.bytes +
                   (session->link ? front_link_held_bytes(session->link) : 0) +
                   (session->wait.places ? session->wait.places->bytes : 0);
    set_counted_bytes(session, session->state == SESSION_BROKEN ? 0 : bytes);
    while (server->client_bytes > server->options.client_memory)
        drop_largest(server);
}
