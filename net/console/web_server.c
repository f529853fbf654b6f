#include "net/console/web_server.h"

#include "net/console/panels.h"
#include "net/console/prometheus.h"
#include "net/toolkit/exposition.h"
#include "net/toolkit/json.h"

#include <arpa/inet.h>

#define TEXT "text/plain; charset=utf-8"

struct http_response {
    unsigned status;
    const char *type;
    char *body;
};

static char *hash_of(const char *text)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const guchar *)text, -1);
    guint8 digest[32];
    gsize size = sizeof digest;
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

void web_server_open(struct web_server *web, const char *dir)
{
    GString *page = g_string_new(page_html);
    g_string_replace(page, "/* page.css */", page_css, 1);
    g_string_replace(page, "/* page.js */", page_js, 1);
    web->page = g_string_free(page, FALSE);
    /* Even if users' text reached the page as markup, this would let it run and fetch nothing. */
    g_autofree char *style = hash_of(page_css);
    g_autofree char *script = hash_of(page_js);
    web->policy = g_strdup_printf(
        "default-src 'none'; style-src 'sha256-%s'; script-src 'sha256-%s'; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
        style, script);
    server_monitor_open(&web->monitor, dir);
}

void web_server_close(struct web_server *web)
{
    server_monitor_close(&web->monitor);
    g_ptr_array_unref(web->hosts);
    g_free(web->rules.key);
    g_free(web->page);
    g_free(web->policy);
}

/* Stops DNS rebinding, by which another site points its own name at this machine. */
static bool is_own_host(const struct web_server *web, const char *header)
{
    g_autofree char *uri = g_strconcat("http://", header ? header : "", NULL);
    g_autofree char *host = NULL;
    if (!header || strpbrk(header, "@/?#%") ||
        !g_uri_split_network(uri, G_URI_FLAGS_NONE, NULL, &host, NULL, NULL))
        return false;
    for (guint i = 0; i < web->hosts->len; i++)
        if (g_ascii_strcasecmp(host, web->hosts->pdata[i]) == 0)
            return true;
    struct in_addr four;
    struct in6_addr six;
    if (inet_pton(AF_INET, host, &four) == 1)
        return !web->is_on_loopback || ntohl(four.s_addr) >> 24 == IN_LOOPBACKNET;
    if (inet_pton(AF_INET6, host, &six) == 1)
        return !web->is_on_loopback || IN6_IS_ADDR_LOOPBACK(&six);
    return g_ascii_strcasecmp(host, "localhost") == 0;
}

static struct http_response refuse(unsigned status, const char *why)
{
    return (struct http_response){status, TEXT, g_strconcat(why, "\n", NULL)};
}

static struct http_response answer_json(json_object *object)
{
    struct http_response answer = {MHD_HTTP_OK, "application/json", g_strdup(json_line(object))};
    json_object_put(object);
    return answer;
}

static struct bytes argument(struct MHD_Connection *connection, const char *key)
{
    struct bytes value = {0};
    MHD_lookup_connection_value_n(connection, MHD_GET_ARGUMENT_KIND, key, strlen(key), &value.data,
                                  &value.size);
    return value;
}

static struct http_response answer_page(struct web_server *web, struct MHD_Connection *connection,
                                        const char *path)
{
    struct bytes boards = argument(connection, "boards");
    struct bytes coupons = argument(connection, "coupons");
    struct bytes user = argument(connection, "user");
    if (MAX(MAX(boards.size, coupons.size), user.size) > SHM_NAME_MAX)
        return refuse(MHD_HTTP_BAD_REQUEST, "a name may have 512 bytes");
    if (strcmp(path, "/page/overview") == 0)
        return answer_json(panels_overview(&web->monitor, boards, coupons));
    if (strcmp(path, "/page/user") != 0)
        return refuse(MHD_HTTP_NOT_FOUND, "there are /, /metrics and /health");
    return user.size > 0 ? answer_json(panels_user(&web->monitor, user))
                         : refuse(MHD_HTTP_BAD_REQUEST, "name a user");
}

