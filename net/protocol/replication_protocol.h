/*
 * What a follower and its leader's relay say to each other over TCP. Integers are little-endian.
 *
 *     follower   hello, then acks
 *     relay      welcome; if that says so, a checkpoint's frames; then batches and keepalives
 *
 * If the checkpoint relies on event files, each topic follows it: a struct event_extent, and the
 * frames of those events. In place of a frame that it cannot read, the relay sends a frame's header
 * of zeros and a text like a welcome's, and closes. A batch is its header and its facts, with no
 * padding. A keepalive has the size of a header.
 *
 * A remote follower's relay says the same to further remote followers, in its leader's place.
 */
#pragma once

#include "engine/wal/batch.h"
#include "net/io/address.h"

#define REPL_MAGIC 0x525348b8           /* no client protocol starts with this first byte */
#define REPL_KEEPALIVE_MAGIC 0x544e5348 /* "HSNT" */
#define REPL_VERSION 1
#define REPL_VERSION_REMOTE                                                                        \
    0x10001 /* a remote follower's, so that no relay takes it for another                          \
             */
#define REPL_TEXT_SIZE 256
#define REPL_FOLLOWERS_MAX 16
#define REPL_REMOTES_MAX 8   /* that one node feeds, besides those */
#define REPL_DEPTH_MAX 4     /* links between a leader and a remote follower */
#define REPL_TIMEOUT_MS 3000 /* of silence, after which a follower drops the connection */

/* In every version, the first eight bytes of a hello and the whole welcome keep their meaning. */
struct repl_hello {
    uint32_t magic, version;
    uint64_t node;
    uint64_t epoch; /* the highest that it has seen */
    struct batch_header last;
    uint16_t port, relay_port;
    uint16_t is_blank, wants_checkpoint;
    char host[ADDRESS_HOST_SIZE]; /* empty for the one that it connects from */
    char tenant[72], token[128];
};

enum repl_verdict {
    REPL_CONTINUE,   /* `batch` is the follower's last */
    REPL_CHECKPOINT, /* `size` is that of the file, and `batch` its last */
    REPL_DIVERGED,   /* `batch` is the last that both may have; its number is zero if unknown */
    REPL_WRONG_PORT, /* this is the client port */
    REPL_TRY_LATER,  /* as `text` says; a follower gives its `log_id` and highest `epoch` */
    REPL_REFUSED,    /* the same, but it will not pass without an operator */
};

/* The answer to a hello. */
struct repl_welcome {
    uint32_t magic, verdict;
    uint16_t port, relay_port;
    uint16_t has_events; /* after the checkpoint */
    uint16_t depth;      /* the links between the leader and the node that answers */
    uint64_t log_id, epoch, size;
    struct batch_header batch;
    char text[REPL_TEXT_SIZE];
};

#define REPL_ACK_DISK_FULL (UINT64_C(1) << 63)

struct repl_ack {
    uint64_t synced;  /* a batch's number, perhaps with that flag */
    int64_t clock_ms; /* the follower's own */
};

/* When the follower's own clock showed `clock_ms`, nothing after `committed` was committed. */
struct repl_keepalive {
    uint32_t magic;
    uint32_t hands_over; /* the leader has stopped for good, and this follower has all it had */
    uint64_t committed;
    int64_t clock_ms;
    uint64_t unused[5];
};

_Static_assert(sizeof(struct repl_hello) == 552 && sizeof(struct repl_welcome) == 360 &&
                   sizeof(struct repl_keepalive) == sizeof(struct batch_header),
               "wire layout");
