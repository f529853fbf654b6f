/*
 * hotshelf: todos, leaderboards and coupons in shared memory. This header is the library's manual;
 * the commands themselves are in docs/commands.md.
 *
 * Caveats first:
 *
 * - A handle is for one thread at a time. Give each thread its own, with hotshelf_clone(). After
 *   fork(), the child makes new handles and leaves its parent's alone.
 * - Whatever a call points you to (replies, names, messages) belongs to the handle, and lasts until
 *   the next call on it. It may be passed as an argument of that next call.
 * - A call returns HOTSHELF_OK (zero), a positive hotshelf_status if the command was refused and
 *   changed nothing, or a negative errno if the system failed. hotshelf_message() says more.
 * - After a negative errno, a write may or may not have happened. The next call connects again, but
 *   only a cluster's handle ever resends: retry what is safe to repeat, such as a claim with an ID.
 * - Times are Unix milliseconds.
 */
#ifndef HOTSHELF_H
#define HOTSHELF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HOTSHELF_API __attribute__((visibility("default")))

/* Why a command was refused. Each is named after the first word of its message. */
typedef enum hotshelf_status {
    HOTSHELF_OK = 0,
    HOTSHELF_ERR = 1, /* Redis's general word, and any word newer than this library */
    HOTSHELF_INVALID = 2,
    HOTSHELF_NOT_FOUND = 3,
    HOTSHELF_CONFLICT = 4,
    HOTSHELF_TOO_LARGE = 5,
    HOTSHELF_OOM = 6,
    HOTSHELF_TRYAGAIN = 7,
    HOTSHELF_OVERFLOW = 8,
    HOTSHELF_NOT_STARTED = 9,
    HOTSHELF_ENDED = 10,
    HOTSHELF_USER_LIMIT = 11,
    HOTSHELF_USER_DAY_LIMIT = 12,
    HOTSHELF_SOLD_OUT = 13,
    HOTSHELF_DAY_SOLD_OUT = 14,
    HOTSHELF_NOPROTO = 15,
    HOTSHELF_EXECABORT = 16,
    HOTSHELF_WRONGPASS = 17,
    HOTSHELF_STALE = 18,
    HOTSHELF_GAP = 19,
    HOTSHELF_LATE = 20,
    HOTSHELF_PAUSED = 21,
    HOTSHELF_HELD = 22,
    HOTSHELF_USED = 23,
    HOTSHELF_EXPIRED = 24,
    HOTSHELF_REFUNDED = 25,
    HOTSHELF_NOAUTH = 26,
    HOTSHELF_NOPERM = 27,
    HOTSHELF_READONLY = 28,
    HOTSHELF_LOADING = 29,
    HOTSHELF_MASTERDOWN = 30,
} hotshelf_status;

HOTSHELF_API const char *hotshelf_status_word(hotshelf_status status);
HOTSHELF_API const char *hotshelf_version(void);

/* ---- Values ---- */

/* Binary-safe, and not terminated. `data` is null for what is unset. */
typedef struct hotshelf_bytes {
    const char *data;
    size_t size;
} hotshelf_bytes;

/* Exactly units / 10^scale. */
typedef struct hotshelf_decimal {
    int64_t units;
    uint8_t scale;
} hotshelf_decimal;

typedef enum hotshelf_type {
    HOTSHELF_NULL = 0,
    HOTSHELF_INTEGER = 1,
    HOTSHELF_BYTES = 2,
    HOTSHELF_REAL = 3,
    HOTSHELF_DECIMAL = 4,
    HOTSHELF_LIST = 5,
    HOTSHELF_MAP = 6,
    HOTSHELF_ERROR = 7, /* in `bytes`: the status word, a space and the message */
} hotshelf_type;

typedef struct hotshelf_value hotshelf_value;

/* A map has `count` pairs, so twice as many items: key, value, key, value... */
typedef struct hotshelf_items {
    const hotshelf_value *items;
    size_t count;
} hotshelf_items;

struct hotshelf_value {
    hotshelf_type type;
    union {
        int64_t integer;
        double real;
        hotshelf_decimal decimal;
        hotshelf_bytes bytes;
        hotshelf_items list;
    };
};

