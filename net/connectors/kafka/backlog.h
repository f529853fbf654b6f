/*
 * The messages of one partition that have been fetched and translated, and are not yet known to be
 * applied. They are kept so that they can be sent again without a seek in Kafka.
 *
 * A *lane* is a range of slots that one server has at one offset. It takes the messages' commands
 * for those slots, in order, and at its own pace. A server that is no shard is one lane. In each:
 *
 *     stored <= sent <= the backlog's fetched, unless the lane was ahead to begin with
 *
 * Only the server's offset decides what is applied. A request names the slots and the offset that
 * it goes on from, so one that is late, doubled, out of order or on the wrong shard is refused, and
 * no number here need be right for the data to be.
 */
#pragma once

#include "net/connectors/kafka/pending.h"

#define LANE_REQUEST_MESSAGES 512 /* about 2 ms of the server's time */

struct lane {
    size_t server;
    struct slot_range slots;
    int64_t stored, sent;      /* each is an offset to go on from */
    uint32_t request_messages; /* the most in one. It falls at a refusal, and then doubles */
    uint32_t requests;         /* in flight */
    bool has_failed;           /* one of those has, so the others will too */
    /* While its first message is refused for a cause of its own, the other partitions go on. */
    int64_t waiting_since_ms, retry_ms; /* or zeros */
    /* The latest whose part was refused for good, or -1. It passes over those before, and this one
     * too if it has no reason. */
    int64_t refused_offset;
    char *reason;
};

/* What some backlogs hold. */
struct backlog_totals {
    size_t messages, bytes;
};

struct backlog {
    char *topic, *name; /* the latter is the partition's in the server */
    int32_t partition;
    int64_t stored, fetched; /* the first is the least of the lanes' */
    GPtrArray *pendings;     /* by offset */
    GArray *lanes;           /* by slot. They have all slots, once the offsets have been read */
    GHashTable *letters;     /* the times of those that were noted, by offset; or null */
    struct backlog_totals own;
    struct backlog_totals *totals; /* of all that are not paused */
    bool is_paused;                /* in librdkafka */
    struct resends resends;
    const char *origin; /* if a dead letter is being replayed, the partition that it came from */
};

/* `name` is optional, and otherwise made of the topic and the partition. */
struct backlog *backlog_new(const char *topic, int32_t partition, const char *name,
                            struct backlog_totals *totals);
void backlog_free(struct backlog *backlog);

/* Takes it over. */
void backlog_add(struct backlog *backlog, struct pending *pending);

/* The place among `pendings` of the first at that offset or later. */
guint backlog_find(const struct backlog *backlog, int64_t offset);

static inline struct lane *backlog_lane(const struct backlog *backlog, guint index)
{
    return &g_array_index(backlog->lanes, struct lane, index);
}

/* Once the offsets have been read. */
static inline struct lane *backlog_catalog_lane(const struct backlog *backlog)
{
    return backlog_lane(backlog, backlog->lanes->len - 1);
}

/* Whether the catalog's lane has passed that offset, and some other has not. */
static inline bool backlog_is_half_past(const struct backlog *backlog, int64_t offset)
{
    return backlog->stored <= offset && offset < backlog_catalog_lane(backlog)->stored;
}

/* Notes a message that is a whole dead letter already, though some lane has yet to pass it. */
void backlog_note_letter(struct backlog *backlog, const struct message *message);
bool backlog_has_letter(const struct backlog *backlog, const struct message *message);

/* An empty array of lanes, and a lane for it. */
GArray *lanes_new(void);
struct lane lane_at(size_t server, struct slot_range slots, int64_t offset);

/*
 * With nothing in flight: takes over the lanes that the servers have now. Returns false if the
 * least of their offsets is below `stored`.
 */
bool backlog_set_lanes(struct backlog *backlog, GArray *lanes);

/* The lane is known to be at that offset. */
void backlog_confirm(struct backlog *backlog, struct lane *lane, int64_t offset);

/* Has all that is not confirmed sent again. */
void backlog_rewind(struct backlog *backlog);

/* Since when some lane has been waiting for a retry, or zero. */
int64_t backlog_waiting_since_ms(const struct backlog *backlog);

void backlog_set_paused(struct backlog *backlog, bool is_paused);

/* What a map sees of a message. */
struct message backlog_message(const struct backlog *backlog, const rd_kafka_message_t *message);
