#include "engine/domains/events/model/consumers.h"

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

static bool apply_moved(struct state *state, const void *data)
{
    const struct consumer_moved *fact = data;
    struct heap *heap = &state->heap;
    struct topics *topics = heap_edit(heap, state->root->topics);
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
    if (fact->tenant.size > 0 && !index_find(&heap->latest, &lists->index, key))
        upsert(heap, lists, tenants, fact->tenant);
    struct consumer *consumer = upsert(heap, lists, key, fact->consumer);
    consumer->acknowledged = fact->acknowledged;
    consumer->state = fact->state == UNSET ? CONSUMER_ACTIVE : (uint8_t)fact->state;
    consumer->sees_all = fact->sees_all != 0;
    return (uint64_t)fact->acknowledged <= topics_last_id(topics, fact->topic);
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
    }
    audit_that(audit, lists == topics->consumers.index.count,
               "a tenant with consumers is in no tenant list");
}
