#include "net/console/web_server.h"

#include "net/console/panels.h"
#include "net/console/prometheus.h"
#include "net/toolkit/json.h"

#include <arpa/inet.h>

#define TEXT "text/plain; charset=utf-8"

struct answer {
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

void site_open(struct site *site, const char *dir)
{
    GString *page = g_string_new(page_html);
    g_string_replace(page, "/* page.css */", page_css, 1);
    g_string_replace(page, "/* page.js */", page_js, 1);
    site->page = g_string_free(page, FALSE);
    /* Should users' text ever reach the page as markup, it could still run and fetch nothing. */
    g_autofree char *style = hash_of(page_css);
    g_autofree char *script = hash_of(page_js);
    site->policy = g_strdup_printf(
        "default-src 'none'; style-src 'sha256-%s'; script-src 'sha256-%s'; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
        style, script);
    watch_open(&site->watch, dir);
}

void site_close(struct site *site)
{
    watch_close(&site->watch);
    g_ptr_array_unref(site->hosts);
    g_free(site->rules.key);
    g_free(site->page);
    g_free(site->policy);
}

/* Another site can point a name of its own at this machine, and have a browser read the answers. */
static bool is_own_host(const struct site *site, const char *header)
{
    g_autofree char *uri = g_strconcat("http://", header ? header : "", NULL);
    g_autofree char *host = NULL;
    if (!header || strpbrk(header, "@/?#%") ||
        !g_uri_split_network(uri, G_URI_FLAGS_NONE, NULL, &host, NULL, NULL))
        return false;
    for (guint i = 0; i < site->hosts->len; i++)
        if (g_ascii_strcasecmp(host, site->hosts->pdata[i]) == 0)
            return true;
    struct in_addr four;
    struct in6_addr six;
    if (inet_pton(AF_INET, host, &four) == 1)
        return !site->is_on_loopback || ntohl(four.s_addr) >> 24 == IN_LOOPBACKNET;
    if (inet_pton(AF_INET6, host, &six) == 1)
        return !site->is_on_loopback || IN6_IS_ADDR_LOOPBACK(&six);
    return g_ascii_strcasecmp(host, "localhost") == 0;
}

static struct answer refuse(unsigned status, const char *why)
{
    return (struct answer){status, TEXT, g_strconcat(why, "\n", NULL)};
}

static struct answer answer_json(json_object *object)
{
    struct answer answer = {MHD_HTTP_OK, "application/json", g_strdup(json_line(object))};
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

static struct answer answer_page(struct site *site, struct MHD_Connection *connection,
                                 const char *path)
{
    struct bytes boards = argument(connection, "boards");
    struct bytes coupons = argument(connection, "coupons");
    struct bytes user = argument(connection, "user");
    if (MAX(MAX(boards.size, coupons.size), user.size) > SHM_NAME_MAX)
        return refuse(MHD_HTTP_BAD_REQUEST, "a name may have 512 bytes");
    if (strcmp(path, "/page/overview") == 0)
        return answer_json(panels_overview(&site->watch, boards, coupons));
    if (strcmp(path, "/page/user") != 0)
        return refuse(MHD_HTTP_NOT_FOUND, "there are /, /metrics and /health");
    return user.size > 0 ? answer_json(panels_user(&site->watch, user))
                         : refuse(MHD_HTTP_BAD_REQUEST, "name a user");
}

static struct answer answer_metrics(struct site *site, bool is_admitted)
{
    GString *text = g_string_new("");
    metrics_write(&site->watch, is_admitted, text);
    return (struct answer){MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8",
                           g_string_free(text, FALSE)};
}

/* Anyone may learn whether the server is running: no token can be checked while it is not. */
static struct answer turn_away(struct site *site, const struct login *login, const char *path)
{
    bool is_running = watch_is_running(&site->watch);
    if (strcmp(path, "/metrics") == 0 && (!is_running || login->verdict == LOGIN_MISSING))
        return answer_metrics(site, false);
    if (strcmp(path, "/page/overview") == 0 && !is_running)
        return answer_json(panels_state(&site->watch));
    return refuse(login->verdict == LOGIN_UNCHECKED ? MHD_HTTP_SERVICE_UNAVAILABLE
                                                    : MHD_HTTP_UNAUTHORIZED,
                  login_sentence(login, &site->rules, &site->watch));
}

/* Every route that reads the server's figures or data goes through here. */
static struct answer answer_visitor(struct site *site, struct MHD_Connection *connection,
                                    const char *path)
{
    struct login login;
    login_check(&login, &site->rules, &site->watch, connection);
    if (login.verdict != LOGIN_ADMITTED)
        return turn_away(site, &login, path);
    site->watch.reading.tenant = login.tenant.name.data ? &login.tenant : NULL;
    struct answer answer = strcmp(path, "/metrics") == 0 ? answer_metrics(site, true)
                                                         : answer_page(site, connection, path);
    site->watch.reading.tenant = NULL;
    return answer;
}

static struct answer route(struct site *site, struct MHD_Connection *connection, const char *method,
                           const char *path)
{
    struct watch *watch = &site->watch;
    if (!is_own_host(site, MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host")))
        return refuse(MHD_HTTP_FORBIDDEN,
                      "the Host header is not this console's; see --allow-host");
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return refuse(MHD_HTTP_METHOD_NOT_ALLOWED, "the console is read-only");
    if (watch_is_running(watch))
        watch_look(watch); /* a death shows at once; a return may take a moment */
    if (strcmp(path, "/health") == 0)
        return (struct answer){
            watch->state == WATCH_UP ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE, TEXT,
            g_strdup_printf("%s: %s\n", watch_word(watch->state), watch_sentence(watch))};
    if (site->metrics_only && strcmp(path, "/metrics") != 0)
        return refuse(MHD_HTTP_NOT_FOUND, "under --metrics-only there are /metrics and /health");
    if (strcmp(path, "/") == 0)
        return (struct answer){MHD_HTTP_OK, "text/html; charset=utf-8", g_strdup(site->page)};
    return answer_visitor(site, connection, path);
}

enum MHD_Result site_answer(void *context, struct MHD_Connection *connection, const char *path,
                            const char *method, const char *version, const char *upload,
                            size_t *upload_size, void **request)
{
    (void)version;
    (void)upload;
    (void)upload_size;
    (void)request;
    struct site *site = context;
    struct answer answer = route(site, connection, method, path);
    struct MHD_Response *response = MHD_create_response_from_buffer_with_free_callback(
        strlen(answer.body), answer.body, g_free);
    if (!response) {
        g_free(answer.body);
        return MHD_NO;
    }
    const char *const headers[][2] = {{"Content-Type", answer.type},
                                      {"Content-Security-Policy", site->policy},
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
