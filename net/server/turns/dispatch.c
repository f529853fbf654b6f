#include "net/server/turns/dispatch.h"

#include "engine/domains/board/commands/board_commands.h"
#include "engine/domains/board/commands/retries.h"
#include "engine/domains/shard/shard_commands.h"
#include "engine/runtime/engine_shard.h"
#include "net/io/time.h"
#include "net/protocol/binary.h"
#include "net/server/access.h"
#include "net/server/audit.h"
#include "net/server/blocking.h"
#include "net/server/session_call.h"
#include "net/server/shard/errands.h"
#include "net/server/shard/redirect.h"

#define BYTES_PER_WORK 256
#define QUEUED_REPLIES_MAX (32 * MIB)

static inline bool is_exec(const struct slot *slot)
{
    return slot->command && slot->command->opcode == OPCODE_EXEC;
}

/* EXEC counts as a write. While no write is admitted, one that has only reads counts as a read. */
static uint16_t flags_of_exec(const struct slot *slot)
{
    const struct server *server = slot->session->server;
    bool only_reads = !(slot->session->transaction.flags & COMMAND_WRITE);
    return only_reads && (server->interrupted || !engine_admits(server->engine))
               ? (uint16_t)((slot->command->flags & ~COMMAND_WRITE) | COMMAND_READ)
               : slot->command->flags;
}

static inline uint16_t flags_of(const struct slot *slot)
{
    return is_exec(slot) ? flags_of_exec(slot) : slot->command ? slot->command->flags : 0;
}

/* Refuses a write on a node that does not lead, and a read on one that is loading or too stale. */
static void check_role(struct slot *slot)
{
    struct session *session = slot->session;
    const struct replication_hooks *replication = &session->server->replication;
    uint16_t refused = flags_of(slot) & replication->ops->refused_flags(replication->self,
                                                                        session->max_staleness_ms);
    if (slot->status || !refused)
        return;
    slot->status = replication->ops->refuse(replication->self, refused, &slot->refusal);
    if (wait_has_begun(&session->wait) && refused & COMMAND_WRITE)
        session_break(session); /* the write may have begun, so a refusal could be untrue */
}

/* This is left until the request is about to run, since the one before it may be an AUTH. */
static void authorize(struct slot *slot)
{
    if (!slot->status)
        slot->status = access_check(slot->session, &slot->request, &slot->refusal);
    else if (slot->decoded == DECODED_REQUEST && session_is_unauthenticated(slot->session) &&
             !(slot->command && slot->command->flags & COMMAND_OPEN))
        slot->status = access_refuse_unauthenticated(&slot->refusal);
}

/*
 * Notes that a refused BOARD.RECORD will be sent again: see retries.h. If it cannot be noted, the
 * session is closed, so that no record that was sent behind it overtakes it.
 */
static void await_retry(const struct slot *slot)
{
    struct session *session = slot->session;
    if (!retries_await(session->server->dispatcher->retries, &slot->request))
        session_close(session);
}

/* For a request that is good, and for the engine. */
ALWAYS_INLINE hotshelf_status run_in_engine(struct slot *slot, bool latest, struct reply *reply)
{
    struct server *server = slot->session->server;
    if (slot->command->flags & COMMAND_READ)
        return engine_read(server->engine, &slot->request, latest, reply);
    if (server->dispatcher->retries->producers)
        return engine_write_among_retries(server->engine, server->dispatcher->retries,
                                          &slot->request, reply);
    return engine_write(server->engine, &slot->request, reply);
}

ALWAYS_INLINE hotshelf_status note_outcome(const struct slot *slot, hotshelf_status status)
{
    struct server *server = slot->session->server;
    if (status && slot->command == &board_record && retries_may_pass(status))
        await_retry(slot);
    if (!slot->session->wait.wanted && !(status && server->dispatcher->is_cut_off))
        metrics_count(&server->metrics, slot->command ? slot->command->opcode : 0, status);
    return status;
}

/*
 * Only a shard's engine says MOVED, or has a request stall. `body` is where the reply began. A
 * request that has stalled has no reply, and no outcome yet.
 */
