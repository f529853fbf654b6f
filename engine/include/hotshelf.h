/*
 * hotshelf: todos, leaderboards and coupons in shared memory. This header is the reference for the
 * C library. docs/library.md has an overview and examples, and docs/commands.md has the commands.
 *
 * These rules apply to every call:
 *
 * - A handle (a connection to a server) is for one thread at a time. Give each thread its own, with
 *   hotshelf_clone(). After fork(), the child must make new handles, and must not touch its
 *   parent's.
 * - Any memory that a call points you to (replies, names, messages) belongs to the handle, and is
 *   valid until the next call on that handle. It may be passed as an argument of that next call.
 * - A call returns HOTSHELF_OK (zero), a positive hotshelf_status if the command was refused and
 *   changed nothing, or a negative errno if the system failed. hotshelf_message() gives the cause.
 * - After a negative errno, a write may or may not have happened. The next call reconnects, but
 *   only a handle from hotshelf_connect_cluster() ever resends a command. Retry only what is safe
 *   to repeat, such as a claim with an ID.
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

/* Why a command was refused. Each status is named after the first word of the error reply. */
typedef enum hotshelf_status {
    HOTSHELF_OK = 0,
    HOTSHELF_ERR = 1, /* Redis's generic error, or a word that this library does not know */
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
    HOTSHELF_BLOCKED = 31,
    HOTSHELF_REVOKED = 32,
    HOTSHELF_MOVED = 33,
    HOTSHELF_CROSSSLOT = 34,
    HOTSHELF_CLUSTERDOWN = 35,
    HOTSHELF_INCOMPLETE = 36, /* the one status after which some shards may have the change */
} hotshelf_status;

HOTSHELF_API const char *hotshelf_status_word(hotshelf_status status);
HOTSHELF_API const char *hotshelf_version(void);

/* ---- Values ---- */

/* A binary-safe string, not NUL-terminated. `data` is null if the value is unset. */
typedef struct hotshelf_bytes {
    const char *data;
    size_t size;
} hotshelf_bytes;

/* A fixed-point number, whose exact value is units / 10^scale. */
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

/* A list has `count` items. A map has `count` pairs, so twice as many items: key, value, key... */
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

/* Any argument may be given as text, as you would type it. A number may also be given in binary. */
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

/* Returns the map's value for `key`, or null if there is no such key. */
HOTSHELF_API const hotshelf_value *hotshelf_field(const hotshelf_value *map, const char *key);

/* ---- Handles ---- */

typedef struct hotshelf hotshelf;

typedef enum hotshelf_ack {
    HOTSHELF_ACK_DISK = 0,    /* an acknowledged write survives a power cut */
    HOTSHELF_ACK_MEMORY = 1,  /* writes are synced in the background; a crash may lose 1 s */
    HOTSHELF_ACK_REPLICA = 2, /* writes survive losing the machine; not for hotshelf_open() */
} hotshelf_ack;

#define HOTSHELF_DEFAULT_STALENESS_MS 5000
#define HOTSHELF_ANY_STALENESS UINT32_MAX

/*
 * Initialise this with HOTSHELF_OPTIONS_INIT. A field that is zero takes its default. Passing a
 * null pointer for the options gives all the defaults.
 */
typedef struct hotshelf_options {
    uint32_t size;       /* of this struct, so that later releases can add fields */
    uint32_t timeout_ms; /* limits each wait for the server, on top of any BLOCK; default 30 s */

    /*
     * When the server is frozen or has exited, an attached read normally still answers from the
     * server's last state, as far as `max_staleness_ms` allows. If this is set, the read fails with
     * -ESTALE instead.
     */
    bool require_live;

    /* These are only for hotshelf_open(), and mean the same as the flags of `hotshelf serve`. */
    bool manual_clock;
    uint16_t port; /* a TCP port on loopback; none by default */
    hotshelf_ack ack;
    uint64_t memory_bytes;    /* 1 GiB by default */
    uint64_t events_kept;     /* that each topic keeps at least; a million by default */
    const char *tenants_file; /* read only at startup */

    /*
     * For a server with tenants: the handle logs in with these whenever it connects. Both strings
     * are copied. An attached handle needs them only to write, and to read events as one of the
     * tenant's consumers.
     */
    const char *tenant, *token;

    /*
     * A read fails if it might miss a write that was acknowledged this long ago, as on a follower
     * that has lost its leader. The result is -ESTALE for a read from shared memory, and
     * HOTSHELF_MASTERDOWN for a read that the server answers.
     *
     * Give 200 or more, or HOTSHELF_ANY_STALENESS for no limit. The default is
     * HOTSHELF_DEFAULT_STALENESS_MS, or no limit if the server has always been standalone.
     */
    uint32_t max_staleness_ms;

    /*
     * Any of these makes a connection use TLS. The server's certificate must be for the host as it
     * is named, and be issued by an authority in `tls_ca_file` or else by one that the system
     * trusts. The other two files are for a server that asks for a client's certificate. All are in
     * PEM, and are read once, when the handle is made.
     */
    const char *tls_ca_file, *tls_cert_file, *tls_key_file;
    bool tls;
} hotshelf_options;