static inline hotshelf_bytes hotshelf_str(const char *text)
{
    hotshelf_bytes bytes = {text, strlen(text)};
    return bytes;
}

/* Any argument may be given as text, as it would be typed. Numbers may also be given as such. */
static inline hotshelf_value hotshelf_arg(hotshelf_bytes bytes)
{
    hotshelf_value value = {HOTSHELF_BYTES, {0}};
    value.bytes = bytes;
    return value;
}

static inline hotshelf_value hotshelf_arg_integer(int64_t integer)
{
    hotshelf_value value = {HOTSHELF_INTEGER, {integer}};
    return value;
}

/* A map's value for `key`, or null if there is no such key. */
HOTSHELF_API const hotshelf_value *hotshelf_field(const hotshelf_value *map, const char *key);

/* ---- Handles ---- */

typedef struct hotshelf hotshelf;

typedef enum hotshelf_ack {
    HOTSHELF_ACK_DISK = 0,    /* an acknowledged write survives a power cut */
    HOTSHELF_ACK_MEMORY = 1,  /* it is synced in the background; the last second may be lost */
    HOTSHELF_ACK_REPLICA = 2, /* it survives the loss of the machine; not for hotshelf_open() */
} hotshelf_ack;

#define HOTSHELF_DEFAULT_STALENESS_MS 5000
#define HOTSHELF_ANY_STALENESS UINT32_MAX

/* Start from HOTSHELF_OPTIONS_INIT. Zero is each field's default, and null means all defaults. */
typedef struct hotshelf_options {
    uint32_t size;       /* of this struct, so that it can grow */
    uint32_t timeout_ms; /* for each wait on the server, besides any BLOCK; 30 s by default */

    /*
     * An attached read normally answers from the last published state when the server is stopped
     * or gone, within `max_staleness_ms`. With this set it fails instead, with -ESTALE.
     */
    bool require_live;

    /* For hotshelf_open(), as the flags of `hotshelf serve`. */
    bool manual_clock;
    uint16_t port; /* on loopback; no TCP by default */
    hotshelf_ack ack;
    uint64_t memory_bytes;    /* 1 GiB by default */
    uint64_t events_kept;     /* by each topic; a million by default */
    const char *tenants_file; /* read once, at the start */

    /*
     * For a server with tenants: the handle logs in whenever it connects. Both are copied. An
     * attached handle needs them only to write, and to read as one of the tenant's consumers.
     */
    const char *tenant, *token;

    /*
     * A read fails if it might miss a write that was acknowledged this long ago, as on a follower
     * that has lost its leader: with -ESTALE if attached, and with HOTSHELF_MASTERDOWN if it is the
     * server that finds so. Give 200 or more, or HOTSHELF_ANY_STALENESS. The default is
     * HOTSHELF_DEFAULT_STALENESS_MS, and no limit for a server that has always been alone.
     */
    uint32_t max_staleness_ms;
} hotshelf_options;

#define HOTSHELF_OPTIONS_INIT                                                                      \
    {                                                                                              \
        .size = sizeof(hotshelf_options)                                                           \
    }

/*
 * The ways in. Each sets `*handle` even when it fails (to null only if out of memory), so that
 * hotshelf_message() can say why; close it in either case. A wrong token is HOTSHELF_WRONGPASS.
 *
 * connect: over TCP, by the binary protocol.
 * attach:  to the server that owns data directory `dir`. Reads run in the calling thread against
 *          shared memory, with no lock and no system call. Writes go through a pair of rings. After
 *          a restart of the server, the handle attaches again by itself.
 * open:    runs the engine on `dir` in a thread of this process, and attaches to it. Others may
 *          attach too. It stops when this handle is closed. This is the one call that is in
 *          libhotshelf and not in libhotshelf-client.
 * clone:   another handle to the same server, with the same options. Any thread may call it.
 */
HOTSHELF_API int hotshelf_connect(hotshelf **handle, const char *host, uint16_t port,
                                  const hotshelf_options *options);
HOTSHELF_API int hotshelf_attach(hotshelf **handle, const char *dir,
                                 const hotshelf_options *options);
