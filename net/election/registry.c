#include "net/election/registry.h"

#include "net/election/json_fields.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#define NODES "nodes/"

struct reading {
    struct registry_versions versions;
    struct cluster_news news;
    uint64_t own_node;
};

static uint64_t number_of(json_object *object, const char *key)
{
    return (uint64_t)MAX(json_field_number(object, key), 0);
}

static void add_number(json_object *object, const char *key, uint64_t number)
{
    json_object_object_add(object, key, json_object_new_uint64(number));
}

static void read_member(struct reading *reading, json_object *value, int64_t lease)
{
    struct member member = {
        number_of(value, "node"), .relay_port = (uint16_t)number_of(value, "relay_port"),
        number_of(value, "epoch"), number_of(value, "batch"), number_of(value, "unhealthy") == 0};
    if (member.node == reading->own_node)
        reading->versions.own_lease = lease;
    if (reading->news.member_count < CLUSTER_MEMBERS_MAX && member.node &&
        address_parse(&member.address, bytes_of(json_field_text(value, "address"))))
        reading->news.members[reading->news.member_count++] = member;
}

static void read_entry(void *context, const struct etcd_entry *entry)
{
    struct reading *reading = context;
    g_autoptr(json_object) value = json_tokener_parse(entry->value);
    if (strcmp(entry->key, "record") == 0) {
        reading->versions.record_revision = entry->revision;
        reading->news.record =
            (struct cluster_record){number_of(value, "epoch"),
                                    g_ascii_strtoull(json_field_text(value, "log"), NULL, 16),
                                    number_of(value, "leader"),
                                    number_of(value, "follower"),
                                    number_of(value, "handover") != 0,
                                    number_of(value, "synchronous") != 0};
    } else if (strcmp(entry->key, "leader") == 0) {
        reading->versions.leader_revision = entry->revision;
        reading->versions.leader_lease = entry->lease;
        reading->news.has_leader = true;
    } else if (g_str_has_prefix(entry->key, NODES)) {
        read_member(reading, value, entry->lease);
    }
}

int registry_read(struct registry *registry, uint64_t own_node, struct cluster_news *news,
                  struct failure *failure)
{
    struct reading reading = {.own_node = own_node};
    int error = etcd_list(registry->etcd, registry->prefix, read_entry, &reading,
                          &reading.news.read_ms, failure);
    if (error)
        return error;
    if (reading.versions.record_revision > 0 && reading.news.record.epoch == 0)
        return fail(failure, -EBADMSG, "%srecord in etcd is not hotshelf's", registry->prefix);
    registry->last_read = reading.versions;
    news->read_ms = reading.news.read_ms;
    news->record = reading.news.record;
    news->has_leader = reading.news.has_leader;
    news->member_count = reading.news.member_count;
    memcpy(news->members, reading.news.members, sizeof news->members);
    return 0;
}

/* The text lasts as long as the value. */
static const char *text_of(json_object *value)
{
    return json_object_to_json_string_ext(value, JSON_C_TO_STRING_PLAIN);
}

int registry_put_member(struct registry *registry, const struct member *member, int64_t lease,
                        struct failure *failure)
{
    g_autoptr(json_object) value = json_object_new_object();
    add_number(value, "node", member->node);
    json_object_object_add(value, "address",
                           json_object_new_string(address_text(&member->address).text));
    add_number(value, "relay_port", member->relay_port);
    add_number(value, "epoch", member->epoch);
    add_number(value, "batch", member->batch);
    json_object_object_add(value, "unhealthy", json_object_new_boolean(!member->is_healthy));
    g_autofree char *key = g_strdup_printf("%s" NODES "%" PRIu64, registry->prefix, member->node);
    struct etcd_transaction transaction = {.changes = {{key, text_of(value), lease}}};
    return etcd_commit(registry->etcd, &transaction, failure);
}

static json_object *write_record(const struct cluster_record *record)
{
    char log_id[sizeof "0123456789abcdef"];
    snprintf(log_id, sizeof log_id, "%016" PRIx64, record->log_id);
    json_object *value = json_object_new_object();
    add_number(value, "epoch", record->epoch);
    json_object_object_add(value, "log", json_object_new_string(log_id));
    add_number(value, "leader", record->leader);
    add_number(value, "follower", record->follower);
    json_object_object_add(value, "handover", json_object_new_boolean(record->is_handover));
    json_object_object_add(value, "synchronous", json_object_new_boolean(record->is_synchronous));
    return value;
}

int registry_swap(struct registry *registry, enum registry_lead lead,
                  const struct cluster_record *record, int64_t lease, struct failure *failure)
{
    g_autofree char *record_key = g_strconcat(registry->prefix, "record", NULL);
    g_autofree char *leader_key = g_strconcat(registry->prefix, "leader", NULL);
    g_autoptr(json_object) value = record ? write_record(record) : NULL;
    g_autofree char *leader = record ? g_strdup_printf("%" PRIu64, record->leader) : NULL;
    struct etcd_transaction transaction = {
        .conditions = {{record_key, registry->last_read.record_revision},
                       {leader_key, registry->last_read.leader_revision}}};
    if (record)
        transaction.changes[0] = (struct etcd_change){record_key, text_of(value)};
    if (record && lead == REGISTRY_TAKE)
        transaction.changes[1] = (struct etcd_change){leader_key, leader, lease};
    else if (lead == REGISTRY_GIVE_UP)
        transaction.changes[1] = (struct etcd_change){leader_key, NULL};
    return etcd_commit(registry->etcd, &transaction, failure);
}
