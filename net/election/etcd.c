/*
 * etcd.h over the JSON gateway. That writes keys and values in base64 and 64-bit numbers as
 * strings, and leaves out whatever is zero or false.
 */
#include "net/election/etcd.h"

#include "net/election/gateway.h"

#include <errno.h>

struct etcd {
    struct gateway gateway;
};

int etcd_open(struct etcd **result, const char *urls, struct etcd_login *login,
              struct failure *failure)
{
    *result = g_new(struct etcd, 1);
    return gateway_open(&(*result)->gateway, urls, login, failure);
}

void etcd_close(struct etcd *etcd)
{
    if (etcd)
        gateway_close(&etcd->gateway);
    g_free(etcd);
}

static json_object *object_with(const char *key, json_object *value)
{
    json_object *object = json_object_new_object();
    json_object_object_add(object, key, value);
    return object;
}

static json_object *encode_base64(const char *text)
{
    g_autofree char *encoded = g_base64_encode((const guchar *)text, strlen(text));
    return json_object_new_string(encoded);
}

static char *decode_base64(const char *encoded)
{
    gsize size;
    g_autofree guchar *bytes = g_base64_decode(encoded, &size);
    return g_strndup(bytes ? (const char *)bytes : "", size);
}

static json_object *lease_request(const struct etcd_lease *lease)
{
    return object_with("ID", json_object_new_int64(lease->id));
}

/* Hedging may have several leases granted. The extra ones have no keys, and expire. */
int etcd_grant(struct etcd *etcd, int64_t seconds, struct etcd_lease *lease,
               struct failure *failure)
{
    g_autoptr(json_object) reply =
        gateway_call(&etcd->gateway, GATEWAY_HEDGED, "lease/grant",
                     object_with("TTL", json_object_new_int64(seconds)), failure);
    *lease = (struct etcd_lease){json_field_number(reply, "ID"), etcd->gateway.sent_ms,
                                 json_field_number(reply, "TTL")};
    return reply ? 0 : -EIO;
}

int etcd_revoke(struct etcd *etcd, const struct etcd_lease *lease, struct failure *failure)
{
    g_autoptr(json_object) reply =
        gateway_call(&etcd->gateway, GATEWAY_HEDGED, "lease/revoke", lease_request(lease), failure);
    return reply ? 0 : -EIO;
}

int etcd_renew(struct etcd *etcd, struct etcd_lease *lease, struct failure *failure)
{
    g_autoptr(json_object) reply = gateway_call(&etcd->gateway, GATEWAY_HEDGED, "lease/keepalive",
                                                lease_request(lease), failure);
    if (!reply)
        return -EIO;
    int64_t seconds = json_field_number(json_object_object_get(reply, "result"), "TTL");
    if (seconds <= 0)
        return -ENOENT;
    *lease = (struct etcd_lease){lease->id, etcd->gateway.sent_ms, seconds};
    return 0;
}

/* A member's status lists alarms, as "memberID:1 alarm:NOSPACE". The alarm route is a write. */
int etcd_read_alarm(struct etcd *etcd, char alarm[ETCD_ALARM_SIZE], struct failure *failure)
{
    g_autoptr(json_object) reply = gateway_call(
        &etcd->gateway, GATEWAY_HEDGED, "maintenance/status", json_object_new_object(), failure);
    if (!reply)
        return -EIO;
    alarm[0] = 0;
    json_object *errors = json_object_object_get(reply, "errors");
    for (size_t i = 0; i < json_length(errors); i++) {
        const char *text = json_object_get_string(json_object_array_get_idx(errors, i));
        const char *name = text ? strstr(text, "alarm:") : NULL;
        if (!name)
            continue;
        name += strlen("alarm:");
        g_strlcpy(alarm, name, MIN(strspn(name, G_CSET_A_2_Z "_") + 1, ETCD_ALARM_SIZE));
    }
    return 0;
}

int etcd_list(struct etcd *etcd, const char *prefix,
              void (*visit)(void *context, const struct etcd_entry *entry), void *context,
              int64_t *sent_ms, struct failure *failure)
{
    g_autofree char *end = g_strdup(prefix);
    end[strlen(end) - 1]++;
    json_object *request = object_with("key", encode_base64(prefix));
    json_object_object_add(request, "range_end", encode_base64(end));
    g_autoptr(json_object) reply =
        gateway_call(&etcd->gateway, GATEWAY_HEDGED, "kv/range", request, failure);
    json_object *pairs = json_object_object_get(reply, "kvs");
    for (size_t i = 0; i < json_length(pairs); i++) {
        json_object *pair = json_object_array_get_idx(pairs, i);
        g_autofree char *key = decode_base64(json_field_text(pair, "key"));
        g_autofree char *value = decode_base64(json_field_text(pair, "value"));
        if (g_str_has_prefix(key, prefix))
            visit(context, &(struct etcd_entry){key + strlen(prefix), value,
                                                json_field_number(pair, "mod_revision"),
                                                json_field_number(pair, "lease")});
    }
    *sent_ms = etcd->gateway.sent_ms;
    return reply ? 0 : -EIO;
}

static json_object *write_condition(const struct etcd_condition *condition)
{
    json_object *comparison = object_with("key", encode_base64(condition->key));
    json_object_object_add(comparison, "target", json_object_new_string("MOD"));
    json_object_object_add(comparison, "result", json_object_new_string("EQUAL"));
    json_object_object_add(comparison, "mod_revision", json_object_new_int64(condition->revision));
    return comparison;
}

static json_object *write_change(const struct etcd_change *change)
{
    json_object *request = object_with("key", encode_base64(change->key));
    if (!change->value)
        return object_with("request_delete_range", request);
    json_object_object_add(request, "value", encode_base64(change->value));
    json_object_object_add(request, "lease", json_object_new_int64(change->lease));
    return object_with("request_put", request);
}

int etcd_commit(struct etcd *etcd, const struct etcd_transaction *transaction,
                struct failure *failure)
{
    json_object *conditions = json_object_new_array();
    json_object *changes = json_object_new_array();
    for (size_t i = 0; i < ETCD_TRANSACTION_KEYS; i++) {
        if (transaction->conditions[i].key)
            json_object_array_add(conditions, write_condition(&transaction->conditions[i]));
        if (transaction->changes[i].key)
            json_object_array_add(changes, write_change(&transaction->changes[i]));
    }
    json_object *request = object_with("compare", conditions);
    json_object_object_add(request, "success", changes);
    g_autoptr(json_object) reply =
        gateway_call(&etcd->gateway, GATEWAY_ONCE, "kv/txn", request, failure);
    return reply ? json_object_get_boolean(json_object_object_get(reply, "succeeded")) : -EIO;
}