static hotshelf_status reroute(struct slot *slot, hotshelf_status status, struct reply *reply,
                               size_t body)
{
    struct session *session = slot->session;
    struct server *server = session->server;
    if (status != HOTSHELF_MOVED && engine_stall(server->engine) == STALL_NONE)
        return status;
    if (session->transaction.state == TRANSACTION_EXECUTING) { /* its EXEC will come here too */
        if (status == HOTSHELF_MOVED)
            engine_fail_transaction(server->engine, status, &(struct refusal){"MOVED"});
        return status;
    }
    struct routed routed = {session, &slot->request, &slot->refusal,
                            server->dispatcher->stalled_since_ms};
    hotshelf_status instead = redirect_after(&routed, status);
    if (instead) {
        buffer_rewind(reply->out, body);
        reply_error(reply, slot->refusal.text);
    }
    if (is_exec(slot) && !session->in_stalled.queued)
        dispatch_refuse_transaction(session);
    return instead ? instead : status;
}

ALWAYS_INLINE hotshelf_status conclude(const struct slot *slot, hotshelf_status status)
{
    if (slot->command && command_is_audited(slot->command) && !slot->session->wait.wanted)
        audit_command(slot->session, slot->command, slot->status ? NULL : &slot->request, status);
    return note_outcome(slot, status);
}

ALWAYS_INLINE hotshelf_status run_handler(struct slot *slot, bool latest, struct reply *reply)
{
    return slot->command->flags & COMMAND_CONNECTION
               ? session_call_run(slot->session, &slot->request, latest, reply)
               : run_in_engine(slot, latest, reply);
}

static hotshelf_status run_on_shard(struct slot *slot, bool latest, struct reply *reply)
{
    struct session *session = slot->session;
    size_t body = reply->out->size;
    bool confirms = session->transaction.state != TRANSACTION_EXECUTING &&
                    errands_confirm(session, slot->command);
    hotshelf_status status = run_handler(slot, latest, reply);
    if (status)
        status = reroute(slot, status, reply, body);
    else if (confirms && !session->server->dispatcher->is_cut_off)
        errands_await_shards(session, body);
    return session->in_stalled.queued ? status : conclude(slot, status);
}

static hotshelf_status run(struct slot *slot, bool latest, struct reply *reply)
{
    hotshelf_status status = slot->status;
    INVARIANT(status || slot->command);
    if (status)
        reply_error(reply, slot->refusal.text);
    else if (slot->session->server->shard.is_active)
        return run_on_shard(slot, latest, reply);
    else
        status = run_handler(slot, latest, reply);
    return conclude(slot, status);
}

/* Takes the queued request at an offset, and returns the next one's. */
static size_t take_queued(struct session *session, size_t at, struct slot *slot)
{
    struct dispatcher *dispatcher = session->server->dispatcher;
    pacer_yield(&dispatcher->pacer);
    struct arena arena = arena_of(&dispatcher->scratch);
    slot_decode(slot, session, buffer_from(&session->transaction.frames, at),
                &(struct resp_progress){0}, &arena);
    authorize(slot);
    return at + slot->source.size;
}

void dispatch_refuse_transaction(struct session *session)
{
    struct transaction *transaction = &session->transaction;
    if (transaction->state == TRANSACTION_NONE)
        return;
    for (size_t at = 0; transaction->flags & COMMAND_WRITE && at < transaction->frames.size;) {
        struct slot slot;
        at = take_queued(session, at, &slot);
        if (!slot.status && slot.command == &board_record)
            await_retry(&slot);
    }
    session_end_transaction(session);
}

