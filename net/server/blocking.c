#include "net/server/blocking.h"

#include "engine/runtime/engine_shard.h"
#include "net/protocol/binary.h"

#define THROTTLE_MAX_MS 2000

/* One that is woken and throttled again keeps its place, or a heavy writer could starve it. */
static void join_line(struct session *session)
{
    struct server *server = session->server;
    struct queue_link *ahead = TAILQ_LAST(&server->throttled, queue);
    while (ahead && SESSION_OF(ahead, in_throttled)->throttle_ticket > session->throttle_ticket)
        ahead = TAILQ_PREV(ahead, queue, entry);
    queue_insert_after(&server->throttled, ahead, &session->in_throttled);
    session_set_input(session, INPUT_BUFFERED);
}

bool blocking_throttle(struct session *session)
{
    struct server *server = session->server;
    if (session->throttled_since_ms == UNSET) {
        session->throttled_since_ms = server->now_ms;
        session->throttle_ticket = ++server->last_throttle_ticket;
    }
    if (server->now_ms - session->throttled_since_ms >= THROTTLE_MAX_MS)
        return false;
    join_line(session);
    return true;
}

void blocking_postpone(struct session *session)
{
    if (session->throttled_since_ms == UNSET)
        session->throttle_ticket = ++session->server->last_throttle_ticket;
    join_line(session);
}

static void put_first(struct session *session)
{
    queue_remove(&session->server->ready, &session->in_ready);
    queue_insert_after(&session->server->ready, NULL, &session->in_ready);
}

/* Puts them at the front of the ready queue, in their order. */
static void unthrottle_all(struct server *server)
{
    for (struct queue_link *link; (link = TAILQ_LAST(&server->throttled, queue));) {
        queue_remove(&server->throttled, link);
        put_first(SESSION_OF(link, in_throttled));
    }
}

void blocking_stall(struct session *session)
{
    queue_add(&session->server->stalled, &session->in_stalled);
    session_set_input(session, INPUT_BUFFERED);
}

void blocking_wake_stalled(struct server *server)
{
    for (struct queue_link *link; (link = TAILQ_LAST(&server->stalled, queue));) {
        queue_remove(&server->stalled, link);
        put_first(SESSION_OF(link, in_stalled));
    }
}

/* A peer that has closed its side has most likely gone, so its wait times out at once. */
static bool has_timed_out(const struct session *session)
{
    return session->wait.resumed && session->blocked_until_ms != UNSET &&
           (session->at_eof || session->server->now_ms >= session->blocked_until_ms);
}

struct wait *blocking_wait_of(struct session *session)
{
    return has_timed_out(session) ? NULL : &session->wait;
}

static void restart_slices(struct session *session)
{
    chunk_list_clear(&session->slices);
    session->wait.is_over = NULL;
}

static void refuse_slices(struct session *session, size_t body)
{
    chunk_list_clear(&session->slices);
    session->wait = (struct wait){.resumed = true};
    struct refusal refusal;
    refusal_set(&refusal, HOTSHELF_TOO_LARGE, "the reply does not fit in memory, or in %zu MiB",
                BUFFER_MAX / MIB);
    buffer_rewind(&session->out, body);
    reply_error(&(struct reply){&session->out, session->format}, refusal.text);
}

