/*
 * A deadline index keeps named records in order of a time, then of name. So the next deadline is
 * looked up, never sampled for as in Redis. Each record keeps its own time, by which it can be
 * found again. A record whose time is DEADLINE_NEVER is not in the index.
 */
#pragma once

#include "shm/containers/tree.h"

#define DEADLINE_NEVER INT64_MAX

/* What an entry takes in a full leaf, and in one as loose as changing deadlines leave it. */
#define DEADLINE_TIGHT_BYTES 13
#define DEADLINE_LOOSE_BYTES 20

struct deadline_index {
    struct tree tree;
};

struct deadline {
    int64_t time;
    shm_ref record;
};

/* `name_offset` is where each record has its name. */
void deadline_index_init(struct deadline_index *deadlines, size_t name_offset);

/* Records with equal times then come in no order, which makes a million of those far cheaper. */
void deadline_index_init_unordered(struct deadline_index *deadlines);

/* `deadlines` lies in an object already opened for writing. Either time may be DEADLINE_NEVER. */
void deadline_index_move(struct heap *heap, struct deadline_index *deadlines, shm_ref record,
                         int64_t from, int64_t to);

/*
 * After a record has moved. `deadlines` need not be open for writing. In an unordered index this is
 * a removal and an insertion, which may allocate.
 */
void deadline_index_replace(struct heap *heap, const struct deadline_index *deadlines, int64_t time,
                            shm_ref old, shm_ref record);

/* The deadline after `rank` earlier ones. Past the last, its time is DEADLINE_NEVER. */
struct deadline deadline_index_at(struct view *view, const struct deadline_index *deadlines,
                                  uint32_t rank);

/* The validator, in two parts: each record that has a time, then the whole with their count. */
void deadline_index_check_record(struct audit *audit, const struct deadline_index *deadlines,
                                 struct deadline deadline);
void deadline_index_check(struct audit *audit, const struct deadline_index *deadlines,
                          uint32_t records);
