/*
 * Calendar days in IANA time zones, from the system's tzdata. A zone's file is read when the zone
 * is first named. Only deciding uses this: facts carry the day, so recovery needs no zone.
 */
#pragma once

#include "shm/base/bytes.h"

#define ZONE_NAME_MAX 64

struct zones {
    struct zone *first; /* of those loaded */
};

/* Null if there is no such zone. */
struct zone *zones_find(struct zones *zones, struct bytes name);

/* How far the zone's clocks are ahead of UTC at an instant. */
int64_t zone_offset_ms(struct zone *zone, int64_t time_ms);

/* The first instant at which the zone's clocks show `local_ms`, counted from 1970, or later. */
int64_t zone_first_ms(struct zone *zone, int64_t local_ms);

/* The first instant at which the local date is `day` or later. That need not be a midnight. */
int64_t zone_day_start_ms(struct zone *zone, int64_t day);

/* The latest local date seen by an instant, as days since 1970-01-01. */
int64_t zone_day(struct zone *zone, int64_t time_ms);

void zones_destroy(struct zones *zones);
