/* SAVE, BGSAVE and LASTSAVE, and the news of a checkpoint's end. */
#include "net/server/saving.h"

#include "net/io/time.h"
#include "net/server/connection_commands.h"

void saving_note(struct server *server)
{
    const struct checkpointer *checkpointer = &server->engine.checkpointer;
    if (checkpointer->runs == server->checkpoint_runs)
        return;
    server->checkpoint_runs = checkpointer->runs;
    if (checkpointer->last_good_run == checkpointer->runs)
        server->saved_ms = time_wall_ms();
    else if (!checkpointer->abandoned)
        server_notice(server, "%s", checkpointer->failure.text);
}

static struct checkpointer *checkpointer_of(struct call *call)
{
    return &connection_session(call)->server->engine.checkpointer;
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
    struct checkpointer *checkpointer = checkpointer_of(call);
    struct wait *wait = call->request->wait;
    if (!wait->resumed && refuse_while_loading(call))
        return HOTSHELF_LOADING;
    if (!wait->resumed)
        wait->subject = checkpointer_request(checkpointer);
    if (checkpointer->last_good_run >= wait->subject)
        return reply_ok(call->reply);
    if (checkpointer->runs >= wait->subject)
        return REFUSE(call, HOTSHELF_ERR, "%s", checkpointer->failure.text);
    return future_await(call);
}

const struct command saving_save = {
    "SAVE", 0x0010, CONNECTION_FLAGS | COMMAND_ADMIN | COMMAND_NO_MULTI, .run = save,
    .help = "Makes a checkpoint, and replies once it is durable. Other clients go on meanwhile."};

static hotshelf_status save_in_background(struct call *call)
{
    size_t count = call->request->item_count;
    if (count > 1 || (count == 1 && !is_word(connection_word(call, 0), "SCHEDULE")))
        return REFUSE(call, HOTSHELF_ERR, "syntax error");
    if (refuse_while_loading(call))
        return HOTSHELF_LOADING;
    struct checkpointer *checkpointer = checkpointer_of(call);
    struct transaction *transaction = &connection_session(call)->transaction;
    transaction->saves = transaction->runs;
    bool is_next =
        !transaction->runs && checkpointer_request(checkpointer) == checkpointer->runs + 1;
    reply_status(call->reply,
                 is_next ? "Background saving started" : "Background saving scheduled");
    return HOTSHELF_OK;
}

static const struct param any_words[] = {{WORDS(0), .syntax = "[SCHEDULE]"}};

const struct command saving_bgsave = {"BGSAVE",
                                      0x0011,
                                      CONNECTION_FLAGS | COMMAND_ADMIN,
                                      PARAMS(any_words),
                                      save_in_background,
                                      .help = "Asks for a checkpoint, and replies at once."};

static hotshelf_status last_save(struct call *call)
{
    reply_integer(call->reply, connection_session(call)->server->saved_ms / SECOND_MS);
    return HOTSHELF_OK;
}

const struct command saving_lastsave = {
    "LASTSAVE", 0x0012, CONNECTION_FLAGS, .run = last_save,
    .help = "Replies the Unix time of the last checkpoint's end, or else of the server's start."};
