#include "net/cli/cli.h"
#include "net/relay/relay.h"

static int relay(int argc, char **argv)
{
    cli_next_option(&cli_relay, argc, argv, (const struct option[]){{0}});
    cli_expect_end(argc, argv);
    struct failure failure;
    relay_run(&failure);
    return cli_error(CLI_UNUSABLE, "%s", failure.text);
}

const struct subcommand cli_relay = {
    "relay",
    "Streams the log to followers. A server with --relay-port starts it by itself.",
    "hotshelf relay\n",
    relay,
};
