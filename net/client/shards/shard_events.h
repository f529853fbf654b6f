/*
 * Reads one topic from all shards, a batch from one shard at a time, in each user's order. Events
 * that may be about users who came from another shard are held back, until that shard's earlier
 * events have been handled and acknowledged. SHARD.ARRIVALS says which those are.
 */
#pragma once

#include "net/client/shards/router.h"
#include "net/client/typed.h"

struct shard_progress {
    int64_t after;  /* the last event handled, or HOTSHELF_RESUME */
    int64_t passed; /* no event up to this id is still to be handled or acknowledged */
    int64_t wanted; /* the highest id that another shard's events wait for it to pass */
    size_t awaited; /* its next event waits until that shard has passed `awaited_id` */
    int64_t awaited_id;
    bool owes_ack, has_consumer;
    int error;        /* of its last turn, if that may pass */
    int64_t retry_ms; /* until when it then has no turn */
};

struct shard_events {
    struct router *router;
    const char *topic;
    struct kept_name name;
    hotshelf_bytes consumer;
    bool acknowledges, has_begun;
    struct shard_progress shards[SHARDS_MAX]; /* by their places in the map */
    size_t current;                           /* that has had the last turn */
    struct failure failure;                   /* the last of a shard */
    struct buffer frame, values;              /* the batch */
};

/*
 * `after` is 0 or HOTSHELF_RESUME, for every shard, and `consumer.data` may be null. Returns 0, or
 * refuses the topic.
 */
int shard_events_open(struct shard_events *events, struct router *router, const char *topic,
                      hotshelf_bytes consumer, bool acknowledges, int64_t after);
void shard_events_close(struct shard_events *events);

/*
 * Gives up to `count` events of the shard `current`, each with the further field `shard`. They last
 * until the next read, whatever the handle does meanwhile. It never waits for events, and an empty
 * batch means that no shard has any. While other shards have events, it passes over one whose
 * failure may pass.
 */
int shard_events_read(struct shard_events *events, int64_t count, hotshelf_items *batch);

/* Notes that the batch has been handled up to that id. The next read acknowledges it. */
void shard_events_advance(struct shard_events *events, int64_t id);

/* Acknowledges all that has been handled, and tries for up to the handle's timeout. */
int shard_events_finish(struct shard_events *events);
