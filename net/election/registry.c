#include "net/election/registry.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#define NODES "nodes/"

struct reading {
    struct registry registry;
    struct cluster_news news;
    uint64_t own_node;
};

static uint64_t number_of(json_object *object, const char *key)
{
    return (uint64_t)MAX(etcd_number(object, key), 0);
}

static void add_number(json_object *object, const char *key, uint64_t number)
{
    json_object_object_add(object, key, json_object_new_uint64(number));
}

static void read_member(struct reading *reading, const struct etcd_entry *entry)
{
    struct member member = {number_of(entry->value, "node"),
                            .relay_port = (uint16_t)number_of(entry->value, "relay_port"),
                            number_of(entry->value, "epoch"), number_of(entry->value, "batch"),
                            number_of(entry->value, "unhealthy") == 0};
    if (member.node == reading->own_node)
        reading->registry.own_lease = entry->lease;
    if (reading->news.member_count < CLUSTER_MEMBERS_MAX && member.node &&
        address_parse(&member.address, bytes_of(etcd_text(entry->value, "address"))))
        reading->news.members[reading->news.member_count++] = member;
}

static void read_entry(void *context, const struct etcd_entry *entry)
{
    struct reading *reading = context;
    if (strcmp(entry->key, "record") == 0) {
        reading->registry.record_revision = entry->revision;
        reading->news.record =
            (struct cluster_record){number_of(entry->value, "epoch"),
                                    g_ascii_strtoull(etcd_text(entry->value, "log"), NULL, 16),
                                    number_of(entry->value, "leader"),
                                    number_of(entry->value, "follower"),
                                    number_of(entry->value, "handover") != 0,
                                    number_of(entry->value, "synchronous") != 0};
    } else if (strcmp(entry->key, "leader") == 0) {
        reading->registry.leader_revision = entry->revision;
        reading->registry.leader_lease = entry->lease;
        reading->news.has_leader = true;
    } else if (g_str_has_prefix(entry->key, NODES)) {
        read_member(reading, entry);
    }
}

int registry_read(struct registry *registry, uint64_t own_node, struct cluster_news *news,
                  struct failure *failure)
{
    struct reading reading = {.own_node = own_node};
    int error = etcd_list(&registry->etcd, registry->prefix, read_entry, &reading, failure);
    if (error)
        return error;
    if (reading.registry.record_revision > 0 && reading.news.record.epoch == 0)
        return fail(failure, -EBADMSG, "%srecord in etcd is not hotshelf's", registry->prefix);
    reading.registry.etcd = registry->etcd;
    reading.registry.prefix = registry->prefix;
    *registry = reading.registry;
    news->record = reading.news.record;
    news->has_leader = reading.news.has_leader;
    news->member_count = reading.news.member_count;
    memcpy(news->members, reading.news.members, sizeof news->members);
    return 0;
}

int registry_enrol(struct registry *registry, const struct member *member, int64_t lease,
                   struct failure *failure)
{
    json_object *value = json_object_new_object();
    add_number(value, "node", member->node);
    json_object_object_add(value, "address",
                           json_object_new_string(address_text(&member->address).text));
    add_number(value, "relay_port", member->relay_port);
    add_number(value, "epoch", member->epoch);
    add_number(value, "batch", member->batch);
    json_object_object_add(value, "unhealthy", json_object_new_boolean(!member->is_healthy));
    g_autofree char *key = g_strdup_printf("%s" NODES "%" PRIu64, registry->prefix, member->node);
    json_object *transaction = etcd_begin();
    etcd_put(transaction, key, value, lease);
    return etcd_commit(&registry->etcd, transaction, failure);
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
    json_object *transaction = etcd_begin();
    etcd_expect(transaction, record_key, registry->record_revision);
    etcd_expect(transaction, leader_key, registry->leader_revision);
    if (record)
        etcd_put(transaction, record_key, write_record(record), 0);
    if (record && lead == REGISTRY_TAKE)
        etcd_put(transaction, leader_key, json_object_new_uint64(record->leader), lease);
    else if (lead == REGISTRY_GIVE_UP)
        etcd_delete(transaction, leader_key);
    return etcd_commit(&registry->etcd, transaction, failure);
}
