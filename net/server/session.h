/*
 * One client's connection: the bytes that it has sent, and the replies that it is owed. A reply
 * that was made from unpublished state is deferred until that state's batch is published, and so is
 * every reply behind it. session_io.h moves the bytes, through a socket or a pair of rings.
 */
#pragma once

#include "net/protocol/resp.h"
#include "net/server/server_state.h"
#include "net/server/transaction.h"
#include "shm/ring/ring.h"

#define SESSION_DEFERRED_MAX 2 /* for the sealed batch and for the open one */
#define SESSION_LABEL_MAX 128
#define SESSION_OUTPUT_FULL (8 * MIB) /* its `out_limit`, for as long as it keeps reading */

/* The limits on a session that has come over TCP to a server with tenants, until its AUTH. */
#define UNAUTHENTICATED_REQUEST_MAX (2 * KIB)
#define UNAUTHENTICATED_OUTPUT_FULL (2 * KIB)
#define UNAUTHENTICATED_TIMEOUT_MS 10000

enum session_protocol { PROTOCOL_UNKNOWN, PROTOCOL_BINARY, PROTOCOL_RESP };

/* What CLIENT SETNAME and CLIENT SETINFO set. */
enum session_label { LABEL_NAME, LABEL_LIBRARY, LABEL_LIBRARY_VERSION, SESSION_LABELS };

/* A session only moves down this list, and runs requests only while it is open. */
enum session_state {
    SESSION_OPEN,
    SESSION_CLOSING,   /* its remaining output is being sent */
    SESSION_LINGERING, /* that has gone, and it waits for the peer to close */
    SESSION_BROKEN,    /* it is destroyed at the next flush, with nothing more sent */
};

/* Where its next request is to come from. */
enum session_input {
    INPUT_BUFFERED,      /* `in` may have a whole request */
    INPUT_AWAITS_SOCKET, /* it has none, and more must come from the socket */
    INPUT_AWAITS_RING,   /* it has none, and more must come from the ring */
    INPUT_RING_READABLE, /* the ring is to be read before `in` is looked at again */
};

/* The output from `offset` on may not be sent until `batch` is published. */
struct deferred_replies {
    uint64_t batch;
    size_t offset;
    struct reply_timing timing;
};

/* While an EXEC runs: what its commands may change outside the engine, for if it is rolled back. */
struct session_savepoint {
    const struct credential *credential;
    const struct reply_format *format;
    struct slowlog_controls slowlog;
    char *labels[SESSION_LABELS];
    bool wants_checkpoint; /* it has a BGSAVE, which takes effect only if the EXEC does */
};

/* On a shard: see net/server/shard. */
struct session_routing {
    bool reads_followers; /* it has sent READONLY */
    bool is_forwarding;   /* it is another node's, which has sent SHARD.FORWARD for `tenant` */
    struct tenant tenant;
    char tenant_name[TENANT_NAME_MAX];
    int64_t stalled_since_ms; /* zero unless its next request has stalled */
    int64_t stalls_again_ms;  /* one has stalled in vain, so the next ones are refused at once */
    struct errand *errand;    /* of its next request; or null */
};

struct session {
    struct server *server;
    struct queue_link in_sessions, in_newcomers, in_ready, in_dirty, in_deferring, in_throttled,
        in_blocked, in_stalled, in_backlogged;
    uint64_t id;
    int fd;
    bool local;             /* it came by the Unix socket */
    struct socket_end peer; /* kept, as a socket that has been reset no longer tells */
    enum session_state state;
    const struct credential *credential; /* null before AUTH, and without tenants */
    const struct credential *certified;  /* of the tenant that its certificate names, or null */
    struct transport *transport;
    struct front_link *link; /* that same transport, if a front thread has the socket; or null */
    struct ring_pair rings;
    int rings_fd; /* for a successor to map them by; or -1 */
    enum session_protocol protocol;
    const struct reply_format *format;

    struct buffer in;
    size_t in_used;
    struct resp_progress progress; /* in decoding a request that has not all come */
    size_t progress_at;            /* where that request starts in `in` */
    enum session_input input;
    bool is_idle_at_stop; /* so it need not linger, unless more input comes */
    bool at_eof;          /* the peer will send no more; what it has already sent still runs */

    struct chunk_list backlog; /* what is to be sent before `out` */
    struct buffer out;
    size_t out_sent;
    size_t out_limit; /* no further request runs while this much is unsent: see client_limits.h */
    size_t
        out_peak; /* the most that `out` is known to have had, though a refusal may have cut it */
    size_t out_usual; /* how much `out` had at the last send */
    struct deferred_replies deferred[SESSION_DEFERRED_MAX];
    uint32_t deferred_count;
    struct reply_timing timing; /* of the replies that are not deferred, since input last came */

    /* While the engine has not admitted its next write: since when, and its place in the line. */
    int64_t throttled_since_ms;
    uint64_t throttle_ticket;

    struct wait wait; /* of its next request */
    int64_t blocked_until_ms;
    uint64_t waiter_ticket;        /* of a blocking pop, in order of arrival; or zero */
    GSequenceIter *waiter_timeout; /* or null */
    struct chunk_list slices;      /* what it has replied so far: see blocking.h */
    int64_t longest_run_ns; /* of the runs that this request has had so far, as far as measured */

    /*
     * While its request is interrupted, that has pointers into `in` and half a reply in `out`. So
     * new input, and messages for a subscriber, are kept aside.
     */
    bool is_interrupted;
    struct buffer in_aside, out_aside;

    int64_t evict_ms; /* from then on, it is closed as soon as it is idle; or UNSET */
    int64_t lingering_since_ms;

