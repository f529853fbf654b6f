#include "engine/domains/events/model/consumers.h"

#include "engine/checkpoint/loader.h"
#include "engine/command/rights.h"

#define TENANT_LIST UINT8_MAX

/* A list's name: a byte for the topic, a byte that is TENANT_LIST or 0, and then the tenant. */
struct list_key {
    char bytes[2 + TENANT_NAME_MAX];
};

static struct bytes key_of(struct list_key *key, int64_t topic, uint8_t kind, struct bytes tenant)
{
    INVARIANT(tenant.size <= TENANT_NAME_MAX);
    key->bytes[0] = (char)topic;
    key->bytes[1] = (char)kind;
    bytes_copy(key->bytes + 2, tenant);
    return (struct bytes){key->bytes, 2 + tenant.size};
}

shm_ref consumers_of(struct view *view, const struct topics *topics, int64_t topic,
                     struct bytes tenant)
{
    struct list_key key;
    return index_find(view, &topics->consumers.index, key_of(&key, topic, 0, tenant));
}

shm_ref consumers_tenant_list(struct view *view, const struct topics *topics, int64_t topic)
{
    struct list_key key;
    return index_find(view, &topics->consumers.index, key_of(&key, topic, TENANT_LIST, NO_TENANT));
}

int64_t consumers_topic(const struct view *view, shm_ref list, struct bytes *tenant)
{
    struct bytes key = packed_list_label(view, list).name;
    *tenant = (struct bytes){key.data + 2, key.size - 2};
    return (uint8_t)key.data[0];
}

static const struct consumer *walk_to(struct packed_list_cursor *cursor, struct bytes name)
{
    for (const struct consumer *consumer; (consumer = packed_list_next(cursor));)
        if (bytes_equal(consumer_name(consumer), name))
            return consumer;
    return NULL;
}

struct consumer consumers_find(struct view *view, shm_ref list, struct bytes name)
{
    struct packed_list_cursor cursor;
    packed_list_open_at(&cursor, view, list);
    const struct consumer *consumer = walk_to(&cursor, name);
    return consumer ? *consumer : (struct consumer){0};
}

struct consumer_match consumers_match(struct view *view, const struct topics *topics, int64_t topic,
                                      struct bytes tenant, struct bytes name)
{
    struct consumer_match match = {
        consumers_find(view, consumers_of(view, topics, topic, tenant), name), .position = UNSET};
    if (tenant.size > 0)
        match.shared = consumers_find(view, consumers_of(view, topics, topic, NO_TENANT), name);
    const struct consumer *meant = match.own.size ? &match.own : &match.shared;
    if (meant->size && meant->state != CONSUMER_FORGOTTEN)
        match.position = meant->acknowledged;
    return match;
}

static struct consumer *upsert(struct heap *heap, struct packed_lists *lists, struct bytes key,
                               struct bytes name)
{
    struct packed_list_cursor cursor;
    packed_list_open(&cursor, &heap->latest, lists, key);
    if (walk_to(&cursor, name))
        return packed_list_edit(heap, cursor.place);
    struct consumer *consumer =
        packed_list_append(heap, lists, key, sizeof *consumer + TEXT_PREFIX + name.size, NULL);
    text_store(consumer, sizeof *consumer, name);
    return consumer;
}

static bool remove_entry(struct heap *heap, struct packed_lists *lists, struct bytes key,
                         struct bytes name)
{
    struct packed_list_cursor cursor;
    packed_list_open(&cursor, &heap->latest, lists, key);
    if (!walk_to(&cursor, name))
        return false;
    packed_list_remove(heap, lists, key, cursor.place);
    return true;
}

/* What a tenant list's entry says of this list. */
static struct consumer summarize(struct view *view, shm_ref list)
{
    struct consumer summary = {.acknowledged = UNSET};
    struct packed_list_cursor cursor;
    packed_list_open_at(&cursor, view, list);
    for (const struct consumer *consumer; (consumer = packed_list_next(&cursor));) {
        if (consumer->state == CONSUMER_FORGOTTEN)
            continue;
        summary.acknowledged = MIN(summary.acknowledged, consumer->acknowledged);
        summary.sees_all |= consumer->sees_all;
    }
    return summary;
}

static uint64_t released_by(struct view *view, const struct topics *topics, int64_t topic,
                            const struct consumer *summary)
{
    return summary->acknowledged == UNSET
               ? UINT64_MAX
               : ids_to_number(view, &topics->skips[topic], (uint64_t)summary->acknowledged);
}

static bool has_events_after(struct view *view, const struct topics *topics, struct bytes tenant,
                             uint64_t number)
{
    struct event_owner owner = owners_find(view, &topics->owners, tenant);
    return owner_number_of(view, &owner, owner.count) > number;
}

static uint64_t released_by_all(struct view *view, const struct topics *topics, int64_t topic)
{
    struct consumer shared = summarize(view, consumers_of(view, topics, topic, NO_TENANT));
    uint64_t released = released_by(view, topics, topic, &shared);
    struct packed_list_cursor tenants;
    packed_list_open_at(&tenants, view, consumers_tenant_list(view, topics, topic));
    for (const struct consumer *entry; (entry = packed_list_next(&tenants));) {
        uint64_t number = released_by(view, topics, topic, entry);
        if (number < released && (topic != TOPIC_COUPON || entry->sees_all ||
                                  has_events_after(view, topics, consumer_name(entry), number)))
            released = number;
    }
    return released;
}

