/*
 * The events of a topic that one reader may see: all of them or, for a tenant and the coupon topic,
 * its own. A feed counts them from 1, and turns those counts into the stream's numbers and into
 * ids.
 */
#pragma once

#include "engine/domains/events/model/topics.h"

struct event_feed {
    struct view *view;
    const struct stream *stream;
    const struct id_skips *skips;
    bool is_filtered;
    struct event_owner owner; /* if it is */
    uint64_t total, gone;     /* how many it has had, and how many of those have been dropped */
};

/* `tenant` is the one whose events alone are seen, or none. */
static inline struct event_feed event_feed_open(struct view *view, const struct topics *topics,
                                                int64_t topic, struct bytes tenant)
{
    const struct stream *stream = &topics->streams[topic];
    struct event_feed feed = {view, stream, &topics->skips[topic], .total = stream->newest,
                              .gone = stream->dropped};
    if (topic != TOPIC_COUPON || tenant.size == 0)
        return feed;
    feed.is_filtered = true;
    feed.owner = owners_find(view, &topics->owners, tenant);
    feed.total = feed.owner.count;
    feed.gone = owner_count_up_to(view, &feed.owner, stream->dropped);
    return feed;
}

/* How many have this number or a lower one. A filtered feed takes all that are gone to have. */
static inline uint64_t event_feed_count(const struct event_feed *feed, uint64_t number)
{
    return feed->is_filtered
               ? owner_count_up_to(feed->view, &feed->owner, MAX(number, feed->stream->dropped))
               : number;
}

/* These two take an n from `gone` to `total`. */

static inline uint64_t event_feed_number(const struct event_feed *feed, uint64_t nth)
{
    return feed->is_filtered ? owner_number_of(feed->view, &feed->owner, nth) : nth;
}

static inline uint64_t event_feed_id(const struct event_feed *feed, uint64_t nth)
{
    return ids_of_number(feed->view, feed->skips, event_feed_number(feed, nth));
}
