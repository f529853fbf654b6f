#include "net/connectors/kafka/connector.h"

#include "net/client/shards/routing.h"
#include "net/toolkit/process.h"

#include <poll.h>
#include <syslog.h>
#include <unistd.h>

#define WATCH_MS 100

/*
 * librdkafka waits for ever to leave a group whose broker has gone. A connector may end at any
 * point, as it does in a crash.
 */
static void *end_if_stuck(void *context)
{
    struct connector *connector = context;
    for (int64_t waited_ms = 0; !connector->is_closing; poll(NULL, 0, WATCH_MS)) {
        waited_ms += connector_goes_on(connector) ? 0 : WATCH_MS;
        if (waited_ms > CONNECTOR_STOP_MS)
            _exit(cli_error(connector->status, "stopping with no answer from Kafka or the server"));
    }
    return NULL;
}

/* Lanes have no common order, so a key's command could overtake the definition that it needs. */
static void check_map_for_shards(const struct map *map)
{
    const struct map_rule *rules = (const struct map_rule *)map->rules->data;
    for (guint i = 0; i < map->rules->len; i++) {
        const struct command *command = rules[i].command;
        if (command->route != ROUTE_KEYED && command->route != ROUTE_CATALOG)
            exit(cli_error(CLI_UNUSABLE, "line %zu: on shards, a message cannot make %s",
                           rules[i].line, command->name));
        if (command->route != rules[0].command->route)
            exit(cli_error(CLI_UNUSABLE,
                           "line %zu: on shards, %s and %s cannot be in one map, as only one of "
                           "them changes the catalog; give each a connector of its own",
                           rules[i].line, command->name, rules[0].command->name));
    }
}

void connector_connect(struct connector *connector)
{
    hotshelf *handle = cli_target_route_all(&connector->target, NULL);
    connector->servers = (struct servers){handle, routing_router(handle)};
    if (connector->servers.router && connector->map)
        check_map_for_shards(connector->map);
}

void connector_check_unsharded(struct connector *connector)
{
    hotshelf *handle = connector->servers.handle;
    bool is_sharded = false;
    if (connector->servers.router || connector->status)
        return;
    routing_ask_if_sharded(handle, &is_sharded);
    if (is_sharded || routing_router(handle))
        connector->status =
            cli_error(CLI_UNUSABLE, "the server has become a shard; start this connector again");
}

void connector_open(struct connector *connector)
{
    signal(SIGPIPE, SIG_IGN);
    connector_connect(connector);
    connector->stopping = cli_catch_stop();
    connector->metrics.name = connector->name;
    connector_metrics_serve(&connector->metrics);
    connector->watchdog = g_thread_new("watchdog", end_if_stuck, connector);
}

void connector_close(struct connector *connector)
{
    connector->is_closing = true;
    if (connector->watchdog)
        g_thread_join(connector->watchdog);
    connector_metrics_close(&connector->metrics);
    hotshelf_close(connector->servers.handle);
}

void connector_note_kafka_error(struct connector *connector, const char *cause)
{
    connector_count(&connector->metrics, COUNT_KAFKA_ERRORS, 1);
    cli_error(CLI_OK, "Kafka: %s", cause);
}

static void on_error(rd_kafka_t *client, int error, const char *cause, void *connector)
{
    (void)client, (void)error;
    connector_note_kafka_error(connector, cause);
}

/*
 * It is called on any thread. A failed connection is reported to on_error() as well, and the user
 * can do nothing about the warning that a setting of ours is experimental.
 */
static void on_log(const rd_kafka_t *client, int level, const char *facility, const char *text)
{
    (void)client;
    if (level != LOG_INFO && strcmp(facility, "FAIL") != 0 && !strstr(text, "gapless.guarantee is"))
        cli_error(CLI_OK, "Kafka: %s", text);
}

rd_kafka_conf_t *connector_conf(struct connector *connector, const struct kafka_setting *ours)
{
    g_ptr_array_insert(connector->settings, 0,
                       g_strconcat("bootstrap.servers=", connector->brokers, NULL));
    rd_kafka_conf_t *conf = settings_make(ours, connector->settings);
    rd_kafka_conf_set_opaque(conf, connector);
    rd_kafka_conf_set_error_cb(conf, on_error);
    rd_kafka_conf_set_log_cb(conf, on_log);
    return conf;
}

rd_kafka_t *connector_new_client(rd_kafka_type_t type, rd_kafka_conf_t *conf)
{
    char cause[512];
    rd_kafka_t *client = rd_kafka_new(type, conf, cause, sizeof cause);
    if (!client)
        exit(cli_error(CLI_UNUSABLE, "Kafka: %s", cause));
    return client;
}

void connector_note_trouble(struct connector *connector, const char *cause)
{
    connector_count(&connector->metrics, COUNT_SERVER_ERRORS, 1);
    connector_metrics_note_work(&connector->metrics, true, false);
    trouble_note(&connector->trouble, cause);
}
