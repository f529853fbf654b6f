#include "net/connectors/kafka/consumer.h"

#include "net/connectors/kafka/offsets.h"

#include <inttypes.h>

#define FETCH_MESSAGES 2048
#define BACKLOG_MESSAGES_MAX 20000
#define BACKLOG_BYTES_MAX (16 * MIB)
#define QUERY_WAIT_MS 10000
#define WAKE_WAIT_MS 2

static rd_kafka_topic_partition_list_t *list_of(const struct backlog *backlog)
{
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(list, backlog->topic, backlog->partition);
    return list;
}

/*
 * Asks the broker what RD_KAFKA_OFFSET_BEGINNING or _END is. rd_kafka_query_watermark_offsets()
 * would not keep to its timeout.
 */
static rd_kafka_resp_err_t query_offset(const struct consumer *consumer,
                                        const struct backlog *backlog, int64_t *offset, int wait_ms)
{
    rd_kafka_topic_partition_list_t *list = list_of(backlog);
    list->elems->offset = *offset;
    rd_kafka_resp_err_t error = rd_kafka_offsets_for_times(consumer->client, list, wait_ms);
    error = error ? error : list->elems->err;
    *offset = list->elems->offset;
    rd_kafka_topic_partition_list_destroy(list);
    return error;
}

static void set_paused(struct consumer *consumer, struct backlog *backlog, bool is_paused)
{
    if (is_paused == backlog->is_paused)
        return;
    rd_kafka_topic_partition_list_t *list = list_of(backlog);
    (is_paused ? rd_kafka_pause_partitions : rd_kafka_resume_partitions)(consumer->client, list);
    consumer->must_rejoin |= list->elems->err != RD_KAFKA_RESP_ERR_NO_ERROR;
    rd_kafka_topic_partition_list_destroy(list);
    backlog_set_paused(backlog, is_paused);
}

/* Assignments */

/* Whether Kafka has the partition's stored offset. If it is known not to, the connector stops. */
static bool check_range(struct consumer *consumer, const struct backlog *backlog, int64_t *oldest)
{
    struct connector *connector = consumer->connector;
    int64_t end = RD_KAFKA_OFFSET_END;
    *oldest = RD_KAFKA_OFFSET_BEGINNING;
    rd_kafka_resp_err_t error = query_offset(consumer, backlog, oldest, QUERY_WAIT_MS);
    if (!error)
        error = query_offset(consumer, backlog, &end, QUERY_WAIT_MS);
    if (error)
        connector_note_kafka_error(connector, rd_kafka_err2str(error));
    else if (backlog->fetched > 0 && (backlog->fetched < *oldest || backlog->fetched > end))
        connector->status = cli_error(
            CLI_FAILED,
            "%s is to go on at offset %" PRId64 ", but Kafka has only from %" PRId64 " to %" PRId64
            ": %s. To go on from its oldest message, send SOURCE.SEEK %s %s %" PRId64,
            backlog->name, backlog->fetched, *oldest, end,
            backlog->fetched > end ? "the topic has been made anew, or has lost its end"
                                   : "messages were deleted before they were applied",
            QUOTE(bytes_of(connector->name)), backlog->name, *oldest);
    return !error && !connector->status;
}

/* Change records are read again from further back, to learn which have been seen: see resends.h. */
static int64_t start_of(struct consumer *consumer, const struct backlog *backlog)
{
    if (backlog->stored == 0)
        return RD_KAFKA_OFFSET_BEGINNING;
    if (!map_reads_changes(consumer->connector->map))
        return backlog->stored;
    int64_t oldest = 0;
    consumer->must_rejoin = consumer->must_rejoin || !check_range(consumer, backlog, &oldest);
    return MAX(backlog->stored - backlog->resends.window, oldest);
}

