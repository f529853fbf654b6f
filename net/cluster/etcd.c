#include "net/cluster/etcd.h"

#include "engine/status.h"
#include "shm/buffer.h"

#include <errno.h>

#define CALL_MAX_MS 800L /* so that a lease of three seconds leaves time to try other members */
#define REPLY_MAX MIB

static int add_url(GPtrArray *urls, const char *given, struct failure *failure)
{
    g_autofree char *full = g_strconcat(strstr(given, "://") ? "" : "http://", given, NULL);
    g_autoptr(GUri) uri = g_uri_parse(full, G_URI_FLAGS_NONE, NULL);
    const char *scheme = uri ? g_uri_get_scheme(uri) : "";
    if ((strcmp(scheme, "http") != 0 && strcmp(scheme, "https") != 0) || !g_uri_get_host(uri) ||
        !*g_uri_get_host(uri) || g_uri_get_userinfo(uri) || strlen(g_uri_get_path(uri)) > 1 ||
        g_uri_get_query(uri))
        return fail(failure, -EINVAL, "an etcd URL is like http://10.0.0.1:2379, not %s",
                    QUOTE(bytes_of(given)));
    if (urls->len == ETCD_URLS_MAX)
        return fail(failure, -EINVAL, "there may be %d etcd URLs", ETCD_URLS_MAX);
    g_ptr_array_add(urls, g_uri_join(G_URI_FLAGS_NONE, scheme, NULL, g_uri_get_host(uri),
                                     g_uri_get_port(uri), "", NULL, NULL));
    return 0;
}

static size_t take_reply(char *data, size_t unit, size_t count, void *context)
{
    struct buffer *reply = context;
    buffer_append(reply, data, unit * count);
    return reply->failed || reply->size > REPLY_MAX ? 0 : unit * count;
}

int etcd_open(struct etcd *etcd, const char *urls, struct failure *failure)
{
    g_auto(GStrv) given = g_strsplit(urls, ",", -1);
    GPtrArray *taken = g_ptr_array_new();
    int error = 0;
    for (char **url = given; !error && *url; url++)
        if (*g_strstrip(*url))
            error = add_url(taken, *url, failure);
    if (!error && taken->len == 0)
        error = fail(failure, -EINVAL, "--etcd names no URL");
    g_ptr_array_add(taken, NULL);
    *etcd = (struct etcd){curl_easy_init(), (char **)g_ptr_array_free(taken, false)};
    if (error || !etcd->curl)
        return error ? error : fail(failure, -ENOMEM, "cannot start libcurl");
    curl_easy_setopt(etcd->curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(etcd->curl, CURLOPT_PROXY, ""); /* whatever the environment says */
    curl_easy_setopt(etcd->curl, CURLOPT_TIMEOUT_MS, CALL_MAX_MS);
    curl_easy_setopt(etcd->curl, CURLOPT_WRITEFUNCTION, take_reply);
    return 0;
}

void etcd_close(struct etcd *etcd)
{
    curl_easy_cleanup(etcd->curl);
    g_strfreev(etcd->urls);
}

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

/* Frees the request. Gives null if it fails. */
static json_object *call(struct etcd *etcd, const char *route, json_object *request,
                         struct failure *failure)
{
    const char *member = etcd->urls[etcd->current];
    g_autofree char *url = g_strconcat(member, "/v3/", route, NULL);
    struct buffer text = {0};
    curl_easy_setopt(etcd->curl, CURLOPT_URL, url);
    curl_easy_setopt(etcd->curl, CURLOPT_COPYPOSTFIELDS, json_object_to_json_string(request));
    curl_easy_setopt(etcd->curl, CURLOPT_WRITEDATA, &text);
    json_object_put(request);
    CURLcode code = curl_easy_perform(etcd->curl);
    buffer_append(&text, "", 1);
    json_object *reply = code || text.failed ? NULL : json_tokener_parse(text.data);
    buffer_free(&text);
    json_object *result = json_object_object_get(reply, "result"); /* a stream wraps its reply */
    if (json_object_object_get(result ? result : reply, "header"))
        return reply;
    if (code)
        fail(failure, 0, "cannot reach etcd at %s: %s", member, curl_easy_strerror(code));
    else if (*etcd_text(reply, "error"))
        fail(failure, 0, "etcd at %s says %s", member, QUOTE(bytes_of(etcd_text(reply, "error"))));
    else
        fail(failure, 0, "%s is not etcd's v3 JSON gateway", member);
    json_object_put(reply);
    etcd->current = etcd->urls[etcd->current + 1] ? etcd->current + 1 : 0;
    return NULL;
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

int etcd_grant(struct etcd *etcd, int64_t seconds, int64_t *lease, struct failure *failure)
{
    g_autoptr(json_object) reply =
        call(etcd, "lease/grant", with("TTL", json_object_new_int64(seconds)), failure);
    *lease = etcd_number(reply, "ID");
    return reply ? 0 : -EIO;
}

int etcd_revoke(struct etcd *etcd, int64_t lease, struct failure *failure)
{
    g_autoptr(json_object) reply =
        call(etcd, "lease/revoke", with("ID", json_object_new_int64(lease)), failure);
    return reply ? 0 : -EIO;
}

int etcd_renew(struct etcd *etcd, int64_t lease, struct failure *failure)
{
    g_autoptr(json_object) reply =
        call(etcd, "lease/keepalive", with("ID", json_object_new_int64(lease)), failure);
    if (!reply)
        return -EIO;
    return etcd_number(json_object_object_get(reply, "result"), "TTL") > 0 ? 0 : -ENOENT;
}

int etcd_list(struct etcd *etcd, const char *prefix,
              void (*visit)(void *context, const struct etcd_entry *entry), void *context,
              struct failure *failure)
{
    g_autofree char *end = g_strdup(prefix);
    end[strlen(end) - 1]++;
    json_object *request = with("key", encode(prefix));
    json_object_object_add(request, "range_end", encode(end));
    g_autoptr(json_object) reply = call(etcd, "kv/range", request, failure);
    json_object *pairs = json_object_object_get(reply, "kvs");
    size_t count =
        json_object_is_type(pairs, json_type_array) ? json_object_array_length(pairs) : 0;
    for (size_t i = 0; i < count; i++) {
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

int etcd_commit(struct etcd *etcd, json_object *transaction, struct failure *failure)
{
    g_autoptr(json_object) reply = call(etcd, "kv/txn", transaction, failure);
    return reply ? json_object_get_boolean(json_object_object_get(reply, "succeeded")) : -EIO;
}
