#include "net/connectors/kafka/connector_metrics.h"

#include "engine/values/units.h"
#include "net/io/time.h"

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

static void put_all(struct exposition *page, void *context)
{
    struct connector_metrics *metrics = context;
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

void connector_metrics_serve(struct connector_metrics *metrics)
{
    metrics->endpoint.put = put_all;
    metrics->endpoint.context = metrics;
    metrics_endpoint_open(&metrics->endpoint);
}

void connector_metrics_close(struct connector_metrics *metrics)
{
    metrics_endpoint_close(&metrics->endpoint);
    connector_metrics_set_lags(metrics, NULL);
}
