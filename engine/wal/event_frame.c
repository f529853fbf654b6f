#include "engine/wal/event_frame.h"

#include "engine/values/topic.h"
#include "shm/base/failure.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static const char *body_of(const struct event_frame *frame)
{
    return (const char *)frame + event_frame_head_size(frame);
}

static const uint32_t *ends_of(const struct event_frame *frame)
{
    return (const void *)body_of(frame);
}

const uint16_t *event_frame_places(const struct event_frame *frame)
{
    return (const void *)(ends_of(frame) + frame->count);
}

struct bytes event_frame_event(const struct event_frame *frame, size_t place)
{
    const char *events = (const char *)(event_frame_places(frame) + frame->owned_count);
    uint32_t start = place > 0 ? ends_of(frame)[place - 1] : 0;
    return (struct bytes){events + start, ends_of(frame)[place] - start};
}

static size_t owner_span(const struct event_frame_owner *owner)
{
    return sizeof *owner + round_up(owner->name_size, sizeof(uint64_t));
}

const struct event_frame_owner *event_frame_next_owner(const struct event_frame *frame,
                                                       const struct event_frame_owner *owner)
{
    const char *next = owner ? (const char *)owner + owner_span(owner) : (const char *)(frame + 1);
    return next < body_of(frame) ? (const void *)next : NULL;
}

static uint64_t checksum_head(const struct event_frame *frame)
{
    size_t start = offsetof(struct event_frame, body_checksum);
    return XXH3_64bits_withSeed((const char *)frame + start, event_frame_head_size(frame) - start,
                                frame->topic);
}

static uint64_t checksum_body(const struct event_frame *frame)
{
    return XXH3_64bits(body_of(frame), event_frame_span(frame) - event_frame_head_size(frame));
}

void event_frame_reseal(struct event_frame *frame)
{
    frame->body_checksum = checksum_body(frame);
    frame->head_checksum = checksum_head(frame);
}

bool event_frame_has_sane_sizes(const struct event_frame *frame)
{
    return frame->magic == EVENT_FRAME_MAGIC && frame->topic < TOPICS && frame->first > 0 &&
           frame->first < INT64_MAX && frame->count > 0 && frame->count <= EVENT_FRAME_EVENTS_MAX &&
           frame->owned_count <= frame->count && frame->owners_size % sizeof(uint64_t) == 0 &&
           event_frame_span(frame) <= EVENT_FRAME_MAX;
}

static bool owner_fits(const struct event_frame *frame, const struct event_frame_owner *owner)
{
    size_t room = (size_t)(body_of(frame) - (const char *)owner);
    return room >= sizeof *owner && room >= owner_span(owner) && owner->count > 0 &&
           owner->first_place + owner->count - 1 <= owner->last_place &&
           (owner->count > 1 || owner->first_place == owner->last_place) &&
           owner->last_place < frame->count && owner->before <= owner->previous &&
           owner->previous < frame->first;
}

bool event_frame_head_intact(const struct event_frame *frame)
{
    if (frame->head_checksum != checksum_head(frame))
        return false;
    uint64_t owned = 0;
    struct bytes last_name = {0};
    for (const struct event_frame_owner *owner = NULL;
         (owner = event_frame_next_owner(frame, owner));) {
        if (!owner_fits(frame, owner) ||
            (last_name.data && bytes_compare(last_name, event_frame_owner_name(owner)) >= 0))
            return false;
        last_name = event_frame_owner_name(owner);
        owned += owner->count;
    }
    return owned == frame->owned_count;
}

static bool places_fit(const struct event_frame_owner *owner, const uint16_t *places)
{
    for (size_t i = 1; i < owner->count; i++)
        if (places[i] <= places[i - 1])
            return false;
    return places[0] == owner->first_place && places[owner->count - 1] == owner->last_place;
}

bool event_frame_body_intact(const struct event_frame *frame)
{
    if (frame->body_checksum != checksum_body(frame))
        return false;
    const uint32_t *ends = ends_of(frame);
    for (size_t place = 1; place < frame->count; place++)
        if (ends[place] < ends[place - 1])
            return false;
    const uint16_t *places = event_frame_places(frame);
    for (const struct event_frame_owner *owner = NULL;
         (owner = event_frame_next_owner(frame, owner)); places += owner->count)
        if (!places_fit(owner, places))
            return false;
    return ends[frame->count - 1] == frame->events_size;
}

void event_draft_add_event(struct event_draft *draft, struct bytes event)
{
    buffer_append(&draft->events, event.data, event.size);
    buffer_append(&draft->ends, &(uint32_t){(uint32_t)draft->events.size}, sizeof(uint32_t));
}

void event_draft_add_place(struct event_draft *draft, uint16_t place)
{
    buffer_append(&draft->places, &place, sizeof place);
}

void event_draft_add_owner(struct event_draft *draft, struct event_frame_owner owner,
                           struct bytes name)
{
    owner.name_size = (uint16_t)name.size;
    buffer_append(&draft->owners, &owner, sizeof owner);
    buffer_append(&draft->owners, name.data, name.size);
    buffer_append(&draft->owners, &(uint64_t){0}, owner_span(&owner) - sizeof owner - name.size);
}

struct event_frame *event_draft_seal(const struct event_draft *draft, uint64_t log_id,
                                     uint64_t batch)
{
    const struct buffer *parts[] = {&draft->owners, &draft->ends, &draft->places, &draft->events};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i]->failed)
            return NULL;
    struct event_frame header = {
        .magic = EVENT_FRAME_MAGIC,
        .topic = draft->topic,
        .log_id = log_id,
        .batch = batch,
        .first = draft->first,
        .count = (uint32_t)event_draft_count(draft),
        .owned_count = (uint32_t)(draft->places.size / sizeof(uint16_t)),
        .owners_size = (uint32_t)draft->owners.size,
        .events_size = (uint32_t)draft->events.size,
    };
    INVARIANT(event_frame_has_sane_sizes(&header));
    struct event_frame *frame = aligned_alloc(FILES_ALIGNMENT, event_frame_span(&header));
    if (!frame)
        return NULL;
    char *end = mempcpy(frame, &header, sizeof header);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        bytes_keep(&end, buffer_from(parts[i], 0));
    memset(end, 0, event_frame_span(frame) - (size_t)(end - (char *)frame));
    event_frame_reseal(frame);
    return frame;
}

void event_draft_free(struct event_draft *draft)
{
    buffer_free(&draft->owners);
    buffer_free(&draft->ends);
    buffer_free(&draft->places);
    buffer_free(&draft->events);
    *draft = (struct event_draft){0};
}
