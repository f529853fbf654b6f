/*
 * Both connectors, against a real broker: a backlog into a board of seven metrics, the time from
 * producing to ranking, and a backlog of events out. A connector has the load generator's core.
 */
#include "perf/kafka/kafka_bench.h"

#include "net/io/time.h"
#include "net/toolkit/decoded.h"
#include "perf/workloads/todo_lists.h"

#include <glib.h>
#include <inttypes.h>
#include <librdkafka/rdkafka.h>
#include <unistd.h>

#define PARTITIONS 6
#define MESSAGES_PER_USER 10
#define CITIES 200
#define PAGE 5000
#define WAIT_MS 30000
#define GOAL_RATE 200000
#define GOAL_P99_MS 50
#define PACED_PER_MS (GOAL_RATE / 10 / 1000)
#define PROBE_EVERY_MS 4
#define DEFINITION                                                                                 \
    "BOARD.DEFINE riders PERIOD day METRIC orders sum METRIC on_time sum METRIC metres sum "       \
    "METRIC "                                                                                      \
    "complaints sum METRIC rating last METRIC streak max METRIC fastest min SCORE "                \
    "min(orders,50)*2+on_time/orders*70+metres*0.001+rating*4+streak-fastest/60-complaints*10"
#define MAP                                                                                        \
    "when /type = delivered: BOARD.RECORD riders {/courier/id} GROUP {/city} METRICS orders 1 "    \
    "on_time {/on_time} metres {/metres} complaints {/complaints} rating {/rating} streak "        \
    "{/streak} fastest {/seconds}\n"

struct run {
    struct side side;
    rd_kafka_t *producer;
    char topic[32];
    int64_t messages, metres; /* produced so far */
    struct target connector;
};

static void on_delivery(rd_kafka_t *client, const rd_kafka_message_t *message, void *opaque)
{
    (void)client, (void)opaque;
    if (message->err)
        bench_fail("Kafka: %s", rd_kafka_err2str(message->err));
}

static void open_producer(struct run *run)
{
    char cause[512];
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
    if (rd_kafka_conf_set(conf, "bootstrap.servers", run->side.settings->brokers, cause,
                          sizeof cause) ||
        rd_kafka_conf_set(conf, "enable.idempotence", "true", cause, sizeof cause) ||
        !(run->producer = rd_kafka_new(RD_KAFKA_PRODUCER, conf, cause, sizeof cause)))
        bench_fail("Kafka: %s", cause);
}

static void await_admin(rd_kafka_queue_t *queue)
{
    rd_kafka_event_t *event = rd_kafka_queue_poll(queue, -1);
    if (rd_kafka_event_error(event))
        bench_fail("Kafka: %s", rd_kafka_event_error_string(event));
    rd_kafka_event_destroy(event);
    rd_kafka_queue_destroy(queue);
}

static void create_topic(struct run *run)
{
    snprintf(run->topic, sizeof run->topic, "hotshelf-bench-%08x", g_random_int());
    rd_kafka_NewTopic_t *topic = rd_kafka_NewTopic_new(run->topic, PARTITIONS, -1, NULL, 0);
    rd_kafka_queue_t *queue = rd_kafka_queue_new(run->producer);
    rd_kafka_CreateTopics(run->producer, &topic, 1, NULL, queue);
    await_admin(queue);
    rd_kafka_NewTopic_destroy(topic);
}

static void delete_topic(struct run *run)
{
    rd_kafka_DeleteTopic_t *topic = rd_kafka_DeleteTopic_new(run->topic);
    rd_kafka_queue_t *queue = rd_kafka_queue_new(run->producer);
    rd_kafka_DeleteTopics(run->producer, &topic, 1, NULL, queue);
    await_admin(queue);
    rd_kafka_DeleteTopic_destroy(topic);
}

/* A courier's message of some 160 bytes. With no member, it is the probe's. */
static void produce(struct run *run, const uint32_t *member)
{
    char name[NAME_SIZE] = "probe";
    if (member)
        snprintf(name, sizeof name, "courier:%06u", *member);
    uint32_t luck = bench_random(run->side.random, 1000000);
    uint32_t metres = 200 + luck % 9000;
    char text[256];
    int size =
        snprintf(text, sizeof text,
                 "{\"type\":\"delivered\",\"courier\":{\"id\":\"%s\"},\"city\":\"city:%03u\","
                 "\"on_time\":%s,\"metres\":%u,\"complaints\":%d,\"rating\":%u.5,\"streak\":%u,"
                 "\"seconds\":%u}",
                 name, member ? *member % CITIES : 0, luck % 10 ? "true" : "false", metres,
                 luck % 97 == 0, 1 + luck % 4, luck % 23, 300 + luck % 1801);
    rd_kafka_resp_err_t error;
    while ((error = rd_kafka_producev(run->producer, RD_KAFKA_V_TOPIC(run->topic),
                                      RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
                                      RD_KAFKA_V_KEY(name, strlen(name)),
                                      RD_KAFKA_V_VALUE(text, (size_t)size), RD_KAFKA_V_END)) ==
           RD_KAFKA_RESP_ERR__QUEUE_FULL)
        rd_kafka_poll(run->producer, 10);
    VERIFY(!error);
    run->messages++;
    run->metres += metres;
}