void blocking_gather_slice(struct session *session, size_t start, hotshelf_status status)
{
    struct chunk_list *slices = &session->slices;
    bool is_first = slices->unsent == 0;
    if (status && is_first)
        return;
    /* It has read unpublished state, which later slices might not see: it waits for that batch. */
    if (session->deferred_count > 0) {
        restart_slices(session);
        return;
    }
    bool is_binary = session->protocol == PROTOCOL_BINARY;
    size_t body = start + (is_binary ? BINARY_REPLY_HEADER : 0);
    if (!status && session->wait.wanted && session->out.size == body && !is_first)
        return;
    session->server->next_timeout_ms = session->server->now_ms; /* it is to be woken at once */
    if (status) {
        chunk_list_clear(slices);
        return;
    }
    struct bytes slice = buffer_from(&session->out, is_first ? start : body);
    struct buffer copy = {0};
    buffer_append(&copy, slice.data, slice.size);
    if (!chunk_list_add(slices, copy, 0) || slices->unsent > BUFFER_MAX) {
        refuse_slices(session, body);
    } else if (!session->wait.wanted) {
        char *header = STAILQ_FIRST(&slices->chunks)->bytes.data;
        if (is_binary) /* this writes only the length, which is in the first chunk */
            binary_end_frame(&(struct buffer){header, slices->unsent}, 0);
        buffer_rewind(&session->out, start);
        session_add_output(session, slices);
    }
}

void blocking_restart_slices(struct server *server)
{
    struct queue_link *link;
    TAILQ_FOREACH (link, &server->sessions, entry)
        if (SESSION_OF(link, in_sessions)->slices.unsent > 0)
            restart_slices(SESSION_OF(link, in_sessions));
}

static int compare_timeouts(const void *a, const void *b, void *unused)
{
    (void)unused;
    int64_t a_ms = ((const struct session *)a)->blocked_until_ms;
    int64_t b_ms = ((const struct session *)b)->blocked_until_ms;
    return (a_ms > b_ms) - (a_ms < b_ms);
}

static void note_waiting_pop(struct session *session)
{
    struct key_waiters *waiters = &session->server->key_waiters;
    if (!session->waiter_ticket) {
        session->waiter_ticket = ++waiters->last_ticket;
        waiters->count++;
    }
    if (session->waiter_timeout || session->blocked_until_ms == UNSET)
        return;
    session->waiter_timeout =
        g_sequence_insert_sorted(waiters->timeouts, session, compare_timeouts, NULL);
    waiters->due_ms = MIN(waiters->due_ms, session->blocked_until_ms);
}

static void drop_timeout(struct session *session)
{
    if (session->waiter_timeout)
        g_sequence_remove(session->waiter_timeout);
    session->waiter_timeout = NULL;
}

void blocking_end_pop(struct session *session)
{
    struct server *server = session->server;
    if (!session->waiter_ticket)
        return;
    key_places_free(&server->watched_keys, session->wait.places);
    session->wait.places = NULL;
    drop_timeout(session);
    session->waiter_ticket = 0;
    server->key_waiters.count--;
    if (!TAILQ_EMPTY(&server->watched_keys.due))
        server->key_waiters.due_ms = 0;
}

void blocking_block(struct session *session)
{
    struct server *server = session->server;
    struct wait *wait = &session->wait;
    /* The clock's reading was rounded down, and a wait must not end early. */
    if (!wait->resumed)
        session->blocked_until_ms =
            wait->most_ms == UNSET ? UNSET : server->now_ms + wait->most_ms + 1;
    wait->resumed = true;
    wait->wanted = false;
    wait->most_ms = UNSET;
    int64_t until_ms = has_timed_out(session) ? server->now_ms : session->blocked_until_ms;
    struct queue *queue = session_blocked_queue(session);
    if (queue == &server->blocked)
        server->next_timeout_ms = MIN(server->next_timeout_ms, until_ms);
    if (wait->for_keys)
        note_waiting_pop(session);
    queue_add(queue, &session->in_blocked);
    session_set_input(session, INPUT_BUFFERED);
}

void blocking_unblock(struct session *session)
{
    queue_remove(session_blocked_queue(session), &session->in_blocked);
    queue_add(&session->server->ready, &session->in_ready);
}

void blocking_unblock_by_id(struct server *server, uint64_t id)
{
    struct queue_link *link;
    TAILQ_FOREACH (link, &server->blocked, entry) {
        if (SESSION_OF(link, in_blocked)->id == id) {
            blocking_unblock(SESSION_OF(link, in_blocked));
            return;
        }
    }
}