static void assign(struct consumer *consumer, rd_kafka_topic_partition_list_t *list)
{
    struct sink *sink = consumer->sink;
    for (int i = 0; i < list->cnt; i++) {
        struct backlog *backlog =
            backlog_new(list->elems[i].topic, list->elems[i].partition, NULL, &sink->totals);
        backlog->resends.window = consumer->connector->resend_window;
        g_ptr_array_add(sink->backlogs, backlog);
    }
    bool is_read = false;
    while (!is_read && connector_goes_on(consumer->connector))
        is_read = offsets_read(sink) != OFFSETS_UNREAD && offsets_note_letters(sink);
    g_autoptr(GString) names = g_string_new("");
    for (int i = 0; is_read && i < list->cnt; i++) {
        const struct backlog *backlog = sink->backlogs->pdata[i];
        list->elems[i].offset = start_of(consumer, backlog);
        g_string_append_printf(names, "%s%s at %" PRId64, i ? ", " : "", backlog->name,
                               backlog->stored);
    }
    if (!is_read || consumer->must_rejoin) {
        g_ptr_array_set_size(sink->backlogs, 0);
        rd_kafka_assign(consumer->client, NULL);
        return;
    }
    consumer->must_rejoin = rd_kafka_assign(consumer->client, list) != RD_KAFKA_RESP_ERR_NO_ERROR;
    cli_error(CLI_OK, "reading %s",
              list->cnt ? names->str : "no partition, as others have them all");
}

static void on_rebalance(rd_kafka_t *client, rd_kafka_resp_err_t event,
                         rd_kafka_topic_partition_list_t *list, void *connector)
{
    struct consumer *consumer = ((struct connector *)connector)->owner;
    sink_receive(consumer->sink, 0);
    consumer_report(consumer);
    for (guint i = 0; i < consumer->sink->backlogs->len; i++) /* or it would come back paused */
        set_paused(consumer, consumer->sink->backlogs->pdata[i], false);
    g_ptr_array_set_size(consumer->sink->backlogs, 0);
    consumer->latest = NULL;
    if (event == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS)
        assign(consumer, list);
    else
        rd_kafka_assign(client, NULL);
}

void consumer_join(struct consumer *consumer)
{
    const GPtrArray *topics = consumer->connector->topics;
    consumer->must_rejoin = false;
    consumer->client = connector_new_client(RD_KAFKA_CONSUMER, rd_kafka_conf_dup(consumer->conf));
    rd_kafka_poll_set_consumer(consumer->client);
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new((int)topics->len);
    for (guint i = 0; i < topics->len; i++)
        rd_kafka_topic_partition_list_add(list, topics->pdata[i], RD_KAFKA_PARTITION_UA);
    rd_kafka_resp_err_t error = rd_kafka_subscribe(consumer->client, list);
    rd_kafka_topic_partition_list_destroy(list);
    if (error)
        consumer->connector->status = cli_error(CLI_UNUSABLE, "Kafka: %s", rd_kafka_err2str(error));
}

static void leave(struct consumer *consumer)
{
    sink_receive(consumer->sink, 0);
    rd_kafka_consumer_close(consumer->client);
    g_ptr_array_set_size(consumer->sink->backlogs, 0); /* its messages must go before it does */
    consumer->latest = NULL;
    rd_kafka_destroy(consumer->client);
}

void consumer_open(struct consumer *consumer, struct sink *sink)
{
    struct connector *connector = sink->connector;
    const struct kafka_setting settings[] = {
        {"auto.offset.reset", "error", true},
        {"enable.auto.commit", "false", true},
        {"enable.partition.eof", "true", true},
        {"isolation.level", "read_committed", true},
        {"partition.assignment.strategy", "range,roundrobin", true},
        {"enable.auto.offset.store", "false"},
        {"group.id", connector->name},
        {"client.id", "hotshelf"},
        {"check.crcs", "true"},
        {"socket.nagle.disable", "true"},
        {"session.timeout.ms", "10000"},
        {"heartbeat.interval.ms", "1000"},
        {"reconnect.backoff.max.ms", "2000"},
        {"topic.metadata.refresh.interval.ms", "10000"}, /* by which it finds added partitions */
        {"queued.min.messages", "20000"},                /* a longer queue only leaves the cache */
        {"queued.max.messages.kbytes", "16384"},
        {"fetch.max.bytes", "2097152"},
        {0},
    };
    *consumer = (struct consumer){connector, sink, connector_conf(connector, settings)};
    connector->owner = consumer;
    rd_kafka_conf_set_rebalance_cb(consumer->conf, on_rebalance);
    translator_open(&consumer->translator, connector->map);
}

