/* What the parts of a restore share: turning rows into commands, and sending those. */
#pragma once

#include "net/connectors/sql/shards.h"
#include "net/toolkit/pipeline.h"

#define LIVE "WHERE removed_at IS NULL"

struct restorer {
    struct mirror *mirror;
    struct pipeline pipeline;
    GArray *args;        /* of the command in hand */
    GStringChunk *texts; /* for those */
    int64_t now_ms;      /* on the server, or on the shard whose clock is the slowest */
    int64_t counts[TABLES];
    int64_t refused;
};

void restorer_init(struct restorer *restorer, struct mirror *mirror);
void restorer_free(struct restorer *restorer);

/* These add arguments to the command in hand. */
void restorer_add(struct restorer *restorer, const hotshelf_value *values, size_t count);
#define ADD(restorer, ...) restorer_add(restorer, DATABASE_VALUES(__VA_ARGS__))
hotshelf_value restorer_duration(struct restorer *restorer, int64_t duration_ms);

/* Each column that has a keyword and a value. */
void restorer_add_options(struct restorer *restorer, const struct table *table,
                          const hotshelf_value *row);

/* Sends it. A refusal is reported and counted, and only a lost or full server makes these fail. */
bool restorer_send(struct restorer *restorer, const char *command);
bool restorer_drain(struct restorer *restorer);
#define SEND(restorer, command, ...) (ADD(restorer, __VA_ARGS__), restorer_send(restorer, command))

/* Reports and counts what has not been restored. */
void restorer_refuse(struct restorer *restorer, struct bytes cause);

/* Passes a table's rows to `take`, whose context is `context`, and counts them. */
bool restorer_read(struct restorer *restorer, size_t table, const struct clause *clause,
                   row_taker *take, void *context);

static inline bool restorer_is(const hotshelf_value *value, const char *word)
{
    return bytes_equal(decoded_bytes(value), bytes_of(word));
}

/* Coupons stay paused. The second resumes those that were running. */
bool restore_coupons(struct restorer *restorer);
bool restore_resume_coupons(struct restorer *restorer);
bool restore_boards(struct restorer *restorer);
