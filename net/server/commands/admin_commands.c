/* SAVE, BGSAVE and LASTSAVE, and the news of a checkpoint's end. */
#include "net/server/commands/admin_commands.h"

#include "net/io/time.h"
#include "net/server/connection_commands.h"

void saving_note(struct server *server)
{
    struct checkpoint_status status = engine_checkpoints(server->engine);
    if (status.runs == server->checkpoint_runs)
        return;
    server->checkpoint_runs = status.runs;
    if (status.last_good_run == status.runs)
        server->saved_ms = time_wall_ms();
    else if (!engine_is_abandoned(server->engine))
        server_notice(server, "%s", status.failure);
}

static hotshelf_status refuse_while_loading(struct call *call)
{
    const struct server *server = connection_session(call)->server;
    return server->replication.refused_flags & COMMAND_READ
               ? refusals_explain(server, COMMAND_READ, call->refusal)
               : HOTSHELF_OK;
}

static hotshelf_status save(struct call *call)
{
    struct engine *engine = connection_session(call)->server->engine;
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

const struct command saving_save = {
    .name = "SAVE",
    .opcode = 0x0010,
    .flags = CONNECTION_FLAGS | COMMAND_ADMIN | COMMAND_NO_MULTI,
    .route = ROUTE_LOCAL,
    .run = save,
    .help = "Makes a checkpoint, and replies once it is durable. Other clients go on meanwhile.",
};

static hotshelf_status save_in_background(struct call *call)
{
    size_t count = call->request->item_count;
    if (count > 1 || (count == 1 && !is_word(connection_word(call, 0), "SCHEDULE")))
        return REFUSE(call, HOTSHELF_ERR, "syntax error");
    if (refuse_while_loading(call))
        return HOTSHELF_LOADING;
    struct engine *engine = connection_session(call)->server->engine;
    struct transaction *transaction = &connection_session(call)->transaction;
    transaction->saves = transaction->runs;
    bool is_next = !transaction->runs &&
                   engine_request_checkpoint(engine) == engine_checkpoints(engine).runs + 1;
    reply_status(call->reply,
                 is_next ? "Background saving started" : "Background saving scheduled");
    return HOTSHELF_OK;
}

static const struct param any_words[] = {{WORDS(0), .syntax = "[SCHEDULE]"}};

const struct command saving_bgsave = {
    .name = "BGSAVE",
    .opcode = 0x0011,
    .flags = CONNECTION_FLAGS | COMMAND_ADMIN,
    .route = ROUTE_LOCAL,
    PARAMS(any_words),
    .run = save_in_background,
    .help = "Asks for a checkpoint, and replies at once.",
};

static hotshelf_status last_save(struct call *call)
{
    reply_integer(call->reply, connection_session(call)->server->saved_ms / SECOND_MS);
    return HOTSHELF_OK;
}

const struct command saving_lastsave = {
    .name = "LASTSAVE",
    .opcode = 0x0012,
    .flags = CONNECTION_FLAGS,
    .route = ROUTE_LOCAL,
    .run = last_save,
    .help = "Replies the Unix time of the last checkpoint's end, or else of the server's start.",
};