    uint32_t max_staleness_ms; /* as MAXSTALENESS has set it; zero for the default */
    uint64_t written_batch;    /* the log's batch that has its last answered write: see WAIT */
    const struct command *last_command; /* or null */
    struct session_routing routing;
    struct watches watches;
    struct transaction transaction;
    struct session_savepoint *savepoint; /* null unless the transaction is executing */
    size_t counted_bytes;                /* its share of the server's `client_bytes` */
    int64_t opened_ms;
    char *labels[SESSION_LABELS];
    struct subscriptions *subscriptions; /* null while it has none */
};

#define SESSION_OF(link, member) OWNER_OF(link, struct session, member)

/* Has it flushed after the next commit, since it has new output, or has used input. */
static inline void session_mark_dirty(struct session *session)
{
    queue_add(&session->server->dirty, &session->in_dirty);
}

static inline void session_set_state(struct session *session, enum session_state next)
{
    INVARIANT(next > session->state);
    INVARIANT(next != SESSION_LINGERING || session->state == SESSION_CLOSING);
    session->state = next;
}

static inline void session_set_input(struct session *session, enum session_input next)
{
    static const uint8_t legal_from[] = {
        [INPUT_BUFFERED] = UINT8_MAX,
        [INPUT_AWAITS_SOCKET] = 1 << INPUT_BUFFERED,
        [INPUT_AWAITS_RING] = 1 << INPUT_BUFFERED,
        [INPUT_RING_READABLE] = 1 << INPUT_BUFFERED | 1 << INPUT_AWAITS_RING,
    };
    INVARIANT(legal_from[next] & 1 << session->input);
    session->input = next;
}

/* It runs no more requests, and ends once its output has been sent. The caller marks it dirty. */
static inline void session_close(struct session *session)
{
    if (session->state == SESSION_OPEN)
        session_set_state(session, SESSION_CLOSING);
}

/* It ends at the next flush, with nothing more sent. */
static inline void session_break(struct session *session)
{
    if (session->state != SESSION_BROKEN)
        session_set_state(session, SESSION_BROKEN);
    session_mark_dirty(session);
}

static inline bool session_awaits_input(const struct session *session)
{
    return session->input == INPUT_AWAITS_SOCKET || session->input == INPUT_AWAITS_RING;
}

/* Whether its next request is throttled, blocked or stalled: see blocking.h. */
static inline bool session_waits(const struct session *session)
{
    return session->in_throttled.queued || session->in_blocked.queued || session->in_stalled.queued;
}

/* The queue that `in_blocked` is for. */
static inline struct queue *session_blocked_queue(const struct session *session)
{
    return session->wait.for_keys && !session->wait.for_futures
               ? &session->server->key_waiters.asleep
               : &session->server->blocked;
}

static inline bool session_is_unauthenticated(const struct session *session)
{
    return session->server->options.tenants && !session->credential && !session->local;
}

static inline size_t session_unsent_bytes(const struct session *session)
{
    return session->backlog.unsent + session->out.size - session->out_sent;
}

/* Where the deferred replies begin in `out`, or else its end. */
static inline size_t session_sendable_end(const struct session *session)
{
    return session->deferred_count > 0 ? session->deferred[0].offset : session->out.size;
}

static inline bool session_runnable(const struct session *session)
{
    size_t full =
        session_is_unauthenticated(session) ? UNAUTHENTICATED_OUTPUT_FULL : session->out_limit;
    return !session_waits(session) && session->state == SESSION_OPEN &&
           session_unsent_bytes(session) < full;
}

/* Where its next reply goes. A new buffer starts at the size that the last one reached. */
static inline struct buffer *session_output(struct session *session)
{
    buffer_start_at(&session->out, session->out_usual);
    return &session->out;
}

/* Where its latest reply is counted. */
static inline struct reply_timing *session_timing(struct session *session)
{
    return session->deferred_count > 0 ? &session->deferred[session->deferred_count - 1].timing
                                       : &session->timing;
}

static inline const char *session_label(const struct session *session, enum session_label label)
{
    return session->labels[label] ? session->labels[label] : "";
}

/* Its last command or null, and when its last input came. A front thread may have had those. */
const struct command *session_last_command(const struct session *session, int64_t *came_ns);

/* Whether the client has closed its side, even if the loop has yet to notice. */
bool session_has_gone(const struct session *session);

/* After EXEC or DISCARD, whatever their outcome. This also ends its watches. */
void session_end_transaction(struct session *session);

/* Defers the output from `offset` on until the engine's latest state is published. */
void session_defer_replies(struct session *session, size_t offset);

/* For a long reply, as it is being made: keeps `out` from being copied as it grows. */
void session_expect_output(struct session *session);

/* Takes `out` away. Its capacity is then only the part that has memory behind it. */
struct buffer session_take_output(struct session *session);

/* Moves all of `out` but the deferred replies to the backlog, without copying it. */
void session_spill_output(struct session *session);

/* Moves the chunks to the end of its output. No replies may be deferred. */
void session_add_output(struct session *session, struct chunk_list *list);

/* After engine_commit(): lets the replies go whose batches have been published. */
void sessions_release_replies(struct server *server);

/*
 * Breaks those whose replies wait for a batch or a future, or are still being made. Returns whether
 * there were any.
 */
bool sessions_drop_pending(struct server *server);

/* When the engine is reopened: watched keys may differ, and answered writes may be gone. */
void sessions_forget_history(struct server *server);

/* As server_evict_tcp_sessions() says; with `local`, for those on the Unix socket instead. */
void sessions_evict(struct server *server, bool local, uint64_t except_id);

/* Each second: closes the evicted, and those that have taken too long to log in or to linger. */
void sessions_tick(struct server *server);

/* At the start of a stop. */
void sessions_close_all(struct server *server);
