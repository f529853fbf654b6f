/* MULTI, EXEC and DISCARD. */
#include "net/server/connection_commands.h"
#include "net/server/dispatch.h"

#include <stdlib.h>

#define TRANSACTION_BYTES_MAX (16 * MIB)
#define TRANSACTION_COMMANDS_MAX 100000
#define TRANSACTION_FLAGS (CONNECTION_FLAGS | COMMAND_UNQUEUED)

void transaction_end(struct session *session)
{
    buffer_free(&session->transaction.frames);
    session->transaction = (struct transaction){0};
}

bool transaction_queue(struct session *session, struct bytes frame, struct reply *reply)
{
    struct transaction *transaction = &session->transaction;
    if (transaction->commands < TRANSACTION_COMMANDS_MAX &&
        transaction->frames.size + frame.size <= TRANSACTION_BYTES_MAX &&
        buffer_reserve(&transaction->frames, frame.size)) {
        buffer_append(&transaction->frames, frame.data, frame.size);
        transaction->commands++;
        reply_status(reply, "QUEUED");
        return true;
    }
    transaction->spoiled = true;
    struct refusal refusal;
    refusal_set(&refusal, HOTSHELF_TOO_LARGE, "a transaction may have %d commands and %zu bytes",
                TRANSACTION_COMMANDS_MAX, TRANSACTION_BYTES_MAX);
    reply_error(reply, refusal.text);
    return false;
}

static hotshelf_status multi(struct call *call)
{
    struct transaction *transaction = &connection_session(call)->transaction;
    if (transaction->open)
        return REFUSE(call, HOTSHELF_ERR, "MULTI calls can not be nested");
    transaction->open = true;
    return reply_ok(call->reply);
}

const struct command transaction_multi = {
    .name = "MULTI",
    .opcode = 0x000d,
    .flags = TRANSACTION_FLAGS,
    .route = ROUTE_LOCAL,
    .run = multi,
    .help = "Starts queueing commands for EXEC.",
};

/* What queued commands may change outside the engine. Labels are kept in the transaction. */
struct session_savepoint {
    const struct credential *credential;
    const struct reply_format *format;
};

static struct session_savepoint session_begin(struct session *session)
{
    struct transaction *transaction = &session->transaction;
    transaction->runs = true;
    memcpy(transaction->labels, session->labels, sizeof session->labels);
    return (struct session_savepoint){session->credential, session->format};
}

static void session_end(struct session *session, struct session_savepoint savepoint, bool keep)
{
    struct transaction *transaction = &session->transaction;
    for (size_t i = 0; i < SESSION_LABELS; i++) {
        char *before = transaction->labels[i];
        transaction->labels[i] = NULL;
        if (before == session->labels[i])
            continue;
        free(keep ? before : session->labels[i]);
        if (!keep)
            session->labels[i] = before;
    }
    if (!keep) {
        session->credential = savepoint.credential;
        session->format = savepoint.format;
    }
    if (keep && transaction->saves)
        engine_request_checkpoint(session->server->engine);
    transaction->runs = transaction->saves = false;
}

/* A refused command leaves the others standing, as in Redis. An exhaustion undoes them all. */
static hotshelf_status run_queued(struct call *call, struct session *session)
{
    struct engine *engine = session->server->engine;
    engine_begin_transaction(engine, session->transaction.writes);
    struct session_savepoint session_before = session_begin(session);
    reply_list(call->reply, session->transaction.commands);
    dispatch_queued(session, call->reply);
    hotshelf_status status = engine_end_transaction(engine, call->refusal);
    session_end(session, session_before, status == HOTSHELF_OK);
    call->reply->format = session->format;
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
        return engine_await_tasks(session->server->engine, call);
    if (status)
        dispatch_refuse_queued(session);
    transaction_end(session);
    return status;
}

const struct command transaction_exec = {
    .name = "EXEC",
    .opcode = 0x000e,
    .flags = TRANSACTION_FLAGS | COMMAND_WRITE,
    .route = ROUTE_LOCAL,
    .run = exec,
    .help = "Runs the queued commands as one step, and replies the list of their replies.",
};

static hotshelf_status discard(struct call *call)
{
    struct session *session = connection_session(call);
    if (!session->transaction.open)
        return REFUSE(call, HOTSHELF_ERR, "DISCARD without MULTI");
    transaction_end(session);
    return reply_ok(call->reply);
}

const struct command transaction_discard = {
    .name = "DISCARD",
    .opcode = 0x000f,
    .flags = TRANSACTION_FLAGS,
    .route = ROUTE_LOCAL,
    .run = discard,
    .help = "Drops the queued commands.",
};