#define HOTSHELF_OPTIONS_INIT                                                                      \
    {                                                                                              \
        .size = sizeof(hotshelf_options)                                                           \
    }

/*
 * These functions make a handle. Each sets `*handle` even when it fails, so that hotshelf_message()
 * can say why; `*handle` is null only if memory ran out. Close the handle whether or not the call
 * succeeded. A wrong token gives HOTSHELF_WRONGPASS.
 *
 * connect: connects over TCP, using the binary protocol.
 * attach:  maps the shared memory of the server that owns the data directory `dir`. Reads run in
 *          the calling thread, with no lock and no system call. Writes go to the server through a
 *          pair of shared-memory ring buffers. If the server restarts, the handle reattaches by
 *          itself.
 * open:    embeds the engine: runs it on `dir` in a thread of this process, and attaches to it.
 *          Other handles and processes may attach too. The engine stops when this handle is closed.
 *          This is the only function that libhotshelf-client lacks.
 * clone:   makes another handle to the same server, with the same options. Any thread may call it.
 *          A clone of an attached handle can be made, and can read, while the server is down.
 */
HOTSHELF_API int hotshelf_connect(hotshelf **handle, const char *host, uint16_t port,
                                  const hotshelf_options *options);
HOTSHELF_API int hotshelf_attach(hotshelf **handle, const char *dir,
                                 const hotshelf_options *options);
HOTSHELF_API int hotshelf_open(hotshelf **handle, const char *dir, const hotshelf_options *options);
HOTSHELF_API int hotshelf_clone(hotshelf **handle, const hotshelf *original);

/*
 * Connects to whichever of `nodes` is the leader, and switches to the new leader after a failover.
 * `nodes` is a comma-separated list of up to 32 HOST:PORT addresses.
 *
 * Outside a transaction, hotshelf_call() and the typed calls retry for up to `timeout_ms` while
 * there is no leader, or the leader answers TRYAGAIN. If a reply is lost, they resend only the
 * commands that are safe to repeat, which docs/library.md lists. A pipeline is never resent.
 *
 * If the cluster is sharded, any of its nodes will do. The handle then sends each command to the
 * shard that has its keys, follows MOVED, and adds up totals such as DBSIZE. It refuses a command
 * that is about one node, such as INFO or EVENTS.READ, with HOTSHELF_INVALID.
 */
HOTSHELF_API int hotshelf_connect_cluster(hotshelf **handle, const char *nodes,
                                          const hotshelf_options *options);

/*
 * Gives the names of the shards of a handle's cluster, from a fresh map. `*count` is zero unless
 * the handle routes among shards. Returns -EBUSY in a pipeline.
 */
HOTSHELF_API int hotshelf_shards(hotshelf *cluster, const char *const **names, size_t *count);

/*
 * Makes a handle to the leader of one of those shards, with the options of `cluster`, for the
 * commands that are about one node. It follows that shard's failovers, but routes nothing: a key
 * of another shard gets HOTSHELF_MOVED. It sets `*handle` as hotshelf_connect() does, and that may
 * outlive `cluster`. A name that hotshelf_shards() has not given is -ENOENT.
 */
HOTSHELF_API int hotshelf_connect_shard(hotshelf **handle, const hotshelf *cluster,
                                        const char *name);

