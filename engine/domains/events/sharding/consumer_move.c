#include "engine/domains/events/sharding/consumer_move.h"

#include "engine/command/rights.h"
#include "engine/core/writer.h"
#include "engine/domains/events/model/consumers.h"

/* It has a struct consumer_moved, with no position. */
static const struct fact_field arrived_fields[] = {
    FACT_NAME(struct consumer_moved, consumer),
    FACT_NUMBER(struct consumer_moved, topic, 0, TOPIC_CHANGE - 1),
    {FACT_FIELD_TEXT, offsetof(struct consumer_moved, tenant), 0, TENANT_NAME_MAX},
    FACT_NUMBER(struct consumer_moved, sees_all, 0, 1),
};

static const struct fact_type consumer_arrived = {0xc9, FIELDS(arrived_fields)};

static size_t key_indexes(const struct state *state, const struct index **indexes)
{
    const struct topics *topics = heap_peek(&state->heap, state->root->topics);
    indexes[0] = &topics->consumers.index;
    return 1;
}

/* A shared consumer that tenants have inherited lives on in theirs. Mirrors have their own way. */
static enum item_outcome put_list(struct call *call, struct move_item *item, struct message *page)
{
    const struct topics *topics = view_peek(call->view, call->root->topics);
    shm_ref list = index_find(call->view, &topics->consumers.index, item->key);
    struct consumer_moved record = {0};
    record.topic = list ? consumers_topic(call->view, list, &record.tenant) : TOPIC_CHANGE;
    if (record.topic == TOPIC_CHANGE ||
        list == consumers_tenant_list(call->view, topics, record.topic))
        return ITEM_SENT;
    struct packed_list_cursor cursor;
    packed_list_open_at(&cursor, call->view, list);
    for (const struct consumer *consumer; (consumer = packed_list_next(&cursor));) {
        record.consumer = consumer_name(consumer);
        record.sees_all = consumer->sees_all;
        if (consumer->state == CONSUMER_ACTIVE)
            message_put(page, &consumer_arrived, &record);
    }
    return ITEM_SENT;
}

/* It starts at the oldest event that is kept, as it would with a first read. */
static hotshelf_status take_arrived(struct call *call, const void *record)
{
    struct consumer_moved fact = *(const struct consumer_moved *)record;
    if (!fact.tenant.data)
        return REFUSE(call, HOTSHELF_INVALID, "a page has a consumer of no tenant");
    const struct topics *topics = view_peek(call->view, call->root->topics);
    struct consumer_match match =
        consumers_match(call->view, topics, fact.topic, fact.tenant, fact.consumer);
    if (match.own.size || match.shared.size)
        return HOTSHELF_OK;
    uint64_t gone = topics->retention[fact.topic].gone;
    fact.acknowledged =
        gone ? (int64_t)ids_of_number(call->view, &topics->skips[fact.topic], gone) : 0;
    fact.state = CONSUMER_ACTIVE;
    return writer_emit(call, HEAP_CONSUMER, &consumer_moved, &fact);
}

static const struct record_handler handlers[] = {
    {MESSAGE_PAGE, &consumer_arrived, take_arrived, .is_of_all_slots = true},
};

/* The source's consumers stay, and one that begins during the move finds the target in the map. */
const struct sharded_form events_sharded_form = {
    HANDLERS(handlers),
    .is_of_all_slots = true,
    .key_indexes = key_indexes,
    .put_item = put_list,
};
