/* The subcommands of the hotshelf program, and the headers that most of them need. */
#pragma once

#include "net/toolkit/errors.h"
#include "net/toolkit/options.h"
#include "net/toolkit/process.h"
#include "net/toolkit/target.h"

#include <stdio.h>

#define CLI_DEFAULT_DIR "hotshelf-data"

extern const struct subcommand cli_serve, cli_call, cli_help, cli_demo, cli_console, cli_events,
    cli_import, cli_export, cli_kafka, cli_sql, cli_check, cli_backup, cli_tenant, cli_relay,
    cli_image;

/* Of the program that runs `kafka` or `sql`, for g_free(). */
char *cli_connector_path(const char *subcommand);
