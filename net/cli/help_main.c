#include "net/cli/cli.h"
#include "net/cli/terminal/command_help.h"
#include "net/cli/terminal/command_json.h"
#include "net/node/connection_table.h"

static int refuse_topic(const struct command_table *table, struct bytes topic)
{
    const struct command *nearest = command_table_nearest(table, topic);
    if (nearest)
        return cli_error(CLI_UNUSABLE, "there is no command or group %s; did you mean %s?",
                         QUOTE(topic), nearest->name);
    return cli_error(CLI_UNUSABLE,
                     "there is no command or group %s; for a subcommand, add --help to it",
                     QUOTE(topic));
}

static int help(int argc, char **argv)
{
    static const struct option flags[] = {
        {"markdown", no_argument, NULL, 'm'}, {"json", no_argument, NULL, 'j'}, {0}};
    int format = 0;
    for (int flag; (flag = cli_next_option(&cli_help, argc, argv, flags)) >= 0;)
        format = flag;
    const char *topic = optind < argc && !format ? argv[optind++] : NULL;
    cli_expect_end(argc, argv);
    struct command_table table;
    connection_table_init(&table);
    if (format == 'm')
        command_help_print_reference(&table);
    else if (format == 'j')
        command_json_print(&table);
    else if (!command_help_print(&table, topic))
        return refuse_topic(&table, bytes_of(topic ? topic : ""));
    return CLI_OK;
}

const struct subcommand cli_help = {
    "help",
    "Describes the commands that a server takes. It needs no server.",
    "hotshelf help [GROUP | COMMAND | --markdown | --json]\n"
    "  --markdown  the whole reference\n"
    "  --json      every command's arguments, and the words of refusals, for programs\n"
    "For a command, it gives the syntax, each argument's meaning and default, and an example.\n",
    help,
};
