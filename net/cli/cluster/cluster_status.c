#include "net/cli/cluster/cluster_status.h"

#include "net/cli/cluster/slot_plan.h"
#include "net/toolkit/decoded.h"
#include "net/toolkit/errors.h"

#include <glib.h>
#include <inttypes.h>
#include <stdio.h>

static void describe_move(GString *notes, const struct slot_map *map, const hotshelf_value *move)
{
    size_t peer = slot_map_find_number(map, decoded_integer(move, "peer"));
    struct bytes stage = decoded_text(move, "stage");
    g_string_append_printf(notes, "; slots %" PRId64 "-%" PRId64 " with %s: %.*s",
                           decoded_integer(move, "first"), decoded_integer(move, "last"),
                           peer == NO_SHARD ? "a new shard" : map->shards[peer].name,
                           (int)stage.size, stage.data);
}

/* Returns whether its leader has answered. */
static bool describe(GString *notes, struct router *router, size_t place)
{
    const struct mapped_shard *shard = &router->map.shards[place];
    if (place == router->map.catalog)
        g_string_append(notes, "; has the catalog");
    if (shard->is_drained)
        g_string_append(notes, shard->slot_count > 0 ? "; draining" : "; drained");
    if (!shard->leader.port)
        return false;
    if (router->map.is_remote)
        return true;
    const hotshelf_value *info;
    int result = router_call(router, place, "SHARD.INFO", NULL, 0, &info);
    const hotshelf_value *move = hotshelf_field(info, "move");
    if (result)
        g_string_append_printf(notes, "; %s", hotshelf_message(router->handle));
    else if (move && move->type == HOTSHELF_MAP)
        describe_move(notes, &router->map, move);
    return !router_may_pass(result);
}

int cluster_status_print(struct router *router)
{
    const struct slot_map *map = &router->map;
    int name_width = (int)strlen("shard");
    int leader_width = (int)strlen("leader");
    for (const struct mapped_shard *at = map->shards; at < map->shards + map->count; at++) {
        name_width = MAX(name_width, (int)strlen(at->name));
        leader_width = MAX(leader_width, (int)strlen(address_text(&at->leader).text));
    }
    printf("%-*s  slots  nodes  leader\n", name_width, "shard");
    int status = CLI_OK;
    for (size_t place = 0; place < map->count; place++) {
        const struct mapped_shard *shard = &map->shards[place];
        g_autoptr(GString) notes = g_string_new("");
        if (!describe(notes, router, place) && slot_map_is_in_use(map, place))
            status = CLI_FAILED;
        printf("%-*s  %5" PRIu32 "  %5zu  %-*s%s%s\n", name_width, shard->name, shard->slot_count,
               shard->running_nodes, notes->len > 0 ? leader_width : 0,
               shard->leader.port ? address_text(&shard->leader).text : "none",
               notes->len > 0 ? "  " : "", notes->str + (notes->len > 0 ? strlen("; ") : 0));
    }
    struct slot_plan plan = slot_plan_make(map, NO_SHARD);
    if (map->is_remote)
        puts("these are remote followers, and a shard's leader here is the one that is read from");
    else if (plan.slots_left > 0)
        printf("a rebalance would move %" PRIu32 " slots\n", plan.slots_left);
    fflush(stdout);
    return status ? cli_error(status, "not every shard has a leader that answers") : CLI_OK;
}