/* `handle` may be null. Commands whose replies were not received may or may not have run. */
HOTSHELF_API void hotshelf_close(hotshelf *handle);

/* The text of the last refusal or failure. Never null. */
HOTSHELF_API const char *hotshelf_message(const hotshelf *handle);

typedef enum hotshelf_liveness {
    HOTSHELF_LIVE = 0,
    HOTSHELF_SILENT = 1, /* frozen: the server's process exists, but has not run for 3 s */
    HOTSHELF_GONE = 2,
} hotshelf_liveness;

/*
 * Says whether the server is running. If the server has exited, this first tries to reach a
 * restarted one. Over TCP, the result is never HOTSHELF_SILENT.
 */
HOTSHELF_API hotshelf_liveness hotshelf_server_liveness(hotshelf *handle);

/*
 * What hotshelf_count() can report about an attached handle. A read is "lapped" when the server
 * reuses the old versions of data that the read still needs. The read then starts again.
 */
typedef enum hotshelf_counter {
    HOTSHELF_LOCAL_READS = 0,     /* reads answered from shared memory */
    HOTSHELF_LAPPED_READS = 1,    /* attempts at a read that were lapped, and so repeated */
    HOTSHELF_FORWARDED_READS = 2, /* reads lapped three times, and so sent to the server */
    HOTSHELF_ATTACHMENTS = 3,     /* servers whose memory this handle has mapped */
} hotshelf_counter;

HOTSHELF_API uint64_t hotshelf_count(const hotshelf *handle, hotshelf_counter counter);

/* ---- Any command ---- */

/*
 * Sends one command, and waits for its reply. `reply` may be null. After a refusal, `*reply` is the
 * HOTSHELF_ERROR value; after a negative errno, `*reply` is null.
 */
HOTSHELF_API int hotshelf_call(hotshelf *handle, const char *command, const hotshelf_value *args,
                               size_t count, const hotshelf_value **reply);

/*
 * Pipelining: send any number of commands, then receive as many replies, in the same order. Each
 * command sees the effects of those before it. hotshelf_send() only queues the command;
 * hotshelf_flush() and hotshelf_receive() transmit the queue.
 *
 * A send that does not return HOTSHELF_OK has no reply to receive. Until every reply has been
 * received, hotshelf_call() and the typed calls fail with -EBUSY.
 *
 * On a sharded cluster, commands for different slots may run in any order, and some commands are
 * transmitted only by hotshelf_receive(): see "Pipelines" in docs/library.md.
 */
HOTSHELF_API int hotshelf_send(hotshelf *handle, const char *command, const hotshelf_value *args,
                               size_t count);
HOTSHELF_API int hotshelf_flush(hotshelf *handle);
HOTSHELF_API int hotshelf_receive(hotshelf *handle, const hotshelf_value **reply);

#define HOTSHELF_READS_MAX 10000

typedef struct hotshelf_read {
    const char *command;
    const hotshelf_value *args;
    size_t count;
    /* These two are filled in, as hotshelf_call() would return them. */
    int status;
    const hotshelf_value *reply;
} hotshelf_read;

/*
 * Runs any mix of up to HOTSHELF_READS_MAX reads, and gives each its own status and reply. A
 * command that is no read is refused with HOTSHELF_INVALID, and not run. An attached handle looks
 * up many reads' data side by side, which is several times as fast as a call for each; what it
 * cannot read by itself, and what any other handle reads, is pipelined to the server and never
 * resent.
 *
 * Each read sees one instant, but not always the same one as the others. Arguments may lie in the
 * handle's last reply. All the replies stay valid until its next call.
 *
 * Returns HOTSHELF_OK whatever the statuses are. Otherwise it returns -EINVAL for too many reads,
 * -EBUSY in a pipeline or a transaction, or -ENOMEM; every read then has that status, and no reply.
 */
HOTSHELF_API int hotshelf_read_many(hotshelf *handle, hotshelf_read *reads, size_t count);

/* ---- Typed calls for the most frequent commands. Any output pointer may be null. ---- */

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
 * TODO.LIST and TODO.GATE. Each fills in up to `capacity` todos, and sets `*count` to the total,
 * which may be higher. For the gate, a count of zero means that the user may go ahead.
 */
