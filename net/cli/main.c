#include "net/cli/cli.h"

#include "engine/values/status.h"
#include "net/cli/cluster/cluster_main.h"

static const struct subcommand *const subcommands[] = {
    &cli_serve,   &cli_call,   &cli_help,  &cli_demo, &cli_console, &cli_events,
    &cli_import,  &cli_export, &cli_kafka, &cli_sql,  &cli_check,   &cli_backup,
    &cli_cluster, &cli_tenant, &cli_relay, &cli_image};

static void print_usage(FILE *to)
{
    fputs("usage: hotshelf SUBCOMMAND [--help]\n       hotshelf --version\n\n", to);
    for (size_t i = 0; i < COUNT_OF(subcommands); i++)
        fprintf(to, "  %-8s %s\n", subcommands[i]->name, subcommands[i]->summary);
    fputs("\nTo look around, run serve, demo and console, each in a terminal of its own.\n", to);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_usage(stderr);
        return CLI_UNUSABLE;
    }
    for (size_t i = 0; i < COUNT_OF(subcommands); i++)
        if (strcmp(argv[1], subcommands[i]->name) == 0)
            return subcommands[i]->run(argc - 1, argv + 1);
    if (strcmp(argv[1], "--version") == 0)
        printf("hotshelf %s\n", hotshelf_version());
    else if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)
        print_usage(stdout);
    else
        return cli_error(CLI_UNUSABLE, "there is no subcommand %s; see hotshelf --help",
                         QUOTE(bytes_of(argv[1])));
    return CLI_OK;
}
