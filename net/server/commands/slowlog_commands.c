#include "net/server/commands/slowlog_commands.h"

#include "net/protocol/opcodes.h"
#include "net/server/session.h"
#include "net/server/session_call.h"

#define GET_DEFAULT_COUNT 10

hotshelf_status slowlog_set_controls(struct call *call, struct slowlog_controls controls)
{
    struct slowlog *log = &call_server(call)->slowlog;
    /* Entries that an earlier command of this EXEC has removed must not come back. */
    controls.first_id = MAX(controls.first_id, log->next_id - slowlog_length(log));
    log->controls = controls;
    if (!call_session(call)->savepoint)
        slowlog_trim(log);
    return reply_ok(call->reply);
}

static hotshelf_status get(struct call *call)
{
    int64_t count = GET_DEFAULT_COUNT;
    if (call->request->item_count > 1 &&
        (!value_integer(&call->request->items[1], &count) || count < -1))
        return REFUSE(call, HOTSHELF_ERR, "count should be greater than or equal to -1");
    slowlog_reply(&call_server(call)->slowlog, count == -1 ? INT64_MAX : count, call->reply);
    return HOTSHELF_OK;
}

static hotshelf_status reset(struct call *call)
{
    const struct slowlog *log = &call_server(call)->slowlog;
    struct slowlog_controls controls = log->controls;
    controls.first_id = log->next_id;
    return slowlog_set_controls(call, controls);
}

static hotshelf_status help(struct call *call)
{
    static const char *const lines[] = {
        "SLOWLOG <subcommand>. Subcommands are:",
        "GET [<count>]",
        "    Replies the newest entries: 10, or <count>, or all for -1. Each has an id,",
        "    a Unix time, a duration in microseconds, the command's words, and the",
        "    client's address and name.",
        "LEN",
        "    Replies how many entries there are.",
        "RESET",
        "    Removes all entries.",
        "HELP",
        "    Replies this text.",
    };
    reply_list(call->reply, COUNT_OF(lines));
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        reply_status(call->reply, lines[i]);
    return HOTSHELF_OK;
}

static hotshelf_status slowlog(struct call *call)
{
    if (call->request->items[0].type != HOTSHELF_BYTES)
        return REFUSE(call, HOTSHELF_ERR, "syntax error");
    struct bytes verb = call_word(call, 0);
    size_t count = call->request->item_count;
    if (count <= 2 && is_word(verb, "GET"))
        return get(call);
    if (count == 1 && is_word(verb, "RESET"))
        return reset(call);
    if (count == 1 && is_word(verb, "HELP"))
        return help(call);
    if (count != 1 || !is_word(verb, "LEN"))
        return call_refuse_subcommand(call);
    reply_integer(call->reply, slowlog_length(&call_server(call)->slowlog));
    return HOTSHELF_OK;
}

/* Not plain words, since the binary protocol may send the count as an integer. */
static const struct param slowlog_column[] = {{.name = "argument", .type = PARAM_ANY}};

static const struct param slowlog_params[] = {
    {.type = PARAM_LIST,
     .min = 1,
     COLUMNS(slowlog_column),
     .help = "`GET [count]` replies the newest entries: 10, or `count`, or all for -1. "
             "Each has an id, a Unix time, a duration in microseconds, the command's "
             "words, and the client's address and name. `LEN` replies how many entries "
             "there are, `RESET` removes them, and `HELP` lists these subcommands."},
};

const struct command slowlog_command = {
    .name = "SLOWLOG",
    .opcode = OPCODE_SLOWLOG,
    .flags = CONNECTION_FLAGS | COMMAND_ADMIN,
    .route = ROUTE_LOCAL,
    PARAMS(slowlog_params),
    .run = slowlog,
    .help = "GET, LEN, RESET or HELP: the latest commands that ran for long on this node.",
    .example = "SLOWLOG GET 5",
};