static struct http_response answer_metrics(struct web_server *web, bool is_admitted)
{
    GString *text = g_string_new("");
    prometheus_write(&web->monitor, is_admitted, web->certificate_expires_ms, text);
    return (struct http_response){MHD_HTTP_OK, EXPOSITION_TYPE, g_string_free(text, FALSE)};
}

/* Anyone may learn whether the server is running: no token can be checked while it is not. */
static struct http_response turn_away(struct web_server *web, const struct login *login,
                                      const char *path)
{
    bool is_running = server_monitor_is_running(&web->monitor);
    if (strcmp(path, "/metrics") == 0 && (!is_running || login->verdict == LOGIN_MISSING))
        return answer_metrics(web, false);
    if (strcmp(path, "/page/overview") == 0 && !is_running)
        return answer_json(panels_state(&web->monitor));
    return refuse(login->verdict == LOGIN_UNCHECKED ? MHD_HTTP_SERVICE_UNAVAILABLE
                                                    : MHD_HTTP_UNAUTHORIZED,
                  login_explain(login, &web->rules, &web->monitor));
}

/* Every route that reads the server's figures or data goes through here. */
static struct http_response answer_visitor(struct web_server *web,
                                           struct MHD_Connection *connection, const char *path)
{
    struct login login;
    login_check(&login, &web->rules, &web->monitor, connection);
    if (login.verdict != LOGIN_ADMITTED)
        return turn_away(web, &login, path);
    web->monitor.reader.tenant = login.tenant.name.data ? &login.tenant : NULL;
    struct http_response answer = strcmp(path, "/metrics") == 0
                                      ? answer_metrics(web, true)
                                      : answer_page(web, connection, path);
    web->monitor.reader.tenant = NULL;
    return answer;
}

static struct http_response route(struct web_server *web, struct MHD_Connection *connection,
                                  const char *method, const char *path)
{
    struct server_monitor *monitor = &web->monitor;
    if (!is_own_host(web, MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host")))
        return refuse(MHD_HTTP_FORBIDDEN,
                      "the Host header is not this console's; see --allow-host");
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return refuse(MHD_HTTP_METHOD_NOT_ALLOWED, "the console is read-only");
    if (server_monitor_is_running(monitor))
        server_monitor_poll(monitor); /* so that a crash shows at once */
    if (strcmp(path, "/health") == 0)
        return (struct http_response){
            monitor->state == MONITOR_UP ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE, TEXT,
            g_strdup_printf("%s: %s\n", server_monitor_state_name(monitor->state),
                            server_monitor_describe(monitor))};
    if (web->metrics_only && strcmp(path, "/metrics") != 0)
        return refuse(MHD_HTTP_NOT_FOUND, "under --metrics-only there are /metrics and /health");
    if (strcmp(path, "/") == 0)
        return (struct http_response){MHD_HTTP_OK, "text/html; charset=utf-8", g_strdup(web->page)};
    return answer_visitor(web, connection, path);
}

enum MHD_Result web_server_answer(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *upload, size_t *upload_size, void **request)
{
    (void)version;
    (void)upload;
    (void)upload_size;
    (void)request;
    struct web_server *web = context;
    struct http_response answer = route(web, connection, method, path);
    struct MHD_Response *response = MHD_create_response_from_buffer_with_free_callback(
        strlen(answer.body), answer.body, g_free);
    if (!response) {
        g_free(answer.body);
        return MHD_NO;
    }
    const char *const headers[][2] = {{"Content-Type", answer.type},
                                      {"Content-Security-Policy", web->policy},
                                      {"X-Content-Type-Options", "nosniff"},
                                      {"Cache-Control", "no-store"},
                                      {"Allow", "GET, HEAD"}};
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        MHD_add_response_header(response, headers[i][0], headers[i][1]);
    if (answer.status == MHD_HTTP_UNAUTHORIZED) /* Basic would bring up the browser's own form */
        MHD_add_response_header(response, "WWW-Authenticate", "Bearer realm=\"hotshelf\"");
    enum MHD_Result result = MHD_queue_response(connection, answer.status, response);
    MHD_destroy_response(response);
    return result;
}
