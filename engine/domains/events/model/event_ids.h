/*
 * A topic's stream numbers its events 1, 2, 3. An event's id is its number plus all the ids that
 * were skipped before it. Skips are rare and are never forgotten, so any id, even that of an event
 * long gone, says exactly how many events came up to it.
 */
#pragma once

#include "shm/containers/tree.h"

#define IDS_SKIPPED_MAX (INT64_MAX / 4) /* in all */

struct id_skips {
    struct tree tree; /* of struct id_skip, by `after` */
    uint64_t skipped; /* in all */
    uint64_t after;   /* of the last skip */
};

struct id_skip {
    uint64_t after;   /* the number of the last event before it, or 0 */
    uint64_t skipped; /* by it and all earlier ones */
};

_Static_assert(sizeof(struct id_skips) == 40 && sizeof(struct id_skip) == 16, "shared layout");

void ids_init(struct id_skips *skips);

/* Skips `count` ids after the newest event, number `after`. `skips` is open for writing. */
void ids_skip(struct heap *heap, struct id_skips *skips, uint64_t after, uint64_t count);

/* The id of the event with this number, which may be yet to come. That of 0 is 0. */
uint64_t ids_of_number(struct view *view, const struct id_skips *skips, uint64_t number);

/* The number of the last event, even one yet to come, whose id is `id` or lower. */
uint64_t ids_to_number(struct view *view, const struct id_skips *skips, uint64_t id);

/* The validator. `newest` is the number of the newest event. */
void ids_check(struct audit *audit, const struct id_skips *skips, uint64_t newest);
