/* SOURCE.APPLY, SOURCE.SEEK and SOURCE.DROP. */
#include "engine/domains/source/commands/nested.h"

enum { TO = FROM + 1 };

static const struct param apply_params[] = {
    SOURCE_PARAM,
    PARTITION_PARAM,
    FROM_PARAM,
    [TO] = {OFFSET_PARAM("to"), .help = "The offset to go on from afterwards."},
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
    hotshelf_status status = source_expect_offset(call);
    if (status || (status = source_move_offset(call, to)) || (status = nested_run(call, from, to)))
        return status;
    return reply_ok(call->reply);
}

const struct command source_apply = {
    .name = "SOURCE.APPLY",
    .opcode = 0x0701,
    .flags = COMMAND_WRITE | COMMAND_SAVEPOINT,
    .is_unsharded = true,
    .route = ROUTE_LOCAL,
    PARAMS(apply_params),
    .run = WRITER_ONLY(apply),
    .help =
        "Runs the commands of some messages and moves their partition's offset, all or nothing.",
    .example = "SOURCE.APPLY feed orders/0 0 2 0 4 ZINCRBY seen 1 north 1 4 ZINCRBY seen 1 south",
};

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
    hotshelf_status status = source_move_offset(call, call->request->args[SEEK_OFFSET].number);
    return status ? status : reply_ok(call->reply);
}

const struct command source_seek = {
    .name = "SOURCE.SEEK",
    .opcode = 0x0702,
    .flags = COMMAND_WRITE | COMMAND_SAVEPOINT,
    .is_audited = true,
    .is_unsharded = true,
    .route = ROUTE_LOCAL,
    PARAMS(seek_params),
    .run = WRITER_ONLY(seek),
    .help = "Sets a partition's offset, whatever it was.",
    .example = "SOURCE.SEEK feed orders/0 5000",
};

static const struct param drop_params[] = {SOURCE_PARAM};

static hotshelf_status drop(struct call *call)
{
    struct source_dropped fact = {call->request->args[SOURCE].text};
    if (!source_named(&call->writer->state, fact.source))
        return source_refuse_unknown(call);
    hotshelf_status status = writer_emit(call, HEAP_DELETE, &source_dropped, &fact);
    return status ? status : reply_ok(call->reply);
}

const struct command source_drop = {
    .name = "SOURCE.DROP",
    .opcode = 0x0703,
    .flags = COMMAND_WRITE,
    .is_audited = true,
    .route = ROUTE_LOCAL,
    PARAMS(drop_params),
    .run = WRITER_ONLY(drop),
    .help = "Forgets a source, with its offsets and dead letters.",
    .example = "SOURCE.DROP feed",
};