void consumer_rejoin(struct consumer *consumer)
{
    leave(consumer);
    consumer_join(consumer);
}

void consumer_close(struct consumer *consumer)
{
    leave(consumer);
    rd_kafka_conf_destroy(consumer->conf);
    translator_close(&consumer->translator);
}

/* As of the latest fetch. */
static int64_t count_after(const struct consumer *consumer, const struct backlog *backlog,
                           int64_t offset)
{
    int64_t oldest = 0, end = 0;
    rd_kafka_get_watermark_offsets(consumer->client, backlog->topic, backlog->partition, &oldest,
                                   &end);
    return MAX(end - MAX(offset, oldest), 0);
}

void consumer_report(struct consumer *consumer)
{
    const GPtrArray *backlogs = consumer->sink->backlogs;
    rd_kafka_topic_partition_list_t *offsets = rd_kafka_topic_partition_list_new(0);
    GArray *lags = connector_lags_new();
    int64_t since_ms = 0;
    for (guint i = 0; i < backlogs->len; i++) {
        struct backlog *backlog = backlogs->pdata[i];
        if (backlog->stored > 0)
            rd_kafka_topic_partition_list_add(offsets, backlog->topic, backlog->partition)->offset =
                backlog->stored;
        struct connector_lag lag = {g_strdup(backlog->name),
                                    count_after(consumer, backlog, backlog->stored)};
        g_array_append_val(lags, lag);
        int64_t own_ms = backlog_waiting_since_ms(backlog);
        if (own_ms && (!since_ms || own_ms < since_ms))
            since_ms = own_ms;
    }
    consumer->connector->metrics.partition_waiting_since_ms = since_ms;
    if (offsets->cnt > 0)
        rd_kafka_commit(consumer->client, offsets, true);
    rd_kafka_topic_partition_list_destroy(offsets);
    connector_metrics_set_lags(&consumer->connector->metrics, lags);
}

/* Messages */

static bool is_of(const struct backlog *backlog, const rd_kafka_message_t *message)
{
    return backlog && backlog->partition == message->partition &&
           strcmp(backlog->topic, rd_kafka_topic_name(message->rkt)) == 0;
}

static struct backlog *backlog_of(struct consumer *consumer, const rd_kafka_message_t *message)
{
    const GPtrArray *backlogs = consumer->sink->backlogs;
    if (!message->rkt)
        return NULL;
    for (guint i = 0; !is_of(consumer->latest, message); i++) {
        if (i == backlogs->len)
            return NULL;
        consumer->latest = backlogs->pdata[i];
    }
    return consumer->latest;
}

static void take_error(struct consumer *consumer, struct backlog *backlog,
                       const rd_kafka_message_t *message)
{
    struct connector *connector = consumer->connector;
    switch (message->err) {
    case RD_KAFKA_RESP_ERR__PARTITION_EOF: /* past any markers and aborted messages at the end */
        if (backlog)
            backlog->fetched = MAX(backlog->fetched, message->offset);
        break;
    case RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET:
        if (backlog)
            check_range(consumer, backlog, &(int64_t){0});
        consumer->must_rejoin = true;
        break;
    case RD_KAFKA_RESP_ERR__BAD_COMPRESSION:
    case RD_KAFKA_RESP_ERR__BAD_MSG:
    case RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED: /* librdkafka would go on after those messages */
        connector->status = cli_error(
            CLI_FAILED, "cannot read offset %" PRId64 " of %s: %s. SOURCE.SEEK can move past it",
            message->offset, backlog ? backlog->name : "a partition",
            rd_kafka_message_errstr(message));
        break;
    case RD_KAFKA_RESP_ERR__FATAL:
    case RD_KAFKA_RESP_ERR__MAX_POLL_EXCEEDED:
        consumer->must_rejoin = true;
        __attribute__((fallthrough));
    default:
        connector_note_kafka_error(connector, rd_kafka_message_errstr(message));
    }
}

