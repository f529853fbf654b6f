/*
 * The end marker is the file `witness`: one block, with a copy of a synced batch's header.
 *
 * A log cannot vouch for its own end: with its last batch damaged, its tail cut off or its last
 * file gone, it looks like a shorter log. So the marker follows the log, a moment behind, and no
 * acknowledgement waits for it. It is only evidence: a torn or missing marker proves nothing.
 */
#pragma once

#include "engine/wal/file_reader.h"

#define WAL_END_MARKER_NAME "witness"
#define WAL_END_MARKER_DELAY_MS 200

struct wal_end_marker {
    struct files *files;
    int file;
    uint8_t *block;
    struct file_job job;
    bool writing;
    uint64_t number; /* of the batch last written, or tried */
    int64_t due_ms;  /* on the monotonic clock; INT64_MAX while there is nothing new */
};

/* Gives zeros if the file is missing or torn. */
int wal_end_marker_read(struct file_reader *reader, struct batch_header *header);

/* Fills a block of FILES_ALIGNMENT bytes, and returns the write of it. */
struct file_job wal_end_marker_seal(uint8_t *block, const struct batch_header *header);

int wal_end_marker_open(struct wal_end_marker *end_marker, struct files *files);

/* No job may be running. */
void wal_end_marker_close(struct wal_end_marker *end_marker);

/* Starts a write if one is due, or with `at_once` if there is anything new. */
void wal_end_marker_follow(struct wal_end_marker *end_marker, const struct batch_header *synced,
                           int64_t now_ms, bool at_once);
