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
#define TOKEN_REFUSALS "invalid auth token|user name is empty|revision of auth store is old"

static int add_url(GPtrArray *urls, const char *given, bool prefers_tls, struct failure *failure)
{
    g_autofree char *full = g_strconcat(strstr(given, "://") ? ""
                                        : prefers_tls        ? "https://"
                                                             : "http://",
                                        given, NULL);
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

int gateway_open(struct gateway *gateway, const char *urls, struct etcd_login *login,
                 struct failure *failure)
{
    g_auto(GStrv) given = g_strsplit(urls, ",", -1);
    GPtrArray *taken = g_ptr_array_new();
    int error = 0;
    for (char **url = given; !error && *url; url++)
        if (*g_strstrip(*url))
            error = add_url(taken, *url, login->prefers_tls, failure);
    size_t count = taken->len;
    if (!error && count == 0)
        error = fail(failure, -EINVAL, "--etcd names no URL");
    g_ptr_array_add(taken, NULL);
    *gateway = (struct gateway){curl_multi_init(), (char **)g_ptr_array_free(taken, false), count,
                                .login = login};
    if (error || gateway->connections)
        return error;
    return fail(failure, -ENOMEM, "cannot start libcurl");
}

void gateway_close(struct gateway *gateway)
{
    curl_multi_cleanup(gateway->connections);
    g_strfreev(gateway->urls);
    curl_slist_free_all(gateway->authorization);
}

struct attempt {
    CURL *transfer;
    size_t member;
    int64_t sent_ms;
    struct buffer text;
    char cause[CURL_ERROR_SIZE];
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
    curl_easy_setopt(attempt->transfer, CURLOPT_ERRORBUFFER, attempt->cause);
    curl_easy_setopt(attempt->transfer, CURLOPT_HTTPHEADER, gateway->authorization);
    /* Hedged attempts must not share a connection, as HTTP/2 would have them do. */
    curl_easy_setopt(attempt->transfer, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    etcd_login_secure(gateway->login, attempt->transfer);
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
    gateway->was_turned_away |=
        error_message(reply) &&
        g_regex_match_simple(TOKEN_REFUSALS, error_message(reply), G_REGEX_RAW, 0);
    if (code) /* other causes have a duration in them, so each would be a new notice */
        fail(failure, 0, "cannot reach etcd at %s: %s", member,
             strstr(attempt->cause, "SSL") ? attempt->cause : curl_easy_strerror(code));
    else if (error_message(reply))
        fail(failure, 0, "etcd at %s says %s", member, QUOTE(bytes_of(error_message(reply))));
    else if (attempt->text.data &&
             (strstr(attempt->text.data, "HTTPS") || strstr(attempt->text.data, "CommonName")))
        fail(failure, 0, "etcd at %s says %s", member, QUOTE(bytes_of(attempt->text.data)));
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

static json_object *call_once(struct gateway *gateway, enum gateway_mode mode, const char *route,
                              json_object *request, struct failure *failure)
{
    gateway->was_turned_away = false;
    struct exchange exchange = {gateway, route, json_object_to_json_string(request)};
    json_object *reply = await_reply(&exchange, mode == GATEWAY_ONCE ? 1 : ATTEMPTS_MAX, failure);
    for (size_t i = 0; i < exchange.begun; i++) {
        curl_multi_remove_handle(gateway->connections, exchange.attempts[i].transfer);
        curl_easy_cleanup(exchange.attempts[i].transfer);
        buffer_free(&exchange.attempts[i].text);
    }
    if (!reply && mode == GATEWAY_ONCE && ++gateway->current == gateway->count)
        gateway->current = 0;
    return reply;
}

static bool log_in(struct gateway *gateway, struct failure *failure)
{
    g_clear_pointer(&gateway->authorization, curl_slist_free_all);
    g_autoptr(json_object) request = json_object_new_object();
    json_object_object_add(request, "name", json_object_new_string(gateway->login->user));
    json_object_object_add(request, "password", json_object_new_string(gateway->login->password));
    /* It is not hedged, as etcd takes long to hash a password. */
    g_autoptr(json_object) reply =
        call_once(gateway, GATEWAY_ONCE, "auth/authenticate", request, failure);
    const char *token = json_object_get_string(json_object_object_get(reply, "token"));
    if (!reply)
        return false;
    if (!token || strpbrk(token, "\r\n"))
        return fail(failure, false, "etcd has given no token for the password");
    g_autofree char *header = g_strconcat("Authorization: ", token, NULL);
    gateway->authorization = curl_slist_append(NULL, header);
    return true;
}

/* A token expires, and a member forgets it when it restarts. A refused request has done nothing. */
json_object *gateway_call(struct gateway *gateway, enum gateway_mode mode, const char *route,
                          json_object *request, struct failure *failure)
{
    bool has_user = gateway->login->user != NULL;
    json_object *reply = NULL;
    if (!has_user || gateway->authorization || log_in(gateway, failure)) {
        reply = call_once(gateway, mode, route, request, failure);
        if (!reply && has_user && gateway->was_turned_away && log_in(gateway, failure))
            reply = call_once(gateway, mode, route, request, failure);
    }
    json_object_put(request);
    return reply;
}
