/* MULTI, EXEC and DISCARD. */
#include "net/server/connection.h"
#include "net/server/dispatch.h"

#define TRANSACTION_BYTES_MAX (16 * MIB)
#define TRANSACTION_COMMANDS_MAX 100000
#define TRANSACTION_FLAGS (CONNECTION_FLAGS | COMMAND_UNQUEUED)

void transaction_end(struct session *session)
{
    buffer_free(&session->transaction.frames);
    session->transaction = (struct transaction){0};
}

void transaction_queue(struct session *session, struct bytes frame, struct reply *reply)
{
    struct transaction *transaction = &session->transaction;
    if (transaction->commands < TRANSACTION_COMMANDS_MAX &&
        transaction->frames.size + frame.size <= TRANSACTION_BYTES_MAX &&
        buffer_reserve(&transaction->frames, frame.size)) {
        buffer_append(&transaction->frames, frame.data, frame.size);
        transaction->commands++;
        reply_status(reply, "QUEUED");
        return;
    }
    transaction->spoiled = true;
    struct refusal refusal;
    refusal_set(&refusal, HOTSHELF_TOO_LARGE, "a transaction may have %d commands and %zu bytes",
                TRANSACTION_COMMANDS_MAX, TRANSACTION_BYTES_MAX);
    reply_error(reply, refusal.text);
}

static hotshelf_status multi(struct call *call)
{
    struct transaction *transaction = &connection_session(call)->transaction;
    if (transaction->open)
        return REFUSE(call, HOTSHELF_ERR, "MULTI calls can not be nested");
    transaction->open = true;
    return reply_ok(call->reply);
}

const struct command transaction_multi = {"MULTI", 0x000d, TRANSACTION_FLAGS, .run = multi,
                                          .help = "Starts queueing commands for EXEC."};

/* A refused command leaves the others standing, as in Redis. An exhaustion undoes them all. */
static hotshelf_status run_queued(struct call *call, struct session *session)
{
    struct engine *engine = &session->server->engine;
    engine->writer.exhausted.status = HOTSHELF_OK;
    bool writes = session->transaction.writes;
    struct writer_savepoint savepoint =
        writes ? writer_begin(&engine->writer) : (struct writer_savepoint){0};
    const struct credential *credential = session->credential;
    reply_list(call->reply, session->transaction.commands);
    dispatch_queued(session, call->reply);
    hotshelf_status status = engine->writer.exhausted.status;
    if (status) {
        *call->refusal = engine->writer.exhausted.refusal;
        session->credential = credential; /* an AUTH is undone with the rest */
    }
    if (writes)
        writer_end(&engine->writer, savepoint, status == HOTSHELF_OK);
    return status;
}

static hotshelf_status exec(struct call *call)
{
    struct session *session = connection_session(call);
    if (!session->transaction.open)
        return REFUSE(call, HOTSHELF_ERR, "EXEC without MULTI");
    hotshelf_status status =
        session->transaction.spoiled
            ? REFUSE(call, HOTSHELF_EXECABORT, "Transaction discarded because of previous errors.")
            : run_queued(call, session);
    if (status == HOTSHELF_TRYAGAIN)
        return job_await(call);
    transaction_end(session);
    return status;
}

const struct command transaction_exec = {
    "EXEC", 0x000e, TRANSACTION_FLAGS | COMMAND_WRITE, .run = exec,
    .help = "Runs the queued commands as one step, and replies the list of their replies."};

static hotshelf_status discard(struct call *call)
{
    struct session *session = connection_session(call);
    if (!session->transaction.open)
        return REFUSE(call, HOTSHELF_ERR, "DISCARD without MULTI");
    transaction_end(session);
    return reply_ok(call->reply);
}

const struct command transaction_discard = {"DISCARD", 0x000f, TRANSACTION_FLAGS, .run = discard,
                                            .help = "Drops the queued commands."};
