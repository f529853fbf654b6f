#include "net/cli/cluster/cluster_main.h"

#include "net/cli/cluster/cluster_status.h"
#include "net/cli/cluster/region_promotion.h"
#include "net/cli/cluster/slot_mover.h"
#include "net/client/shards/routing.h"
#include "net/toolkit/errors.h"
#include "net/toolkit/target.h"

#include <glib.h>

static int run_action(struct router *router, const char *action, const char *shard,
                      struct promotion_consent consent)
{
    if (!router)
        return cli_error(CLI_FAILED, "that is no node of a sharded cluster; see serve --shard");
    if (router->map.count == 0 && router_refresh(router))
        return cli_error(CLI_FAILED, "%s", hotshelf_message(router->handle));
    if (strcmp(action, "status") == 0)
        return cluster_status_print(router);
    if (strcmp(action, "promote") == 0)
        return region_promote(router, consent);
    if (router->map.is_remote)
        return cli_error(CLI_FAILED,
                         "that node is a remote follower; slots move among the leaders");
    return shard ? slot_mover_drain(router, shard) : slot_mover_rebalance(router);
}

static int cluster(int argc, char **argv)
{
    static const struct option flags[] = {CLI_TARGET_FLAGS,
                                          {"confirm", no_argument, NULL, 'c'},
                                          {"lose-slots", no_argument, NULL, 'l'},
                                          {0}};
    struct promotion_consent consent = {0};
    struct cli_target target = {0};
    const char *action = NULL;
    const char *shard = NULL;
    while (optind < argc) {
        int flag = cli_next_option(&cli_cluster, argc, argv, flags);
        if (flag == 'c' || flag == 'l')
            *(flag == 'c' ? &consent.is_confirmed : &consent.loses_slots) = true;
        else if (flag >= 0)
            cli_target_option(&target, flag);
        else if (optind < argc && (!action || (!shard && strcmp(action, "drain") == 0)))
            *(action ? &shard : &action) = argv[optind++];
        else
            cli_expect_end(argc, argv);
    }
    if (!action ||
        (!shard &&
         !g_strv_contains((const char *[]){"status", "rebalance", "promote", NULL}, action)))
        return cli_error(CLI_UNUSABLE, "say what to do: status, rebalance, promote or drain SHARD");
    if ((consent.is_confirmed || consent.loses_slots) && strcmp(action, "promote") != 0)
        return cli_error(CLI_UNUSABLE, "--confirm and --lose-slots go only with promote");
    if (target.dir)
        return cli_error(CLI_UNUSABLE, "--attach reaches only one node; give --port or --nodes");
    hotshelf *handle = cli_target_route(&target, NULL);
    int status = run_action(routing_router(handle), action, shard, consent);
    hotshelf_close(handle);
    return status;
}

const struct subcommand cli_cluster = {
    "cluster",
    "Shows the shards of a sharded cluster, moves slots among them, or promotes a far region.",
    "hotshelf cluster status [OPTION]...\n"
    "       hotshelf cluster rebalance [OPTION]...\n"
    "       hotshelf cluster drain SHARD [OPTION]...\n"
    "       hotshelf cluster promote [--confirm] [--lose-slots] [OPTION]...\n"
    "  status          each shard's slots, leader, nodes and move\n"
    "  rebalance       give the shards that are not drained equal shares, moving as few as it can\n"
    "  drain           move all of a shard's slots to the others, and mark it to get no more;\n"
    "                  `hotshelf call --shard SHARD SHARD.DRAIN off` removes the mark\n"
    "  promote         on a remote follower: say what promoting its region may lose\n"
    "  --confirm       promote it, with every coupon paused; this needs the right admin\n"
    "  --lose-slots    do so even if a move has left slots whole on no shard; they become empty\n"
    "Any node will do:\n" CLI_TARGET_USAGE
    "Moving slots needs the right admin. It is safe to interrupt, and to run again.\n"
    "Exits 1 if a shard has no leader, a move keeps failing, a region cannot be promoted or it\n"
    "was interrupted, and 2 if no node could be reached.\n",
    cluster,
};
