/*
 * Alarms: named records in order of a time, then of name. Deadlines are found here, never sampled.
 * Each record keeps its own time, so that it can be found again; ALARM_NEVER is in no tree.
 */
#pragma once

#include "shm/containers/tree.h"

#define ALARM_NEVER INT64_MAX

struct alarms {
    struct tree tree;
};

struct alarm {
    int64_t time;
    shm_ref record;
};

/* `name_offset` is where each record has its name. */
void alarms_init(struct alarms *alarms, size_t name_offset);

/* Alarms that come in any order within one time, which makes a million of those far cheaper. */
void alarms_init_unordered(struct alarms *alarms);

/* `alarms` lies in an object already opened for writing. Either time may be ALARM_NEVER. */
void alarms_move(struct heap *heap, struct alarms *alarms, shm_ref record, int64_t from,
                 int64_t to);

/* The alarm after `rank` earlier ones. Past the last, its time is ALARM_NEVER. */
struct alarm alarms_at(struct view *view, const struct alarms *alarms, uint32_t rank);

/* The validator, in two parts: each record that has a time, then the whole with their count. */
void alarms_check_record(struct audit *audit, const struct alarms *alarms, struct alarm alarm);
void alarms_check(struct audit *audit, const struct alarms *alarms, uint32_t records);
