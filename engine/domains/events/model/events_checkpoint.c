#include "engine/domains/events/model/events_checkpoint.h"

#include "engine/checkpoint/loader.h"
#include "engine/checkpoint/saver.h"
#include "engine/domains/events/model/changes.h"
#include "engine/domains/events/model/consumers.h"

struct topic_begun {
    int64_t topic, dropped, events;
    int64_t unknown; /* as in struct event_owners; a checkpoint without it lists no owners */
};

static const struct fact_type topic_begun;

static bool load_topic(struct loader *loader, const void *data)
{
    const struct topic_begun *record = data;
    struct topics *topics = heap_edit(&loader->state->heap, loader->state->root->topics);
    struct stream *stream = loader->target = &topics->streams[record->topic];
    if (topics_last_id(topics, record->topic) > 0)
        return false;
    stream->dropped = stream->newest = (uint64_t)record->dropped;
    topics->retention[record->topic].gone = stream->dropped;
    bool lacks_owners = record->topic == TOPIC_COUPON && record->unknown == UNSET;
    loader->subject = lacks_owners;
    if (record->topic == TOPIC_COUPON)
        topics->owners.unknown = (uint64_t)MIN(record->unknown, record->dropped);
    return loader_begin_run(loader, &topic_begun, record->events);
}

static const struct fact_field topic_fields[] = {
    FACT_NUMBER(struct topic_begun, topic, 0, TOPICS - 1),
    FACT_NUMBER(struct topic_begun, dropped, 0, INT64_MAX / 2),
    FACT_NUMBER(struct topic_begun, events, 0, EVENTS_KEPT_MAX),
    FACT_OPTIONAL(struct topic_begun, unknown, 0, INT64_MAX / 2),
};

static const struct fact_type topic_begun = {
    .code = 0xe0,
    FIELDS(topic_fields),
    .load = load_topic,
};

static struct event_owners *edit_owners(struct state *state)
{
    return &((struct topics *)heap_edit(&state->heap, state->root->topics))->owners;
}

struct event_kept {
    struct bytes event; /* its time in eight bytes, then its fact */
};

static bool load_event(struct loader *loader, const void *data)
{
    struct bytes event = ((const struct event_kept *)data)->event;
    if (!loader_take(loader, &topic_begun) || (loader->error = topics_check_event(event)))
        return false;
    struct state *state = loader->state;
    struct stream *stream = loader->target;
    stream_append(&state->heap, stream, event);
    struct bytes owner = loader->subject ? topics_guess_owner(state, event) : (struct bytes){0};
    if (owner.data)
        owners_append(&state->heap, edit_owners(state), owner, stream->newest, stream->dropped);
    return true;
}

static const struct fact_field event_fields[] = {
    {FACT_FIELD_TEXT, offsetof(struct event_kept, event), 0, STREAM_RECORD_MAX},
};

static const struct fact_type event_kept = {
    .code = 0xe1,
    FIELDS(event_fields),
    .load = load_event,
};

/* Of the events that a topic's stream has dropped, those after this number are in files. */
struct topic_spilled {
    int64_t topic, gone;
};

static bool load_spilled(struct loader *loader, const void *data)
{
    const struct topic_spilled *record = data;
    struct topics *topics = heap_edit(&loader->state->heap, loader->state->root->topics);
    struct retention *retention = &topics->retention[record->topic];
    if (loader->owed > 0 || (uint64_t)record->gone >= retention->gone ||
        (record->topic == TOPIC_COUPON && (uint64_t)record->gone < topics->owners.unknown))
        return false;
    retention->gone = (uint64_t)record->gone;
    return true;
}

static const struct fact_field spilled_fields[] = {
    FACT_NUMBER(struct topic_spilled, topic, 0, TOPICS - 1),
    FACT_NUMBER(struct topic_spilled, gone, 0, INT64_MAX / 2),
};

static const struct fact_type topic_spilled = {
    .code = 0xe5,
    FIELDS(spilled_fields),
    .load = load_spilled,
};

struct skip_kept {
    int64_t topic, after, skipped; /* as in struct id_skip */
};

