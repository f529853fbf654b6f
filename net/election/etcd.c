#include "net/election/etcd.h"

#include <errno.h>

/* The gateway writes 64-bit numbers as strings, and leaves out whatever is zero or false. */
int64_t etcd_number(json_object *object, const char *key)
{
    return json_object_get_int64(json_object_object_get(object, key));
}

const char *etcd_text(json_object *object, const char *key)
{
    const char *text = json_object_get_string(json_object_object_get(object, key));
    return text ? text : "";
}

static json_object *with(const char *key, json_object *value)
{
    json_object *object = json_object_new_object();
    json_object_object_add(object, key, value);
    return object;
}

static json_object *encode(const char *text)
{
    g_autofree char *encoded = g_base64_encode((const guchar *)text, strlen(text));
    return json_object_new_string(encoded);
}

static char *decode(const char *encoded)
{
    gsize size;
    g_autofree guchar *bytes = g_base64_decode(encoded, &size);
    return g_strndup(bytes ? (const char *)bytes : "", size);
}

static json_object *with_id(const struct etcd_lease *lease)
{
    return with("ID", json_object_new_int64(lease->id));
}

/* A lease that a losing request was granted has no keys, and runs out. */
int etcd_grant(struct gateway *etcd, int64_t seconds, struct etcd_lease *lease,
               struct failure *failure)
{
    g_autoptr(json_object) reply = gateway_call(
        etcd, GATEWAY_HEDGED, "lease/grant", with("TTL", json_object_new_int64(seconds)), failure);
    *lease =
        (struct etcd_lease){etcd_number(reply, "ID"), etcd->sent_ms, etcd_number(reply, "TTL")};
    return reply ? 0 : -EIO;
}

int etcd_revoke(struct gateway *etcd, const struct etcd_lease *lease, struct failure *failure)
{
    g_autoptr(json_object) reply =
        gateway_call(etcd, GATEWAY_HEDGED, "lease/revoke", with_id(lease), failure);
    return reply ? 0 : -EIO;
}

int etcd_renew(struct gateway *etcd, struct etcd_lease *lease, struct failure *failure)
{
    g_autoptr(json_object) reply =
        gateway_call(etcd, GATEWAY_HEDGED, "lease/keepalive", with_id(lease), failure);
    if (!reply)
        return -EIO;
    int64_t seconds = etcd_number(json_object_object_get(reply, "result"), "TTL");
    if (seconds <= 0)
        return -ENOENT;
    *lease = (struct etcd_lease){lease->id, etcd->sent_ms, seconds};
    return 0;
}

static size_t length_of(json_object *array)
{
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

/* A member's status lists them, as "memberID:1 alarm:NOSPACE". The alarm route would be a write. */
int etcd_read_alarm(struct gateway *etcd, char alarm[ETCD_ALARM_SIZE], struct failure *failure)
{
    g_autoptr(json_object) reply =
        gateway_call(etcd, GATEWAY_HEDGED, "maintenance/status", json_object_new_object(), failure);
    if (!reply)
        return -EIO;
    alarm[0] = 0;
    json_object *errors = json_object_object_get(reply, "errors");
    for (size_t i = 0; i < length_of(errors); i++) {
        const char *text = json_object_get_string(json_object_array_get_idx(errors, i));
        const char *name = text ? strstr(text, "alarm:") : NULL;
        if (!name)
            continue;
        name += strlen("alarm:");
        g_strlcpy(alarm, name, MIN(strspn(name, G_CSET_A_2_Z "_") + 1, ETCD_ALARM_SIZE));
    }
    return 0;
}

int etcd_list(struct gateway *etcd, const char *prefix,
              void (*visit)(void *context, const struct etcd_entry *entry), void *context,
              struct failure *failure)
{
    g_autofree char *end = g_strdup(prefix);
    end[strlen(end) - 1]++;
    json_object *request = with("key", encode(prefix));
    json_object_object_add(request, "range_end", encode(end));
    g_autoptr(json_object) reply = gateway_call(etcd, GATEWAY_HEDGED, "kv/range", request, failure);
    json_object *pairs = json_object_object_get(reply, "kvs");
    for (size_t i = 0; i < length_of(pairs); i++) {
        json_object *pair = json_object_array_get_idx(pairs, i);
        g_autofree char *key = decode(etcd_text(pair, "key"));
        g_autofree char *text = decode(etcd_text(pair, "value"));
        g_autoptr(json_object) value = json_tokener_parse(text);
        if (g_str_has_prefix(key, prefix))
            visit(context, &(struct etcd_entry){key + strlen(prefix), value,
                                                etcd_number(pair, "mod_revision"),
                                                etcd_number(pair, "lease")});
    }
    return reply ? 0 : -EIO;
}

json_object *etcd_begin(void)
{
    json_object *transaction = with("compare", json_object_new_array());
    json_object_object_add(transaction, "success", json_object_new_array());
    return transaction;
}

void etcd_expect(json_object *transaction, const char *key, int64_t revision)
{
    json_object *comparison = with("key", encode(key));
    json_object_object_add(comparison, "target", json_object_new_string("MOD"));
    json_object_object_add(comparison, "result", json_object_new_string("EQUAL"));
    json_object_object_add(comparison, "mod_revision", json_object_new_int64(revision));
    json_object_array_add(json_object_object_get(transaction, "compare"), comparison);
}

void etcd_put(json_object *transaction, const char *key, json_object *value, int64_t lease)
{
    json_object *put = with("key", encode(key));
    json_object_object_add(put, "value",
                           encode(json_object_to_json_string_ext(value, JSON_C_TO_STRING_PLAIN)));
    json_object_object_add(put, "lease", json_object_new_int64(lease));
    json_object_put(value);
    json_object_array_add(json_object_object_get(transaction, "success"), with("request_put", put));
}

void etcd_delete(json_object *transaction, const char *key)
{
    json_object_array_add(json_object_object_get(transaction, "success"),
                          with("request_delete_range", with("key", encode(key))));
}

int etcd_commit(struct gateway *etcd, json_object *transaction, struct failure *failure)
{
    g_autoptr(json_object) reply = gateway_call(etcd, GATEWAY_ONCE, "kv/txn", transaction, failure);
    return reply ? json_object_get_boolean(json_object_object_get(reply, "succeeded")) : -EIO;
}
