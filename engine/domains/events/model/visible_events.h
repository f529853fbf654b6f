/*
 * The events of a topic that one reader may see: all of them or, for a tenant and the coupon topic,
 * its own. An event has three numberings: it is the nth of these, counting from 1; it has a number
 * in the topic's stream; and it has an id, which clients see (event_ids.h).
 */
#pragma once

#include "engine/domains/events/model/topics.h"

struct visible_events {
    struct view *view;
    const struct stream *stream;
    const struct id_skips *skips;
    bool is_filtered;
    struct event_owner owner; /* if `is_filtered` */
    uint64_t total, gone;     /* how many there have been, and how many of those are dropped */
};

/* `tenant` is the one whose events alone are seen, or none. */
static inline struct visible_events visible_events_open(struct view *view,
                                                        const struct topics *topics, int64_t topic,
                                                        struct bytes tenant)
{
    const struct stream *stream = &topics->streams[topic];
    struct visible_events visible = {
        .view = view,
        .stream = stream,
        .skips = &topics->skips[topic],
        .total = stream->newest,
        .gone = stream->dropped,
    };
    if (topic != TOPIC_COUPON || tenant.size == 0)
        return visible;
    visible.is_filtered = true;
    visible.owner = owners_find(view, &topics->owners, tenant);
    visible.total = visible.owner.count;
    visible.gone = owner_count_up_to(view, &visible.owner, stream->dropped);
    return visible;
}

/* How many have this number or a lower one. If filtered, all that are dropped count as lower. */
static inline uint64_t visible_events_count(const struct visible_events *visible, uint64_t number)
{
    return visible->is_filtered ? owner_count_up_to(visible->view, &visible->owner,
                                                    MAX(number, visible->stream->dropped))
                                : number;
}

/* These two take an n from `gone` to `total`. */

static inline uint64_t visible_events_number(const struct visible_events *visible, uint64_t nth)
{
    return visible->is_filtered ? owner_number_of(visible->view, &visible->owner, nth) : nth;
}

static inline uint64_t visible_events_id(const struct visible_events *visible, uint64_t nth)
{
    return ids_of_number(visible->view, visible->skips, visible_events_number(visible, nth));
}
