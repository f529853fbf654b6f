/* Puts another directory's events into files of this one: for a backup, or for a follower. */
#pragma once

#include "engine/wal/event_files.h"

/* What is copied of a topic: its floor, and then the frames up to an event's number. */
struct event_extent {
    struct event_floor floor;
    uint64_t last;
};

_Static_assert(sizeof(struct event_extent) == 24, "wire layout");

/* Just what the checkpoint relies on, less what has gone since. */
struct event_extent event_extent_relied(const struct event_listing *listing, uint32_t topic);

struct event_copy {
    struct files *files;
    uint64_t generation;
    struct event_frame *frame; /* has room for any, and is filled in by the caller */
    struct file_name name;     /* of the file last written to */
    int file;
    uint64_t size;
};

/* Close it even if this fails. */
int event_copy_open(struct event_copy *copy, struct files *files, uint64_t generation);
void event_copy_close(struct event_copy *copy);

/* These block. Frames are synced, but names are not. */
int event_copy_begin_topic(struct event_copy *copy, uint32_t topic, struct event_floor floor);
int event_copy_add_frame(struct event_copy *copy);

/* Makes the next frame begin a file, as it otherwise does only once this one is full. */
void event_copy_end_file(struct event_copy *copy);