HOTSHELF_API int hotshelf_open(hotshelf **handle, const char *dir, const hotshelf_options *options);
HOTSHELF_API int hotshelf_clone(hotshelf **handle, const hotshelf *original);

/*
 * Connects to whichever of `nodes` leads, and follows the lead from then on. They are up to 32 of
 * HOST:PORT, with commas between.
 *
 * Outside a transaction, hotshelf_call() and the typed calls try again, for up to `timeout_ms`,
 * while there is no leader or it answers TRYAGAIN. If a reply is lost, they resend only what is
 * safe to repeat, which docs/library.md lists. A pipeline is never resent.
 */
HOTSHELF_API int hotshelf_connect_cluster(hotshelf **handle, const char *nodes,
                                          const hotshelf_options *options);

/* Takes null too. Commands whose replies were not received may or may not have run. */
HOTSHELF_API void hotshelf_close(hotshelf *handle);

/* The text of the last refusal or failure. Never null. */
HOTSHELF_API const char *hotshelf_message(const hotshelf *handle);

typedef enum hotshelf_liveness {
    HOTSHELF_LIVE = 0,
    HOTSHELF_SILENT = 1, /* the server exists, but has not run for three seconds */
    HOTSHELF_GONE = 2,
} hotshelf_liveness;

/* If the server is gone, first tries to reach its successor. Over TCP it is never SILENT. */
HOTSHELF_API hotshelf_liveness hotshelf_server_liveness(hotshelf *handle);

typedef enum hotshelf_counter {
    HOTSHELF_LOCAL_READS = 0,     /* answered from shared memory */
    HOTSHELF_LAPPED_READS = 1,    /* attempts that the writer overtook, and that were repeated */
    HOTSHELF_FORWARDED_READS = 2, /* lapped three times, and so sent to the server */
    HOTSHELF_ATTACHMENTS = 3,     /* servers whose memory this handle has mapped */
} hotshelf_counter;

HOTSHELF_API uint64_t hotshelf_count(const hotshelf *handle, hotshelf_counter counter);

/* ---- Any command ---- */

/* `reply` may be null. After a refusal it is the HOTSHELF_ERROR value; after a failure, null. */
HOTSHELF_API int hotshelf_call(hotshelf *handle, const char *command, const hotshelf_value *args,
                               size_t count, const hotshelf_value **reply);

/*
 * Pipelining: send any number of commands, then receive as many replies, in the same order. Each
 * command sees the effects of those before it. Sending only queues; hotshelf_flush() and
 * hotshelf_receive() pass the queue on. A send that does not return HOTSHELF_OK owes no reply.
 * While replies are owed, hotshelf_call() and the typed calls fail with -EBUSY.
 */
HOTSHELF_API int hotshelf_send(hotshelf *handle, const char *command, const hotshelf_value *args,
                               size_t count);
HOTSHELF_API int hotshelf_flush(hotshelf *handle);
HOTSHELF_API int hotshelf_receive(hotshelf *handle, const hotshelf_value **reply);

/* ---- Typed calls for the hot operations. Any output pointer may be null. ---- */

#define HOTSHELF_NO_TIME INT64_C(-1)

typedef enum hotshelf_level {
    HOTSHELF_NORMAL = 0,
    HOTSHELF_TIMED = 1,
    HOTSHELF_BLOCKING = 2,
} hotshelf_level;

typedef enum hotshelf_todo_state {
    HOTSHELF_TODO_OPEN = 0,
    HOTSHELF_TODO_DONE = 1,
    HOTSHELF_TODO_CLOSED = 2,
    HOTSHELF_TODO_EXPIRED = 3,
} hotshelf_todo_state;

typedef struct hotshelf_todo {
    hotshelf_bytes user, kind, ref, data, reason;
    hotshelf_level level;
    hotshelf_todo_state state;
    int64_t priority, version;
    int64_t start, due, created, ended; /* or HOTSHELF_NO_TIME */
} hotshelf_todo;

/* TODO.ADD with the kind's defaults, and TODO.DONE. */
HOTSHELF_API int hotshelf_todo_add(hotshelf *handle, hotshelf_bytes user, hotshelf_bytes kind,
                                   hotshelf_bytes ref, hotshelf_todo *todo);
