#include "net/console/web_server.h"

#include "net/console/page_files.h"
#include "net/console/panels.h"
#include "net/console/prometheus.h"
#include "net/toolkit/exposition.h"
#include "net/toolkit/json.h"

#include <arpa/inet.h>

#define NODE_PATH "/page/node"
#define TEXT "text/plain; charset=utf-8"

/* Even if users' text reached the page as markup, this would let it run and fetch nothing. */
#define POLICY                                                                                     \
    "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; "                \
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

struct http_response {
    unsigned status;
    const char *type;
    char *body;
    struct shard_job *job; /* in place of those, if the answer is yet to come */
};

int web_server_open(struct web_server *web, const char *dir, struct failure *failure)
{
    server_monitor_open(&web->monitor, dir);
    return shard_jobs_open(&web->jobs, failure);
}

void web_server_close(struct web_server *web)
{
    shard_jobs_close(&web->jobs);
    server_monitor_close(&web->monitor);
    g_ptr_array_unref(web->hosts);
    g_free(web->rules.key);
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
    panel_quote_large_integers(object);
    struct http_response answer = {MHD_HTTP_OK, "application/json", g_strdup(json_line(object))};
    json_object_put(object);
    return answer;
}

static struct http_response answer_panel(struct web_server *web, struct MHD_Connection *connection,
                                         const struct login *login, const struct panel *panel)
{
    struct panel_query query;
    struct failure failure;
    if (panel_query_read(&query, connection, panel->name_key, &failure))
        return refuse(MHD_HTTP_BAD_REQUEST, failure.text);
    if (!web->monitor.metrics.shard.is_shard || panel->is_of_node)
        return answer_json(
            panel->read(&(struct data_source){&web->monitor, .login = login}, &query));
    struct shard_job *job =
        shard_jobs_start(&web->jobs, &web->monitor, login, panel, &query, connection);
    return job ? (struct http_response){.job = job}
               : refuse(MHD_HTTP_SERVICE_UNAVAILABLE, "too many requests are waiting for shards");
}

static struct http_response answer_metrics(struct web_server *web, bool is_admitted)
{
    GString *text = g_string_new("");
    prometheus_write(&web->monitor, is_admitted, web->certificate_expires_ms, text);
    return (struct http_response){MHD_HTTP_OK, EXPOSITION_TYPE, g_string_free(text, FALSE)};
}

/*
 * Anyone may learn whether the server is running: it can check no token while it is not. A shard's
 * page asks for one even then, since the other nodes can.
 */
static struct http_response turn_away(struct web_server *web, enum login_verdict verdict,
                                      const char *path)
{
    bool is_running = server_monitor_is_running(&web->monitor);
    if (strcmp(path, "/metrics") == 0 && (!is_running || verdict == LOGIN_MISSING))
        return answer_metrics(web, false);
    if (strcmp(path, NODE_PATH) == 0 && !is_running &&
        (verdict == LOGIN_UNCHECKED || !web->monitor.metrics.shard.is_shard))
        return answer_json(panels_state(&web->monitor));
    return refuse(verdict == LOGIN_UNCHECKED ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_UNAUTHORIZED,
                  login_explain(verdict, &web->rules, &web->monitor));
}

/* Every route that reads the server's figures or data goes through here. */
static struct http_response answer_visitor(struct web_server *web,
                                           struct MHD_Connection *connection, const char *path)
{
    struct login login;
    login_check(&login, &web->rules, &web->monitor, connection);
    const struct panel *panel = panels_find(path);
    bool shards_will_check = panel && !panel->is_of_node && web->monitor.metrics.shard.is_shard &&
                             login.verdict == LOGIN_UNCHECKED;
    if (login.verdict != LOGIN_ADMITTED && !shards_will_check)
        return turn_away(web, login.verdict, path);
    web->monitor.reader.tenant = login.tenant.name.data ? &login.tenant : NULL;
    struct http_response answer =
        panel                          ? answer_panel(web, connection, &login, panel)
        : strcmp(path, NODE_PATH) == 0 ? answer_json(panels_node(&web->monitor))
        : strcmp(path, "/metrics") == 0
            ? answer_metrics(web, true)
            : refuse(MHD_HTTP_NOT_FOUND, "there are /, /metrics and /health");
    web->monitor.reader.tenant = NULL;
    return answer;
}

static struct http_response answer_job(struct web_server *web, struct shard_job *job,
                                       const char *path)
{
    shard_job_await(job);
    return job->answer ? answer_json(json_object_get(job->answer))
                       : turn_away(web, job->verdict, path);
}

/* They hold no data, so they need no login. The body is null if there is no such file. */
static struct http_response answer_file(const char *path)
{
    const char *name = strcmp(path, "/") == 0             ? "index.html"
                       : g_str_has_prefix(path, "/page/") ? path + strlen("/page/")
                                                          : "";
    const struct page_file *file = page_files;
    while (file->name && strcmp(file->name, name) != 0)
        file++;
    const char *type = g_str_has_suffix(name, ".js")    ? "text/javascript; charset=utf-8"
                       : g_str_has_suffix(name, ".css") ? "text/css; charset=utf-8"
                                                        : "text/html; charset=utf-8";
    return (struct http_response){MHD_HTTP_OK, type, g_strdup(file->text)};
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
    struct http_response file = answer_file(path);
    return file.body ? file : answer_visitor(web, connection, path);
}

enum MHD_Result web_server_answer(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *upload, size_t *upload_size, void **request)
{
    (void)version;
    (void)upload;
    (void)upload_size;
    struct web_server *web = context;
    struct http_response answer =
        *request ? answer_job(web, *request, path) : route(web, connection, method, path);
    if (answer.job) {
        *request = answer.job; /* this is called again once the job has resumed the connection */
        return MHD_YES;
    }
    struct MHD_Response *response = MHD_create_response_from_buffer_with_free_callback(
        strlen(answer.body), answer.body, g_free);
    if (!response) {
        g_free(answer.body);
        return MHD_NO;
    }
    const char *const headers[][2] = {{"Content-Type", answer.type},
                                      {"Content-Security-Policy", POLICY},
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

void web_server_end_request(void *context, struct MHD_Connection *connection, void **request,
                            enum MHD_RequestTerminationCode code)
{
    (void)connection;
    (void)code;
    struct web_server *web = context;
    if (*request)
        shard_jobs_release(&web->jobs, g_steal_pointer(request));
}