/* Returns whether it has taken the message over. */
static bool take_message(struct consumer *consumer, struct backlog *backlog,
                         rd_kafka_message_t *message)
{
    struct connector *connector = consumer->connector;
    struct translator *translator = &consumer->translator;
    bool is_applied = message->offset < backlog->fetched;
    if (is_applied && !map_reads_changes(connector->map))
        return false;
    struct message view = backlog_message(backlog, message);
    enum translation translation = translator_run(translator, &view, &backlog->resends);
    if (is_applied)
        return false;
    if (translation == FORMAT_UNSTATED) {
        connector->status = cli_error(CLI_FAILED, "offset %" PRId64 " of %s: %s", message->offset,
                                      backlog->name, translator->reason.text);
        return false;
    }
    backlog->fetched = message->offset + 1;
    if (backlog_has_letter(backlog, &view))
        return false;
    if (translator->resent_changes > 0)
        connector_count(&connector->metrics, COUNT_RESENT, translator->resent_changes);
    if (translation == TRANSLATED && translator->values == 0) {
        connector_count(&connector->metrics, COUNT_UNMAPPED, 1);
        return false;
    }
    struct pending *pending =
        pending_new(&view, message, translator, translation, connector->servers.router);
    hotshelf_status status = pending_route(pending, connector->map, consumer->sink->scratch);
    if (status && connector->ignored >> status & 1) {
        connector_count(&connector->metrics, COUNT_IGNORED, 1);
        pending_free(pending);
    } else {
        backlog_add(backlog, pending);
    }
    return true;
}

static bool may_fetch(const struct consumer *consumer)
{
    const struct backlog_totals *totals = &consumer->sink->totals;
    return totals->messages < BACKLOG_MESSAGES_MAX && totals->bytes < BACKLOG_BYTES_MAX &&
           !consumer->must_rejoin && !consumer->connector->status;
}

/*
 * Once its queue is full, librdkafka 2.0 fetches nothing for a second, however soon the queue is
 * emptied. Any request to the broker ends that sleep, and its answer is not needed.
 */
static void wake_fetcher(const struct consumer *consumer)
{
    const GPtrArray *backlogs = consumer->sink->backlogs;
    const struct backlog *furthest = NULL;
    int64_t most = 0;
    for (guint i = 0; i < backlogs->len; i++) {
        const struct backlog *backlog = backlogs->pdata[i];
        int64_t count = backlog->is_paused ? 0 : count_after(consumer, backlog, backlog->fetched);
        furthest = count > most ? backlog : furthest;
        most = MAX(count, most);
    }
    if (furthest)
        query_offset(consumer, furthest, &(int64_t){RD_KAFKA_OFFSET_END}, WAKE_WAIT_MS);
}

size_t consumer_fetch(struct consumer *consumer, int wait_ms)
{
    for (guint i = 0; i < consumer->sink->backlogs->len; i++) {
        struct backlog *backlog = consumer->sink->backlogs->pdata[i];
        set_paused(consumer, backlog, backlog_waiting_since_ms(backlog) != 0);
    }
    size_t count = 0;
    for (rd_kafka_message_t *message;
         count < FETCH_MESSAGES && may_fetch(consumer) &&
         (message = rd_kafka_consumer_poll(consumer->client, count == 0 ? wait_ms : 0));
         count++) {
        struct backlog *backlog = backlog_of(consumer, message);
        if (message->err)
            take_error(consumer, backlog, message);
        if (message->err || !backlog || !take_message(consumer, backlog, message))
            rd_kafka_message_destroy(message);
    }
    bool is_emptied = count < FETCH_MESSAGES && may_fetch(consumer);
    if (is_emptied && consumer->was_busy)
        wake_fetcher(consumer);
    consumer->was_busy = !is_emptied;
    return count;
}