static bool load_skip(struct loader *loader, const void *data)
{
    const struct skip_kept *record = data;
    struct topics *topics = heap_edit(&loader->state->heap, loader->state->root->topics);
    struct id_skips *skips = &topics->skips[record->topic];
    uint64_t after = (uint64_t)record->after;
    if (loader->owed > 0 || after < skips->after || after > topics->streams[record->topic].newest ||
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

static const struct fact_type skip_kept = {
    .code = 0xe2,
    FIELDS(skip_fields),
    .load = load_skip,
};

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

/* A tenant. The numbers of its events that are in memory follow. */
struct owner_begun {
    struct bytes tenant;
    int64_t gone, last_gone, events;
};

static const struct fact_type owner_begun;

static const struct stream *owned_stream(const struct state *state)
{
    const struct topics *topics = heap_peek(&state->heap, state->root->topics);
    return &topics->streams[TOPIC_COUPON];
}

static bool load_owner(struct loader *loader, const void *data)
{
    const struct owner_begun *record = data;
    struct state *state = loader->state;
    bool added;
    struct event_owner *owner =
        index_upsert(&state->heap, &edit_owners(state)->by_name, record->tenant, &added);
    owner->count = owner->freed = (uint64_t)record->gone;
    owner->last_freed = (uint64_t)record->last_gone;
    loader->target = owner;
    return added && owner->last_freed <= owned_stream(state)->dropped &&
           loader_begin_run(loader, &owner_begun, record->events);
}

static const struct fact_field owner_fields[] = {
    FACT_NAME(struct owner_begun, tenant),
    FACT_NUMBER(struct owner_begun, gone, 0, INT64_MAX / 2),
    FACT_NUMBER(struct owner_begun, last_gone, 0, INT64_MAX / 2),
    FACT_NUMBER(struct owner_begun, events, 0, EVENTS_KEPT_MAX),
};

static const struct fact_type owner_begun = {
    .code = 0xe3,
    FIELDS(owner_fields),
    .load = load_owner,
};

struct event_owned {
    int64_t number;
};

static bool load_owned(struct loader *loader, const void *data)
{
    uint64_t number = (uint64_t)((const struct event_owned *)data)->number;
    struct state *state = loader->state;
    const struct event_owner *owner = loader->target;
    if (!loader_take(loader, &owner_begun) || number > owned_stream(state)->newest ||
        number <= owner_number_of(&state->heap.latest, owner, owner->count))
        return false;
    owners_append(&state->heap, edit_owners(state), text_at(owner, sizeof *owner), number,
                  owned_stream(state)->dropped);
    return true;
}

static const struct fact_field owned_fields[] = {
    FACT_NUMBER(struct event_owned, number, 1, INT64_MAX - 1),
};

static const struct fact_type event_owned = {
    .code = 0xe4,
    FIELDS(owned_fields),
    .load = load_owned,
};

static const struct topics *peek_topics(const struct saver *saver)
{
    const struct root *root = saver_peek(saver, saver->view.header->root);
    return saver_peek(saver, root->topics);
}

static void save_numbers(struct saver *saver, shm_ref ref, shm_ref count)
{
    uint64_t dropped = peek_topics(saver)->streams[TOPIC_COUPON].dropped;
    const struct owner_block *block = saver_peek(saver, ref);
    for (size_t place = 0; place < count; place++)
        if (block->numbers[place] > dropped)
            saver_put(saver, &event_owned, &(struct event_owned){(int64_t)block->numbers[place]});
}

static void save_owner(struct saver *saver, shm_ref ref, shm_ref subject)
{
    (void)subject;
    uint64_t dropped = peek_topics(saver)->streams[TOPIC_COUPON].dropped;
    struct event_owner owner = *(const struct event_owner *)saver_peek(saver, ref);
    uint64_t gone = owner_count_up_to(&saver->view, &owner, dropped);
    saver_put(saver, &owner_begun,
              &(struct owner_begun){
                  .tenant = text_at(saver_peek(saver, ref), sizeof owner),
                  .gone = (int64_t)gone,
                  .last_gone = (int64_t)owner_number_of(&saver->view, &owner, gone),
                  .events = (int64_t)(owner.count - gone),
              });
    saver_tree(saver, &owner.blocks, save_numbers, OWNER_BLOCK_EVENTS);
    saver_then(saver, save_numbers, owner.tail,
               (shm_ref)((owner.count - owner.freed) % OWNER_BLOCK_EVENTS));
}

static void save_consumer(struct saver *saver, struct bytes entry, shm_ref list)
{
    const struct consumer *consumer = (const void *)entry.data;
    struct bytes tenant;
    int64_t topic = consumers_topic(&saver->view, list, &tenant);
    saver_put(saver, &consumer_moved,
              &(struct consumer_moved){
                  .consumer = consumer_name(consumer),
                  .topic = topic,
                  .acknowledged = consumer->acknowledged,
                  .tenant = tenant,
                  .state = consumer->state,
                  .sees_all = consumer->sees_all,
              });
}

static void save_consumers(struct saver *saver, struct bytes tenant, shm_ref topic)
{
    shm_ref list = consumers_of(&saver->view, peek_topics(saver), topic, tenant);
    saver_packed_list(saver, list, save_consumer, list);
}

static void save_tenant_entry(struct saver *saver, struct bytes entry, shm_ref topic)
{
    save_consumers(saver, consumer_name((const void *)entry.data), topic);
}

static void save_spilled(struct saver *saver, shm_ref ref, shm_ref topic)
{
    const struct topics *topics = saver_peek(saver, ref);
    uint64_t gone = topics->retention[topic].gone;
    if (gone < topics->streams[topic].dropped)
        saver_put(saver, &topic_spilled, &(struct topic_spilled){topic, (int64_t)gone});
}

/* Which events are in memory differs from node to node, so a digest has only their number. */
static void save_topic(struct saver *saver, shm_ref ref, shm_ref topic)
{
    const struct topics *topics = saver_peek(saver, ref);
    const struct stream *stream = &topics->streams[topic];
    bool is_owned = topic == TOPIC_COUPON && !saver->digests;
    uint64_t dropped = saver->digests ? stream->newest : stream->dropped;
    if (stream->newest > 0)
        saver_put(saver, &topic_begun,
                  &(struct topic_begun){
                      .topic = topic,
                      .dropped = (int64_t)dropped,
                      .events = (int64_t)(stream->newest - dropped),
                      .unknown = is_owned ? (int64_t)topics->owners.unknown : UNSET,
                  });
    if (!saver->digests) {
        saver_stream(saver, stream, save_event, topic);
        saver_then(saver, save_spilled, ref, topic);
    }
    saver_tree(saver, &topics->skips[topic].tree, save_skip, topic);
    if (is_owned)
        saver_index(saver, &topics->owners.by_name, save_owner, 0);
    save_consumers(saver, NO_TENANT, topic);
    saver_packed_list(saver, consumers_tenant_list(&saver->view, topics, topic), save_tenant_entry,
                      topic);
}

static void save(struct saver *saver, shm_ref ref, shm_ref subject)
{
    (void)subject;
    uint64_t kept = peek_topics(saver)->kept;
    if (kept > 0 && !saver->digests)
        saver_put(saver, &events_retained, &(struct events_retained){(int64_t)kept});
    if (peek_topics(saver)->mirror_marks.begun > 0)
        saver_put(saver, &mirror_marks_kept, &peek_topics(saver)->mirror_marks);
    erasures_save(saver, &peek_topics(saver)->erasures);
    for (uint32_t topic = 0; topic < TOPICS; topic++)
        saver_then(saver, save_topic, ((const struct root *)saver_peek(saver, ref))->topics, topic);
}

static const struct fact_type *const records[] = {
    &topic_begun,    &event_kept,   &topic_spilled,    &skip_kept,
    &owner_begun,    &event_owned,  &consumer_moved,   &events_retained,
    &erasures_begun, &erasure_kept, &mirror_marks_kept};

const struct saved_form events_saved_form = {
    .save = save, .records = records, .record_count = COUNT_OF(records)};
