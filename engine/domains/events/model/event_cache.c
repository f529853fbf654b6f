#include "engine/domains/events/model/event_cache.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

void event_cache_empty(struct cached_frame *cached)
{
    free(cached->frame);
    *cached = (struct cached_frame){0};
}

static bool has_event(const struct cached_frame *cached, uint32_t topic, uint64_t number)
{
    return cached->state != CACHED_NOTHING && cached->topic == topic &&
           number - cached->stored.first < cached->stored.count;
}

/* Null if every frame is on its way in, or has been used in this turn. */
static struct cached_frame *ask_for(struct event_cache *cache, uint32_t topic,
                                    const struct stored_frame *stored)
{
    struct cached_frame *oldest = NULL;
    for (struct cached_frame *cached = cache->frames; cached < cache->frames + EVENT_CACHE_FRAMES;
         cached++) {
        if (has_event(cached, topic, stored->first)) {
            cached->used_turn = cache->turn;
            return cached;
        }
        bool may_go = cached->state == CACHED_NOTHING ||
                      (cached->state != CACHED_WANTED && cached->used_turn < cache->turn);
        if (may_go && (!oldest || cached->used_turn < oldest->used_turn))
            oldest = cached;
    }
    if (!oldest)
        return NULL;
    event_cache_empty(oldest);
    *oldest = (struct cached_frame){CACHED_WANTED, topic, *stored, .ticket = ++cache->last_ticket,
                                    .used_turn = cache->turn};
    cache->is_in_use = true;
    return oldest;
}

static bool may_look(struct event_access *access)
{
    if (!access->miss && !access->cache)
        access->miss = EVENT_OUT_OF_REACH;
    return !access->miss;
}

/* For where the files lack what the state says that they have. */
static bool disagree(struct event_access *access)
{
    access->miss = EVENT_UNREADABLE;
    access->cached = NULL;
    return false;
}

static const struct event_frame *frame_with(struct event_access *access, uint32_t topic,
                                            uint64_t number)
{
    if (!may_look(access))
        return NULL;
    if (access->cached && has_event(access->cached, topic, number))
        return access->cached->frame;
    const struct stored_frame *stored = event_catalog_find(access->cache->catalog, topic, number);
    if (!stored) {
        disagree(access);
        return NULL;
    }
    const struct cached_frame *cached = access->cached = ask_for(access->cache, topic, stored);
    access->cache->was_crowded |= !cached;
    access->miss = !cached                          ? EVENT_CROWDED_OUT
                   : cached->state == CACHED_WANTED ? EVENT_AWAITED
                   : cached->state == CACHED_FAILED ? EVENT_UNREADABLE
                                                    : EVENT_NO_MISS;
    return access->miss ? NULL : cached->frame;
}

struct bytes event_cache_event(struct event_access *access, uint32_t topic, uint64_t number)
{
    const struct event_frame *frame = frame_with(access, topic, number);
    if (!frame)
        return (struct bytes){0};
    size_t place = number - frame->first;
    /* Whoever reads the middle of a frame is likely to go on to the next. */
    const struct stored_frame *next =
        place == frame->count / 2
            ? event_catalog_find(access->cache->catalog, topic, frame->first + frame->count)
            : NULL;
    if (next)
        ask_for(access->cache, topic, next);
    return event_frame_event(frame, place);
}

/* The frame that both points are in, or null on a miss. */
static const struct event_frame *frame_between(struct event_access *access,
                                               const struct owner_point around[2])
{
    const struct event_frame *frame = frame_with(access, TOPIC_COUPON, around[1].number);
    if (frame && around[1].rank >= frame->owned_count)
        disagree(access);
    return access->miss ? NULL : frame;
}

static struct owner_point point_after(const struct event_frame *frame, struct owner_point start,
                                      uint64_t steps)
{
    uint32_t rank = start.rank + (uint32_t)steps;
    return (struct owner_point){start.nth + steps, frame->first + event_frame_places(frame)[rank],
                                rank};
}

bool event_cache_count_up_to(struct event_access *access, struct bytes tenant, uint64_t number,
                             uint64_t *count)
{
    struct owner_point around[2];
    if (!may_look(access))
        return false;
    if (!event_catalog_around_number(access->cache->catalog, tenant, number, around))
        return disagree(access);
    while (around[1].nth - around[0].nth > 1) {
        const struct event_frame *frame = frame_between(access, around);
        if (!frame)
            return false;
        struct owner_point middle =
            point_after(frame, around[0], (around[1].nth - around[0].nth) / 2);
        around[middle.number > number] = middle;
    }
    for (size_t i = 0; i < 2 && access->remembers; i++)
        event_catalog_remember(access->cache->catalog, tenant, around[i]);
    *count = around[0].nth;
    return true;
}

bool event_cache_number_of(struct event_access *access, struct bytes tenant, uint64_t nth,
                           uint64_t *number)
{
    struct owner_point around[2];
    if (!may_look(access))
        return false;
    if (!event_catalog_around_nth(access->cache->catalog, tenant, nth, around))
        return disagree(access);
    *number = around[0].number;
    if (around[0].nth == nth)
        return true;
    const struct event_frame *frame = frame_between(access, around);
    if (frame)
        *number = point_after(frame, around[0], nth - around[0].nth).number;
    return frame != NULL;
}

int event_cache_explain(const struct event_access *access, struct failure *failure)
{
    const struct cached_frame *cached = access->cached;
    if (!cached)
        return fail(failure, -EBADMSG, "the files of events do not fit the data");
    struct file_name name = event_file_name(access->cache->catalog->reliance.generation,
                                            cached->topic, cached->stored.file_first);
    if (cached->error == -EBADMSG)
        return event_file_refuse(failure, name.text, cached->stored.offset);
    return fail_errno(failure, cached->error, "cannot read %s at offset %" PRIu64, name.text,
                      cached->stored.offset);
}
