/*
 * The format of the files that hold events which have left memory. A file is frames, back to back,
 * and a frame is a run of one topic's events. Integers are little-endian.
 *
 *     head   struct event_frame
 *            for each tenant that owns some of the events, in the order of their names:
 *                struct event_frame_owner, then the name, and zeros up to a multiple of 8 bytes
 *     body   for each event, 32 bits: where it ends, counted from the start of the first
 *            for each of those tenants in turn, 16 bits for each of its events: the event's place
 *                in the frame, from 0
 *            the events, as topics.h has them; then zeros up to a multiple of 4096 bytes
 *
 * A frame says nothing of where it lies, so it can be copied or rewritten by itself. Its head has a
 * checksum of its own, since a start reads no more than that.
 */
#pragma once

#include "engine/wal/files.h"
#include "shm/base/buffer.h"

#define EVENT_FRAME_MAGIC 0x31455348 /* "HSE1" */
#define EVENT_FRAME_EVENTS_MAX 16384
#define EVENT_FRAME_MAX (12 * MIB) /* a MiB of events, each with an owner of the longest name */

struct event_frame {
    uint32_t magic, topic;
    uint64_t head_checksum; /* XXH3-64 of the rest of the head, seeded with the topic */
    uint64_t body_checksum; /* XXH3-64 */
    uint64_t log_id;
    uint64_t batch; /* of the log: all these events were in it or before it, and it was synced */
    uint64_t first; /* the number of its first event */
    uint32_t count, owned_count;
    uint32_t owners_size, events_size;
};

struct event_frame_owner {
    uint64_t before;   /* how many events the tenant had before this frame */
    uint64_t previous; /* the number of the last of those, or zero */
    uint16_t count;
    uint16_t first_place, last_place;
    uint16_t name_size;
};

_Static_assert(sizeof(struct event_frame) == 64 && sizeof(struct event_frame_owner) == 24,
               "stored layout");

static inline uint64_t event_frame_last(const struct event_frame *frame)
{
    return frame->first + frame->count - 1;
}

static inline size_t event_frame_head_size(const struct event_frame *frame)
{
    return sizeof *frame + frame->owners_size;
}

static inline size_t event_frame_span(const struct event_frame *frame)
{
    return round_up(event_frame_head_size(frame) + frame->count * sizeof(uint32_t) +
                        frame->owned_count * sizeof(uint16_t) + frame->events_size,
                    FILES_ALIGNMENT);
}

/*
 * Stored bytes go through these in turn. The first needs only the struct, and says whether the
 * sizes above are safe to read; the second needs the head, and the third the whole frame.
 */
bool event_frame_has_sane_sizes(const struct event_frame *frame);
bool event_frame_head_intact(const struct event_frame *frame);
bool event_frame_body_intact(const struct event_frame *frame);

/* The owner after this one, or with null the first. Null after the last. */
const struct event_frame_owner *event_frame_next_owner(const struct event_frame *frame,
                                                       const struct event_frame_owner *owner);

static inline struct bytes event_frame_owner_name(const struct event_frame_owner *owner)
{
    return (struct bytes){(const char *)(owner + 1), owner->name_size};
}

/* The places of all owned events, owner by owner. */
const uint16_t *event_frame_places(const struct event_frame *frame);

struct bytes event_frame_event(const struct event_frame *frame, size_t place);

/* After events have been changed in place: works out both checksums again. */
void event_frame_reseal(struct event_frame *frame);

/* A frame in the making. It starts as zeros. */
struct event_draft {
    uint32_t topic;
    uint64_t first;
    struct buffer owners, ends, places, events;
};

static inline size_t event_draft_count(const struct event_draft *draft)
{
    return draft->ends.size / sizeof(uint32_t);
}

void event_draft_add_event(struct event_draft *draft, struct bytes event);

/* An owner's places are added before the owner itself. */
void event_draft_add_place(struct event_draft *draft, uint16_t place);
void event_draft_add_owner(struct event_draft *draft, struct event_frame_owner owner,
                           struct bytes name);

/* The frame, fit for a file job, for the caller to free. Null if memory ran out at any point. */
struct event_frame *event_draft_seal(const struct event_draft *draft, uint64_t log_id,
                                     uint64_t batch);

/* Leaves zeros. */
void event_draft_free(struct event_draft *draft);