static void check_blocked(struct server *server)
{
    server->next_timeout_ms = UNSET;
    for (struct queue_link *link = TAILQ_FIRST(&server->blocked), *next; link; link = next) {
        next = TAILQ_NEXT(link, entry);
        struct session *session = SESSION_OF(link, in_blocked);
        if (has_timed_out(session) || engine_wait_is_over(server->engine, &session->wait))
            blocking_unblock(session);
        else
            server->next_timeout_ms = MIN(server->next_timeout_ms, session->blocked_until_ms);
    }
}

void blocking_wake_pops(struct server *server)
{
    for (struct queue_link *link; (link = TAILQ_FIRST(&server->key_waiters.asleep));)
        blocking_unblock(SESSION_OF(link, in_blocked));
}

/* Wakes as many of a key's line as there are members for. Returns one that cannot run, or null. */
static struct session *wake_line(struct server *server, const struct watched_key *key)
{
    if (TAILQ_EMPTY(&key->line))
        return NULL;
    uint32_t published = engine_key(server->engine, key->name, false).members;
    uint32_t left = engine_key(server->engine, key->name, true).members;
    const struct key_place *place = TAILQ_FIRST(&key->line);
    for (left = MIN(left, published); place && left > 0; left--) {
        struct session *session = OWNER_OF(place->wait, struct session, wait);
        blocking_unblock(session);
        if (!session->in_throttled.queued && !session_runnable(session))
            return session;
        place = TAILQ_NEXT(place, in_line);
    }
    return NULL;
}

/* A key stays due until its last change is published. */
static void wake_lines(struct server *server)
{
    struct watched_keys *keys = &server->watched_keys;
    for (struct watched_key *key = TAILQ_FIRST(&keys->due), *next; key; key = next) {
        next = TAILQ_NEXT(key, in_due);
        struct session *stuck = wake_line(server, key);
        if (stuck) { /* it reads no replies, so it loses its place, which may free any key */
            blocking_end_pop(stuck);
            return;
        }
        if (key->batch == 0)
            key->batch = engine_pending(server->engine);
        if (key->batch <= engine_published(server->engine))
            watched_keys_end_due(keys, key);
    }
}

static void check_pops(struct server *server)
{
    struct key_waiters *waiters = &server->key_waiters;
    waiters->due_ms = UNSET;
    waiters->checked_batch = engine_published(server->engine);
    for (GSequenceIter *first;
         !g_sequence_iter_is_end(first = g_sequence_get_begin_iter(waiters->timeouts));) {
        struct session *session = g_sequence_get(first);
        if (server->now_ms < session->blocked_until_ms) {
            waiters->due_ms = session->blocked_until_ms;
            break;
        }
        drop_timeout(session);
        blocking_unblock(session);
    }
    wake_lines(server);
}

void blocking_release(struct server *server)
{
    if (!TAILQ_EMPTY(&server->throttled) && !server->interrupted &&
        (engine_admits(server->engine) || engine_disk_is_full(server->engine)))
        unthrottle_all(server);
    uint64_t published = engine_published(server->engine);
    const struct key_waiters *waiters = &server->key_waiters;
    bool has_news = published != waiters->checked_batch && !TAILQ_EMPTY(&server->watched_keys.due);
    if (!server->interrupted && (has_news || server->now_ms >= waiters->due_ms))
        check_pops(server);
    /* All these only rise, so their sum changes when any does. */
    uint64_t progress = published + engine_event_loads(server->engine) +
                        server->replication.status.awaited_acks +
                        engine_courier_wakes(server->engine);
    if (progress != server->blocked_checked_batch || server->now_ms >= server->next_timeout_ms)
        check_blocked(server);
    server->blocked_checked_batch = progress;
}

void blocking_recheck_all(struct server *server)
{
    unthrottle_all(server);
    blocking_wake_stalled(server);
    check_blocked(server);
}