HOTSHELF_API int hotshelf_todo_list(hotshelf *handle, hotshelf_bytes user, hotshelf_todo *todos,
                                    size_t capacity, size_t *count);
HOTSHELF_API int hotshelf_todo_gate(hotshelf *handle, hotshelf_bytes user, hotshelf_bytes action,
                                    hotshelf_todo *todos, size_t capacity, size_t *count);

/* TODO.DROP, and USER.ERASE. */
HOTSHELF_API int hotshelf_todo_drop(hotshelf *handle, hotshelf_bytes kind);
HOTSHELF_API int hotshelf_user_erase(hotshelf *handle, hotshelf_bytes user);

/*
 * Reads a todo out of a reply, or out of an event's record. Its text points into `value`. The
 * record of `user.erased` is no todo, and an erased user's todo has null for `user` and `ref`.
 */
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
 * Returns false for a null score, which a member of an ORDER asc board has while it has no result
 * (see "Formulas" in docs/commands.md). The calls below give a null score as INT64_MAX units at
 * scale 7, a scale that no board can have.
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

/* BOARD.BAN, BOARD.UNBAN, BOARD.FREEZE of `rows` rows or with 0 of ALL, and BOARD.THAW. */
HOTSHELF_API int hotshelf_board_ban(hotshelf *handle, hotshelf_bytes board, hotshelf_bytes member);
HOTSHELF_API int hotshelf_board_unban(hotshelf *handle, hotshelf_bytes board,
                                      hotshelf_bytes member);
HOTSHELF_API int hotshelf_board_freeze(hotshelf *handle, hotshelf_bytes board, uint32_t rows);
HOTSHELF_API int hotshelf_board_thaw(hotshelf *handle, hotshelf_bytes board);

/* BOARD.SET of one metric with AMEND, in the period that has this label. */
HOTSHELF_API int hotshelf_board_amend(hotshelf *handle, hotshelf_bytes board, hotshelf_bytes member,
                                      hotshelf_bytes period, hotshelf_bytes metric,
                                      hotshelf_decimal value, hotshelf_decimal *score);

typedef struct hotshelf_past_standing {
    hotshelf_bytes period, group; /* `data` is null for none */
    hotshelf_standing standing;
} hotshelf_past_standing;

/* BOARD.HISTORY of up to `capacity` periods, newest first. `*count` is how many were given. */
HOTSHELF_API int hotshelf_board_history(hotshelf *handle, hotshelf_bytes board,
                                        hotshelf_bytes member, hotshelf_past_standing *periods,
                                        size_t capacity, size_t *count);

typedef struct hotshelf_group {
    hotshelf_bytes name;
    int64_t members;
} hotshelf_group;

/* BOARD.GROUPS. `*count` is how many there are, which may be more than `capacity`. */
HOTSHELF_API int hotshelf_board_groups(hotshelf *handle, hotshelf_bytes board,
                                       hotshelf_group *groups, size_t capacity, size_t *count);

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
    HOTSHELF_GRANT_REVOKED = 4,
} hotshelf_grant_state;

typedef struct hotshelf_grant {
    int64_t id;
    hotshelf_bytes coupon, user, order;
    hotshelf_grant_state state;
    int64_t claimed, expires; /* or HOTSHELF_NO_TIME */
} hotshelf_grant;

/*
 * COUPON.CLAIM. `request_id` is the claim's ID, which makes the claim safe to retry. To claim
 * without an ID, leave `request_id.data` null.
 */
HOTSHELF_API int hotshelf_coupon_claim(hotshelf *handle, hotshelf_bytes coupon, hotshelf_bytes user,
                                       hotshelf_bytes request_id, hotshelf_grant *grant);

/* Reads a grant out of a reply, or out of an event's record. Its text points into `value`. */
HOTSHELF_API void hotshelf_grant_of(const hotshelf_value *value, hotshelf_grant *grant);

/* When that grant was used, expired or revoked, or HOTSHELF_NO_TIME. */
HOTSHELF_API int64_t hotshelf_grant_ended(const hotshelf_value *value);

/*
 * COUPON.PUT. An `id` of 0, a time of HOTSHELF_NO_TIME and text with a null `data` each take the
 * command's default. For a held grant, `ended` is when the hold lapses. `*stored` is false if the
 * user had the grant already.
 */
