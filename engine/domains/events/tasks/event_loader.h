/* Reads the frames that the event cache has been asked for, one file job at a time. */
#pragma once

#include "engine/domains/events/model/event_cache.h"

struct event_loader {
    struct event_cache *cache;
    struct files *files;
    struct cached_frame *loading; /* or null */
    struct file_name name;
    struct file_job job;
    bool working; /* the job is running */
    int file;
    uint64_t endings;     /* counts what a read that has missed may be waiting for */
    uint64_t expiry_turn; /* frames last used before it go at `expiry_ms` */
    int64_t expiry_ms;    /* on the monotonic clock */
};

void event_loader_init(struct event_loader *loader, struct event_cache *cache, struct files *files);

/* Empties the cache too. No job may be running. */
void event_loader_destroy(struct event_loader *loader);

/* Each turn. */
void event_loader_advance(struct event_loader *loader, int64_t steady_ms);

/* Loads all that has been asked for, blocking, and begins a new turn. */
void event_loader_run(struct event_loader *loader);

/* For a frame whose head is intact: 0, -EBADMSG, or -ENOTSUP for an event of a newer release. */
int event_loader_check_body(const struct event_frame *frame);

/* The same for a whole frame that has been read from where the catalog has `stored`. */
int event_loader_check_frame(const struct event_frame *frame, uint32_t topic,
                             const struct stored_frame *stored);

/*
 * After files have been rewritten. False until a read that may be of an old file has ended; call it
 * again with the same `*ticket`, which starts as zero.
 */
bool event_loader_drop_frames(struct event_loader *loader, uint64_t *ticket);
