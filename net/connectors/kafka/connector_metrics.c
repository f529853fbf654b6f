#include "net/connectors/kafka/connector_metrics.h"

#include "engine/values/units.h"
#include "net/io/time.h"
#include "net/toolkit/errors.h"
#include "net/toolkit/exposition.h"

#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>

#define CONNECTIONS_MAX 32
#define IDLE_SECONDS 10

void connector_metrics_note_work(struct connector_metrics *metrics, bool has_work, bool has_moved)
{
    if (!has_work)
        metrics->waiting_since_ms = 0;
    else if (has_moved || !metrics->waiting_since_ms)
        metrics->waiting_since_ms = time_steady_ms();
}

static void clear_lag(void *lag)
{
    g_free(((struct connector_lag *)lag)->partition);
}

GArray *connector_lags_new(void)
{
    GArray *lags = g_array_new(FALSE, FALSE, sizeof(struct connector_lag));
    g_array_set_clear_func(lags, clear_lag);
    return lags;
}

void connector_metrics_set_lags(struct connector_metrics *metrics, GArray *lags)
{
    g_mutex_lock(&metrics->mutex);
    g_clear_pointer(&metrics->lags, g_array_unref);
    metrics->lags = lags;
    g_mutex_unlock(&metrics->mutex);
}

static void put_inbound(struct exposition *page, struct label who,
                        const struct connector_metrics *metrics)
{
    static const char *const outcomes[] = {"applied", "unmapped", "ignored", "dead"};
    exposition_begin(page, "kafka_messages_total",
                     "Messages that were read, by what came of them.");
    for (size_t i = 0; i < COUNT_OF(outcomes); i++)
        exposition_put(page, LABELS(who, {"outcome", bytes_of(outcomes[i])}),
                       metrics->counts[COUNT_APPLIED + i]);
    exposition_begin(page, "kafka_resent_changes_total",
                     "Changes that came again, and were left out.");
    exposition_put(page, LABELS(who), metrics->counts[COUNT_RESENT]);
    exposition_begin(page, "kafka_dead_letters", "Dead letters that the source has now.");
    exposition_put(page, LABELS(who), metrics->letters);
}

static int64_t time_since(int64_t since_ms)
{
    return since_ms ? time_steady_ms() - since_ms : 0;
}

static void put_all(struct exposition *page, struct connector_metrics *metrics)
{
    struct label who = {"connector", bytes_of(metrics->name)};
    if (metrics->is_inbound) {
        put_inbound(page, who, metrics);
    } else {
        exposition_begin(page, "kafka_events_total", "Events that Kafka has acknowledged.");
        exposition_put(page, LABELS(who), metrics->counts[COUNT_SENT]);
    }
    exposition_begin(page, "kafka_errors_total", "Failures and temporary refusals, by their side.");
    exposition_put(page, LABELS(who, {"side", BYTES("kafka")}),
                   metrics->counts[COUNT_KAFKA_ERRORS]);
    exposition_put(page, LABELS(who, {"side", BYTES("server")}),
                   metrics->counts[COUNT_SERVER_ERRORS]);
    int64_t stalled_ms =
        MAX(time_since(metrics->waiting_since_ms), time_since(metrics->partition_waiting_since_ms));
    exposition_begin(page, "kafka_stalled_seconds",
                     "For how long work has waited with no progress.");
    exposition_put(page, LABELS(who), stalled_ms);
    exposition_begin(page, "kafka_lag", "Messages or events that are yet to be passed on.");
    g_mutex_lock(&metrics->mutex);
    for (guint i = 0; metrics->lags && i < metrics->lags->len; i++) {
        const struct connector_lag *lag = &g_array_index(metrics->lags, struct connector_lag, i);
        exposition_put(page, LABELS(who, {"partition", bytes_of(lag->partition)}), lag->messages);
    }
    g_mutex_unlock(&metrics->mutex);
}

/* NOLINTBEGIN(readability-non-const-parameter): the signature is libmicrohttpd's */
static enum MHD_Result answer(void *metrics, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **request)
/* NOLINTEND(readability-non-const-parameter) */
{
    (void)version, (void)upload, (void)upload_size, (void)request;
    bool is_known = strcmp(path, "/metrics") == 0 && strcmp(method, MHD_HTTP_METHOD_GET) == 0;
    g_autoptr(GString) text = g_string_new(is_known ? "" : "There is only GET /metrics.\n");
    if (is_known)
        put_all(&(struct exposition){text}, metrics);
    struct MHD_Response *response =
        MHD_create_response_from_buffer(text->len, text->str, MHD_RESPMEM_MUST_COPY);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, EXPOSITION_TYPE);
    enum MHD_Result result =
        MHD_queue_response(connection, is_known ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND, response);
    MHD_destroy_response(response);
    return result;
}

void connector_metrics_serve(struct connector_metrics *metrics, const struct address *address)
{
    struct addrinfo *found;
    int error = getaddrinfo(address->host, decimal_text((hotshelf_decimal){address->port}).text,
                            &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (!error) {
        metrics->daemon = MHD_start_daemon(
            MHD_USE_EPOLL_INTERNAL_THREAD | (found->ai_family == AF_INET6 ? MHD_USE_IPv6 : 0), 0,
            NULL, NULL, answer, metrics, MHD_OPTION_SOCK_ADDR, found->ai_addr,
            MHD_OPTION_CONNECTION_LIMIT, CONNECTIONS_MAX, MHD_OPTION_CONNECTION_TIMEOUT,
            IDLE_SECONDS, MHD_OPTION_END);
        freeaddrinfo(found);
    }
    if (!metrics->daemon)
        exit(cli_error(CLI_UNUSABLE, "cannot listen on %s: %s", address_text(address).text,
                       error ? gai_strerror(error) : strerror(errno)));
}

void connector_metrics_close(struct connector_metrics *metrics)
{
    g_clear_pointer(&metrics->daemon, MHD_stop_daemon);
    connector_metrics_set_lags(metrics, NULL);
}
