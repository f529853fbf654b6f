/* Events in a checkpoint: each topic's, oldest first, then its skips and its consumers. */
#include "engine/events/commands.h"
#include "engine/events/topics.h"
#include "engine/loader.h"
#include "engine/saver.h"

struct topic_begun {
    int64_t topic, dropped, events;
};

static const struct fact_type topic_begun;

static bool load_topic(struct loader *loader, const void *data)
{
    const struct topic_begun *record = data;
    struct topics *topics = heap_edit(&loader->state->heap, loader->state->root->topics);
    struct tape *tape = loader->target = &topics->tapes[record->topic];
    if (topics_last_id(topics, record->topic) > 0)
        return false;
    tape->dropped = tape->newest = (uint64_t)record->dropped;
    return loader_begin_run(loader, &topic_begun, record->events);
}

static const struct fact_field topic_fields[] = {
    FACT_NUMBER(struct topic_begun, topic, 0, TOPICS - 1),
    FACT_NUMBER(struct topic_begun, dropped, 0, INT64_MAX / 2),
    FACT_NUMBER(struct topic_begun, events, 1, EVENTS_KEPT_MAX),
};

static const struct fact_type topic_begun = {0xe0, FIELDS(topic_fields), .load = load_topic};

struct event_kept {
    struct bytes event; /* its time in eight bytes, then its fact */
};

static bool load_event(struct loader *loader, const void *data)
{
    struct bytes event = ((const struct event_kept *)data)->event;
    if (!loader_take(loader, &topic_begun) || (loader->error = topics_check_event(event)))
        return false;
    tape_append(&loader->state->heap, loader->target, event, loader->state->events_kept);
    return true;
}

static const struct fact_field event_fields[] = {
    {FACT_FIELD_TEXT, offsetof(struct event_kept, event), 0, TAPE_RECORD_MAX},
};

static const struct fact_type event_kept = {0xe1, FIELDS(event_fields), .load = load_event};

struct skip_kept {
    int64_t topic, after, skipped; /* as in struct id_skip */
};

static bool load_skip(struct loader *loader, const void *data)
{
    const struct skip_kept *record = data;
    struct topics *topics = heap_edit(&loader->state->heap, loader->state->root->topics);
    struct id_skips *skips = &topics->skips[record->topic];
    uint64_t after = (uint64_t)record->after;
    if (loader->owed > 0 || after < skips->after || after > topics->tapes[record->topic].newest ||
        (uint64_t)record->skipped <= skips->skipped)
        return false;
    ids_skip(&loader->state->heap, skips, after, (uint64_t)record->skipped - skips->skipped);
    return true;
}

static const struct fact_field skip_fields[] = {
    FACT_NUMBER(struct skip_kept, topic, 0, TOPICS - 1),
    FACT_NUMBER(struct skip_kept, after, 0, INT64_MAX - 1),
    FACT_NUMBER(struct skip_kept, skipped, 1, IDS_SKIPPED_MAX),
};

static const struct fact_type skip_kept = {0xe2, FIELDS(skip_fields), .load = load_skip};

static void save_skip(struct saver *saver, shm_ref ref, shm_ref topic)
{
    const struct id_skip *skip = saver_peek(saver, ref);
    saver_put(saver, &skip_kept,
              &(struct skip_kept){topic, (int64_t)skip->after, (int64_t)skip->skipped});
}

static void save_event(struct saver *saver, struct bytes event, shm_ref topic)
{
    (void)topic;
    saver_put(saver, &event_kept, &(struct event_kept){event});
}

static void save_consumer(struct saver *saver, struct bytes entry, shm_ref topic)
{
    const struct consumer *consumer = (const void *)entry.data;
    saver_put(saver, &consumer_moved,
              &(struct consumer_moved){text_at(consumer, sizeof *consumer), topic,
                                       consumer->acknowledged});
}

static void save_topic(struct saver *saver, shm_ref ref, shm_ref topic)
{
    const struct topics *topics = saver_peek(saver, ref);
    const struct tape *tape = &topics->tapes[topic];
    if (tape->newest > 0)
        saver_put(saver, &topic_begun,
                  &(struct topic_begun){topic, (int64_t)tape->dropped,
                                        (int64_t)(tape->newest - tape->dropped)});
    saver_tape(saver, tape, save_event, topic);
    saver_tree(saver, &topics->skips[topic].tree, save_skip, topic);
    saver_shelf(saver,
                index_find(&saver->view, &topics->consumers.index, bytes_of(topic_words[topic])),
                save_consumer, topic);
}

static void save(struct saver *saver, shm_ref ref, shm_ref subject)
{
    (void)subject;
    for (uint32_t topic = 0; topic < TOPICS; topic++)
        saver_then(saver, save_topic, ((const struct root *)saver_peek(saver, ref))->topics, topic);
}

static const struct fact_type *const records[] = {&topic_begun, &event_kept, &skip_kept,
                                                  &consumer_moved};

const struct saved_form events_saved_form = {save, records, COUNT_OF(records)};
