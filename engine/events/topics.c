#include "engine/events/topics.h"

#include <errno.h>

#define BLOCKS_ALWAYS_KEPT 4

const char *const topic_words[] = {"todo", "coupon", "board", NULL};

void topics_init(struct state *state)
{
    struct topics *topics =
        heap_alloc(&state->heap, sizeof *topics, &state_edit_root(state)->topics);
    shelves_init(&topics->consumers);
    for (size_t topic = 0; topic < TOPICS; topic++)
        ids_init(&topics->skips[topic]);
}

void topics_skip(struct state *state, uint64_t count)
{
    struct topics *topics = heap_edit(&state->heap, state->root->topics);
    for (size_t topic = 0; topic < TOPICS; topic++)
        ids_skip(&state->heap, &topics->skips[topic], topics->tapes[topic].newest, count);
}

uint64_t topics_newest_id(struct view *view, const struct topics *topics, int64_t topic)
{
    return ids_of_number(view, &topics->skips[topic], topics->tapes[topic].newest);
}

void topics_announce(struct state *state, enum topic topic)
{
    const int64_t *time_ms = &state->root->time_ms;
    char event[sizeof *time_ms + FACT_SIZE_MAX];
    memcpy(event, time_ms, sizeof *time_ms);
    bytes_copy(event + sizeof *time_ms, state->applying);
    size_t size = sizeof *time_ms + state->applying.size;
    struct topics *topics = heap_edit(&state->heap, state->root->topics);
    tape_append(&state->heap, &topics->tapes[topic], (struct bytes){event, size},
                state->events_kept);
}

int topics_check_event(struct bytes event)
{
    if (event.size <= sizeof(int64_t))
        return -EBADMSG;
    struct bytes encoded = {event.data + sizeof(int64_t), event.size - sizeof(int64_t)};
    const struct fact_type *type = state_fact_type((uint8_t)encoded.data[0]);
    alignas(8) char fact[FACT_STRUCT_MAX];
    int error = type ? fact_decode(type, &encoded, fact) : -ENOTSUP;
    if (error)
        return error;
    return encoded.size == 0 && type->event && type->event->type(fact) ? 0 : -EBADMSG;
}

void topics_reply_event(struct reply *reply, uint64_t id, struct bytes event)
{
    int64_t time_ms;
    memcpy(&time_ms, event.data, sizeof time_ms);
    struct bytes encoded = {event.data + sizeof time_ms, event.size - sizeof time_ms};
    const struct fact_type *type = state_fact_type((uint8_t)encoded.data[0]);
    alignas(8) char fact[FACT_STRUCT_MAX];
    fact_decode(type, &encoded, fact); /* this release encoded it, or has checked it */
    reply_map(reply, 4);
    reply_field_integer(reply, "id", (int64_t)id);
    reply_field_word(reply, "type", type->event->type(fact));
    reply_field_integer(reply, "time", time_ms);
    reply_word(reply, "record");
    type->event->reply_record(reply, fact, time_ms);
}

void topics_open_consumers(struct shelf_cursor *cursor, struct view *view,
                           const struct topics *topics, int64_t topic)
{
    shelf_open(cursor, view, &topics->consumers, bytes_of(topic_words[topic]));
}

const struct consumer *topics_find_consumer(struct shelf_cursor *cursor, struct bytes name)
{
    for (const struct consumer *consumer; (consumer = shelf_next(cursor));)
        if (bytes_equal(text_at(consumer, sizeof *consumer), name))
            return consumer;
    return NULL;
}

static bool apply_moved(struct state *state, const void *data)
{
    const struct consumer_moved *fact = data;
    struct heap *heap = &state->heap;
    struct topics *topics = heap_edit(heap, state->root->topics);
    struct bytes topic = bytes_of(topic_words[fact->topic]);
    struct shelf_cursor cursor;
    topics_open_consumers(&cursor, &heap->latest, topics, fact->topic);
    bool known = topics_find_consumer(&cursor, fact->consumer) != NULL;
    if (fact->acknowledged == UNSET) {
        if (known)
            shelf_remove(heap, &topics->consumers, topic, cursor.place);
        return known;
    }
    size_t size = sizeof(struct consumer) + TEXT_PREFIX + fact->consumer.size;
    struct consumer *consumer = known ? shelf_edit(heap, cursor.place)
                                      : shelf_append(heap, &topics->consumers, topic, size, NULL);
    consumer->acknowledged = fact->acknowledged;
    text_store(consumer, sizeof *consumer, fact->consumer);
    return (uint64_t)fact->acknowledged <= topics_last_id(topics, fact->topic);
}

static const struct fact_field moved_fields[] = {
    FACT_NAME(struct consumer_moved, consumer),
    FACT_NUMBER(struct consumer_moved, topic, 0, TOPICS - 1),
    FACT_OPTIONAL(struct consumer_moved, acknowledged, 0, INT64_MAX - 1),
};

const struct fact_type consumer_moved = {0x60, FIELDS(moved_fields), apply_moved};

bool topics_choose_drop(struct state *state, struct events_dropped *fact)
{
    const struct topics *topics = heap_peek(&state->heap, state->root->topics);
    const struct tape *longest = topics->tapes;
    for (const struct tape *tape = topics->tapes; tape < topics->tapes + TOPICS; tape++)
        longest = tape->blocks.count > longest->blocks.count ? tape : longest;
    if (longest->blocks.count <= BLOCKS_ALWAYS_KEPT)
        return false;
    *fact = (struct events_dropped){longest - topics->tapes,
                                    (int64_t)tape_end_of_oldest(&state->heap, longest)};
    return true;
}

static bool apply_dropped(struct state *state, const void *data)
{
    const struct events_dropped *fact = data;
    struct topics *topics = heap_edit(&state->heap, state->root->topics);
    struct tape *tape = &topics->tapes[fact->topic];
    if ((uint64_t)fact->number >= tape->newest)
        return false;
    tape_drop(&state->heap, tape, (uint64_t)fact->number);
    return true;
}

static const struct fact_field dropped_fields[] = {
    FACT_NUMBER(struct events_dropped, topic, 0, TOPICS - 1),
    FACT_NUMBER(struct events_dropped, number, 1, INT64_MAX - 1),
};

const struct fact_type events_dropped = {0x61, FIELDS(dropped_fields), apply_dropped};

static int64_t check_consumer(struct audit *audit, const void *entry, void *context)
{
    (void)context;
    const struct consumer *consumer = entry;
    audit_that(audit, sizeof *consumer + text_at(entry, sizeof *consumer).size < consumer->size,
               "a consumer's name overflows its entry");
    return UNSET;
}

void topics_check(struct audit *audit, const struct root *root)
{
    const struct topics *topics = audit_claim(audit, root->topics, sizeof *topics);
    if (!topics)
        return;
    for (size_t topic = 0; topic < TOPICS; topic++) {
        tape_check(audit, &topics->tapes[topic]);
        ids_check(audit, &topics->skips[topic], topics->tapes[topic].newest);
    }
    shelf_check(audit, &topics->consumers, check_consumer, NULL);
}