static void produce_any(struct run *run)
{
    produce(run, &(uint32_t){bench_random(run->side.random, run->side.settings->members)});
}

static void start_connector(struct run *run, const char *way, const char *word, const char *more)
{
    const struct settings *settings = run->side.settings;
    g_autofree char *program = g_build_filename(settings->build, "hotshelf", NULL);
    g_autofree char *port = g_strdup_printf("%u", run->side.target.port);
    target_start_program(&run->connector, settings,
                         (const char *[]){program, "kafka", way, "--brokers", settings->brokers,
                                          "--topic", run->topic, "--as", run->topic, "--port", port,
                                          word, more, NULL});
}

static int64_t peak_memory_mib(const struct run *run)
{
    int64_t peak_mib = bench_peak_mib(run->connector.pid);
    if (peak_mib < 0)
        bench_fail("the connector has stopped; see %s/output", run->connector.dir);
    return peak_mib;
}

static int64_t count_applied(struct run *run)
{
    const hotshelf_value *info;
    if (hotshelf_call(run->side.target.handle, "SOURCE.INFO", (hotshelf_value[]){WORD(run->topic)},
                      1, &info))
        return 0;
    VERIFY(decoded_integer(info, "letters") == 0);
    hotshelf_items offsets = hotshelf_field(info, "offsets")->list;
    int64_t sum = 0;
    for (size_t i = 0; i < offsets.count; i++)
        sum += offsets.items[2 * i + 1].integer;
    return sum;
}

static int64_t count_sent(struct run *run)
{
    const hotshelf_value *info = target_call(&run->side.target, "EVENTS.INFO todo");
    return decoded_integer(hotshelf_field(info, "consumers"), run->topic);
}

/* Times a connector from its first progress to its last, so joining the group is left out. */
static void await_backlog(struct run *run, const char *what, int64_t (*count)(struct run *),
                          int64_t total)
{
    int64_t first_ms = time_steady_ms(), moved_ms = first_ms, early_mib = 0;
    int64_t server_ns = target_used_ns(&run->side.target);
    for (int64_t done = 0; done < total; usleep(20000)) {
        int64_t before = done;
        done = count(run);
        int64_t peak_mib = peak_memory_mib(run);
        early_mib = before <= total / 10 ? peak_mib : early_mib;
        first_ms = done == 0 ? time_steady_ms() : first_ms;
        moved_ms = done > before ? time_steady_ms() : moved_ms;
        VERIFY(time_steady_ms() - moved_ms < WAIT_MS);
    }
    double rate = 1e3 * (double)total / (double)MAX(moved_ms - first_ms, 1);
    double per_core = 1e9 * (double)total / (double)target_used_ns(&run->connector);
    server_ns = target_used_ns(&run->side.target) - server_ns;
    printf("%" PRId64 " %s: %.0f a second, and %.0f for each second of the connector's processor "
           "time, which %s the goal of %d\n",
           total, what, rate, per_core, per_core >= GOAL_RATE ? "meets" : "MISSES", GOAL_RATE);
    printf("  for each second of the server's: %.0f\n", 1e9 * (double)total / (double)server_ns);
    printf("  the connector's peak memory: %" PRId64 " MiB after a tenth, and %" PRId64
           " MiB at the end\n",
           early_mib, peak_memory_mib(run));
}

static int64_t metric_of(const hotshelf_value *metrics, const char *name)
{
    hotshelf_decimal value = typed_decimal(hotshelf_field(metrics, name));
    return value.units / powers_of_ten[value.scale];
}

static int64_t count_probes_ranked(struct run *run)
{
    const hotshelf_value *standing = target_call(&run->side.target, "BOARD.RANK riders probe");
    return metric_of(hotshelf_field(standing, "metrics"), "orders");
}