static void update_tenant(struct heap *heap, struct topics *topics, int64_t topic,
                          struct bytes tenant)
{
    struct view *view = &heap->latest;
    shm_ref list = consumers_of(view, topics, topic, tenant);
    struct consumer summary = summarize(view, list);
    if (list) {
        struct list_key key;
        struct consumer *entry =
            upsert(heap, &topics->consumers, key_of(&key, topic, TENANT_LIST, NO_TENANT), tenant);
        entry->acknowledged = summary.acknowledged;
        entry->sees_all = summary.sees_all;
    }
    if (topic == TOPIC_COUPON) /* UINT64_MAX wraps around to zero */
        owners_set_needed(heap, &topics->owners, tenant,
                          released_by(view, topics, topic, &summary) + 1);
}

static bool move_entry(struct heap *heap, struct topics *topics, const struct consumer_moved *fact)
{
    struct packed_lists *lists = &topics->consumers;
    struct list_key keys[2];
    struct bytes key = key_of(&keys[0], fact->topic, 0, fact->tenant);
    struct bytes tenants = key_of(&keys[1], fact->topic, TENANT_LIST, NO_TENANT);
    if (fact->acknowledged == UNSET) {
        if (!remove_entry(heap, lists, key, fact->consumer))
            return false;
        return fact->tenant.size == 0 || index_find(&heap->latest, &lists->index, key) ||
               remove_entry(heap, lists, tenants, fact->tenant);
    }
    struct consumer *consumer = upsert(heap, lists, key, fact->consumer);
    consumer->acknowledged = fact->acknowledged;
    consumer->state = fact->state == UNSET ? CONSUMER_ACTIVE : (uint8_t)fact->state;
    consumer->sees_all = fact->sees_all != 0;
    return (uint64_t)fact->acknowledged <= topics_last_id(topics, fact->topic);
}

static bool move(struct state *state, const struct consumer_moved *fact)
{
    struct heap *heap = &state->heap;
    struct topics *topics = heap_edit(heap, state->root->topics);
    if (!move_entry(heap, topics, fact))
        return false;
    if (fact->tenant.size > 0)
        update_tenant(heap, topics, fact->topic, fact->tenant);
    topics->retention[fact->topic].released = released_by_all(&heap->latest, topics, fact->topic);
    return true;
}

static bool apply_moved(struct state *state, const void *data)
{
    const struct consumer_moved *fact = data;
    if (!move(state, fact))
        return false;
    topics_trim(state, (uint32_t)fact->topic, 0);
    return true;
}

/* This lets no event go, as a slower consumer may be yet to come. */
static bool load_moved(struct loader *loader, const void *data)
{
    return loader->owed == 0 && move(loader->state, data);
}

static const struct fact_field moved_fields[] = {
    FACT_NAME(struct consumer_moved, consumer),
    FACT_NUMBER(struct consumer_moved, topic, 0, TOPICS - 1),
    FACT_OPTIONAL(struct consumer_moved, acknowledged, 0, INT64_MAX - 1),
    {FACT_FIELD_TEXT, offsetof(struct consumer_moved, tenant), 0, TENANT_NAME_MAX},
    FACT_OPTIONAL(struct consumer_moved, state, 0, CONSUMER_FORGOTTEN),
    FACT_OPTIONAL(struct consumer_moved, sees_all, 0, 1),
};

const struct fact_type consumer_moved = {
    .code = 0x60,
    FIELDS(moved_fields),
    .apply = apply_moved,
    .load = load_moved,
};

static int64_t check_entry(struct audit *audit, const void *entry, void *context)
{
    (void)context;
    const struct consumer *consumer = entry;
    audit_that(audit, sizeof *consumer + consumer_name(consumer).size < consumer->size,
               "a consumer's name overflows its entry");
    return UNSET;
}

void consumers_check(struct audit *audit, const struct topics *topics)
{
    packed_list_check(audit, &topics->consumers, check_entry, NULL);
    struct view *view = &audit->heap->latest;
    uint32_t lists = 0;
    for (int64_t topic = 0; topic < TOPICS && !audit->fault; topic++) {
        struct packed_list_cursor tenants;
        packed_list_open_at(&tenants, view, consumers_tenant_list(view, topics, topic));
        lists += tenants.entries + (tenants.entries > 0);
        lists += consumers_of(view, topics, topic, NO_TENANT) != 0;
        for (const struct consumer *entry; (entry = packed_list_next(&tenants));) {
            struct bytes tenant = consumer_name(entry);
            audit_that(audit,
                       tenant.size <= TENANT_NAME_MAX && consumers_of(view, topics, topic, tenant),
                       "a tenant list names a tenant that has no consumer");
        }
        audit_that(audit, topics->retention[topic].released == released_by_all(view, topics, topic),
                   "a topic is wrong about which events its consumers need");
    }
    audit_that(audit, lists == topics->consumers.index.count,
               "a tenant with consumers is in no tenant list");
}
