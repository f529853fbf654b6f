/*
 * The witness is a file of one block, with a copy of the header of a batch that has been synced.
 *
 * A log cannot vouch for its own end: with its last batch damaged, its tail cut off or its last
 * file gone, it looks like a shorter log. So the witness follows the log, a moment behind, and no
 * acknowledgement waits for it. It is only evidence: one that is torn or missing says nothing.
 */
#pragma once

#include "engine/wal/file_reader.h"

#define WITNESS_NAME "witness"
#define WITNESS_DELAY_MS 200

struct witness {
    struct files *files;
    int file;
    uint8_t *block;
    struct file_job job;
    bool writing;
    uint64_t number; /* of the batch last written, or tried */
    int64_t due_ms;  /* on the monotonic clock; INT64_MAX while there is nothing new */
};

/* Zeros if it has nothing to say. */
int witness_read(struct reader *reader, struct batch_header *header);

/* Fills a block of FILES_ALIGNMENT bytes, and returns the write of it. */
struct file_job witness_seal(uint8_t *block, const struct batch_header *header);

int witness_open(struct witness *witness, struct files *files);

/* No job may be running. */
void witness_close(struct witness *witness);

/* Starts a write if one is due, or with `at_once` if there is anything new. */
void witness_follow(struct witness *witness, const struct batch_header *synced, int64_t now_ms,
                    bool at_once);
