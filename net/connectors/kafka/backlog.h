/*
 * The messages of one partition that have been fetched and translated, and are not yet known to be
 * applied. They are kept so that they can be sent again without a seek in Kafka.
 *
 *     stored <= sent <= fetched
 *
 * Only the server's offset decides what is applied. A request names the offset that it goes on
 * from, so one that is late, doubled or out of order is refused, and no number here need be right
 * for the data to be.
 */
#pragma once

#include "net/connectors/mapping/translator.h"

#include <librdkafka/rdkafka.h>

#define BACKLOG_REQUEST_MESSAGES 512 /* about 2 ms of the server's time */

/* A message that has commands, or that is to be a dead letter. */
struct pending {
    struct pending *next;
    rd_kafka_message_t *message;
    char *reason; /* for a dead letter */
    uint32_t values, size;
    char commands[];
};

/* What some backlogs hold. */
struct backlog_totals {
    size_t messages, bytes;
};

struct backlog {
    char *topic, *name; /* the latter is the partition's in the server */
    int32_t partition;
    int64_t stored, sent, fetched; /* each is an offset to go on from */
    struct pending *first, *unsent, **end;
    struct backlog_totals own;
    struct backlog_totals *totals; /* of all that are not paused */
    uint32_t request_messages;     /* the most in one. It falls at a refusal, and then doubles */
    uint32_t requests;             /* in flight */
    bool has_failed;               /* one of those has, so the others will too */
    /* While its first message is refused for a cause of its own, the other partitions go on. */
    int64_t waiting_since_ms, retry_ms; /* or zeros */
    bool is_paused;                     /* in librdkafka */
    struct resends resends;
};

struct backlog *backlog_new(const char *topic, int32_t partition, struct backlog_totals *totals);
void backlog_free(struct backlog *backlog);

/* Takes the message over, with what the translator has just made of it. */
void backlog_add(struct backlog *backlog, rd_kafka_message_t *message,
                 const struct translator *translator, enum translation translation);

/* The server is known to be at that offset, which is not below `stored`. */
void backlog_confirm(struct backlog *backlog, int64_t offset);

/* Has all that is not confirmed sent again. */
void backlog_rewind(struct backlog *backlog);

void backlog_set_paused(struct backlog *backlog, bool is_paused);
void backlog_drop_first(struct backlog *backlog);

/* What a map sees of a message. */
struct message backlog_message(const struct backlog *backlog, const rd_kafka_message_t *message);
