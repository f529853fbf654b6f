/* SOURCE.APPLY, SOURCE.SEEK and SOURCE.DROP. */
#include "engine/domains/source/commands/nested.h"

#include "engine/core/shard.h"
#include "engine/sharding/sharding.h"

enum { TO = FROM + 1, APPLY_SLOTS };

static const struct param apply_params[] = {
    SOURCE_PARAM,
    PARTITION_PARAM,
    FROM_PARAM,
    [TO] = {OFFSET_PARAM("to"), .help = "The offset to go on from afterwards."},
    SLOTS_PARAMS(APPLY_SLOTS),
    {.name = "offset",
     NESTED_LIST,
     .syntax = "[offset count command argument...]...",
     .help = "The commands, each after its message's offset and the number of its own words.",
     .if_omitted = "the offset moves, and nothing else changes"},
};

static hotshelf_status apply(struct call *call)
{
    int64_t from = call->request->args[FROM].number;
    int64_t to = call->request->args[TO].number;
    if (to <= from)
        return REFUSE(call, HOTSHELF_INVALID, "to must be above from; to go back, use SOURCE.SEEK");
    hotshelf_status status = source_advance(call, APPLY_SLOTS, to);
    if (status || (status = nested_run(call, source_slots(call, APPLY_SLOTS), from, to)))
        return status;
    return reply_ok(call->reply);
}

const struct command source_apply = {
    .name = "SOURCE.APPLY",
    .opcode = 0x0701,
    .flags = COMMAND_WRITE | COMMAND_SAVEPOINT,
    .route = ROUTE_LOCAL,
    PARAMS(apply_params),
    .run = WRITER_ONLY(apply),
    .help =
        "Runs the commands of some messages and moves their partition's offset, all or nothing.",
    .example = "SOURCE.APPLY feed orders/0 0 2 0 4 ZINCRBY seen 1 north 1 4 ZINCRBY seen 1 south",
};

/* A move sends offsets only as they rise. */
static hotshelf_status await_move(struct call *call)
{
    const struct shard_state *shard = shard_of(&call->writer->state);
    return shard && shard->move.stage != MOVE_NONE ? sharding_stall_for_move(call) : HOTSHELF_OK;
}

enum { SEEK_OFFSET = PARTITION + 1 };

static const struct param seek_params[] = {
    SOURCE_PARAM,
    PARTITION_PARAM,
    [SEEK_OFFSET] = {OFFSET_PARAM("offset"),
                     .help = "The offset to go on from. Messages are skipped if it is later, and "
                             "applied again if it is earlier."},
};

static hotshelf_status seek(struct call *call)
{
    hotshelf_status status = await_move(call);
    if (status || (status = source_set_offset(call, call->request->args[SEEK_OFFSET].number)))
        return status;
    return reply_ok(call->reply);
}

const struct command source_seek = {
    .name = "SOURCE.SEEK",
    .opcode = 0x0702,
    .flags = COMMAND_WRITE | COMMAND_SAVEPOINT,
    .is_audited = true,
    .route = ROUTE_BROADCAST,
    PARAMS(seek_params),
    .run = WRITER_ONLY(seek),
    .help = "Sets a partition's offset, whatever it was.",
    .example = "SOURCE.SEEK feed orders/0 5000",
};

static const struct param drop_params[] = {SOURCE_PARAM};

static hotshelf_status drop(struct call *call)
{
    struct source_dropped fact = {call->request->args[SOURCE].text};
    hotshelf_status status = await_move(call);
    if (!status && source_named(&call->writer->state, fact.source))
        status = writer_emit(call, HEAP_DELETE, &source_dropped, &fact);
    else if (!status && !call->root->shard) /* another shard may have it */
        status = source_refuse_unknown(call);
    return status ? status : reply_ok(call->reply);
}

const struct command source_drop = {
    .name = "SOURCE.DROP",
    .opcode = 0x0703,
    .flags = COMMAND_WRITE,
    .is_audited = true,
    .route = ROUTE_BROADCAST,
    PARAMS(drop_params),
    .run = WRITER_ONLY(drop),
    .help = "Forgets a source, with its offsets and dead letters.",
    .example = "SOURCE.DROP feed",
};
