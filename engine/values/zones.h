/*
 * Calendar days in IANA time zones. A zone's rules are loaded when it is first named. Only the
 * writer has any: facts carry the day, so readers and recovery need no zone.
 */
#pragma once

#include "shm/base/bytes.h"

#define ZONE_NAME_MAX 64

struct zone {
    /* The loader sets these two. */
    int64_t (*offset_at)(const struct zone *zone, int64_t second); /* in seconds */
    void (*destroy)(struct zone *zone);

    struct zone *next;
    int64_t second, offset_ms; /* the last answer */
    size_t name_size;
    char name[ZONE_NAME_MAX];
};

struct zones {
    struct zone *(*load)(struct bytes name); /* tzdata_load(); null if there is no such zone */
    struct zone *first;                      /* of those loaded */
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
