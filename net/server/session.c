#include "net/server/session.h"

#include "net/io/time.h"

#include <poll.h>

#define IDLE_AFTER_NS (100 * MS_NS)
#define EVICT_AFTER_MS 500

const struct command *session_last_command(const struct session *session, int64_t *came_ns)
{
    const struct command *read =
        session->link ? front_link_last_read(session->link, came_ns) : NULL;
    if (read && *came_ns > session->timing.since_ns)
        return read;
    *came_ns = session->timing.since_ns;
    return session->last_command;
}

bool session_has_gone(const struct session *session)
{
    return session->at_eof || poll(&(struct pollfd){session->fd, POLLRDHUP, 0}, 1, 0) > 0;
}

void session_end_transaction(struct session *session)
{
    transaction_set_state(&session->transaction, TRANSACTION_NONE);
    watches_clear(&session->server->watched_keys, &session->watches);
}

void session_defer_replies(struct session *session, size_t offset)
{
    struct server *server = session->server;
    uint64_t batch = engine_pending(server->engine);
    uint64_t covered = session->deferred_count > 0
                           ? session->deferred[session->deferred_count - 1].batch
                           : engine_published(server->engine);
    if (batch <= covered) {
        /* A write that changed nothing may repeat another connection's, which WAIT must cover. */
        session->written_batch = server->shown_batch;
        return;
    }
    INVARIANT(session->deferred_count < SESSION_DEFERRED_MAX);
    session->deferred[session->deferred_count++] =
        (struct deferred_replies){batch, offset, {session->timing.since_ns}};
    queue_add(&server->deferring, &session->in_deferring);
}

void session_expect_output(struct session *session)
{
    buffer_preallocate_if_large(&session->out, BUFFER_MAX);
    session->out_peak = MAX(session->out_peak, session->out.size);
}

struct buffer session_take_output(struct session *session)
{
    struct buffer taken = session->out;
    taken.capacity = MIN(taken.capacity, MAX(taken.size, session->out_peak));
    session->out = (struct buffer){0};
    session->out_peak = 0;
    return taken;
}

void session_spill_output(struct session *session)
{
    size_t end = session_sendable_end(session);
    if (end == session->out_sent)
        return;
    struct buffer spilled = session_take_output(session);
    buffer_append(&session->out, spilled.data + end, spilled.size - end);
    for (size_t i = 0; i < session->deferred_count; i++)
        session->deferred[i].offset -= end;
    spilled.size = end;
    if (!chunk_list_add(&session->backlog, spilled, session->out_sent) || session->out.failed)
        session_break(session);
    session->out_sent = 0;
}

void session_add_output(struct session *session, struct chunk_list *list)
{
    INVARIANT(session->deferred_count == 0);
    session_spill_output(session);
    chunk_list_concat(&session->backlog, list);
}

void sessions_release_replies(struct server *server)
{
    uint64_t published = engine_published(server->engine);
    if (published == server->deferred_checked_batch)
        return;
    server->deferred_checked_batch = published;
    int64_t now_ns = time_ns(CLOCK_MONOTONIC);
    for (struct queue_link *link = TAILQ_FIRST(&server->deferring), *next; link; link = next) {
        next = TAILQ_NEXT(link, entry);
        struct session *session = SESSION_OF(link, in_deferring);
        while (session->deferred_count > 0 && session->deferred[0].batch <= published) {
            metrics_time(&server->metrics, &session->deferred[0].timing, now_ns);
            memmove(session->deferred, session->deferred + 1,
                    --session->deferred_count * sizeof *session->deferred);
            session->written_batch = server->shown_batch;
            session_mark_dirty(session);
        }
        if (session->deferred_count == 0)
            queue_remove(&server->deferring, link);
    }
}

bool sessions_drop_pending(struct server *server)
{
    bool any = false;
    struct queue_link *link;
    TAILQ_FOREACH (link, &server->sessions, entry) {
        struct session *session = SESSION_OF(link, in_sessions);
        if (session->deferred_count > 0 || session->wait.for_futures || session->wait.future ||
            session->is_interrupted) {
            session_break(session);
            any = true;
        }
    }
    return any;
}

void sessions_forget_history(struct server *server)
{
    struct queue_link *link;
    TAILQ_FOREACH (link, &server->sessions, entry) {
        struct session *session = SESSION_OF(link, in_sessions);
        session->watches.is_broken |= watches_count(&session->watches) > 0;
        session->written_batch = session->written_batch ? UINT64_MAX : 0;
    }
}

void sessions_evict(struct server *server, bool local, uint64_t except_id)
{
    server_revoke_permits(server);
    struct queue_link *link;
    TAILQ_FOREACH (link, &server->sessions, entry) {
        struct session *session = SESSION_OF(link, in_sessions);
        if (session->id != except_id && session->local == local && !session->rings.region &&
            !session->subscriptions)
            session->evict_ms = MIN(session->evict_ms, server->now_ms + EVICT_AFTER_MS);
    }
}

void sessions_tick(struct server *server)
{
    struct queue_link *link;
    TAILQ_FOREACH (link, &server->sessions, entry) {
        struct session *session = SESSION_OF(link, in_sessions);
        if (session_is_unauthenticated(session) &&
            server->now_ms - session->opened_ms >= UNAUTHENTICATED_TIMEOUT_MS)
            session_break(session);
        bool is_evicted = server->now_ms >= session->evict_ms && session_awaits_input(session) &&
                          session->in_used == session->in.size;
        if (is_evicted)
            session_close(session);
        if (is_evicted || session->state == SESSION_LINGERING)
            session_mark_dirty(session);
    }
}

void sessions_close_all(struct server *server)
{
    server_revoke_permits(server);
    struct queue_link *link;
    TAILQ_FOREACH (link, &server->sessions, entry) {
        struct session *session = SESSION_OF(link, in_sessions);
        int64_t front_read_ns = 0;
        bool reads_in_front = session->link &&
                              front_link_last_read(session->link, &front_read_ns) &&
                              time_ns(CLOCK_MONOTONIC) - front_read_ns < IDLE_AFTER_NS;
        session->is_idle_at_stop =
            session_awaits_input(session) && session_unsent_bytes(session) == 0 && !reads_in_front;
        session_close(session);
        session_mark_dirty(session);
    }
}
