#include "net/election/gateway.h"

#include "engine/values/status.h"
#include "net/io/tcp.h"
#include "net/io/time.h"
#include "shm/base/buffer.h"

#include <errno.h>

#define HEDGE_AFTER_MS 150
#define CALL_MAX_MS 1500
#define ATTEMPTS_MAX (GATEWAY_MEMBERS_MAX + CALL_MAX_MS / HEDGE_AFTER_MS)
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
    if (urls->len == GATEWAY_MEMBERS_MAX)
        return fail(failure, -EINVAL, "there may be %d etcd URLs", GATEWAY_MEMBERS_MAX);
    g_ptr_array_add(urls, g_uri_join(G_URI_FLAGS_NONE, scheme, NULL, g_uri_get_host(uri),
                                     g_uri_get_port(uri), "", NULL, NULL));
    return 0;
}

int gateway_open(struct gateway *gateway, const char *urls, struct failure *failure)
{
    g_auto(GStrv) given = g_strsplit(urls, ",", -1);
    GPtrArray *taken = g_ptr_array_new();
    int error = 0;
    for (char **url = given; !error && *url; url++)
        if (*g_strstrip(*url))
            error = add_url(taken, *url, failure);
    size_t count = taken->len;
    if (!error && count == 0)
        error = fail(failure, -EINVAL, "--etcd names no URL");
    g_ptr_array_add(taken, NULL);
    *gateway = (struct gateway){curl_multi_init(), (char **)g_ptr_array_free(taken, false), count};
    if (error || gateway->connections)
        return error;
    return fail(failure, -ENOMEM, "cannot start libcurl");
}

void gateway_close(struct gateway *gateway)
{
    curl_multi_cleanup(gateway->connections);
    g_strfreev(gateway->urls);
}

struct attempt {
    CURL *transfer;
    size_t member;
    int64_t sent_ms;
    struct buffer text;
};

/* One call, with an attempt for each time that it is sent. */
struct exchange {
    struct gateway *gateway;
    const char *route, *body;
    struct attempt attempts[ATTEMPTS_MAX];
    size_t begun, failed;
};

static size_t append_body(char *data, size_t unit, size_t count, void *context)
{
    struct buffer *text = context;
    buffer_append(text, data, unit * count);
    return text->failed || text->size > REPLY_MAX ? 0 : unit * count;
}

