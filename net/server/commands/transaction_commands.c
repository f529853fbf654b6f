#include "net/server/commands/transaction_commands.h"

#include "engine/runtime/requests.h"
#include "net/protocol/opcodes.h"
#include "net/server/session_call.h"
#include "net/server/turns/dispatch.h"

#include <stdlib.h>

#define TRANSACTION_FLAGS (CONNECTION_FLAGS | COMMAND_UNQUEUED)

static hotshelf_status multi(struct call *call)
{
    struct transaction *transaction = &call_session(call)->transaction;
    if (transaction->state != TRANSACTION_NONE)
        return REFUSE(call, HOTSHELF_ERR, "MULTI calls can not be nested");
    transaction_set_state(transaction, TRANSACTION_QUEUING);
    return reply_ok(call->reply);
}

const struct command transaction_multi = {
    .name = "MULTI",
    .opcode = OPCODE_MULTI,
    .flags = TRANSACTION_FLAGS,
    .route = ROUTE_LOCAL,
    .run = multi,
    .help = "Starts queueing commands for EXEC.",
    .example = "MULTI",
};

static void begin_executing(struct session *session, struct session_savepoint *savepoint)
{
    transaction_set_state(&session->transaction, TRANSACTION_EXECUTING);
    *savepoint = (struct session_savepoint){session->credential, session->format,
                                            session->server->slowlog.controls};
    memcpy(savepoint->labels, session->labels, sizeof session->labels);
    session->savepoint = savepoint;
}

/* Keeps what the queued commands did to the session, or else rolls that back. */
static void end_executing(struct session *session, bool keep)
{
    const struct session_savepoint *savepoint = session->savepoint;
    for (size_t i = 0; i < SESSION_LABELS; i++) {
        char *before = savepoint->labels[i];
        if (before == session->labels[i])
            continue;
        free(keep ? before : session->labels[i]);
        if (!keep)
            session->labels[i] = before;
    }
    if (!keep) {
        session->credential = savepoint->credential;
        session->format = savepoint->format;
        session->server->slowlog.controls = savepoint->slowlog;
    }
    slowlog_trim(&session->server->slowlog);
    if (keep && savepoint->wants_checkpoint)
        engine_request_checkpoint(session->server->engine);
    session->savepoint = NULL;
    transaction_set_state(&session->transaction, TRANSACTION_QUEUING);
}

/* A refused command leaves the others standing, as in Redis. Running out of room undoes all. */
static hotshelf_status run_queued(struct call *call, struct session *session)
{
    struct engine *engine = session->server->engine;
    engine_begin_transaction(engine, session->transaction.flags & COMMAND_WRITE);
    engine_pace_transaction(engine, call->reply->pacer);
    struct session_savepoint savepoint;
    begin_executing(session, &savepoint);
    reply_list(call->reply, session->transaction.commands);
    dispatch_queued(session, call_sees_latest(call), call->reply);
    hotshelf_status status = engine_end_transaction(engine, call->refusal);
    end_executing(session, status == HOTSHELF_OK);
    call->reply->format = session->format;
    return status;
}

static hotshelf_status exec(struct call *call)
{
    struct session *session = call_session(call);
    if (session->transaction.state == TRANSACTION_NONE)
        return REFUSE(call, HOTSHELF_ERR, "EXEC without MULTI");
    hotshelf_status status =
        session->transaction.state == TRANSACTION_DOOMED
            ? REFUSE(call, HOTSHELF_EXECABORT, "Transaction discarded because of previous errors.")
            : run_queued(call, session);
    if (session->server->dispatcher->is_cut_off)
        return status; /* it stays queued, to be run again */
    if (status == HOTSHELF_TRYAGAIN)
        return engine_await_tasks(session->server->engine, call);
    if (status)
        dispatch_refuse_transaction(session);
    else
        transaction_set_state(&session->transaction, TRANSACTION_NONE);
    return status;
}

const struct command transaction_exec = {
    .name = "EXEC",
    .opcode = OPCODE_EXEC,
    .flags = TRANSACTION_FLAGS | COMMAND_WRITE,
    .route = ROUTE_LOCAL,
    .run = exec,
    .help = "Runs the queued commands as one step, and replies the list of their replies.",
    .example = "EXEC",
};

static hotshelf_status discard(struct call *call)
{
    struct session *session = call_session(call);
    if (session->transaction.state == TRANSACTION_NONE)
        return REFUSE(call, HOTSHELF_ERR, "DISCARD without MULTI");
    transaction_set_state(&session->transaction, TRANSACTION_NONE);
    return reply_ok(call->reply);
}

const struct command transaction_discard = {
    .name = "DISCARD",
    .opcode = OPCODE_DISCARD,
    .flags = TRANSACTION_FLAGS,
    .route = ROUTE_LOCAL,
    .run = discard,
    .help = "Drops the queued commands.",
    .example = "DISCARD",
};
