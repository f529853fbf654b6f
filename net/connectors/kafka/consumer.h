/*
 * Kafka's side of `kafka in`: a member of the consumer group, which fills the sink's backlogs. Each
 * partition that it is given starts at the server's offset. The offsets that it commits to Kafka
 * are only for lag monitors.
 */
#pragma once

#include "net/connectors/kafka/sink.h"

struct consumer {
    struct connector *connector;
    struct sink *sink;
    rd_kafka_conf_t *conf;
    rd_kafka_t *client;
    struct translator translator;
    struct backlog *latest; /* to have had a message, or null */
    bool was_busy;          /* the last fetch left messages in librdkafka's queue */
    /* To read from other offsets, it leaves the group and joins again. That is rare, and needs no
     * care for the messages that librdkafka has already fetched. */
    bool must_rejoin;
};

/* Opening only checks the settings. It must have joined before any other call. */
void consumer_open(struct consumer *consumer, struct sink *sink);
void consumer_join(struct consumer *consumer);
void consumer_rejoin(struct consumer *consumer);
void consumer_close(struct consumer *consumer);

/* Takes some messages, waiting so long for the first. Returns how many. */
size_t consumer_fetch(struct consumer *consumer, int wait_ms);

/* Commits the confirmed offsets, without waiting, and measures the lag. */
void consumer_report(struct consumer *consumer);
