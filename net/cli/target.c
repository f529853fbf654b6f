/* The options by which a subcommand is told where the server is. */
#include "net/cli/cli.h"
#include "net/server/server.h"

#include <stdlib.h>

bool cli_target_option(struct cli_target *target, int flag)
{
    if (flag == CLI_FLAG_HOST)
        target->host = optarg;
    else if (flag == CLI_FLAG_PORT)
        target->port = (uint16_t)cli_integer("--port", 1, UINT16_MAX);
    else if (flag == CLI_FLAG_ATTACH)
        target->dir = optarg;
    else if (flag == CLI_FLAG_TENANT)
        target->tenant = optarg;
    else if (flag == CLI_FLAG_REQUIRE_LIVE)
        target->require_live = true;
    return flag >= CLI_FLAG_HOST;
}

hotshelf *cli_target_open(const struct cli_target *target)
{
    if (target->dir && (target->host || target->port))
        exit(cli_error(CLI_UNUSABLE, "--attach cannot go with --host or --port"));
    hotshelf_options options = HOTSHELF_OPTIONS_INIT;
    options.require_live = target->require_live;
    options.tenant = target->tenant;
    /* Not from a flag, which any user could see in the list of processes. */
    options.token = target->tenant ? getenv("HOTSHELF_TOKEN") : NULL;
    if (options.tenant && !options.token)
        exit(cli_error(CLI_UNUSABLE, "--tenant needs its token in HOTSHELF_TOKEN"));
    hotshelf *handle;
    int error = target->dir
                    ? hotshelf_attach(&handle, target->dir, &options)
                    : hotshelf_connect(&handle, target->host ? target->host : SERVER_LOOPBACK,
                                       target->port ? target->port : CLI_DEFAULT_PORT, &options);
    if (!error)
        return handle;
    cli_error(CLI_UNUSABLE, "%s", hotshelf_message(handle));
    hotshelf_close(handle);
    exit(CLI_UNUSABLE);
}
