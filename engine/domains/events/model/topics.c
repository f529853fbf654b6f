#include "engine/domains/events/model/topics.h"

#include "engine/checkpoint/loader.h"
#include "engine/core/domain.h"

#include <errno.h>

#define BLANK_BIT (UINT64_C(1) << 63)
#define OWNER_BLOCK_BYTES (KIB + 32) /* with its entries in two trees */

void topics_init(struct state *state)
{
    struct topics *topics =
        heap_alloc(&state->heap, sizeof *topics, &state_edit_root(state)->topics);
    packed_lists_init(&topics->consumers);
    owners_init(&topics->owners);
    erasures_init(&topics->erasures);
    for (size_t topic = 0; topic < TOPICS; topic++) {
        ids_init(&topics->skips[topic]);
        topics->retention[topic].released = UINT64_MAX;
    }
}

void topics_skip(struct state *state, uint64_t count)
{
    struct topics *topics = heap_edit(&state->heap, state->root->topics);
    for (size_t topic = 0; topic < TOPIC_CHANGE; topic++)
        ids_skip(&state->heap, &topics->skips[topic], topics->streams[topic].newest, count);
}

uint64_t topics_newest_id(struct view *view, const struct topics *topics, int64_t topic)
{
    return ids_of_number(view, &topics->skips[topic], topics->streams[topic].newest);
}

static inline void let_go(struct topics *topics, uint32_t topic, uint64_t number)
{
    if (number <= topics->retention[topic].gone)
        return;
    topics->retention[topic].gone = number;
    stream_drop(&topics->streams[topic], number);
}

static inline void let_go_of_surplus(const struct state *state, struct topics *topics,
                                     uint32_t topic)
{
    uint64_t newest = topics->streams[topic].newest;
    uint64_t kept = topic == TOPIC_CHANGE ? 0 : topics->kept ? topics->kept : state->events_kept;
    if (newest > kept)
        let_go(topics, topic, MIN(newest - kept, topics->retention[topic].released));
}

void topics_trim(struct state *state, uint32_t topic, uint64_t least)
{
    struct topics *topics = heap_edit(&state->heap, state->root->topics);
    let_go(topics, topic, MIN(least, topics->streams[topic].newest));
    let_go_of_surplus(state, topics, topic);
}

void topics_append(struct state *state, enum topic topic, struct bytes fact)
{
    const int64_t *time_ms = &state->root->time_ms;
    char event[sizeof *time_ms + FACT_SIZE_MAX];
    memcpy(event, time_ms, sizeof *time_ms);
    bytes_copy(event + sizeof *time_ms, fact);
    size_t size = sizeof *time_ms + fact.size;
    struct topics *topics = heap_edit(&state->heap, state->root->topics);
    stream_append(&state->heap, &topics->streams[topic], (struct bytes){event, size});
    let_go_of_surplus(state, topics, topic);
}

void topics_announce(struct state *state, enum topic topic)
{
    topics_append(state, topic, state->applying);
}

void topics_announce_owned(struct state *state, struct bytes owner)
{
    topics_announce(state, TOPIC_COUPON);
    if (!owner.data)
        return;
    struct topics *topics = heap_edit(&state->heap, state->root->topics);
    const struct stream *stream = &topics->streams[TOPIC_COUPON];
    uint64_t needed =
        owners_append(&state->heap, &topics->owners, owner, stream->newest, stream->dropped);
    /* If the tenant's consumers had caught up, they now hold events again. Zero wraps around. */
    struct retention *retention = &topics->retention[TOPIC_COUPON];
    retention->released = MIN(retention->released, needed - 1);
}

/* Null if no event has a fact with that code. */
static const struct fact_type *event_type(uint8_t code)
{
    const struct fact_type *const *type = event_facts;
    while (*type && (*type)->code != code)
        type++;
    return *type;
}

