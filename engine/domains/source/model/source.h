/*
 * A source is a named feed of messages from outside, such as a Kafka topic. It has the next offset
 * of each of its partitions, and its dead letters. An offset moves in the same batch of the log as
 * the changes that the messages make, so the two never disagree.
 */
#pragma once

#include "engine/core/state.h"

#define OFFSET_MAX (INT64_MAX - 1)

/* Its name follows. */
struct source {
    struct index partitions;
    struct tree letters; /* by id */
    int64_t last_letter;
    uint64_t letter_bytes; /* of their values */
};

/* Its name follows. */
struct partition {
    int64_t offset;
};

_Static_assert(sizeof(struct source) == 56 && sizeof(struct partition) == 8, "shared layout");

/* For the writer. Null if there is none. */
const struct source *source_named(struct state *state, struct bytes name);
struct source *source_edit(struct state *state, struct bytes name);

/* In any view. Zero for a partition that is unknown. */
int64_t source_offset(struct view *view, const struct source *source, struct bytes partition);

struct source_created {
    struct bytes source;
    int64_t last_letter;
};

struct offset_moved {
    struct bytes source, partition;
    int64_t offset;
};

struct source_dropped {
    struct bytes source;
};

extern const struct fact_type source_created, offset_moved, source_dropped;
