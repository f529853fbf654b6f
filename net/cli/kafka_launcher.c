/* `hotshelf kafka` is a program of its own, so that the server need not link librdkafka. */
#include "net/cli/cli.h"

#include <errno.h>
#include <glib.h>
#include <unistd.h>

static int launch(int argc, char **argv)
{
    (void)argc;
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(self ? self : "");
    g_autofree char *program = g_build_filename(folder, "hotshelf-kafka", NULL);
    argv[0] = program;
    execv(program, argv);
    return cli_error(CLI_UNUSABLE, "cannot run %s: %s", program, strerror(errno));
}

const struct subcommand cli_kafka = {
    "kafka",
    "Applies a Kafka topic's messages exactly once, or sends events to a topic.",
    .run = launch,
};
