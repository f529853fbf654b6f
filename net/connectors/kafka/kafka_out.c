/*
 * `hotshelf kafka out`. Events are produced in order, and the consumer's position moves only over
 * those that Kafka has acknowledged, with none missing before them.
 */
#include "net/client/shards/shard_events.h"
#include "net/connectors/kafka/connector.h"
#include "net/io/time.h"
#include "net/toolkit/decoded.h"
#include "net/toolkit/json.h"
#include "net/toolkit/words.h"

#include <inttypes.h>

#define READ_EVENTS 2000
#define IN_FLIGHT_MAX 65536
#define ACK_EVERY_MS 100
#define BUSY_WAIT_MS 10 /* for events, while reports of delivery are awaited */
#define IDLE_WAIT_MS 200
#define LAST_WAIT_MS (CONNECTOR_STOP_MS / 2)

struct delivery {
    int64_t id;
    bool is_acknowledged;
};

struct producer {
    struct connector *connector;
    const char *events; /* the server's topic */
    rd_kafka_t *client;
    rd_kafka_topic_t *topic;
    struct buffer text;

    int64_t read_id, delivered_id, stored_id; /* stored <= delivered <= read */
    uint64_t produced, delivered;             /* counts, and so places in the ring */
    struct delivery ring[IN_FLIGHT_MAX];
};

static void on_delivery(rd_kafka_t *client, const rd_kafka_message_t *message, void *opaque)
{
    (void)client;
    struct connector *connector = opaque;
    struct delivery *delivery = message->_private;
    delivery->is_acknowledged = !message->err;
    if (message->err && connector_goes_on(connector))
        connector->status = cli_error(CLI_FAILED, "Kafka does not take event %" PRId64 ": %s",
                                      delivery->id, rd_kafka_err2str(message->err));
}

static void take_deliveries(struct producer *producer, int wait_ms)
{
    struct connector_metrics *metrics = &producer->connector->metrics;
    rd_kafka_poll(producer->client, wait_ms);
    uint64_t before = producer->delivered;
    while (producer->delivered < producer->produced &&
           producer->ring[producer->delivered % IN_FLIGHT_MAX].is_acknowledged)
        producer->delivered_id = producer->ring[producer->delivered++ % IN_FLIGHT_MAX].id;
    connector_count(metrics, COUNT_SENT, producer->delivered - before);
    connector_metrics_note_work(metrics,
                                producer->delivered < producer->produced ||
                                    producer->connector->trouble.pause_ms > 0,
                                producer->delivered > before);
}

/* The user; or else the board or the coupon, so that its events too stay in order. */
static struct bytes key_of(const hotshelf_value *event)
{
    static const char *const fields[] = {"user", "board", "coupon"};
    const hotshelf_value *record = hotshelf_field(event, "record");
    struct bytes key = {0};
    for (size_t i = 0; i < COUNT_OF(fields) && !key.data; i++)
        key = decoded_text(record, fields[i]);
    return key.data ? key : BYTES(""); /* an erased user's, which so has one partition too */
}

static void produce(struct producer *producer, const hotshelf_value *event)
{
    struct connector *connector = producer->connector;
    struct delivery *delivery = &producer->ring[producer->produced % IN_FLIGHT_MAX];
    *delivery = (struct delivery){decoded_integer(event, "id")};
    buffer_rewind(&producer->text, 0);
    json_append(&producer->text, event);
    if (producer->text.failed) {
        connector->status = cli_error(CLI_FAILED, "there is no memory to write an event in");
        return;
    }
    struct bytes key = key_of(event);
    while (rd_kafka_produce(producer->topic, RD_KAFKA_PARTITION_UA, RD_KAFKA_MSG_F_COPY,
                            producer->text.data, producer->text.size, key.data, key.size,
                            delivery)) {
        rd_kafka_resp_err_t error = rd_kafka_last_error();
        if (error != RD_KAFKA_RESP_ERR__QUEUE_FULL && !connector->status)
            connector->status = cli_error(CLI_FAILED, "Kafka does not take event %" PRId64 ": %s",
                                          delivery->id, rd_kafka_err2str(error));
        if (!connector_goes_on(connector))
            return;
        take_deliveries(producer, BUSY_WAIT_MS);
    }
    producer->produced++;
    producer->read_id = delivery->id;
}