int topics_check_event(struct bytes event)
{
    if (event.size <= sizeof(int64_t))
        return -EBADMSG;
    struct bytes encoded = {event.data + sizeof(int64_t), event.size - sizeof(int64_t)};
    const struct fact_type *type = event_type((uint8_t)encoded.data[0]);
    if (!type)
        return state_fact_type((uint8_t)encoded.data[0]) ? -EBADMSG : -ENOTSUP;
    alignas(8) char fact[FACT_STRUCT_MAX];
    int error = fact_decode(type, &encoded, fact);
    if (error)
        return error;
    return encoded.size == 0 && type->event->type(fact) ? 0 : -EBADMSG;
}

/* The event must have been encoded by this release, or have passed topics_check_event(). */
static const struct event_form *decode(struct bytes event, void *fact)
{
    struct bytes encoded = {event.data + sizeof(int64_t), event.size - sizeof(int64_t)};
    const struct fact_type *type = event_type((uint8_t)encoded.data[0]);
    INVARIANT(type);
    fact_decode(type, &encoded, fact);
    return type->event;
}

struct bytes topics_guess_owner(struct state *state, struct bytes event)
{
    alignas(8) char fact[FACT_STRUCT_MAX];
    const struct event_form *form = decode(event, fact);
    return form->owner ? form->owner(state, fact) : (struct bytes){0};
}

/* Its `data` is null if the fact has no such text. */
static struct bytes *personal_text(const struct event_form *form, void *fact, size_t nth)
{
    return (struct bytes *)((char *)fact + form->personal[nth]);
}

static bool has_user(const struct event_form *form, void *fact)
{
    return form->personal_count > 0 && personal_text(form, fact, 0)->data;
}

void topics_reply_event(struct call *call, const struct topics *topics, uint32_t topic,
                        uint64_t number, struct bytes event)
{
    uint64_t stamp;
    memcpy(&stamp, event.data, sizeof stamp);
    int64_t time_ms = (int64_t)(stamp & ~BLANK_BIT);
    alignas(8) char fact[FACT_STRUCT_MAX];
    const struct event_form *form = decode(event, fact);
    if (stamp & BLANK_BIT ||
        (has_user(form, fact) && erasures_hide(call->view, &topics->erasures,
                                               *personal_text(form, fact, 0), topic, number)))
        for (size_t i = 0; i < form->personal_count; i++)
            *personal_text(form, fact, i) = (struct bytes){0};
    struct reply *reply = call->reply;
    reply_map(reply, 4);
    reply_field_integer(reply, "id",
                        (int64_t)ids_of_number(call->view, &topics->skips[topic], number));
    reply_field_word(reply, "type", form->type(fact));
    reply_field_integer(reply, "time", time_ms);
    reply_word(reply, "record");
    form->reply_record(reply, fact, time_ms);
}

static void blank(const struct event_form *form, void *fact, char *event)
{
    for (size_t i = 0; i < form->personal_count; i++) {
        struct bytes text = *personal_text(form, fact, i);
        if (text.data)
            memset(event + (text.data - event), 0, text.size);
    }
    uint64_t stamp;
    memcpy(&stamp, event, sizeof stamp);
    memcpy(event, &(uint64_t){stamp | BLANK_BIT}, sizeof stamp);
}

void topics_purge_event(struct state *state, int64_t round, uint32_t topic, uint64_t number,
                        char *event, size_t size)
{
    alignas(8) char fact[FACT_STRUCT_MAX];
    const struct event_form *form = decode((struct bytes){event, size}, fact);
    if (has_user(form, fact) &&
        erasures_purge(state, round, *personal_text(form, fact, 0), topic, number))
        blank(form, fact, event);
}

struct bytes topics_event_as_shown(struct state *state, uint32_t topic, uint64_t number,
                                   struct bytes event, char copy[STREAM_RECORD_MAX])
{
    if (event.size > STREAM_RECORD_MAX) /* a file may say so, but no stream has had it */
        return event;
    bytes_copy(copy, event);
    event.data = copy;
    alignas(8) char fact[FACT_STRUCT_MAX];
    const struct event_form *form = decode(event, fact);
    if (has_user(form, fact) && erasures_hide(&state->heap.latest, erasures_peek(state),
                                              *personal_text(form, fact, 0), topic, number))
        blank(form, fact, copy);
    return event;
}

