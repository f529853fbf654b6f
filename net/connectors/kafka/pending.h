/* A message that has commands, or that is to be a dead letter, and is not yet known to be stored.
 */
#pragma once

#include "engine/values/hash_slot.h"
#include "net/connectors/mapping/translator.h"

#include <librdkafka/rdkafka.h>

struct pending {
    int64_t offset;         /* in its backlog. Unless it is being replayed, that is the message's */
    struct message message; /* as a map sees it */
    rd_kafka_message_t *own;  /* optional: what holds the message's bytes */
    char *reason;             /* if all of it is to be a dead letter */
    struct slot_range wanted; /* the commands of other slots are not this one's business */
    uint32_t count, size;     /* of the commands */
    uint16_t *slots;          /* each command's; null unless the server is sharded */
    char commands[];
};

/* With what the translator has just made of the message. It takes `own` over. */
struct pending *pending_new(const struct message *message, rd_kafka_message_t *own,
                            const struct translator *translator, enum translation translation,
                            bool is_sharded);
void pending_free(struct pending *pending);

/*
 * Finds each command's slot. If some command has none, it returns why, and the whole message is to
 * be a dead letter.
 */
hotshelf_status pending_route(struct pending *pending, const struct map *map, GArray *scratch);

/* Whether those slots have a part of it. A whole dead letter is the catalog's. */
bool pending_is_in(const struct pending *pending, struct slot_range slots);

/* Whether those slots have its first part, by which it is counted. */
bool pending_begins_in(const struct pending *pending, struct slot_range slots);

/* Spells its commands of those slots as SOURCE.APPLY takes them, and returns the end of them. */
hotshelf_value *pending_put(const struct pending *pending, struct slot_range slots,
                            hotshelf_value *values);

/* The slots that are both among those and wanted. */
struct slot_range pending_part(const struct pending *pending, struct slot_range slots);

/* A hash of the slots of its commands outside those, which is zero if there are none. */
uint32_t pending_mark_others(const struct pending *pending, struct slot_range slots);
