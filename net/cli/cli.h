/* The subcommands of the hotshelf program, and the headers that most of them need. */
#pragma once

#include "engine/values/hash_slot.h"
#include "net/toolkit/errors.h"
#include "net/toolkit/options.h"
#include "net/toolkit/process.h"
#include "net/toolkit/target.h"

#include <stdio.h>
#include <stdlib.h>

#define CLI_DEFAULT_DIR "hotshelf-data"

/* Of a --dir that may be given once for each shard. */
struct cli_dirs {
    const char *each[SHARDS_MAX];
    size_t count;
};

static inline void cli_dirs_add(struct cli_dirs *dirs, const char *dir)
{
    if (dirs->count == SHARDS_MAX)
        exit(cli_error(CLI_UNUSABLE, "a cluster has %d shards at most", SHARDS_MAX));
    dirs->each[dirs->count++] = dir;
}

extern const struct subcommand cli_serve, cli_call, cli_help, cli_demo, cli_console, cli_events,
    cli_import, cli_export, cli_kafka, cli_sql, cli_check, cli_backup, cli_tenant, cli_relay,
    cli_image;

/* Of the program that runs `kafka` or `sql`, for g_free(). */
char *cli_connector_path(const char *subcommand);
