/* The read by which an export or a backup learns whose data it has. It is not in the table. */
#include "engine/core/shard.h"
#include "engine/domains/shard/shard_commands.h"

static hotshelf_status export_place(struct call *call)
{
    if (!call->root->shard) {
        reply_null(call->reply);
        return HOTSHELF_OK;
    }
    struct shard shard_copy;
    struct shard_tables tables_copy;
    const struct shard *shard =
        view_fetch(call->view, call->root->shard, sizeof shard_copy, &shard_copy);
    const struct shard_tables *tables =
        view_fetch(call->view, shard->tables, sizeof tables_copy, &tables_copy);
    reply_map(call->reply, 4);
    reply_field_integer(call->reply, "cluster", shard->state.cluster);
    reply_field_integer(call->reply, "number", shard->state.number);
    reply_field_integer(call->reply, "catalog", shard->state.catalog_number);
    reply_field_text(call->reply, "slots",
                     (struct bytes){(const char *)&tables->slots, sizeof tables->slots});
    return HOTSHELF_OK;
}

const struct command shard_export_place = {
    .name = "export place",
    .flags = COMMAND_READ,
    .run = export_place,
};