static void measure_latency(struct run *run)
{
    const struct settings *settings = run->side.settings;
    int64_t probes = MAX(settings->rounds * settings->round_ms / PROBE_EVERY_MS, 1);
    g_autofree double *samples = g_new(double, (size_t)probes); /* first each one's start */
    target_call(&run->side.target, "BOARD.RECORD riders probe METRICS orders 0");
    int64_t start_ns = time_steady_ns(), ticks = 0, sent = 0;
    for (int64_t ranked = 0; ranked < probes; usleep(500)) {
        for (; sent < probes && ticks * MS_NS <= time_steady_ns() - start_ns; ticks++) {
            for (size_t i = 0; i < PACED_PER_MS; i++)
                produce_any(run);
            if (ticks % PROBE_EVERY_MS == 0) {
                samples[sent++] = (double)ticks;
                produce(run, NULL);
            }
        }
        rd_kafka_poll(run->producer, 0);
        int64_t now_ranked = count_probes_ranked(run);
        double now_ms = (double)(time_steady_ns() - start_ns) / (double)MS_NS;
        VERIFY(now_ranked <= sent && now_ms < (double)(ticks + WAIT_MS));
        for (; ranked < now_ranked; ranked++)
            samples[ranked] = now_ms - samples[ranked];
    }
    double p99 = bench_quantile(samples, (size_t)probes, 0.99);
    printf("from producing to ranking, at %d a second: median %.1f ms, p99 %.1f ms, which %s the "
           "goal of %d ms\n",
           PACED_PER_MS * 1000, bench_median(samples, (size_t)probes), p99,
           p99 < GOAL_P99_MS ? "meets" : "MISSES", GOAL_P99_MS);
}

static void verify_sums(struct run *run)
{
    VERIFY(rd_kafka_flush(run->producer, WAIT_MS) == RD_KAFKA_RESP_ERR_NO_ERROR);
    for (int64_t end_ms = time_steady_ms() + WAIT_MS; count_applied(run) < run->messages;
         usleep(1000))
        VERIFY(time_steady_ms() < end_ms);
    int64_t orders = 0, metres = 0;
    hotshelf_items page;
    for (size_t seen = 0;
         (page = target_call(&run->side.target, "BOARD.TOP riders %d OFFSET %zu WITHMETRICS", PAGE,
                             seen)
                     ->list)
             .count > 0;
         seen += page.count) {
        for (size_t i = 0; i < page.count; i++) {
            orders += metric_of(&page.items[i].list.items[3], "orders");
            metres += metric_of(&page.items[i].list.items[3], "metres");
        }
    }
    VERIFY(orders == run->messages && metres == run->metres);
}

static void measure_in(struct run *run)
{
    struct target *server = &run->side.target;
    int64_t total = (int64_t)run->side.settings->users * MESSAGES_PER_USER;
    bench_progress("producing %" PRId64 " messages", total);
    while (run->messages < total)
        produce_any(run);
    VERIFY(rd_kafka_flush(run->producer, WAIT_MS) == RD_KAFKA_RESP_ERR_NO_ERROR);
    target_call(server, DEFINITION);
    g_autofree char *map = g_build_filename(server->dir, "riders.map", NULL);
    VERIFY(g_file_set_contents(map, MAP, -1, NULL));
    start_connector(run, "in", "--map", map);
    await_backlog(run, "messages into a board of seven metrics", count_applied, total);
    target_settle(server);
    sync(); /* or the backlog's gigabytes would still be on their way to the server's disk */
    measure_latency(run);
    verify_sums(run);
}

static void measure_out(struct run *run)
{
    target_call(&run->side.target, "EVENTS.ACK todo %s 0", run->topic);
    todo_lists_fill(&run->side);
    target_settle(&run->side.target);
    int64_t total = decoded_integer(target_call(&run->side.target, "EVENTS.INFO todo"), "newest");
    start_connector(run, "out", "todo", NULL);
    await_backlog(run, "events out", count_sent, total);
    for (int32_t partition = 0; partition < PARTITIONS; partition++) {
        int64_t oldest, end;
        VERIFY(!rd_kafka_query_watermark_offsets(run->producer, run->topic, partition, &oldest,
                                                 &end, WAIT_MS));
        total -= end;
    }
    VERIFY(total == 0);
}

void kafka_bench(const struct settings *settings)
{
    if (!settings->brokers) {
        puts("\nThe suite kafka is left out, as it needs --brokers.");
        return;
    }
    putchar('\n');
    void (*const measures[])(struct run *) = {measure_in, measure_out};
    for (size_t i = 0; i < COUNT_OF(measures); i++) {
        struct run run = {{settings, .random = {7, 8, (uint16_t)settings->seed}}};
        target_start(&run.side.target, NULL, settings, (const char *[]){"--clock", "manual", NULL});
        open_producer(&run);
        create_topic(&run);
        measures[i](&run);
        target_stop(&run.connector);
        delete_topic(&run);
        rd_kafka_destroy(run.producer);
        target_stop(&run.side.target);
    }
}
