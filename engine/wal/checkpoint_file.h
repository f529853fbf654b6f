/*
 * A checkpoint's format. The file is a header block and then frames of records (see saver.h), each
 * filled with zeros to a multiple of 4096 bytes. A checksum covers every byte. It is written under
 * another name and renamed when whole, so any fault in it is damage. Integers are little-endian.
 */
#pragma once

#include "engine/values/topic.h"
#include "engine/wal/file_reader.h"

#define CHECKPOINT_NAME "checkpoint"
#define CHECKPOINT_DRAFT_NAME "checkpoint.new"
#define CHECKPOINT_FETCHED_NAME "checkpoint.in" /* a leader's, on its way to a follower */
#define IMAGE_NAME "image"                      /* see engine/checkpoint/image.h */
#define IMAGE_DRAFT_NAME "image.new"
#define CHECKPOINT_MAGIC 0x50435348 /* "HSCP" */
#define CHECKPOINT_FORMAT 1
#define CHECKPOINT_FRAME_MAX (2 * MIB) /* header and padding included */

/* What a checkpoint needs of the event files: see event_files.h. */
struct event_reliance {
    uint64_t generation;
    uint64_t relied[TOPICS]; /* the number of the event that they must reach, or zero */
};

/* In every format, the first eight bytes keep their meaning. */
struct checkpoint_header {
    uint32_t magic;
    uint32_t format;
    uint64_t checksum; /* XXH3-64 of the rest of the block */
    uint64_t size;     /* of the file */
    struct log_place place;
    struct event_reliance events;
};

struct checkpoint_frame {
    uint64_t checksum; /* XXH3-64 of the rest, seeded with its offset plus the batch's checksum */
    uint64_t size;     /* of the records */
};

_Static_assert(sizeof(struct checkpoint_header) == 144 && sizeof(struct checkpoint_frame) == 16,
               "stored layout");

/* Each returns the write that puts its bytes in their place. `block` has FILES_ALIGNMENT bytes. */
struct file_job checkpoint_seal_header(uint8_t *block, uint64_t size, const struct log_place *place,
                                       const struct event_reliance *events);
struct file_job checkpoint_seal_frame(uint8_t *frame, size_t records_size, uint64_t offset,
                                      const struct log_place *place);

/* These read the reader's open file. */
int checkpoint_read_header(struct file_reader *reader, struct checkpoint_header *header);

/* Gives the records of the frame at `*offset`, until the next read, and moves past it. */
int checkpoint_read_frame(struct file_reader *reader, const struct checkpoint_header *header,
                          uint64_t *offset, struct bytes *records);