static void begin_attempt(struct exchange *exchange, int64_t now_ms)
{
    struct gateway *gateway = exchange->gateway;
    struct attempt *attempt = &exchange->attempts[exchange->begun];
    *attempt = (struct attempt){curl_easy_init(),
                                (gateway->current + exchange->begun++) % gateway->count, now_ms};
    g_autofree char *url =
        g_strconcat(gateway->urls[attempt->member], "/v3/", exchange->route, NULL);
    curl_easy_setopt(attempt->transfer, CURLOPT_URL, url);
    curl_easy_setopt(attempt->transfer, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(attempt->transfer, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(attempt->transfer, CURLOPT_TCP_KEEPIDLE, (long)TCP_IDLE_SECONDS);
    curl_easy_setopt(attempt->transfer, CURLOPT_PROXY, ""); /* whatever the environment says */
    curl_easy_setopt(attempt->transfer, CURLOPT_POSTFIELDS, exchange->body);
    curl_easy_setopt(attempt->transfer, CURLOPT_WRITEFUNCTION, append_body);
    curl_easy_setopt(attempt->transfer, CURLOPT_WRITEDATA, &attempt->text);
    curl_easy_setopt(attempt->transfer, CURLOPT_PRIVATE, attempt);
    curl_multi_add_handle(gateway->connections, attempt->transfer);
}

/* etcd 3.4 has it in `error`, later releases in `message`, and a stream nests that in `error`. */
static const char *error_message(json_object *reply)
{
    json_object *error = json_object_object_get(reply, "error");
    json_object *outer = json_object_is_type(error, json_type_object) ? error : reply;
    json_object *message = json_object_object_get(outer, "message");
    return json_object_get_string(message ? message : error);
}

static json_object *read_reply(struct gateway *gateway, struct attempt *attempt, CURLcode code,
                               struct failure *failure)
{
    const char *member = gateway->urls[attempt->member];
    buffer_append(&attempt->text, "", 1);
    json_object *reply =
        code || attempt->text.failed ? NULL : json_tokener_parse(attempt->text.data);
    json_object *result = json_object_object_get(reply, "result"); /* a stream wraps its reply */
    if (json_object_object_get(result ? result : reply, "header")) {
        gateway->current = attempt->member;
        gateway->sent_ms = attempt->sent_ms;
        return reply;
    }
    if (code)
        fail(failure, 0, "cannot reach etcd at %s: %s", member, curl_easy_strerror(code));
    else if (error_message(reply))
        fail(failure, 0, "etcd at %s says %s", member, QUOTE(bytes_of(error_message(reply))));
    else
        fail(failure, 0, "%s is not etcd's v3 JSON gateway", member);
    json_object_put(reply);
    return NULL;
}

static json_object *collect(struct exchange *exchange, struct failure *failure)
{
    CURLM *connections = exchange->gateway->connections;
    curl_multi_perform(connections, &(int){0});
    for (const CURLMsg *done; (done = curl_multi_info_read(connections, &(int){0}));) {
        char *attempt;
        curl_easy_getinfo(done->easy_handle, CURLINFO_PRIVATE, &attempt);
        json_object *reply =
            read_reply(exchange->gateway, (struct attempt *)attempt, done->data.result, failure);
        if (reply)
            return reply;
        exchange->failed++;
    }
    return NULL;
}

/* After a failed attempt the next member is asked at once, until each has been asked. */
static json_object *await_reply(struct exchange *exchange, size_t attempts_max,
                                struct failure *failure)
{
    struct gateway *gateway = exchange->gateway;
    int64_t now_ms = time_steady_ms();
    int64_t next_ms = now_ms;
    for (int64_t end_ms = now_ms + CALL_MAX_MS; now_ms < end_ms; now_ms = time_steady_ms()) {
        if (exchange->begun < attempts_max && now_ms >= next_ms) {
            begin_attempt(exchange, now_ms);
            next_ms = now_ms + HEDGE_AFTER_MS;
        }
        size_t failed = exchange->failed;
        json_object *reply = collect(exchange, failure);
        if (reply || (exchange->failed == exchange->begun &&
                      exchange->begun >= MIN(attempts_max, gateway->count)))
            return reply;
        if (exchange->failed > failed && exchange->begun < gateway->count)
            next_ms = now_ms;
        int64_t until_ms = exchange->begun < attempts_max ? MIN(next_ms, end_ms) : end_ms;
        curl_multi_poll(gateway->connections, NULL, 0, (int)(until_ms - now_ms), NULL);
    }
    if (exchange->failed == 0)
        fail(failure, 0, "cannot reach etcd at %s: no answer in %d ms",
             gateway->urls[gateway->current], CALL_MAX_MS);
    return NULL;
}

json_object *gateway_call(struct gateway *gateway, enum gateway_mode mode, const char *route,
                          json_object *request, struct failure *failure)
{
    struct exchange exchange = {gateway, route, json_object_to_json_string(request)};
    json_object *reply = await_reply(&exchange, mode == GATEWAY_ONCE ? 1 : ATTEMPTS_MAX, failure);
    for (size_t i = 0; i < exchange.begun; i++) {
        curl_multi_remove_handle(gateway->connections, exchange.attempts[i].transfer);
        curl_easy_cleanup(exchange.attempts[i].transfer);
        buffer_free(&exchange.attempts[i].text);
    }
    json_object_put(request);
    if (!reply && mode == GATEWAY_ONCE)
        gateway->current = (gateway->current + 1) % gateway->count;
    return reply;
}
