/*
 * The log's format. The log is the files log-00000001, log-00000002, ... Each holds batches, back
 * to back, and then zeros or nothing. A batch is this header, its facts (see fact.h), and zeros up
 * to a multiple of 4096 bytes. Integers are little-endian.
 */
#pragma once

#include "engine/wal/files.h"

#define BATCH_MAGIC 0x474c5348   /* "HSLG" */
#define BATCH_FORMAT 2           /* a batch with no flags is still written as format 1 */
#define LOG_BATCH_MAX (32 * MIB) /* header and padding included */

/* No command starts once the open batch is this large, so any may log the rest of LOG_BATCH_MAX. */
#define LOG_BATCH_FULL (4 * MIB)

/* epoch = term * this + restarts in that term. Each promotion begins a new term. */
#define BATCH_TERM_EPOCHS UINT64_C(1000000)

/* A promotion that may have lost writes begins a new era, too: see engine/runtime/id_skip.h. */
#define BATCH_ERA_EPOCHS (BATCH_TERM_EPOCHS * 1000000)

enum batch_flag {
    BATCH_FOR_REPLICA = 1, /* it was not to be acknowledged until a follower had it */
    BATCH_RECEIVED = 2,    /* this is a follower's copy, with a `durable` of its own */
    BATCH_ACKED_EARLY = 4, /* if it is the last, writes after it may have been acknowledged */
    BATCH_OWES_PAUSE = 8,  /* if it is the last, coupons are yet to be paused: see stock_guard.h */
};

/* In every format, the first eight bytes and the last eight of these 64 keep their meaning. */
struct batch_header {
    uint32_t magic;
    uint32_t format;
    uint32_t size; /* of the facts */
    uint32_t flags;
    uint64_t log_id;          /* random, chosen when the log was begun */
    uint64_t epoch;           /* rises with each start of a leader */
    uint64_t number;          /* from 1, with no gaps */
    uint64_t durable;         /* the highest number known to be synced when this was written */
    uint64_t facts_checksum;  /* XXH3-64, seeded with the previous original's header_checksum */
    uint64_t header_checksum; /* XXH3-64 of the 56 bytes before it */
};

_Static_assert(sizeof(struct batch_header) == 64, "stored layout");

/* A place between two batches. A checkpoint stores one. */
struct log_place {
    struct batch_header last;
    uint64_t offset; /* of the next batch, unless that begins the next file */
    uint32_t file_number;
    uint32_t unused;
};

static inline size_t batch_span(size_t facts_size)
{
    return round_up(sizeof(struct batch_header) + facts_size, FILES_ALIGNMENT);
}

/* Completes the header that precedes `facts`, as the successor of `previous`, which is synced. */
void batch_seal(struct batch_header *header, const struct batch_header *previous, uint64_t epoch,
                uint32_t flags, struct bytes facts);

/* Makes a header a follower's copy. It may be written along with others that are not yet synced. */
void batch_mark_received(struct batch_header *header, uint64_t durable);

/* The header as its leader wrote it. Only those are chained and compared. */
struct batch_header batch_original(const struct batch_header *stored);

static inline bool batch_same(const struct batch_header *a, const struct batch_header *b)
{
    return a->number == b->number && a->header_checksum == b->header_checksum;
}

/* Of a batch whose facts follow its header in memory. */
static inline struct bytes batch_facts(const struct batch_header *header)
{
    return (struct bytes){(const char *)(header + 1), header->size};
}

static inline uint64_t batch_term(uint64_t epoch)
{
    return epoch / BATCH_TERM_EPOCHS;
}

static inline uint64_t batch_next_term(uint64_t epoch)
{
    return (batch_term(epoch) + 1) * BATCH_TERM_EPOCHS;
}

static inline uint64_t batch_era(uint64_t epoch)
{
    return epoch / BATCH_ERA_EPOCHS;
}

static inline uint64_t batch_next_era(uint64_t epoch)
{
    return (batch_era(epoch) + 1) * BATCH_ERA_EPOCHS;
}

/*
 * Under HOTSHELF_ACK_REPLICA a leader writes nothing, in one epoch, until a follower has all its
 * earlier facts. So a log has at most one batch whose facts may be on no other disk: the batch "in
 * doubt". Given that batch's number (or zero) before `stored` was written, this returns it for
 * afterwards.
 */
uint64_t batch_doubt_after(uint64_t doubtful, const struct batch_header *previous,
                           const struct batch_header *stored);

/* Whether these bytes are a header at all, of any format. */
bool batch_header_intact(const struct batch_header *header);

bool batch_facts_intact(const struct batch_header *header, const struct batch_header *previous,
                        struct bytes facts);

struct file_name batch_file_name(uint32_t number);

/* The number in a log file's name; zero for any other name. */
uint32_t batch_file_number(const char *name);
