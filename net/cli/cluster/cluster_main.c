#include "net/cli/cluster/cluster_main.h"

#include "net/cli/cluster/cluster_status.h"
#include "net/cli/cluster/slot_mover.h"
#include "net/client/shards/routing.h"
#include "net/toolkit/errors.h"
#include "net/toolkit/target.h"

static int run_action(struct router *router, const char *action, const char *shard)
{
    if (!router)
        return cli_error(CLI_FAILED, "that is no node of a sharded cluster; see serve --shard");
    if (router->map.count == 0 && router_refresh(router))
        return cli_error(CLI_FAILED, "%s", hotshelf_message(router->handle));
    return strcmp(action, "status") == 0 ? cluster_status_print(router)
           : shard                       ? slot_mover_drain(router, shard)
                                         : slot_mover_rebalance(router);
}

static int cluster(int argc, char **argv)
{
    static const struct option flags[] = {CLI_TARGET_FLAGS, {0}};
    struct cli_target target = {0};
    const char *action = NULL;
    const char *shard = NULL;
    while (optind < argc) {
        int flag = cli_next_option(&cli_cluster, argc, argv, flags);
        if (flag >= 0)
            cli_target_option(&target, flag);
        else if (optind < argc && (!action || (!shard && strcmp(action, "drain") == 0)))
            *(action ? &shard : &action) = argv[optind++];
        else
            cli_expect_end(argc, argv);
    }
    if (!action || (!shard && strcmp(action, "status") != 0 && strcmp(action, "rebalance") != 0))
        return cli_error(CLI_UNUSABLE, "say what to do: status, rebalance or drain SHARD");
    if (target.dir)
        return cli_error(CLI_UNUSABLE, "--attach reaches only one node; give --port or --nodes");
    hotshelf *handle = cli_target_route(&target, NULL);
    int status = run_action(routing_router(handle), action, shard);
    hotshelf_close(handle);
    return status;
}

const struct subcommand cli_cluster = {
    "cluster",
    "Shows the shards of a sharded cluster, or moves slots among them while it serves.",
    "hotshelf cluster status [OPTION]...\n"
    "       hotshelf cluster rebalance [OPTION]...\n"
    "       hotshelf cluster drain SHARD [OPTION]...\n"
    "  status          each shard's slots, leader, nodes and move\n"
    "  rebalance       give the shards that are not drained equal shares, moving as few as it can\n"
    "  drain           move all of a shard's slots to the others, and mark it to get no more;\n"
    "                  `hotshelf call --shard SHARD SHARD.DRAIN off` removes the mark\n"
    "Any node will do:\n" CLI_TARGET_USAGE
    "Moving slots needs the right admin. It is safe to interrupt, and to run again.\n"
    "Exits 1 if a shard has no leader, a move keeps failing or it was interrupted, and 2 if no\n"
    "node could be reached.\n",
    cluster,
};
