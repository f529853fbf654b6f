/*
 * What a follower and its leader's relay say to each other over TCP. Integers are little-endian.
 *
 *     follower   hello, then acks
 *     relay      welcome; if that says so, a checkpoint's frames; then batches and notes
 *
 * A batch is its header and its facts, with no padding. A note has the size of a header.
 */
#pragma once

#include "engine/wal/batch.h"
#include "net/io/address.h"

#define WIRE_MAGIC 0x525348b8 /* its first byte tells it from the protocols of the client port */
#define WIRE_NOTE_MAGIC 0x544e5348 /* "HSNT" */
#define WIRE_VERSION 1
#define WIRE_FOLLOWERS_MAX 16
#define WIRE_SILENCE_MS 3000 /* after which a follower gives a connection up */

/* In every version, the first eight bytes of a hello and the whole welcome keep their meaning. */
struct wire_hello {
    uint32_t magic, version;
    uint64_t node;
    uint64_t epoch; /* the highest that it has seen */
    struct batch_header last;
    uint16_t port, relay_port;
    uint16_t is_blank, wants_checkpoint;
    char host[ADDRESS_HOST_SIZE]; /* empty for the one that it connects from */
    char tenant[72], token[128];
};

enum wire_verdict {
    WIRE_CONTINUE,   /* `batch` is the follower's last */
    WIRE_CHECKPOINT, /* `size` is that of the file, and `batch` its last */
    WIRE_FORK,       /* `batch` is the last that both may have; its number is zero if unknown */
    WIRE_ELSEWHERE,  /* this is the client port */
    WIRE_NOT_NOW,    /* as `text` says; a follower gives its `log_id` and highest `epoch` */
    WIRE_REFUSED,    /* the same, and it will take a person to change that */
};

struct wire_welcome {
    uint32_t magic, verdict;
    uint16_t port, relay_port;
    uint32_t unused;
    uint64_t log_id, epoch, size;
    struct batch_header batch;
    char text[256];
};

struct wire_ack {
    uint64_t synced;
    int64_t clock_ms; /* the follower's own */
};

/* All that was committed by the time that the follower's clock showed `clock_ms`. */
struct wire_note {
    uint32_t magic;
    uint32_t hands_over; /* the leader has stopped for good, and this follower has all it had */
    uint64_t committed;
    int64_t clock_ms;
    uint64_t unused[5];
};

_Static_assert(sizeof(struct wire_hello) == 552 && sizeof(struct wire_welcome) == 360 &&
                   sizeof(struct wire_note) == sizeof(struct batch_header),
               "wire layout");
