/*
 * Which files of a data directory hold events, and reading them back. Each topic has
 *
 *     events-TOPIC-GENERATION-FIRST             frames (event_frame.h), from event number FIRST on
 *     events-TOPIC-GENERATION-gone-LAST-BATCH   empty: its floor, unless that is zero
 *
 * The floor says that, as of that batch of the log, nobody needs the events up to number LAST. It
 * is durable before any file below it is removed, and the frames go on from it without a hole. So a
 * file that is missing can always be told from one that was removed.
 *
 * The checkpoint says how far the frames must reach. Later ones only repeat what the log has. They
 * spare a start some memory, and if one is torn, it and all after it are dropped.
 *
 * The checkpoint also names the generation. A follower gives the next one to the files that it
 * fetches, so the one rename that puts a fetched checkpoint in force does the same for them.
 */
#pragma once

#include "engine/wal/checkpoint_file.h"
#include "engine/wal/event_frame.h"

#define EVENT_FILE_BYTES (32 * MIB) /* from which on a file is given no further frame */

/* A file that is being rewritten, until it takes its place. */
#define EVENT_DRAFT_NAME "events.new"

struct event_floor {
    uint64_t gone, batch;
};

struct file_name event_file_name(uint64_t generation, uint32_t topic, uint64_t first);
struct file_name event_floor_name(uint64_t generation, uint32_t topic, struct event_floor floor);

/* Whether this is a name of either kind. */
bool event_files_have_name(const char *name);

/* Says that a frame is damaged, and returns -EBADMSG. */
int event_file_refuse(struct failure *failure, const char *name, uint64_t offset);

/* The event files that a directory had at one moment, of any generation. */
struct event_listing {
    struct files *files;
    struct event_reliance reliance;
    struct event_floor floors[TOPICS]; /* of the generation that is relied on */
    struct buffer entries;
};

/*
 * With `holds`, it opens the files, so that a running server cannot take their contents away. Close
 * it even if this fails.
 */
int event_listing_open(struct event_listing *listing, struct files *files,
                       const struct event_reliance *reliance, bool holds, struct failure *failure);
void event_listing_close(struct event_listing *listing);

/* The number before the topic's first file that begins after `number`, or UINT64_MAX. */
uint64_t event_listing_next_file(const struct event_listing *listing, uint32_t topic,
                                 uint64_t number);

/* Goes through one topic's frames. Each held file can be walked only once. */
struct event_walk {
    struct event_listing *listing;
    uint32_t topic;
    bool reads_bodies; /* without this, only those of frames that may be torn are read */
    struct file_reader reader;

    /* The frame at hand, until the next; and, also after the last, where the frames have got to. */
    const struct event_frame *frame;
    uint64_t last;        /* an event's number */
    uint64_t batch;       /* the latest that the floor or any frame rests on */
    uint64_t file_first;  /* which names the file; zero before any frame */
    uint64_t offset, end; /* of the frame in its file */
};

void event_walk_open(struct event_walk *walk, struct event_listing *listing, uint32_t topic,
                     bool reads_bodies, struct failure *failure);
void event_walk_close(struct event_walk *walk);

/* 1 with the next frame, or 0 after the last. -EBADMSG if that comes sooner than is relied on. */
int event_walk_next(struct event_walk *walk);

/* Where a topic's walk ended. */
struct event_files_end {
    uint64_t file_first, size;
};

/*
 * Removes what no walk reached, and makes the rest durable. That must come before
 * any event file is written.
 */
int event_files_tidy(struct files *files, uint64_t generation,
                     const struct event_files_end ends[TOPICS]);

/* Removes the files of all other generations. */
int event_files_keep_generation(struct files *files, uint64_t generation);

/* The latest batch that any floor or frame rests on, or an error. */
int64_t event_files_last_batch(struct files *files, const struct event_reliance *reliance);