HOTSHELF_API int hotshelf_todo_done(hotshelf *handle, hotshelf_bytes user, hotshelf_bytes kind,
                                    hotshelf_bytes ref, hotshelf_todo *todo);

/*
 * TODO.LIST and TODO.GATE. They fill in up to `capacity` todos, and set `*count` to how many there
 * are in all. A gate with a count of zero is open.
 */
HOTSHELF_API int hotshelf_todo_list(hotshelf *handle, hotshelf_bytes user, hotshelf_todo *todos,
                                    size_t capacity, size_t *count);
HOTSHELF_API int hotshelf_todo_gate(hotshelf *handle, hotshelf_bytes user, hotshelf_bytes action,
                                    hotshelf_todo *todos, size_t capacity, size_t *count);

/* Reads a todo out of a reply, or out of an event's record. Its text points into `value`. */
HOTSHELF_API void hotshelf_todo_of(const hotshelf_value *value, hotshelf_todo *todo);

typedef struct hotshelf_row {
    int64_t rank; /* from 1 */
    hotshelf_bytes member;
    hotshelf_decimal score;
} hotshelf_row;

typedef struct hotshelf_standing {
    int64_t rank, total;
    hotshelf_decimal score;
} hotshelf_standing;

/*
 * False for a null score, which a member of an ascending board has while it has no result. The
 * calls below give that as INT64_MAX units at scale 7, which no board has.
 */
static inline bool hotshelf_has_score(hotshelf_decimal score)
{
    return score.scale <= 6;
}

/* BOARD.RECORD of one metric, BOARD.RANK, and BOARD.TOP of `capacity` rows. */
HOTSHELF_API int hotshelf_board_record(hotshelf *handle, hotshelf_bytes board,
                                       hotshelf_bytes member, hotshelf_bytes metric,
                                       hotshelf_decimal value, hotshelf_decimal *score);
HOTSHELF_API int hotshelf_board_rank(hotshelf *handle, hotshelf_bytes board, hotshelf_bytes member,
                                     hotshelf_standing *standing);
HOTSHELF_API int hotshelf_board_top(hotshelf *handle, hotshelf_bytes board, hotshelf_row *rows,
                                    size_t capacity, size_t *count);

typedef enum hotshelf_coupon_type {
    HOTSHELF_COUPON_STORE = 0,
    HOTSHELF_COUPON_SHIPPING = 1,
    HOTSHELF_COUPON_REDPACKET = 2,
    HOTSHELF_COUPON_PRODUCT = 3,
} hotshelf_coupon_type;

typedef enum hotshelf_grant_state {
    HOTSHELF_GRANT_READY = 0,
    HOTSHELF_GRANT_HELD = 1,
    HOTSHELF_GRANT_USED = 2,
    HOTSHELF_GRANT_EXPIRED = 3,
} hotshelf_grant_state;

typedef struct hotshelf_grant {
    int64_t id;
    hotshelf_bytes coupon, user, order;
    hotshelf_grant_state state;
    int64_t claimed, expires; /* or HOTSHELF_NO_TIME */
} hotshelf_grant;

/* COUPON.CLAIM. `request_id` makes it safe to retry; leave its `data` null for none. */
HOTSHELF_API int hotshelf_coupon_claim(hotshelf *handle, hotshelf_bytes coupon, hotshelf_bytes user,
                                       hotshelf_bytes request_id, hotshelf_grant *grant);

/* Reads a grant out of a reply, or out of an event's record. Its text points into `value`. */
HOTSHELF_API void hotshelf_grant_of(const hotshelf_value *value, hotshelf_grant *grant);

#define HOTSHELF_NO_MONEY INT64_C(-1)

/* A coupon on a store's page, as one user sees it. */
typedef struct hotshelf_offer {
    hotshelf_bytes coupon, data;
    hotshelf_coupon_type type;
    hotshelf_status status;        /* what the user's claim would get now */
    int64_t amount, cap, minspend; /* or HOTSHELF_NO_MONEY */
    hotshelf_decimal percent;      /* zero if it has an amount */
    int64_t end;                   /* or HOTSHELF_NO_TIME */
    int64_t left, owned;
} hotshelf_offer;

