/*
 * The events of a topic that one reader may see: all of them or, for a tenant and the coupon topic,
 * its own. An event has three numberings: it is the nth of these, counting from 1; it has a number
 * in the topic's stream; and it has an id, which clients see (event_ids.h).
 *
 * Going between the first two may miss (event_cache.h), if a tenant's events have left memory.
 */
#pragma once

#include "engine/domains/events/model/event_cache.h"
#include "engine/domains/events/model/topics.h"

struct visible_events {
    struct view *view;
    struct event_access *access;
    const struct topics *topics;
    uint32_t topic;
    const struct stream *stream;
    const struct id_skips *skips;
    uint64_t last_gone; /* the topic's: see struct retention */
    uint64_t total;     /* how many there have been */
    bool is_filtered;
    struct bytes tenant; /* these two, if `is_filtered` */
    struct event_owner owner;
};

/* `tenant` is the one whose events alone are seen, or none. */
static inline struct visible_events visible_events_open(struct view *view,
                                                        struct event_access *access,
                                                        const struct topics *topics, int64_t topic,
                                                        struct bytes tenant)
{
    struct visible_events visible = {
        .view = view,
        .access = access,
        .topics = topics,
        .topic = (uint32_t)topic,
        .stream = &topics->streams[topic],
        .skips = &topics->skips[topic],
        .last_gone = topics->retention[topic].gone,
        .total = topics->streams[topic].newest,
    };
    if (topic != TOPIC_COUPON || tenant.size == 0)
        return visible;
    visible.is_filtered = true;
    visible.tenant = tenant;
    visible.owner = owners_find(view, &topics->owners, tenant);
    visible.total = visible.owner.count;
    return visible;
}

/*
 * How many have this number or a lower one. If filtered, all that are gone count as lower. On a
 * miss, it is the fewest that there could be.
 */
static inline uint64_t visible_events_count(const struct visible_events *visible, uint64_t number)
{
    const struct event_owner *owner = &visible->owner;
    if (!visible->is_filtered)
        return number;
    number = MAX(number, visible->last_gone);
    if (number >= owner->last_freed)
        return owner_count_up_to(visible->view, owner, number);
    uint64_t count = owner->freed - MIN(owner->freed, owner->last_freed - number);
    event_cache_count_up_to(visible->access, visible->tenant, number, &count);
    return count;
}

/* How many are gone. */
static inline uint64_t visible_events_gone(const struct visible_events *visible)
{
    return visible_events_count(visible, visible->last_gone);
}

/* These two take an n from visible_events_gone() to `total`. */

static inline uint64_t visible_events_number(const struct visible_events *visible, uint64_t nth)
{
    if (!visible->is_filtered || nth == 0)
        return nth;
    if (nth >= visible->owner.freed)
        return owner_number_of(visible->view, &visible->owner, nth);
    uint64_t number = visible->last_gone + 1;
    event_cache_number_of(visible->access, visible->tenant, nth, &number);
    return number;
}

static inline uint64_t visible_events_id(const struct visible_events *visible, uint64_t nth)
{
    return ids_of_number(visible->view, visible->skips, visible_events_number(visible, nth));
}