void dispatch_queued(struct session *session, bool latest, struct reply *reply)
{
    struct server *server = session->server;
    const struct buffer *frames = &session->transaction.frames;
    size_t start = reply->out->size;
    for (size_t at = 0; at < frames->size && !engine_transaction_has_failed(server->engine);) {
        struct slot slot;
        at = take_queued(session, at, &slot);
        run(&slot, latest, reply);
        if (server->dispatcher->is_cut_off) { /* like any EXEC that has to wait, it starts over */
            refusal_set(&slot.refusal, HOTSHELF_TRYAGAIN, "the request has to wait");
            engine_fail_transaction(server->engine, HOTSHELF_TRYAGAIN, &slot.refusal);
        } else if (reply->out->failed || reply->out->size - start > QUEUED_REPLIES_MAX) {
            refusal_set(&slot.refusal, HOTSHELF_TOO_LARGE,
                        "a transaction's replies may have %zu bytes", QUEUED_REPLIES_MAX);
            engine_fail_transaction(server->engine, HOTSHELF_TOO_LARGE, &slot.refusal);
        }
    }
}

/* As in Redis, a wrong arity, right or role dooms the transaction. A bad value fails in EXEC. */
static void queue(struct slot *slot, struct reply *reply)
{
    struct session *session = slot->session;
    bool is_barred = flags_of(slot) & COMMAND_NO_MULTI;
    if (is_barred && !slot->status)
        slot->status =
            refusal_set(&slot->refusal, HOTSHELF_ERR, "Command not allowed inside a transaction");
    if (is_barred || slot_is_rejected(slot)) {
        transaction_set_state(&session->transaction, TRANSACTION_DOOMED);
        run(slot, false, reply);
        return;
    }
    session->transaction.flags |= flags_of(slot);
    if (!transaction_queue(&session->transaction, slot->source, reply) && !slot->status &&
        slot->command == &board_record)
        await_retry(slot);
}

static const char *why_writes_wait(const struct server *server)
{
    if (engine_disk_is_full(server->engine))
        return "the disk is full; writes resume by themselves once it has room";
    const char *cause = server->replication.ops->why_writes_wait(server->replication.self);
    return cause ? cause : "the disk has not kept up, and no more writes can wait for it";
}

/* Whether a write may go ahead. If not, it is either waiting, or to be refused. */
static bool admit(struct slot *slot)
{
    struct session *session = slot->session;
    const struct engine *engine = session->server->engine;
    bool frees_disk = slot->command->flags & COMMAND_FREES_DISK;
    if (engine_admits(engine) || (frees_disk && engine_admits_freeing(engine))) {
        session->throttled_since_ms = UNSET;
        return true;
    }
    if (wait_has_begun(&session->wait)) { /* so it can no longer be refused */
        blocking_block(session);
        return false;
    }
    bool may_pass =
        !engine_disk_is_full(engine) || (frees_disk && engine_may_admit_freeing_soon(engine));
    if (may_pass && blocking_throttle(session))
        return false;
    slot->status =
        refusal_set(&slot->refusal, HOTSHELF_TRYAGAIN, "%s", why_writes_wait(session->server));
    dispatch_refuse_transaction(session);
    return false;
}

ALWAYS_INLINE struct reply begin_reply(struct slot *slot)
{
    struct session *session = slot->session;
    struct reply reply = {session_output(session), session->format,
                          &session->server->dispatcher->pacer, &session->server->random};
    if (session->protocol == PROTOCOL_BINARY)
        binary_begin_reply(reply.out, slot->frame.id);
    return reply;
}

static void end_wait(struct session *session)
{
    blocking_end_pop(session);
    session->wait = BLOCKING_FRESH_WAIT;
    /* It chose to wait, so its time says nothing of the server. */
    session->timing.since_ns = time_ns(CLOCK_MONOTONIC);
}

/* Ends the reply that began at `start`, and uses up the request. Or it has to wait instead. */
ALWAYS_INLINE void end_reply(struct slot *slot, size_t start, hotshelf_status status, bool latest)
{
    struct session *session = slot->session;
    if (session->server->dispatcher->is_cut_off) {
        session->wait.wanted = false;
        buffer_rewind(&session->out, start);
        blocking_postpone(session);
        return;
    }
    if (session->wait.wanted || session->slices.unsent > 0)
        blocking_gather_slice(session, start, status);
    if (session->wait.wanted) {
        buffer_rewind(&session->out, start);
        blocking_block(session);
        return;
    }
    /* A sliced reply has left `out` already. */
    if (session->protocol == PROTOCOL_BINARY && session->out.size > start)
        binary_end_frame(&session->out, start);
    if (latest)
        session_defer_replies(session, start);
    if (session->wait.resumed) {
        end_wait(session);
    } else if (!slot->is_queued) {
        session_timing(session)
            ->counts[slot->command && slot->command->flags & COMMAND_WRITE ? LATENCY_WRITE
                                                                           : LATENCY_READ]++;
    }
    if (session->out.failed)
        session_break(session);
    session->in_used += slot->source.size;
}