/* COUPON.PAGE. Fills in up to `capacity` offers, and sets `*count` to how many there are in all. */
HOTSHELF_API int hotshelf_coupon_page(hotshelf *handle, hotshelf_bytes store, hotshelf_bytes user,
                                      hotshelf_offer *offers, size_t capacity, size_t *count);

/* Reads an offer out of a page's reply. Its text points into `value`. */
HOTSHELF_API void hotshelf_offer_of(const hotshelf_value *value, hotshelf_offer *offer);

/* ---- Reconciling. See docs/todos.md. ---- */

typedef struct hotshelf_desired hotshelf_desired;

/*
 * Says which todos of a kind a user should have, by calling hotshelf_desire() for each. Returns
 * zero if that set is whole, and anything else if it could not find out. It may use the handle.
 */
typedef int hotshelf_source(void *context, hotshelf_bytes user, hotshelf_bytes kind,
                            hotshelf_desired *desired);

/*
 * Copies its arguments. A `due` of HOTSHELF_NO_TIME, or `data` whose pointer is null, keeps the
 * current value. The one-byte data "-" cannot be sent. An error here fails the whole reconcile,
 * whatever the source returns, so it need not be checked.
 */
HOTSHELF_API int hotshelf_desire(hotshelf_desired *desired, hotshelf_bytes ref, int64_t due,
                                 hotshelf_bytes data);

typedef enum hotshelf_filter {
    HOTSHELF_FILTER_NONE = 0, /* the source was asked, and its answer applied */
    HOTSHELF_FILTER_SCENE = 1,
    HOTSHELF_FILTER_NODE = 2,
    HOTSHELF_FILTER_QUIET = 3,
} hotshelf_filter;

typedef struct hotshelf_reconciled {
    hotshelf_filter stopped_by;
    int64_t added, updated, done, skipped;
} hotshelf_reconciled;

/*
 * TODO.SYNC.BEGIN; then, unless a filter stops it, `source` and TODO.SYNC. `node` may be null. If
 * the source fails, no todo changes and the result is -ECANCELED. HOTSHELF_STALE means that a run
 * which began later has been applied first, so the todos are at least as fresh as this would be.
 */
HOTSHELF_API int hotshelf_todo_reconcile(hotshelf *handle, hotshelf_bytes user, hotshelf_bytes kind,
                                         const char *node, bool force, hotshelf_source *source,
                                         void *context, hotshelf_reconciled *reconciled);

/* ---- Following events ---- */

typedef struct hotshelf_event {
    int64_t id, time;
    hotshelf_bytes type;
    const hotshelf_value *record;
    const hotshelf_value *whole; /* the map of all these */
} hotshelf_event;

/*
 * Returns zero once the event is handled, a positive number if it is handled and the last that is
 * wanted, or a negative one if it is not handled. It may use the handle; the event lasts until it
 * returns.
 */
typedef int hotshelf_event_handler(void *context, const hotshelf_event *event);

#define HOTSHELF_RESUME INT64_C(-1)
#define HOTSHELF_FOREVER UINT32_MAX

/*
 * Hands a topic's events to `handler` in order, from after id `*position`, which it keeps at the
 * last one handled. HOTSHELF_RESUME there, or a null `position`, starts after the consumer's
 * stored ACK, or else at the oldest kept. Unless `consumer.data` is null, handled events are
 * acknowledged under that name, a batch at a time: after a crash some may come twice, none never.
 *
 * Returns zero when the handler wants no more, or when nothing has come for `idle_ms` (which may be
 * 0 or HOTSHELF_FOREVER); -ECANCELED if the handler failed; HOTSHELF_GAP if the next event is gone.
 * After a lost connection, call it again with the same `position`.
 */
HOTSHELF_API int hotshelf_events_follow(hotshelf *handle, const char *topic,
                                        hotshelf_bytes consumer, int64_t *position,
                                        uint32_t idle_ms, hotshelf_event_handler *handler,
                                        void *context);

#ifdef __cplusplus
}
#endif

#endif