HOTSHELF_API int hotshelf_coupon_put(hotshelf *handle, const hotshelf_grant *grant, int64_t ended,
                                     hotshelf_bytes request_id, bool *stored);

/* COUPON.REVOKE of one grant, and COUPON.EXPIRE. */
HOTSHELF_API int hotshelf_coupon_revoke(hotshelf *handle, hotshelf_bytes user, int64_t id,
                                        hotshelf_grant *grant);
HOTSHELF_API int hotshelf_coupon_expire(hotshelf *handle, hotshelf_bytes coupon, int64_t time);

/* COUPON.BLOCK for so many milliseconds, or with 0 until it is lifted; and COUPON.UNBLOCK. */
HOTSHELF_API int hotshelf_coupon_block(hotshelf *handle, hotshelf_bytes user, int64_t duration_ms);
HOTSHELF_API int hotshelf_coupon_unblock(hotshelf *handle, hotshelf_bytes user);

#define HOTSHELF_NO_MONEY INT64_C(-1)

/* A coupon on a store's page, as one user sees it. */
typedef struct hotshelf_offer {
    hotshelf_bytes coupon, data;
    hotshelf_coupon_type type;
    hotshelf_status status;        /* what the user's claim would get now */
    int64_t amount, cap, minspend; /* or HOTSHELF_NO_MONEY */
    hotshelf_decimal percent;      /* zero if the coupon has an amount */
    int64_t end;                   /* or HOTSHELF_NO_TIME */
    int64_t left, owned;
} hotshelf_offer;

/* COUPON.PAGE. Fills in up to `capacity` offers, and sets `*count` to the total number. */
HOTSHELF_API int hotshelf_coupon_page(hotshelf *handle, hotshelf_bytes store, hotshelf_bytes user,
                                      hotshelf_offer *offers, size_t capacity, size_t *count);

/* Reads an offer out of a page's reply. Its text points into `value`. */
HOTSHELF_API void hotshelf_offer_of(const hotshelf_value *value, hotshelf_offer *offer);

typedef struct hotshelf_line {
    hotshelf_bytes product;
    int64_t money;
} hotshelf_line;

typedef struct hotshelf_cart {
    hotshelf_bytes user, store;
    hotshelf_bytes order; /* `data` is null for none */
    int64_t shipping;
    const hotshelf_line *lines;
    size_t line_count;
    const int64_t *grants; /* for a price: the only ones to try, or null for all */
    size_t grant_count;
} hotshelf_cart;

/* What one grant takes off a cart. */
typedef struct hotshelf_discount {
    int64_t grant, discount;
    hotshelf_bytes coupon;
    hotshelf_items shares; /* an integer for each line; none if the grant is unused */
    hotshelf_bytes why;    /* it is unused; `data` is null if it is not */
} hotshelf_discount;

/*
 * COUPON.QUOTE and COUPON.PRICE. Each fills in up to `capacity` discounts, and sets `*count` to the
 * total number. A price gives the grants that it applies, in order, and then the unused ones.
 */
HOTSHELF_API int hotshelf_coupon_quote(hotshelf *handle, const hotshelf_cart *cart,
                                       hotshelf_discount *discounts, size_t capacity,
                                       size_t *count);
HOTSHELF_API int hotshelf_coupon_price(hotshelf *handle, const hotshelf_cart *cart, int64_t *total,
                                       hotshelf_discount *discounts, size_t capacity,
                                       size_t *count);

/* A page of a scope. The lists hold names, and the rules hold lists of a store and a product. */
typedef struct hotshelf_scope_page {
    hotshelf_items stores, products, included, excluded;
} hotshelf_scope_page;

/* COUPON.SCOPEOF. Start with `*cursor` 0, and call it again until `*cursor` is 0 once more. */
HOTSHELF_API int hotshelf_coupon_scope_of(hotshelf *handle, hotshelf_bytes coupon, int64_t *cursor,
                                          hotshelf_scope_page *page);

/* ---- Reconciling. See docs/todos.md. ---- */

typedef struct hotshelf_desired hotshelf_desired;

/*
 * Your callback, which reads the source of truth. It calls hotshelf_desire() for each todo of
 * `kind` that `user` should have. It returns zero if that list is complete, and any other value if
 * it could not get the list. It may use the handle.
 */
