/*
 * Deadlines: named records in order of a time, then of name. Deadlines are found here, never
 * sampled. Each record keeps its own time, so that it can be found again; DEADLINE_NEVER is in no
 * tree.
 */
#pragma once

#include "shm/containers/tree.h"

#define DEADLINE_NEVER INT64_MAX

struct deadline_index {
    struct tree tree;
};

struct deadline {
    int64_t time;
    shm_ref record;
};

/* `name_offset` is where each record has its name. */
void deadline_index_init(struct deadline_index *deadlines, size_t name_offset);

/* Deadlines that come in any order within one time, which makes a million of those far cheaper. */
void deadline_index_init_unordered(struct deadline_index *deadlines);

/* `deadlines` lies in an object already opened for writing. Either time may be DEADLINE_NEVER. */
void deadline_index_move(struct heap *heap, struct deadline_index *deadlines, shm_ref record,
                         int64_t from, int64_t to);

/* The deadline after `rank` earlier ones. Past the last, its time is DEADLINE_NEVER. */
struct deadline deadline_index_at(struct view *view, const struct deadline_index *deadlines,
                                  uint32_t rank);

/* The validator, in two parts: each record that has a time, then the whole with their count. */
void deadline_index_check_record(struct audit *audit, const struct deadline_index *deadlines,
                                 struct deadline deadline);
void deadline_index_check(struct audit *audit, const struct deadline_index *deadlines,
                          uint32_t records);