uint64_t topics_evictable_bytes(const struct topics *topics, uint32_t topic)
{
    uint64_t blocks = topics->streams[topic].blocks.count;
    uint64_t owner_blocks = topic == TOPIC_COUPON ? topics->owners.blocks.count : 0;
    return (blocks - MIN(blocks, 1)) * TOPIC_BLOCK_BYTES + owner_blocks * OWNER_BLOCK_BYTES;
}

bool topics_can_evict(const struct state *state, uint32_t topic, uint64_t stored,
                      uint64_t file_bytes)
{
    const struct topics *topics = heap_peek(&state->heap, state->root->topics);
    const struct stream *stream = &topics->streams[topic];
    struct view view = state->heap.latest;
    return stream->dropped < MIN(stored, stream->newest) ||
           topics->retention[topic].file_bytes != file_bytes ||
           stream_has_dropped_block(&view, stream) ||
           (topic == TOPIC_COUPON &&
            owners_have_dropped_block(&view, &topics->owners, stream->dropped));
}

static void free_dropped(struct heap *heap, struct topics *topics, uint32_t topic)
{
    stream_free_dropped(heap, &topics->streams[topic]);
    if (topic == TOPIC_COUPON)
        owners_free_dropped(heap, &topics->owners, topics->streams[topic].dropped);
}

void topics_evict(struct state *state, uint32_t topic, uint64_t stored, uint64_t file_bytes)
{
    struct topics *topics = heap_edit(&state->heap, state->root->topics);
    struct stream *stream = &topics->streams[topic];
    stream_drop(stream, MIN(stored, stream->newest));
    topics->retention[topic].file_bytes = file_bytes;
    free_dropped(&state->heap, topics, topic);
}

static bool apply_dropped(struct state *state, const void *data)
{
    const struct events_dropped *fact = data;
    struct topics *topics = heap_edit(&state->heap, state->root->topics);
    if ((uint64_t)fact->number >= topics->streams[fact->topic].newest)
        return false;
    let_go(topics, (uint32_t)fact->topic, (uint64_t)fact->number);
    free_dropped(&state->heap, topics, (uint32_t)fact->topic);
    return true;
}

static const struct fact_field dropped_fields[] = {
    FACT_NUMBER(struct events_dropped, topic, 0, TOPICS - 1),
    FACT_NUMBER(struct events_dropped, number, 1, INT64_MAX - 1),
};

const struct fact_type events_dropped = {
    .code = 0x61,
    FIELDS(dropped_fields),
    .apply = apply_dropped,
};

static void retain(struct state *state, const struct events_retained *fact)
{
    ((struct topics *)heap_edit(&state->heap, state->root->topics))->kept = (uint64_t)fact->count;
}

static bool apply_retained(struct state *state, const void *data)
{
    retain(state, data);
    for (uint32_t topic = 0; topic < TOPICS; topic++)
        topics_trim(state, topic, 0);
    return true;
}

/* This lets no event go, as the consumers may be yet to come. */
static bool load_retained(struct loader *loader, const void *data)
{
    retain(loader->state, data);
    return loader->owed == 0;
}

static const struct fact_field retained_fields[] = {
    FACT_NUMBER(struct events_retained, count, 1, EVENTS_KEPT_MAX),
};

const struct fact_type events_retained = {
    .code = 0x62,
    FIELDS(retained_fields),
    .apply = apply_retained,
    .load = load_retained,
};

void topics_check(struct audit *audit, const struct topics *topics)
{
    for (size_t topic = 0; topic < TOPICS; topic++) {
        stream_check(audit, &topics->streams[topic]);
        audit_that(audit, topics->retention[topic].gone <= topics->streams[topic].dropped,
                   "a topic has events in memory that are gone");
        ids_check(audit, &topics->skips[topic], topics->streams[topic].newest);
    }
    erasures_check(audit, &topics->erasures);
    const struct stream *owned = &topics->streams[TOPIC_COUPON];
    owners_check(audit, &topics->owners, owned->dropped, owned->newest);
}
