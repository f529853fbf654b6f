/* What hotshelf-sql can be asked to do. Each returns the exit status. */
#pragma once

#include "net/connectors/sql/mirror.h"
#include "net/toolkit/metrics_endpoint.h"

#define SYNC_INTERVAL_MS (60 * SECOND_MS)

struct sync_options {
    bool is_once, recopies;
    int64_t interval_ms;
    struct metrics_endpoint metrics;
};

int sql_sync(struct mirror *mirror, const struct sync_options *options);
int sql_verify(struct mirror *mirror);
int sql_restore(struct mirror *mirror, bool is_complete);

/* With no `board`, the name is a user's. */
int sql_history(struct mirror *mirror, const char *board, const char *name, bool as_json);

/* Prints a query's rows as JSON Lines, which is how `hotshelf import` gets them. */
int sql_query(struct database *database, const char *query);