/* Whether that is a success. What waiting cannot cure stops the connector. */
static bool take_result(struct connector *connector, int result)
{
    const char *message = connector_message(connector);
    if (result == HOTSHELF_GAP)
        connector->status = cli_error(
            CLI_FAILED, "%s. To go on without the lost events, EVENTS.ACK the id before that",
            message);
    else if (result == HOTSHELF_INVALID || result == HOTSHELF_TOO_LARGE)
        connector->status = cli_error(CLI_FAILED, "%s", message);
    else if (result)
        connector_note_trouble(connector, message);
    return result == HOTSHELF_OK;
}

/* From one server */

static bool call(struct producer *producer, const char *command, const hotshelf_value *args,
                 size_t count, const hotshelf_value **reply)
{
    struct connector *connector = producer->connector;
    int result = hotshelf_call(connector->servers.handle, command, args, count, reply);
    if (result == HOTSHELF_INVALID) /* as from a handle that has begun to route */
        connector_check_unsharded(connector);
    return !(result && connector->status) && take_result(connector, result);
}

static bool store_position(struct producer *producer)
{
    const hotshelf_value args[] = {typed_word(producer->events),
                                   typed_word(producer->connector->name),
                                   hotshelf_arg_integer(producer->delivered_id)};
    if (!call(producer, "EVENTS.ACK", args, COUNT_OF(args), NULL))
        return false;
    producer->stored_id = producer->delivered_id;
    return true;
}

/* Returns the consumer's position, or a negative number. */
static int64_t measure_lag(struct producer *producer)
{
    const char *name = producer->connector->name;
    const hotshelf_value *info;
    if (!call(producer, "EVENTS.INFO", (hotshelf_value[]){typed_word(producer->events)}, 1, &info))
        return -1;
    GArray *lags = connector_lags_new();
    struct connector_lag lag = {g_strdup(producer->events),
                                MAX(decoded_integer(hotshelf_field(info, "lag"), name), 0)};
    connector_metrics_set_lags(&producer->connector->metrics, g_array_append_val(lags, lag));
    return decoded_integer(hotshelf_field(info, "consumers"), name);
}

/* An ACK of 0 makes a new consumer, so that the server keeps events for it from now on. */
static void find_position(struct producer *producer)
{
    int64_t position = -1;
    while (position < 0 && connector_goes_on(producer->connector))
        position = store_position(producer) ? measure_lag(producer) : -1;
    producer->read_id = producer->delivered_id = producer->stored_id = MAX(position, 0);
    if (position >= 0)
        cli_error(CLI_OK, "sending the %s events after %" PRId64, producer->events, position);
}

static void send_events(struct producer *producer)
{
    bool is_busy = producer->stored_id < producer->read_id;
    const hotshelf_value args[] = {typed_word(producer->events),
                                   typed_word("COUNT"),
                                   hotshelf_arg_integer(READ_EVENTS),
                                   typed_word("BLOCK"),
                                   hotshelf_arg_integer(is_busy ? BUSY_WAIT_MS : IDLE_WAIT_MS),
                                   typed_word("AFTER"),
                                   hotshelf_arg_integer(producer->read_id)};
    size_t count = COUNT_OF(args) - (producer->read_id == 0 ? 2 : 0); /* then from the oldest */
    const hotshelf_value *events;
    if (!call(producer, "EVENTS.READ", args, count, &events))
        return;
    if (producer->stored_id == producer->delivered_id)
        trouble_end(&producer->connector->trouble);
    for (size_t i = 0; i < events->list.count && connector_goes_on(producer->connector); i++)
        produce(producer, &events->list.items[i]);
}

static void run(struct producer *producer)
{
    find_position(producer);
    for (int64_t ack_ms = 0, tick_ms = 0; connector_goes_on(producer->connector);) {
        bool has_room = producer->produced - producer->delivered <= IN_FLIGHT_MAX - READ_EVENTS;
        if (has_room)
            send_events(producer);
        take_deliveries(producer, has_room ? 0 : BUSY_WAIT_MS);
        int64_t now_ms = time_steady_ms();
        if (now_ms >= ack_ms && producer->stored_id < producer->delivered_id) {
            if (store_position(producer))
                trouble_end(&producer->connector->trouble);
            ack_ms = now_ms + ACK_EVERY_MS;
        }
        if (now_ms >= tick_ms) {
            measure_lag(producer);
            connector_check_unsharded(producer->connector);
            tick_ms = now_ms + CONNECTOR_TICK_MS;
        }
    }
    rd_kafka_flush(producer->client, producer->connector->status ? 0 : LAST_WAIT_MS);
    take_deliveries(producer, 0);
    if (producer->stored_id < producer->delivered_id)
        store_position(producer);
}