typedef int hotshelf_source(void *context, hotshelf_bytes user, hotshelf_bytes kind,
                            hotshelf_desired *desired);

/*
 * Adds a todo to the desired list, and copies the arguments. If `due` is HOTSHELF_NO_TIME, or
 * `data.data` is null, the todo keeps its current deadline or data. The data cannot be "-", which
 * TODO.SYNC reads as "keep the current value".
 *
 * You need not check the result: an error here fails the whole reconcile, whatever your callback
 * returns.
 */
HOTSHELF_API int hotshelf_desire(hotshelf_desired *desired, hotshelf_bytes ref, int64_t due,
                                 hotshelf_bytes data);

/* Which filter of TODO.SYNC.BEGIN stopped a run. See "Reconciling" in docs/commands.md. */
typedef enum hotshelf_filter {
    HOTSHELF_FILTER_NONE = 0, /* not stopped: the source was called, and its list applied */
    HOTSHELF_FILTER_SCENE = 1,
    HOTSHELF_FILTER_NODE = 2,
    HOTSHELF_FILTER_QUIET = 3,
} hotshelf_filter;

typedef struct hotshelf_reconciled {
    hotshelf_filter stopped_by;
    int64_t added, updated, done, skipped;
} hotshelf_reconciled;

/*
 * Sends TODO.SYNC.BEGIN. Unless a filter stops the run, it then calls `source`, and sends the
 * desired list with TODO.SYNC. `node` is the NODE of TODO.SYNC.BEGIN, and may be null.
 *
 * If `source` fails, no todo changes and the result is -ECANCELED. HOTSHELF_STALE means that a run
 * which began later has already been applied, so the todos are at least as fresh as this run would
 * have made them.
 */
HOTSHELF_API int hotshelf_todo_reconcile(hotshelf *handle, hotshelf_bytes user, hotshelf_bytes kind,
                                         const char *node, bool force, hotshelf_source *source,
                                         void *context, hotshelf_reconciled *reconciled);

/* ---- Following events ---- */

typedef struct hotshelf_event {
    int64_t id, time;
    hotshelf_bytes type;
    const hotshelf_value *record;
    const hotshelf_value *whole; /* the whole event, as a map */
    hotshelf_bytes shard;        /* whose id it has; `data` is null unless the handle routes */
} hotshelf_event;

/*
 * Your callback for each event. It returns zero if it has handled the event, a positive number if
 * it has handled the event and wants no more, or a negative number if it failed to handle the
 * event. It may use the handle. The event is valid until the callback returns.
 */
typedef int hotshelf_event_handler(void *context, const hotshelf_event *event);

#define HOTSHELF_RESUME INT64_C(-1)
#define HOTSHELF_FOREVER UINT32_MAX

/*
 * Passes a topic's events to `handler` in order, starting after the id in `*position`, and sets
 * `*position` to the id of each event that is handled. If `*position` is HOTSHELF_RESUME or
 * `position` is null, it starts after the consumer's last ACK, or else at the oldest event that is
 * kept.
 *
 * Unless `consumer.data` is null, handled events are acknowledged under that consumer's name, a
 * batch at a time. After a crash, some events may therefore be delivered twice, but none is
 * skipped. A new consumer that resumes is created at once, so the topic keeps its events from then.
 *
 * Returns zero when the handler wants no more, or when no event has come for `idle_ms` (which may
 * be 0 or HOTSHELF_FOREVER). Returns -ECANCELED if the handler failed, and HOTSHELF_GAP if the
 * topic has already dropped the next event. After a lost connection, call this function again with
 * the same `position`.
 *
 * A handle that routes among shards follows them all, and keeps the order of each user's events.
 * Each shard has ids of its own, so `*position` is then no id, but a mark of where this handle last
 * was in this topic. Start with HOTSHELF_RESUME or 0. Any other value than the latest mark is
 * HOTSHELF_INVALID, so use a consumer to keep a position for longer than the handle.
 */
HOTSHELF_API int hotshelf_events_follow(hotshelf *handle, const char *topic,
                                        hotshelf_bytes consumer, int64_t *position,
                                        uint32_t idle_ms, hotshelf_event_handler *handler,
                                        void *context);

#ifdef __cplusplus
}
#endif

#endif
