#include "net/server/blocking.h"

#define PARK_MAX_MS 2000

bool waiting_park(struct session *session)
{
    struct server *server = session->server;
    if (session->blocked_since_ms == UNSET) {
        session->blocked_since_ms = server->now_ms;
        session->place = ++server->last_place;
    }
    if (server->now_ms - session->blocked_since_ms >= PARK_MAX_MS)
        return false;
    /* One woken in vain keeps its place, or a heavy writer could always get there first. */
    struct queue_link *ahead = TAILQ_LAST(&server->parked, queue);
    while (ahead && SESSION_OF(ahead, in_parked)->place > session->place)
        ahead = TAILQ_PREV(ahead, queue, entry);
    queue_insert_after(&server->parked, ahead, &session->in_parked);
    session->starved = session->wants_ring = false;
    return true;
}

/* Puts them at the front of the ready queue, in their order. */
static void unpark_all(struct server *server)
{
    for (struct queue_link *link; (link = TAILQ_LAST(&server->parked, queue));) {
        struct session *session = SESSION_OF(link, in_parked);
        queue_remove(&server->parked, link);
        queue_remove(&server->ready, &session->in_ready);
        queue_insert_after(&server->ready, NULL, &session->in_ready);
    }
}

/* A peer that has stopped sending has most likely gone, so it is not kept to the end of a timeout.
 */
static bool has_timed_out(const struct session *session)
{
    return session->wait.resumed && session->watch_until_ms != UNSET &&
           (session->input_ended || session->server->now_ms >= session->watch_until_ms);
}

struct wait *waiting_offer(struct session *session)
{
    return has_timed_out(session) ? NULL : &session->wait;
}

void waiting_watch(struct session *session)
{
    struct server *server = session->server;
    struct wait *wait = &session->wait;
    /* The clock's reading was rounded down, and a wait must not end early. */
    if (!wait->resumed)
        session->watch_until_ms =
            wait->most_ms == UNSET ? UNSET : server->now_ms + wait->most_ms + 1;
    wait->resumed = true;
    wait->wanted = false;
    int64_t until_ms = has_timed_out(session) ? server->now_ms : session->watch_until_ms;
    server->watch_until_ms = MIN(server->watch_until_ms, until_ms);
    queue_add(&server->watching, &session->in_watching);
    session->starved = session->wants_ring = false;
}

void waiting_stop_watching(struct session *session)
{
    queue_remove(&session->server->watching, &session->in_watching);
    queue_add(&session->server->ready, &session->in_ready);
}

static void wake_watchers(struct server *server)
{
    server->watch_until_ms = UNSET;
    for (struct queue_link *link = TAILQ_FIRST(&server->watching), *next; link; link = next) {
        next = TAILQ_NEXT(link, entry);
        struct session *session = SESSION_OF(link, in_watching);
        if (has_timed_out(session) || engine_wait_is_over(server->engine, &session->wait))
            waiting_stop_watching(session);
        else
            server->watch_until_ms = MIN(server->watch_until_ms, session->watch_until_ms);
    }
}

void waiting_release(struct server *server)
{
    if (!TAILQ_EMPTY(&server->parked) && engine_admits(server->engine))
        unpark_all(server);
    uint64_t published = engine_published(server->engine);
    if (published != server->watched_batch || server->now_ms >= server->watch_until_ms)
        wake_watchers(server);
    server->watched_batch = published;
}

void waiting_tick(struct server *server)
{
    unpark_all(server);
    wake_watchers(server);
}
