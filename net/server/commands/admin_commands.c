#include "net/server/commands/admin_commands.h"

#include "net/protocol/opcodes.h"
#include "net/server/session.h"
#include "net/server/session_call.h"

static hotshelf_status refuse_while_loading(struct call *call)
{
    const struct replication_hooks *replication = &call_server(call)->replication;
    return replication->status.refused_flags & COMMAND_READ
               ? replication->ops->refuse(replication->self, COMMAND_READ, call->refusal)
               : HOTSHELF_OK;
}

static hotshelf_status save(struct call *call)
{
    struct engine *engine = call_server(call)->engine;
    struct wait *wait = call->request->wait;
    if (!wait->resumed && refuse_while_loading(call))
        return HOTSHELF_LOADING;
    if (!wait->resumed)
        wait->subject = engine_request_checkpoint(engine);
    if (engine_checkpoints(engine).last_good_run >= wait->subject)
        return reply_ok(call->reply);
    if (engine_checkpoints(engine).runs >= wait->subject)
        return REFUSE(call, HOTSHELF_ERR, "%s", engine_checkpoints(engine).failure);
    return engine_await_tasks(engine, call);
}

const struct command admin_save = {
    .name = "SAVE",
    .opcode = OPCODE_SAVE,
    .flags = CONNECTION_FLAGS | COMMAND_ADMIN | COMMAND_NO_MULTI,
    .route = ROUTE_LOCAL,
    .run = save,
    .help = "Makes a checkpoint, and replies once it is durable. Other clients go on meanwhile.",
    .example = "SAVE",
};

static hotshelf_status save_in_background(struct call *call)
{
    size_t count = call->request->item_count;
    if (count > 1 || (count == 1 && !is_word(call_word(call, 0), "SCHEDULE")))
        return REFUSE(call, HOTSHELF_ERR, "syntax error");
    if (refuse_while_loading(call))
        return HOTSHELF_LOADING;
    struct engine *engine = call_server(call)->engine;
    struct session_savepoint *in_exec = call_session(call)->savepoint;
    if (in_exec)
        in_exec->wants_checkpoint = true;
    bool is_next =
        !in_exec && engine_request_checkpoint(engine) == engine_checkpoints(engine).runs + 1;
    reply_status(call->reply,
                 is_next ? "Background saving started" : "Background saving scheduled");
    return HOTSHELF_OK;
}

static const struct param bgsave_params[] = {
    {WORDS(0), .syntax = "[SCHEDULE]",
     .help = "`SCHEDULE` is accepted for Redis clients. With or without it, a checkpoint "
             "that cannot start yet is queued.",
     .if_omitted = "no difference"},
};

const struct command admin_bgsave = {
    .name = "BGSAVE",
    .opcode = OPCODE_BGSAVE,
    .flags = CONNECTION_FLAGS | COMMAND_ADMIN,
    .route = ROUTE_LOCAL,
    PARAMS(bgsave_params),
    .run = save_in_background,
    .help = "Asks for a checkpoint, and replies at once.",
    .example = "BGSAVE",
};

static hotshelf_status last_save(struct call *call)
{
    reply_integer(call->reply, call_server(call)->saved_ms / SECOND_MS);
    return HOTSHELF_OK;
}

const struct command admin_lastsave = {
    .name = "LASTSAVE",
    .opcode = OPCODE_LASTSAVE,
    .flags = CONNECTION_FLAGS,
    .route = ROUTE_LOCAL,
    .run = last_save,
    .help = "Replies the Unix time of the last checkpoint's end, or else of the server's start.",
    .example = "LASTSAVE",
};

static hotshelf_status accept_clock_step(struct call *call)
{
    struct server *server = call_server(call);
    reply_integer(call->reply, server->clock.step_ms);
    if (server->clock.step_ms == 0)
        return HOTSHELF_OK;
    wall_clock_accept_step(&server->clock, server->engine);
    server_read_clocks(server);
    notice_printf(server->options.notice, "the clock's step is accepted, and the time is %s",
                  date_text(engine_clock_ms(server->engine)).text);
    return HOTSHELF_OK;
}

const struct command admin_clock_accept = {
    .name = "CLOCK.ACCEPT",
    .opcode = OPCODE_CLOCK_ACCEPT,
    .flags = CONNECTION_FLAGS | COMMAND_ADMIN | COMMAND_NO_MULTI,
    .route = ROUTE_LOCAL,
    .run = accept_clock_step,
    .help = "Follows a step of this node's clock that was ignored. Replies it in milliseconds.",
    .example = "CLOCK.ACCEPT",
};
