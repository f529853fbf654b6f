#include "net/server/commands/transaction_commands.h"

#include "engine/command/rights.h"
#include "engine/runtime/engine_shard.h"
#include "engine/runtime/requests.h"
#include "net/protocol/opcodes.h"
#include "net/server/session_call.h"
#include "net/server/turns/dispatch.h"

#include <stdlib.h>

#define TRANSACTION_FLAGS (CONNECTION_FLAGS | COMMAND_UNQUEUED)
#define WATCH_WAIT_MAX_MS 2000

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
    struct server *server = session->server;
    if (session->transaction.state != TRANSACTION_DOOMED &&
        !watches_hold(&server->watched_keys, &session->watches, engine_now_ms(server->engine))) {
        dispatch_refuse_transaction(session);
        reply_null_list(call->reply);
        return HOTSHELF_OK;
    }
    hotshelf_status status =
        session->transaction.state == TRANSACTION_DOOMED
            ? REFUSE(call, HOTSHELF_EXECABORT, "Transaction discarded because of previous errors.")
            : run_queued(call, session);
    if (server->dispatcher->is_cut_off || status == HOTSHELF_MOVED ||
        engine_stall(server->engine) != STALL_NONE)
        return status; /* it stays queued, as it may be run again */
    if (status == HOTSHELF_TRYAGAIN)
        return engine_await_tasks(session->server->engine, call);
    if (status)
        dispatch_refuse_transaction(session);
    else
        session_end_transaction(session);
    return status;
}

const struct command transaction_exec = {
    .name = "EXEC",
    .opcode = OPCODE_EXEC,
    .flags = TRANSACTION_FLAGS | COMMAND_WRITE,
    .route = ROUTE_LOCAL,
    .run = exec,
    .help = "Runs the queued commands as one step, and replies the list of their replies; or null, "
            "if a watched key has changed.",
    .example = "EXEC",
};

static hotshelf_status discard(struct call *call)
{
    struct session *session = call_session(call);
    if (session->transaction.state == TRANSACTION_NONE)
        return REFUSE(call, HOTSHELF_ERR, "DISCARD without MULTI");
    session_end_transaction(session);
    return reply_ok(call->reply);
}

const struct command transaction_discard = {
    .name = "DISCARD",
    .opcode = OPCODE_DISCARD,
    .flags = TRANSACTION_FLAGS,
    .route = ROUTE_LOCAL,
    .run = discard,
    .help = "Drops the queued commands, and watches no more keys.",
    .example = "DISCARD",
};

static hotshelf_status add_watches(struct call *call, struct session *session)
{
    const struct request *request = call->request;
    struct watched_keys *keys = &session->server->watched_keys;
    struct watches *watches = &session->watches;
    size_t before = watches_count(watches);
    hotshelf_status status = HOTSHELF_OK;
    watches_begin_adding(keys, watches);
    for (size_t i = 0; i < request->item_count && !status; i++) {
        if (!watches_add(keys, watches, request_item(request, i, 0).text))
            status = REFUSE(call, HOTSHELF_OOM, "there is no memory to watch the keys in");
        else if (watches_count(watches) > WATCHES_MAX)
            status =
                REFUSE(call, HOTSHELF_TOO_LARGE, "a connection may watch %d keys", WATCHES_MAX);
    }
    if (status)
        watches_truncate(keys, watches, before);
    return status;
}

static void note_expiries(struct session *session)
{
    for (size_t i = 0; i < watches_count(&session->watches); i++) {
        struct watch *watch = watches_at(&session->watches, i);
        if (watch->expires_ms == WATCH_UNSEEN)
            watch->expires_ms =
                engine_key(session->server->engine, watch->key->name, false).expires_ms;
    }
}

/*
 * A change that was applied before the watch began is not noted, yet reads do not show it until it
 * is published. So the reply waits for that. If it takes too long, the watch counts as broken.
 */
static hotshelf_status watch(struct call *call)
{
    const struct request *request = call->request;
    struct session *session = call_session(call);
    struct engine *engine = session->server->engine;
    struct wait *wait = request->wait;
    if (session->transaction.state != TRANSACTION_NONE)
        return REFUSE(call, HOTSHELF_ERR, "WATCH inside MULTI is not allowed");
    if (!wait) {
        session->watches.is_broken = true;
        return reply_ok(call->reply);
    }
    if (!wait->resumed) {
        hotshelf_status status =
            request->tenant ? rights_require_sets(request, call->refusal) : HOTSHELF_OK;
        if (status || (status = add_watches(call, session)))
            return status;
        wait->subject = engine_pending(engine);
    }
    if (engine_published(engine) < wait->subject && !session->watches.is_broken) {
        wait->most_ms = WATCH_WAIT_MAX_MS;
        wait->is_over = wait_is_always_over;
        return command_wait(call);
    }
    note_expiries(session);
    return reply_ok(call->reply);
}

static const struct param key_column[] = {
    {.name = "key", .type = PARAM_TEXT, .max = SHM_NAME_MAX, .help = "A sorted set's name."},
};

static const struct param watch_params[] = {
    {.name = "key",
     .type = PARAM_LIST,
     .min = 1,
     COLUMNS(key_column),
     .help = "A connection may watch up to 10,000 keys."},
};

const struct command transaction_watch = {
    .name = "WATCH",
    .opcode = OPCODE_WATCH,
    .flags = TRANSACTION_FLAGS,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = -1},
    PARAMS(watch_params),
    .run = watch,
    .help =
        "Makes the next EXEC reply null and do nothing, if one of these sorted sets changes first.",
    .example = "WATCH scores",
};

/* An EXEC that has to wait starts over and needs its watches again. It ends them itself. */
static hotshelf_status unwatch(struct call *call)
{
    struct session *session = call_session(call);
    if (session->transaction.state == TRANSACTION_NONE)
        watches_clear(&session->server->watched_keys, &session->watches);
    return reply_ok(call->reply);
}

const struct command transaction_unwatch = {
    .name = "UNWATCH",
    .opcode = OPCODE_UNWATCH,
    .flags = CONNECTION_FLAGS,
    .route = ROUTE_LOCAL,
    .run = unwatch,
    .help = "Watches no more keys.",
    .example = "UNWATCH",
};