/* From shards. A batch is in Kafka before the next is read, which may be of the same users. */

static void measure_lags(struct producer *producer)
{
    struct connector *connector = producer->connector;
    const struct servers *servers = &connector->servers;
    hotshelf_value topic = typed_word(producer->events);
    GArray *lags = connector_lags_new();
    for (size_t server = 0; server < servers_count(servers); server++) {
        const hotshelf_value *info;
        if (servers->router->map.shards[server].leader.port == 0 ||
            servers_call(servers, server, "EVENTS.INFO", &topic, 1, &info))
            continue;
        struct connector_lag lag = {
            g_strdup_printf("%s/%s", producer->events, servers_name(servers, server)),
            MAX(decoded_integer(hotshelf_field(info, "lag"), connector->name), 0)};
        g_array_append_val(lags, lag);
    }
    connector_metrics_set_lags(&connector->metrics, lags);
}

static void send_batch(struct producer *producer, struct shard_events *events, hotshelf_items batch)
{
    struct connector *connector = producer->connector;
    uint64_t before = producer->delivered;
    for (size_t i = 0; i < batch.count && connector_goes_on(connector); i++)
        produce(producer, &batch.items[i]);
    for (bool goes_on = true; goes_on && producer->delivered < producer->produced;) {
        goes_on = connector_goes_on(connector);
        rd_kafka_flush(producer->client,
                       goes_on || connector->status ? IDLE_WAIT_MS : LAST_WAIT_MS);
        take_deliveries(producer, 0);
    }
    if (producer->delivered > before)
        shard_events_advance(events, producer->delivered_id);
}

static void run_on_shards(struct producer *producer)
{
    struct connector *connector = producer->connector;
    g_autofree struct shard_events *events = g_new(struct shard_events, 1);
    take_result(connector, shard_events_open(events, connector->servers.router, producer->events,
                                             hotshelf_str(connector->name), true, HOTSHELF_RESUME));
    bool has_begun = false;
    for (int64_t tick_ms = 0; connector_goes_on(connector);) {
        hotshelf_items batch;
        if (take_result(connector, shard_events_read(events, READ_EVENTS, &batch)))
            trouble_end(&connector->trouble);
        else
            servers_refresh(&connector->servers);
        if (events->has_begun && !has_begun)
            cli_error(CLI_OK, "sending the %s events of all shards", producer->events);
        has_begun = events->has_begun;
        send_batch(producer, events, batch);
        take_deliveries(producer, batch.count > 0 ? 0 : BUSY_WAIT_MS);
        if (time_steady_ms() >= tick_ms) {
            measure_lags(producer);
            tick_ms = time_steady_ms() + CONNECTOR_TICK_MS;
        }
    }
    shard_events_finish(events);
    shard_events_close(events);
}

int kafka_out(struct connector *connector, const char *events)
{
    static const struct kafka_setting settings[] = {
        {"acks", "all", true},
        {"request.required.acks", "all", true},
        {"enable.idempotence", "true", true},
        {"enable.gapless.guarantee", "true", true},
        {"delivery.report.only.error", "false", true},
        {"partitioner", "murmur2_random"}, /* as Java's */
        {"message.timeout.ms", "0"},       /* it waits for Kafka for ever */
        {"client.id", "hotshelf"},
        {"reconnect.backoff.max.ms", "2000"},
        {"queue.buffering.max.kbytes", "65536"},
        {0},
    };
    rd_kafka_conf_t *conf = connector_conf(connector, settings);
    rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
    connector_open(connector);
    g_autofree struct producer *producer = g_new0(struct producer, 1);
    producer->connector = connector;
    producer->events = events;
    producer->client = connector_new_client(RD_KAFKA_PRODUCER, conf);
    producer->topic = rd_kafka_topic_new(producer->client, connector->topics->pdata[0], NULL);
    if (!producer->topic)
        exit(cli_error(CLI_UNUSABLE, "Kafka: %s", rd_kafka_err2str(rd_kafka_last_error())));
    (connector->servers.router ? run_on_shards : run)(producer);
    rd_kafka_topic_destroy(producer->topic);
    rd_kafka_destroy(producer->client);
    buffer_free(&producer->text);
    return connector->status;
}
