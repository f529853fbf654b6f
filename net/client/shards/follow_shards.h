/* hotshelf_events_follow() on a routing handle. */
#pragma once

#include "engine/values/topic.h"
#include "net/client/shards/shard_events.h"

/* Where the handle last was in each topic, and the mark by which its caller names that. */
struct followed_topics {
    struct shard_events *events[TOPIC_CHANGE];
    int64_t marks[TOPIC_CHANGE];
};

int follow_shards(struct followed_topics *topics, struct router *router,
                  const struct event_following *following);
void follow_shards_free(struct followed_topics *topics);
