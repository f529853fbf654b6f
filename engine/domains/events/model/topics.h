/*
 * The event log. An event is the engine's time and a fact that carries a whole record. Applying the
 * fact appends it to its topic's stream, so events need no log of their own: they are durable with
 * their changes, and recovery gives each the id that it had.
 *
 * An event is *gone* once --events newer ones have come, and no consumer needs it. That follows
 * from the log alone, which has the leader's --events too. Where the others are is each node's own
 * affair: the stream has the latest, and those that it has dropped are in files
 * (tasks/event_spill.h).
 *
 * An event is stored as its time in eight bytes, and then its fact. Once its user has been purged
 * (erasures.h) it is *blank*: the time's top bit is set, and its personal text is all zeros.
 */
#pragma once

#include "engine/core/state.h"
#include "engine/domains/events/model/erasures.h"
#include "engine/domains/events/model/event_ids.h"
#include "engine/domains/events/model/event_owners.h"
#include "engine/values/topic.h"
#include "shm/containers/stream.h"

#define TOPIC_BLOCK_BYTES (8 * KIB)

struct retention {
    uint64_t gone;       /* the number of the last event that is; the stream has dropped those */
    uint64_t released;   /* no consumer needs the events up to this number: see consumers.h */
    uint64_t file_bytes; /* of this node's files, for EVENTS.INFO */
};

/* Numbers in the topic `change`, or zero: see changes.h. */
struct mirror_marks {
    int64_t begun;           /* the latest mirror's first event */
    int64_t board_dropped;   /* the latest such event */
    int64_t catalog_version; /* not a number there, but what the latest such notice has said */
};

struct topics {
    struct stream streams[TOPICS];
    struct retention retention[TOPICS];
    struct id_skips skips[TOPICS];
    struct event_owners owners;    /* of the coupon topic's events */
    struct packed_lists consumers; /* see consumers.h */
    struct erasures erasures;
    struct mirror_marks mirror_marks;
    uint64_t
        kept; /* see events_retained. Until the log has one, zero: this node's --events counts */
};

_Static_assert(sizeof(struct topics) == 608, "shared layout");

static inline bool topics_has_mirror(const struct topics *topics)
{
    return topics->retention[TOPIC_CHANGE].released != UINT64_MAX;
}

/* How a fact is replied as an event. */
struct event_form {
    const char *(*type)(const void *fact); /* gives null if the fact is no event */
    void (*reply_record)(struct reply *reply, const void *fact, int64_t time_ms);
    /* In the coupon topic: works out the event's tenant, if any, when a checkpoint does not say. */
    struct bytes (*owner)(struct state *state, const void *fact);
    /* The offsets of the fact's texts that an erasure blanks. The first is the user's name. */
    const size_t *personal;
    size_t personal_count;
};

#define EVENT_PERSONAL(...)                                                                        \
    .personal = (const size_t[]){__VA_ARGS__},                                                     \
    .personal_count = sizeof((const size_t[]){__VA_ARGS__}) / sizeof(size_t)

/* For the `apply` of a fact whose type has an event form: makes that fact an event. */
void topics_announce(struct state *state, enum topic topic);

/* The same for a fact that is not the one being applied. */
void topics_append(struct state *state, enum topic topic, struct bytes fact);

/* The first again in the coupon topic, where an event belongs to its coupon's owner, if that has
 * one. */
void topics_announce_owned(struct state *state, struct bytes owner);

/*
 * For the `apply` of a fact, as one step of the heap's: in each domain's topic, the next event's id
 * is `count` higher than it would have been. All skips together stop at IDS_SKIPPED_MAX.
 */
void topics_skip(struct state *state, uint64_t count);

/* The id of a topic's newest event, or 0. */
uint64_t topics_newest_id(struct view *view, const struct topics *topics, int64_t topic);

/* The highest id that a topic has given or skipped. A consumer may stand anywhere up to it. */
static inline uint64_t topics_last_id(const struct topics *topics, int64_t topic)
{
    return topics->streams[topic].newest + topics->skips[topic].skipped;
}

/* Whether stored bytes are an event that can be replied: 0, -EBADMSG or -ENOTSUP. */
int topics_check_event(struct bytes event);

/* Calls the `owner` of the event's form. The event must have passed topics_check_event(). */
struct bytes topics_guess_owner(struct state *state, struct bytes event);

/* Replies a record of a topic's stream. */
void topics_reply_event(struct call *call, const struct topics *topics, uint32_t topic,
                        uint64_t number, struct bytes event);

/* Blanks a record in place, if it is of a user who was erased in that round or before. */
void topics_purge_event(struct state *state, int64_t round, uint32_t topic, uint64_t number,
                        char *event, size_t size);

/* Copies a record, blank if reads hide its user: so it is alike before a purge and after. */
struct bytes topics_event_as_shown(struct state *state, uint32_t topic, uint64_t number,
                                   struct bytes event, char copy[STREAM_RECORD_MAX]);

/* Lets go of the events that need not be kept, and in any case of those up to number `least`. */
void topics_trim(struct state *state, uint32_t topic, uint64_t least);

/* The memory that a topic would give back if all its events left. */
uint64_t topics_evictable_bytes(const struct topics *topics, uint32_t topic);

/*
 * One step of the heap's, which allocates nothing: notes that files of that size have the events up
 * to number `stored`, and frees a little of the memory of those. The first says if there is a need.
 */
bool topics_can_evict(const struct state *state, uint32_t topic, uint64_t stored,
                      uint64_t file_bytes);
void topics_evict(struct state *state, uint32_t topic, uint64_t stored, uint64_t file_bytes);

/* Only in stored logs: when memory was full, a topic's events up to this number were given up. */
struct events_dropped {
    int64_t topic, number;
};

extern const struct fact_type events_dropped;

/*
 * From here on each topic keeps its latest `count` events. A consumer's first ACK may lie anywhere
 * among those, so whoever replays the log must keep as many, whatever its own --events is.
 */
struct events_retained {
    int64_t count;
};

extern const struct fact_type events_retained;

void topics_init(struct state *state);
void topics_check(struct audit *audit, const struct topics *topics);
