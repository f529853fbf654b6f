/*
 * What the server knows of its event files (engine/wal/event_files.h) without reading them: where
 * each frame lies, and which are the first and the last event of each tenant in it. So any question
 * about an event on disk takes one frame at most. This is private memory, rebuilt at each start.
 */
#pragma once

#include "engine/wal/event_files.h"
#include "shm/base/handover.h"

struct stored_frame {
    uint64_t first;      /* its first event's number */
    uint64_t file_first; /* which names its file */
    uint64_t offset;
    uint32_t span, count;
};

struct topic_files {
    struct event_floor floor;
    uint64_t last;  /* the number that the frames reach; without any, the floor's */
    uint64_t bytes; /* of the frames */
    struct buffer frames;
};

struct event_catalog {
    struct event_reliance reliance; /* what a checkpoint that is begun now would rely on */
    struct topic_files topics[TOPICS];
    struct buffer owners; /* in the order of their names */
};

void event_catalog_free(struct event_catalog *catalog);

/* The successor's starts as zeros. */
void event_catalog_hand_over(struct event_catalog *catalog, struct handover *handover);

/*
 * Takes the head of its topic's next frame, which is durable. It fails, changing nothing, with
 * -ENOMEM, or with -EBADMSG if the frame's counts do not go on from those before it.
 */
int event_catalog_add(struct event_catalog *catalog, const struct event_frame *frame,
                      uint64_t file_first, uint64_t offset);

/* The frames below it stay listed, until each of their files has been removed. */
void event_catalog_raise_floor(struct event_catalog *catalog, uint32_t topic,
                               struct event_floor floor);
void event_catalog_drop_oldest_file(struct event_catalog *catalog, uint32_t topic);

/* These give null if there is none. The frame lasts until the catalog is changed. */
const struct stored_frame *event_catalog_oldest(const struct event_catalog *catalog,
                                                uint32_t topic);
const struct stored_frame *event_catalog_find(const struct event_catalog *catalog, uint32_t topic,
                                              uint64_t number);

/* A tenant's nth event has this number. */
struct owner_point {
    uint64_t nth, number;
    uint32_t rank; /* in its frame's event_frame_places() */
    bool is_remembered;
};

/*
 * Each gives the last known point whose number, or whose nth, is no higher than the one given, and
 * the point after it. Any events between those two are in the same frame as both. False if the
 * points end sooner, or begin later.
 */
bool event_catalog_around_number(const struct event_catalog *catalog, struct bytes tenant,
                                 uint64_t number, struct owner_point around[2]);
bool event_catalog_around_nth(const struct event_catalog *catalog, struct bytes tenant,
                              uint64_t nth, struct owner_point around[2]);

/* For each tenant: twice what one EVENTS.INFO can need, so that any gets to its end. */
#define REMEMBERED_POINTS_MAX 8192

/*
 * Keeps a point that was read from a frame, between two that are known, if there is memory. At the
 * limit, it first forgets all such points of the tenant's.
 */
void event_catalog_remember(struct event_catalog *catalog, struct bytes tenant,
                            struct owner_point point);