/* Of a request that has just been served, given the engine's effort and the output before it. */
ALWAYS_INLINE size_t work_of(const struct slot *slot, uint64_t effort, size_t start)
{
    const struct session *session = slot->session;
    return MAX(engine_effort(session->server->engine) - effort, 1) +
           slot->source.size / BYTES_PER_WORK +
           (MAX(session->out.size, start) - start) / BYTES_PER_WORK;
}

bool dispatch_writes(const struct slot *slot)
{
    return (is_exec(slot) ? slot->session->transaction.flags : flags_of(slot)) & COMMAND_WRITE;
}

/* See interlude.h. Even a write may be queued, as that changes only its session. */
static bool may_run_in_interlude(const struct slot *slot)
{
    const struct transaction *transaction = &slot->session->transaction;
    uint16_t flags = is_exec(slot) ? transaction->flags : flags_of(slot);
    bool is_queued = transaction->state != TRANSACTION_NONE && !is_exec(slot);
    /* A follower hears nothing from its leader meanwhile, so it may only seem to be stale. */
    const struct replication_hooks *replication = &slot->session->server->replication;
    bool is_refused =
        flags & COMMAND_READ &
        replication->ops->refused_flags(replication->self, slot->session->max_staleness_ms);
    return slot->session->deferred_count == 0 && !is_refused && !slot->session->routing.errand &&
           (is_queued || !(flags & (COMMAND_WRITE | COMMAND_ADMIN)));
}

/* For a good request on a shard, whatever check_role() has said of it. */
static void route(struct slot *slot)
{
    struct session *session = slot->session;
    struct dispatcher *dispatcher = session->server->dispatcher;
    bool is_queued = session->transaction.state != TRANSACTION_NONE &&
                     !(slot->command->flags & COMMAND_UNQUEUED);
    if (!is_queued && errands_take(session, slot->command)) {
        slot_restore_frame(slot, &dispatcher->scratch);
        errands_send(session, &slot->request, &slot->frame);
        return;
    }
    dispatcher->stalled_since_ms = session->routing.stalled_since_ms;
    session->routing.stalled_since_ms = 0;
    slot->status = redirect_before(
        &(struct routed){session, &slot->request, &slot->refusal, dispatcher->stalled_since_ms},
        slot->status, is_queued);
}

/* Refuses it, has it wait, or leaves it to run. */
ALWAYS_INLINE void screen(struct slot *slot, bool is_shard)
{
    struct session *session = slot->session;
    const struct server *server = session->server;
    authorize(slot);
    if (slot->status)
        return;
    if (server->replication.status.refused_flags || session->max_staleness_ms)
        check_role(slot);
    if (is_shard)
        route(slot);
    if (slot->status && is_exec(slot))
        dispatch_refuse_transaction(session);
}

/* The reply is deferred as a write's is, since this node may have made the change. */
static void finish_errand(struct slot *slot)
{
    struct session *session = slot->session;
    if (!errands_is_over(session)) {
        blocking_stall(session);
        return;
    }
    bool latest = session->routing.errand->kind == ERRAND_CONFIRM;
    size_t start = session->out.size;
    struct reply reply = begin_reply(slot);
    hotshelf_status status = conclude(slot, errands_reply(session, &reply));
    slot->is_queued = false;
    end_reply(slot, start, status, latest && !status);
}

