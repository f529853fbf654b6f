/* The connectors are programs of their own, so that the server need not link their libraries. */
#include "net/cli/cli.h"

#include <errno.h>
#include <glib.h>
#include <unistd.h>

char *cli_connector_path(const char *subcommand)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(self ? self : "");
    return g_strconcat(folder, "/hotshelf-", subcommand, NULL);
}

static int launch(int argc, char **argv)
{
    (void)argc;
    g_autofree char *program = cli_connector_path(argv[0]);
    argv[0] = program;
    execv(program, argv);
    return cli_error(CLI_UNUSABLE, "cannot run %s: %s", program, strerror(errno));
}

const struct subcommand cli_kafka = {
    "kafka",
    "Applies a Kafka topic's messages exactly once, or sends events to a topic.",
    .run = launch,
};

const struct subcommand cli_sql = {
    "sql",
    "Mirrors and archives the data in SQLite, PostgreSQL or MySQL, and restores from there.",
    .run = launch,
};
