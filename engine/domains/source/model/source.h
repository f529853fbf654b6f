/*
 * A source is a named feed of messages from outside, such as a Kafka topic. It has the next offset
 * of each of its partitions, and its dead letters. An offset moves in the same batch of the log as
 * the changes that the messages make, so the two never disagree.
 */
#pragma once

#include "engine/core/writer.h"

#define SOURCES_MAX 1000
#define SOURCE_PARTITIONS_MAX 4096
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
    struct tree steps; /* on a shard: see slot_offsets.h */
};

_Static_assert(sizeof(struct source) == 56 && sizeof(struct partition) == 32, "shared layout");

/* For the writer. Null if there is none. */
const struct source *source_named(struct state *state, struct bytes name);
struct source *source_edit(struct state *state, struct bytes name);

/* In any view. One that is unknown, or whose source is null, is at zero. */
struct partition partition_fetch(struct view *view, const struct source *source, struct bytes name);

/* For the writer. Makes the partition and its source, if they are new. */
hotshelf_status partition_ensure(struct call *call, struct bytes source, struct bytes partition);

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
