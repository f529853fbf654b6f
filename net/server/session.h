/*
 * One client: the bytes that it has sent, and the replies that it may or may not see yet. A socket
 * and a ring pair differ only in how those bytes move.
 */
#pragma once

#include "net/protocol/resp.h"
#include "net/server/server.h"
#include "shm/ring/ring.h"

#define SESSION_HOLDS 2 /* the sealed batch and the open one */
#define SESSION_LABEL_MAX 128
#define SESSION_OUTPUT_FULL (8 * MIB) /* no further request runs while this much is unsent */

/* What a stranger is allowed: one that has come over TCP to a server with tenants, before AUTH. */
#define UNAUTHENTICATED_REQUEST_MAX (2 * KIB)
#define UNAUTHENTICATED_OUTPUT_FULL (2 * KIB)
#define UNAUTHENTICATED_STAY_MS 10000

enum session_protocol { PROTOCOL_UNKNOWN, PROTOCOL_BINARY, PROTOCOL_RESP };
enum session_label { LABEL_NAME, LABEL_LIBRARY, LABEL_LIBRARY_VERSION, SESSION_LABELS };

/* Output from `offset` on stays here until `batch` is published. */
struct hold {
    uint64_t batch;
    size_t offset;
    struct timing timing;
};

struct transaction {
    bool open, spoiled, writes;
    bool sees_latest; /* as its EXEC runs */
    uint32_t commands;
    struct buffer frames;

    /* While its EXEC runs. */
    bool runs;
    bool saves;                   /* it has a BGSAVE, which takes effect if the EXEC does */
    char *labels[SESSION_LABELS]; /* the session's from before, which it may get back */
};

struct session {
    struct server *server;
    struct queue_link in_sessions, in_silent, in_ready, in_dirty, in_holding, in_parked,
        in_watching;
    uint64_t id;
    int fd;
    bool local;
    const struct credential *credential; /* null before AUTH, and without tenants */
    struct transport *transport;
    struct ring_pair rings;
    enum session_protocol protocol;
    const struct reply_format *format;

    struct buffer in;
    size_t in_used;
    struct resp_progress progress;
    size_t progress_at; /* in `in`: the request that it belongs to */
    bool starved;       /* `in` holds no whole request */
    bool wants_ring;    /* so the ring is to be read before `in` is looked at again */
    bool input_ended;

    struct buffer out;
    size_t out_sent;
    size_t out_usual; /* how much `out` had at the last send */
    struct hold holds[SESSION_HOLDS];
    uint32_t hold_count;
    struct timing timing; /* of the replies that are not held, since input last came */

    /* While the engine has not admitted its next write: since when, and its place in the line. */
    int64_t blocked_since_ms;
    uint64_t place;

    struct wait wait; /* of its next request */
    int64_t watch_until_ms;

    int64_t leave_ms;           /* from then on, it is closed as soon as it is idle */
    int64_t lingering_since_ms; /* its output has left, and it waits for the peer to close */
    bool closing;               /* it runs no more requests, and ends when its output has left */
    bool quiet;                 /* it was idle at a stop, and need not linger */
    bool broken;                /* it ends at once */

    uint32_t max_staleness_ms; /* as MAXSTALENESS has set it; zero for the default */
    struct transaction transaction;
    size_t weight; /* as the server's client_bytes counts it */
    int64_t opened_ms;
    char *labels[SESSION_LABELS];
    struct subscriptions *subscriptions;
};

#define SESSION_OF(link, member) OWNER_OF(link, struct session, member)

/* Takes over an accepted socket. */
void session_open(struct server *server, int fd, bool local);

/* The first ready session that can run a request, with its input brought up to date; or null. */
struct session *session_next_ready(struct server *server);

/* Its input holds no further request. Takes it off the ready queue until more comes. */
void session_starve(struct session *session);

/* Sends the first ready session to the back of the queue. */
void sessions_rotate(struct server *server);

static inline bool session_waits(const struct session *session)
{
    return session->in_parked.queued || session->in_watching.queued;
}

static inline bool session_is_unauthenticated(const struct session *session)
{
    return session->server->options.tenants && !session->credential && !session->local;
}

static inline bool session_runnable(const struct session *session)
{
    size_t full =
        session_is_unauthenticated(session) ? UNAUTHENTICATED_OUTPUT_FULL : SESSION_OUTPUT_FULL;
    return !session_waits(session) && !session->closing && !session->broken &&
           session->out.size - session->out_sent < full;
}

/* Where its next reply goes. */
static inline struct buffer *session_output(struct session *session)
{
    if (session->out.capacity == 0 && !session->out.failed &&
        !buffer_reserve(&session->out, session->out_usual))
        buffer_rewind(&session->out, 0); /* it was only a guess */
    return &session->out;
}

/* Keeps the output from `offset` on, and all after it, until the latest state is published. */
void session_hold(struct session *session, size_t offset);

/* Where its latest reply is counted. */
static inline struct timing *session_timing(struct session *session)
{
    return session->hold_count > 0 ? &session->holds[session->hold_count - 1].timing
                                   : &session->timing;
}

/* Notes that it has new output, or has used input. */
void session_touch(struct session *session);

/* Ends it at the turn's end, with nothing more sent. */
void session_break(struct session *session);

/* Breaks all whose replies wait for a batch or a job. Returns whether there were any. */
bool sessions_drop_waiting(struct server *server);

/*
 * Has those over TCP, or else those over the Unix socket itself, come back anew: each is closed
 * once it has had a moment to read what it is told. `keep` may be null.
 */
void sessions_send_away(struct server *server, bool local, const struct session *keep);

/* Each turn: frees what publication has freed, then sends it, and ends finished sessions. */
void sessions_release(struct server *server);
void sessions_flush(struct server *server);

/* Each second. */
void sessions_tick(struct server *server);

/* At a stop: first asks every session to close, and in the end drops those that are left. */
void sessions_finish(struct server *server);
void sessions_destroy(struct server *server);
