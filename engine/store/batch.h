/*
 * The log's format. The log is the files log-00000001, log-00000002, ... Each holds batches, back
 * to back, and then zeros or nothing. A batch is this header, its facts (see fact.h), and zeros up
 * to a multiple of 4096 bytes. Integers are little-endian.
 */
#pragma once

#include "engine/store/files.h"

#define BATCH_MAGIC 0x474c5348 /* "HSLG" */
#define BATCH_FORMAT 1
#define LOG_BATCH_MAX (32 * MIB) /* header and padding included */

/* In every format, the first eight bytes and the last eight of these 64 keep their meaning. */
struct batch_header {
    uint32_t magic;
    uint32_t format;
    uint64_t size;            /* of the facts */
    uint64_t log_id;          /* random, chosen when the log was begun */
    uint64_t epoch;           /* rises with each start */
    uint64_t number;          /* from 1, with no gaps */
    uint64_t durable;         /* the highest number known to be synced when this was written */
    uint64_t facts_checksum;  /* XXH3-64, seeded with the previous batch's header_checksum */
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
                struct bytes facts);

/* Whether these bytes are a header at all, of any format. */
bool batch_header_intact(const struct batch_header *header);

bool batch_facts_intact(const struct batch_header *header, const struct batch_header *previous,
                        struct bytes facts);

struct file_name batch_file_name(uint32_t number);

/* The number in a log file's name; zero for any other name. */
uint32_t batch_file_number(const char *name);