/* It is compiled twice, so that a lone node pays nothing for shards. */
ALWAYS_INLINE size_t serve(struct slot *slot, bool is_shard)
{
    struct session *session = slot->session;
    slot->is_routine = false;
    queue_remove(&session->server->newcomers, &session->in_newcomers);
    if (session->server->interrupted && !may_run_in_interlude(slot)) {
        blocking_postpone(session);
        return 1 + slot->source.size / BYTES_PER_WORK;
    }
    if (is_shard && session->routing.errand) {
        finish_errand(slot);
        return 1 + slot->source.size / BYTES_PER_WORK;
    }
    screen(slot, is_shard);
    uint16_t flags = flags_of(slot);
    bool queued = session->transaction.state != TRANSACTION_NONE &&
                  (slot->status || !(flags & COMMAND_UNQUEUED));
    slot->is_queued = queued;
    session->last_command = slot->command;
    if (flags & COMMAND_BLOCKS && !queued && !slot->status && session_has_gone(session))
        slot->status = refusal_set(&slot->refusal, HOTSHELF_ERR,
                                   "the client has closed its side, so nothing was popped");
    bool writes =
        !queued && !slot->status && flags & COMMAND_WRITE && !session_waits(session) && admit(slot);
    if (session_waits(session))
        return 1 + slot->source.size / BYTES_PER_WORK;

    bool is_broken = slot->decoded == DECODED_BROKEN;
    if (is_broken)
        session_close(session);
    bool has_no_reply = slot->decoded == DECODED_NOTHING || (is_broken && !slot->refusal.text[0]);
    /* A read behind this session's unanswered write must see it, and so must wait like one. */
    bool latest = writes || (session->deferred_count > 0 && flags & COMMAND_READ);
    size_t start = session->out.size;
    uint64_t effort = engine_effort(session->server->engine);
    if (has_no_reply) {
        session->in_used += slot->source.size;
        return work_of(slot, effort, start);
    }
    slot->is_routine = !slot->status && !queued && !command_is_audited(slot->command) &&
                       !(flags & (COMMAND_CONNECTION | COMMAND_TOPIC | COMMAND_BLOCKS)) &&
                       !session->wait.resumed && !session->server->interrupted &&
                       (!is_shard || (slot->command->route == ROUTE_KEYED &&
                                      !session->server->shard.redirects_reads));
    struct reply reply = begin_reply(slot);
    slot->request.wait = blocking_wait_of(session);
    hotshelf_status status = HOTSHELF_OK;
    if (queued)
        queue(slot, &reply);
    else
        status = run(slot, latest, &reply);
    if (is_shard && session->in_stalled.queued)
        buffer_rewind(&session->out, start);
    else
        end_reply(slot, start, status, latest);
    return work_of(slot, effort, start);
}

static __attribute__((noinline)) size_t serve_on_shard(struct slot *slot)
{
    return serve(slot, true);
}

size_t dispatch_serve(struct slot *slot)
{
    /* A lone node's engine would take SHARD.JOIN, so route() has to refuse that. */
    return slot->session->server->shard.is_active || slot->command == &shard_join
               ? serve_on_shard(slot)
               : serve(slot, false);
}

size_t dispatch_serve_next(struct slot *slot)
{
    struct session *session = slot->session;
    struct engine *engine = session->server->engine;
    bool writes = slot->command->flags & COMMAND_WRITE;
    if (writes && !engine_admits(engine))
        return dispatch_serve(slot);
    slot->is_routine = true;
    slot->is_queued = false;
    slot->request.tenant = slot[-1].request.tenant;
    slot->request.wait = &session->wait;
    bool latest = writes || session->deferred_count > 0;
    size_t start = session->out.size;
    uint64_t effort = engine_effort(engine);
    struct reply reply = begin_reply(slot);
    size_t body = session->out.size;
    hotshelf_status status = run_in_engine(slot, latest, &reply);
    if (status) {
        session->server->dispatcher->stalled_since_ms = 0;
        status = reroute(slot, status, &reply, body);
    }
    if (status && session->in_stalled.queued)
        buffer_rewind(&session->out, start);
    else
        end_reply(slot, start, note_outcome(slot, status), latest);
    return work_of(slot, effort, start);
}
