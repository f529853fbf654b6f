/*
 * The frames that reads have lately needed from the event files, in the server's private memory.
 *
 * A read never waits for the disk in place. If its frame is not here, it *misses*: it asks for the
 * frame, and its request runs again once the loader (tasks/event_loader.h) has brought one in.
 * Whatever it was told after a miss is only an estimate.
 */
#pragma once

#include "engine/domains/events/model/event_catalog.h"

#define EVENT_CACHE_FRAMES 32

enum cached_state { CACHED_NOTHING, CACHED_WANTED, CACHED_READY, CACHED_FAILED };

struct cached_frame {
    enum cached_state state;
    uint32_t topic;
    struct stored_frame stored;
    struct event_frame *frame; /* from when its read begins */
    int error;                 /* why it failed */
    uint64_t ticket;           /* frames are loaded in the order that they were asked for */
    uint64_t used_turn;        /* none gives way to another within the turn that has used it */
};

/* It starts as zeros. */
struct event_cache {
    struct event_catalog *catalog;
    struct cached_frame frames[EVENT_CACHE_FRAMES];
    uint64_t turn, last_ticket;
    bool is_in_use;   /* some frame is not CACHED_NOTHING */
    bool was_crowded; /* a read has found no frame that could give way, and waits for a new turn */
    bool delays_exec; /* a transaction has been undone, and waits for a frame */
};

enum event_miss {
    EVENT_NO_MISS,
    EVENT_AWAITED,      /* the frame has been asked for */
    EVENT_CROWDED_OUT,  /* it could not be, in this turn */
    EVENT_OUT_OF_REACH, /* this is not the server */
    EVENT_UNREADABLE,
};

/* One run of one read. */
struct event_access {
    struct event_cache *cache; /* null outside the server */
    bool remembers;            /* counts are to be kept, so that they need no frame next time */
    enum event_miss miss;
    const struct cached_frame *cached; /* the last that was used, or that failed */
};

/* These are for events that have left memory and are not gone. After a miss, they all miss. */

/* Its `data` is null on a miss. */
struct bytes event_cache_event(struct event_access *access, uint32_t topic, uint64_t number);

/* As owner_count_up_to() and owner_number_of(), but before the tenant's `last_freed`. */
bool event_cache_count_up_to(struct event_access *access, struct bytes tenant, uint64_t number,
                             uint64_t *count);
bool event_cache_number_of(struct event_access *access, struct bytes tenant, uint64_t nth,
                           uint64_t *number);

/* Puts EVENT_UNREADABLE into words, which name the file. */
int event_cache_explain(const struct event_access *access, struct failure *failure);

void event_cache_empty(struct cached_frame *cached);
