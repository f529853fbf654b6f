/* One run of hotshelf-kafka: its options, its handle to the server, and what both directions share.
 */
#pragma once

#include "net/connectors/kafka/connector_metrics.h"
#include "net/connectors/kafka/servers.h"
#include "net/connectors/kafka/settings.h"
#include "net/connectors/mapping/map_file.h"
#include "net/toolkit/errors.h"
#include "net/toolkit/target.h"
#include "net/toolkit/trouble.h"

#include <signal.h>

#define CONNECTOR_TICK_MS 1000 /* how often lag is measured and offsets are committed */
#define CONNECTOR_STOP_MS 5000 /* from when it is to stop until the process ends, at most */
#define LETTER_ID_GIVEN_MAX INT32_MAX

struct connector {
    struct cli_target target;
    const char *brokers, *name;
    GPtrArray *topics, *settings;
    struct map *map;
    int64_t resend_window;
    uint64_t retried, ignored; /* a bit for each hotshelf_status */

    struct servers servers;
    void *owner; /* for librdkafka's callbacks */
    const volatile sig_atomic_t *stopping;
    _Atomic int status; /* the exit status, once it has to stop for a fault */
    GThread *watchdog;
    atomic_bool is_closing;
    struct connector_metrics metrics;
    struct trouble trouble;
};

static inline bool connector_goes_on(const struct connector *connector)
{
    return !*connector->stopping && !connector->status;
}

/* Connects to the server, and checks that the map can work there; or exits. */
void connector_connect(struct connector *connector);

/* The same for one that goes on running, which also serves the metrics. */
void connector_open(struct connector *connector);

/* With no reply owed: stops the connector if its server has become a shard since it began. */
void connector_check_unsharded(struct connector *connector);

static inline const char *connector_message(const struct connector *connector)
{
    return hotshelf_message(connector->servers.handle);
}

/* Whether or not it has been opened. */
void connector_close(struct connector *connector);

/* With `ours`, the user's settings, and callbacks that report errors. The opaque is the connector.
 */
rd_kafka_conf_t *connector_conf(struct connector *connector, const struct kafka_setting *ours);

/* Takes `conf` over. Exits if that fails, as for a certificate that cannot be read. */
rd_kafka_t *connector_new_client(rd_kafka_type_t type, rd_kafka_conf_t *conf);

/* The server has failed or refused, and may not next time. Says so once, and pauses. */
void connector_note_trouble(struct connector *connector, const char *cause);

void connector_note_kafka_error(struct connector *connector, const char *cause);

/* Each subcommand. They return the exit status. */
int kafka_in(struct connector *connector);
int kafka_out(struct connector *connector, const char *events);
int kafka_dry_run(const struct connector *connector, const char *key);
int kafka_letters(struct connector *connector, const char *shard);
int kafka_replay(struct connector *connector, const char *shard, const GArray *ids, bool is_whole);
