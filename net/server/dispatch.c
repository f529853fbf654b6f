#include "net/server/dispatch.h"

#include "engine/domains/board/commands/board_commands.h"
#include "engine/domains/board/commands/retries.h"
#include "net/io/time.h"
#include "net/protocol/binary.h"
#include "net/server/access.h"
#include "net/server/blocking.h"
#include "net/server/session_call.h"
#include "net/server/session_io.h"

#include <stdlib.h>

/*
 * A turn ends at a count of work, in which a usual request is one, or when its requests have run
 * for TURN_NS, whichever comes first. A finished sync is noticed only between turns.
 */
#define TURN_NS (2 * MS_NS)
#define TURN_WORK 512
#define TURN_WORK_MAX (2 * TURN_WORK) /* at which even decoded requests are left for later */
#define BYTES_PER_WORK 256

/* The coarse clock ticks at least this often, on any kernel. */
#define COARSE_TICK_MAX_US 10000
#define EXACT_LAPS_AFTER_OVERRUN 128

/* Decoding pauses once this much of the arena is used. What is left has room for any request. */
#define ARENA_VALUES 1024
#define ARENA_TEXT (16 * KIB)

#define QUEUED_REPLIES_MAX (32 * MIB) /* all of an EXEC runs in one turn */

/* One decoded request. */
struct slot {
    struct session *session;
    struct bytes source;
    enum decoded decoded;
    struct frame frame;
    const struct command *command; /* null if the frame names none */
    hotshelf_status status;        /* of decoding and binding */
    bool is_queued;                /* for EXEC; set once it is served */
    struct request request;
    struct refusal refusal;
};

/*
 * Times requests, for the turn's budget and the slow log. Reading the exact clock after each would
 * cost a cheap request several percent. So that is done after each group, and after a request only
 * if the coarse clock, which is nearly free, has ticked. A long request always spans a tick, and
 * its lap then includes whatever ran since the last reading: part of one group, within one tick.
 */
struct stopwatch {
    int64_t exact_ns, coarse_ns; /* at the last reading */
    int64_t turn_ns;             /* what this turn's requests have taken */
    uint32_t exact_laps;         /* so many more are taken, tick or no tick */
};

struct arena_memory {
    hotshelf_value values[ARENA_VALUES + REQUEST_VALUES_MAX];
    char text[ARENA_TEXT + INLINE_BYTES_MAX];
};

struct dispatcher {
    struct slot slots[ENGINE_PREFETCH_MAX];
    size_t count;
    struct arena arena;
    struct arena_memory memory;
    struct arena_memory queued_memory; /* for EXEC, which runs while `memory` is in use */
    struct retries retries;
    struct stopwatch stopwatch;
};

struct dispatcher *dispatcher_create(void)
{
    struct dispatcher *dispatcher = malloc(sizeof *dispatcher);
    if (!dispatcher)
        return NULL;
    dispatcher->retries = (struct retries){0};
    dispatcher->stopwatch = (struct stopwatch){0};
    return dispatcher;
}

void dispatcher_destroy(struct dispatcher *dispatcher)
{
    if (dispatcher)
        retries_destroy(&dispatcher->retries);
    free(dispatcher);
}

void dispatch_tick(struct server *server)
{
    if (!server->replication.status
             .is_loading) /* else the boards that they are for may be missing */
        engine_prune_retries(server->engine, &server->dispatcher->retries);
}

static hotshelf_status find_command(const struct command_table *table, struct slot *slot)
{
    struct frame *frame = &slot->frame;
    if (frame->opcode != OPCODE_BY_NAME) {
        slot->command = command_table_find_opcode(table, frame->opcode);
        return slot->command ? HOTSHELF_OK
                             : refusal_set(&slot->refusal, HOTSHELF_ERR,
                                           "unknown command with opcode 0x%04x", frame->opcode);
    }
    if (frame->count == 0 || frame->values[0].type != HOTSHELF_BYTES)
        return refusal_set(&slot->refusal, HOTSHELF_INVALID,
                           "opcode 0 needs a command's name first");
    struct bytes name = {frame->values[0].bytes.data, frame->values[0].bytes.size};
    frame->values++;
    frame->count--;
    slot->command = command_table_find_name(table, name);
    return slot->command ? HOTSHELF_OK : command_table_refuse_unknown(table, name, &slot->refusal);
}

static void decode_frame(struct session *session, struct bytes input,
                         struct resp_progress *progress, struct arena *arena, struct slot *slot)
{
    slot->decoded = session->protocol == PROTOCOL_BINARY
                        ? binary_decode_request(input, arena, &slot->frame, &slot->refusal)
                        : resp_decode_request(input, progress, arena, &slot->frame, &slot->refusal);
}

static void decode(struct session *session, struct bytes input, struct resp_progress *progress,
                   struct arena *arena, struct slot *slot)
{
    slot->session = session;
    slot->command = NULL;
    decode_frame(session, input, progress, arena, slot);
    bool framed = slot->decoded != DECODED_PARTIAL && slot->decoded != DECODED_BROKEN;
    slot->source = (struct bytes){input.data, framed ? slot->frame.size : input.size};
    slot->status = slot->decoded == DECODED_REQUEST ? find_command(&session->server->table, slot)
                                                    : HOTSHELF_INVALID;
    if (!slot->status)
        slot->status = command_bind(slot->command, slot->frame.values, slot->frame.count,
                                    &slot->request, &slot->refusal);
}

static bool has_room(const struct dispatcher *dispatcher)
{
    return dispatcher->count < ENGINE_PREFETCH_MAX &&
           dispatcher->arena.values <= dispatcher->memory.values + ARENA_VALUES &&
           dispatcher->arena.text <= dispatcher->memory.text + ARENA_TEXT;
}

/* Turns the end of a session's input into a last slot, which closes it. */
static void end_input(struct slot *slot)
{
    slot->decoded = DECODED_BROKEN;
    slot->refusal.text[0] = 0;
    if (slot->source.size > 0)
        refusal_set(&slot->refusal, HOTSHELF_INVALID, "the input ended %zu bytes into a request",
                    slot->source.size);
}

/* Before AUTH, a long request is refused without waiting for the rest of it. */
static void limit_unauthenticated(struct slot *slot)
{
    if (!session_is_unauthenticated(slot->session) ||
        slot->source.size < UNAUTHENTICATED_REQUEST_MAX)
        return;
    slot->decoded = DECODED_BROKEN;
    access_refuse_unauthenticated(&slot->refusal);
}

/* Input is used up only when a request runs, so whatever does not run is simply decoded again. */
static void decode_from(struct dispatcher *dispatcher, struct session *session)
{
    for (size_t at = session->in_used; has_room(dispatcher);) {
        struct slot *slot = &dispatcher->slots[dispatcher->count];
        struct resp_progress progress =
            at == session->progress_at ? session->progress : (struct resp_progress){0};
        decode(session, buffer_from(&session->in, at), &progress, &dispatcher->arena, slot);
        if (slot->decoded == DECODED_PARTIAL && session->at_eof && !session->rings.region)
            end_input(slot);
        if (slot->decoded == DECODED_PARTIAL && at == session->in_used)
            limit_unauthenticated(slot);
        if (slot->decoded == DECODED_PARTIAL) {
            session->progress = progress;
            session->progress_at = at;
        } else {
            dispatcher->count++;
        }
        if (slot->decoded == DECODED_PARTIAL || slot->decoded == DECODED_BROKEN) {
            session_await_input(session);
            return;
        }
        at += slot->source.size;
    }
}

static void decode_and_prefetch(struct server *server)
{
    struct dispatcher *dispatcher = server->dispatcher;
    dispatcher->count = 0;
    dispatcher->arena = (struct arena){dispatcher->memory.values, dispatcher->memory.text};
    for (struct session *session; has_room(dispatcher) && (session = session_next_ready(server));)
        decode_from(dispatcher, session);

    const struct request *requests[ENGINE_PREFETCH_MAX];
    size_t count = 0;
    for (size_t i = 0; i < dispatcher->count; i++)
        if (!dispatcher->slots[i].status)
            requests[count++] = &dispatcher->slots[i].request;
    if (count > 1)
        engine_prefetch(server->engine, requests, count);
}

static bool is_exec(const struct slot *slot)
{
    return slot->command && slot->command->opcode == OPCODE_EXEC;
}

/* EXEC counts as a write. While no write is admitted, one that has only reads counts as a read. */
static uint16_t flags_of(const struct slot *slot)
{
    if (is_exec(slot) && !slot->session->transaction.has_writes &&
        !engine_admits(slot->session->server->engine))
        return (uint16_t)((slot->command->flags & ~COMMAND_WRITE) | COMMAND_READ);
    return slot->command ? slot->command->flags : 0;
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
    if (session->wait.resumed && refused & COMMAND_WRITE)
        session_break(session); /* the write may have begun, so a refusal could be untrue */
    if (is_exec(slot))
        dispatch_refuse_transaction(session);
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
    if (!retries_await(&session->server->dispatcher->retries, &slot->request))
        session_close(session);
}

static hotshelf_status run(struct slot *slot, bool latest, struct reply *reply)
{
    struct server *server = slot->session->server;
    hotshelf_status status = slot->status;
    INVARIANT(status || slot->command);
    if (status)
        reply_error(reply, slot->refusal.text);
    else if (slot->command->flags & COMMAND_CONNECTION)
        status = session_call_run(slot->session, &slot->request, latest, reply);
    else if (slot->command->flags & COMMAND_READ)
        status = engine_read(server->engine, &slot->request, latest, reply);
    else if (server->dispatcher->retries.producers)
        status = engine_write_among_retries(server->engine, &server->dispatcher->retries,
                                            &slot->request, reply);
    else
        status = engine_write(server->engine, &slot->request, reply);
    if (status && slot->command == &board_record && retries_may_pass(status))
        await_retry(slot);
    if (!slot->session->wait.wanted)
        metrics_count(&server->metrics, slot->command ? slot->command->opcode : 0, status);
    return status;
}

/* Takes the queued request at an offset, and returns the next one's. */
static size_t take_queued(struct session *session, size_t at, struct slot *slot)
{
    struct arena_memory *memory = &session->server->dispatcher->queued_memory;
    decode(session, buffer_from(&session->transaction.frames, at), &(struct resp_progress){0},
           &(struct arena){memory->values, memory->text}, slot);
    authorize(slot);
    return at + slot->source.size;
}

void dispatch_refuse_transaction(struct session *session)
{
    struct transaction *transaction = &session->transaction;
    if (transaction->state == TRANSACTION_NONE)
        return;
    for (size_t at = 0; transaction->has_writes && at < transaction->frames.size;) {
        struct slot slot;
        at = take_queued(session, at, &slot);
        if (!slot.status && slot.command == &board_record)
            await_retry(&slot);
    }
    transaction_set_state(transaction, TRANSACTION_NONE);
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
        if (reply->out->failed || reply->out->size - start > QUEUED_REPLIES_MAX) {
            refusal_set(&slot.refusal, HOTSHELF_TOO_LARGE,
                        "a transaction's replies may have %zu bytes", QUEUED_REPLIES_MAX);
            engine_fail_transaction(server->engine, HOTSHELF_TOO_LARGE, &slot.refusal);
        }
    }
}

static bool has_arity(const struct slot *slot)
{
    int64_t arity = slot->command ? command_arity(slot->command) : 0;
    int64_t given = (int64_t)slot->frame.count + 1;
    return arity < 0 ? given >= -arity : arity > 0 && given == arity;
}

/* Whether it is refused for its name, arity, right or role. Redis does not run such a request. */
static bool is_rejected(const struct slot *slot)
{
    return slot->status == HOTSHELF_NOAUTH || slot->status == HOTSHELF_NOPERM ||
           slot->status == HOTSHELF_READONLY || slot->status == HOTSHELF_LOADING ||
           slot->status == HOTSHELF_MASTERDOWN || (slot->status && !has_arity(slot));
}

/* As in Redis, a wrong arity, right or role dooms the transaction. A bad value fails in EXEC. */
static void queue(struct slot *slot, struct reply *reply)
{
    struct session *session = slot->session;
    bool is_barred = flags_of(slot) & COMMAND_NO_MULTI;
    if (is_barred && !slot->status)
        slot->status =
            refusal_set(&slot->refusal, HOTSHELF_ERR, "Command not allowed inside a transaction");
    if (is_barred || is_rejected(slot)) {
        transaction_set_state(&session->transaction, TRANSACTION_DOOMED);
        run(slot, false, reply);
        return;
    }
    session->transaction.has_writes |= flags_of(slot) & COMMAND_WRITE;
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
    if (engine_admits(engine) ||
        (slot->command->flags & COMMAND_FREES_DISK && engine_admits_freeing(engine))) {
        session->throttled_since_ms = UNSET;
        return true;
    }
    if (session->wait.resumed) { /* it has begun, so it can no longer be refused */
        blocking_block(session);
        return false;
    }
    if (!engine_disk_is_full(engine) && blocking_throttle(session))
        return false;
    slot->status =
        refusal_set(&slot->refusal, HOTSHELF_TRYAGAIN, "%s", why_writes_wait(session->server));
    dispatch_refuse_transaction(session);
    return false;
}

/* Runs or queues a request, and replies. False if its handler has asked to wait instead. */
static bool answer(struct slot *slot, bool queued, bool latest)
{
    struct session *session = slot->session;
    struct reply reply = {session_output(session), session->format};
    size_t start = session->out.size;
    bool binary = session->protocol == PROTOCOL_BINARY;
    if (binary)
        binary_begin_reply(reply.out, slot->frame.id);
    slot->request.wait = blocking_wait_of(session);
    hotshelf_status status = HOTSHELF_OK;
    if (queued)
        queue(slot, &reply);
    else
        status = run(slot, latest, &reply);
    if (session->wait.wanted || session->slices.unsent > 0)
        blocking_gather_slice(session, start, status);
    if (session->wait.wanted) {
        buffer_rewind(reply.out, start);
        blocking_block(session);
        return false;
    }
    if (binary && session->out.size > start) /* a sliced reply has left `out` already */
        binary_end_frame(reply.out, start);
    if (latest)
        session_defer_replies(session, start);
    if (session->wait.resumed) { /* it chose to wait, so its time says nothing of the server */
        session->wait = BLOCKING_FRESH_WAIT;
        session->timing.since_ns = time_ns(CLOCK_MONOTONIC);
    } else if (!queued) {
        session_timing(session)
            ->counts[slot->command && slot->command->flags & COMMAND_WRITE ? LATENCY_WRITE
                                                                           : LATENCY_READ]++;
    }
    if (session->out.failed)
        session_break(session);
    return true;
}

/* Returns the work done. */
static size_t serve(struct slot *slot)
{
    struct session *session = slot->session;
    queue_remove(&session->server->newcomers, &session->in_newcomers);
    authorize(slot);
    if (session->server->replication.status.refused_flags || session->max_staleness_ms)
        check_role(slot);
    uint16_t flags = flags_of(slot);
    bool queued = session->transaction.state != TRANSACTION_NONE &&
                  (slot->status || !(flags & COMMAND_UNQUEUED));
    slot->is_queued = queued;
    bool writes = !queued && !slot->status && flags & COMMAND_WRITE && admit(slot);
    if (session_waits(session))
        return 1;

    bool is_broken = slot->decoded == DECODED_BROKEN;
    if (is_broken)
        session_close(session);
    bool has_no_reply = slot->decoded == DECODED_NOTHING || (is_broken && !slot->refusal.text[0]);
    /* A read behind this session's unanswered write must see it, and so must wait like one. */
    bool latest = writes || (session->deferred_count > 0 && flags & COMMAND_READ);
    size_t start = session->out.size;
    uint64_t effort = engine_effort(session->server->engine);
    if (has_no_reply || answer(slot, queued, latest))
        session->in_used += slot->source.size;
    return MAX(engine_effort(session->server->engine) - effort, 1) +
           slot->source.size / BYTES_PER_WORK +
           (MAX(session->out.size, start) - start) / BYTES_PER_WORK;
}

/* Returns the time since the last lap. */
static int64_t take_lap(struct stopwatch *stopwatch)
{
    int64_t last_ns = stopwatch->exact_ns;
    stopwatch->coarse_ns = time_ns(CLOCK_MONOTONIC_COARSE);
    stopwatch->exact_ns = time_ns(CLOCK_MONOTONIC);
    stopwatch->exact_laps -= stopwatch->exact_laps > 0;
    return stopwatch->exact_ns - last_ns;
}

static bool is_lap_due(const struct server *server, const struct stopwatch *stopwatch)
{
    /* Unsigned, so that a slow log that is switched off counts as one with a high threshold. */
    return stopwatch->exact_laps > 0 ||
           (uint64_t)server->slowlog.controls.slower_than_us < COARSE_TICK_MAX_US ||
           time_ns(CLOCK_MONOTONIC_COARSE) != stopwatch->coarse_ns;
}

/* Binding has changed the request's values in place, so they are decoded again. */
static void log_slow_request(struct slot *slot, int64_t duration_us)
{
    struct session *session = slot->session;
    struct arena_memory *memory = &session->server->dispatcher->queued_memory;
    decode_frame(session, slot->source, &(struct resp_progress){0},
                 &(struct arena){memory->values, memory->text}, slot);
    const hotshelf_value *values = slot->frame.values;
    bool is_named = slot->frame.opcode == OPCODE_BY_NAME;
    struct peer_text peer = session_peer(session);
    struct slow_request request = {
        .command = slot->command,
        .name = is_named ? (struct bytes){values->bytes.data, values->bytes.size}
                         : bytes_of(slot->command->name),
        .arguments = values + is_named,
        .count = slot->frame.count - is_named,
        .duration_us = duration_us,
        .client_address = peer.text,
        .client_name = session_label(session, LABEL_NAME),
    };
    slowlog_add(&session->server->slowlog, &request);
}

/* A request that waits runs several times. It is logged once, with the longest of those runs. */
static void time_request(struct slot *slot, struct stopwatch *stopwatch)
{
    struct session *session = slot->session;
    int64_t lap_ns = take_lap(stopwatch);
    stopwatch->turn_ns += lap_ns;
    session->longest_run_ns = MAX(session->longest_run_ns, lap_ns);
    if (session_waits(session))
        return;
    int64_t duration_us = session->longest_run_ns / US_NS;
    int64_t threshold_us = session->server->slowlog.controls.slower_than_us;
    session->longest_run_ns = 0;
    if (threshold_us < 0 || duration_us < threshold_us || slot->is_queued || is_rejected(slot))
        return;
    log_slow_request(slot, duration_us);
    stopwatch->turn_ns += take_lap(stopwatch);
}

/* The sessions whose decoded requests, from `first` on, have had no time go first next turn. */
static void put_back(struct server *server, const struct slot *first)
{
    const struct dispatcher *dispatcher = server->dispatcher;
    for (const struct slot *slot = dispatcher->slots + dispatcher->count; slot > first;) {
        struct session *session = (--slot)->session;
        session_set_input(session, INPUT_BUFFERED);
        if (!session_runnable(session))
            continue;
        queue_remove(&server->ready, &session->in_ready);
        queue_insert_after(&server->ready, NULL, &session->in_ready);
    }
}

/* Runs groups of requests until the turn is over. Returns the session that ran last, or null. */
static struct session *run_groups(struct server *server)
{
    struct dispatcher *dispatcher = server->dispatcher;
    struct stopwatch *stopwatch = &dispatcher->stopwatch;
    struct session *last = NULL;
    take_lap(stopwatch);
    for (size_t work = 0; work < TURN_WORK && stopwatch->turn_ns < TURN_NS; work++) {
        decode_and_prefetch(server);
        if (is_lap_due(server, stopwatch))
            take_lap(stopwatch); /* no request is to blame for this time; `work` bounds it */
        struct slot *slot = dispatcher->slots;
        for (; slot < dispatcher->slots + dispatcher->count && work < TURN_WORK_MAX &&
               stopwatch->turn_ns < TURN_NS;
             slot++) {
            if (!session_runnable(slot->session)) {
                session_set_input(slot->session, INPUT_BUFFERED); /* this request is still to run */
                continue;
            }
            last = slot->session;
            work += serve(slot);
            if (last->longest_run_ns > 0 || is_lap_due(server, stopwatch))
                time_request(slot, stopwatch);
        }
        put_back(server, slot);
        if (TAILQ_EMPTY(&server->ready))
            break;
        stopwatch->turn_ns += take_lap(stopwatch);
    }
    return last;
}

/*
 * Replies leave only when a turn ends. So it is not enough for a session that has used up a turn's
 * time to go behind the others: if any are ready, it sits out the next turn. Returns it if so.
 */
static struct session *sit_out(struct server *server)
{
    struct session *session = server->overran;
    server->overran = NULL;
    if (!session || !session->in_ready.queued ||
        TAILQ_FIRST(&server->ready) == TAILQ_LAST(&server->ready, queue))
        return NULL;
    queue_remove(&server->ready, &session->in_ready);
    return session;
}

void dispatch_turn(struct server *server)
{
    if (TAILQ_EMPTY(&server->ready))
        return;
    struct stopwatch *stopwatch = &server->dispatcher->stopwatch;
    stopwatch->turn_ns = 0;
    struct session *sitting_out = sit_out(server);
    struct session *last = run_groups(server);
    if (sitting_out)
        queue_add(&server->ready, &sitting_out->in_ready);
    if (last && last->in_ready.queued) {
        queue_remove(&server->ready, &last->in_ready);
        queue_add(&server->ready, &last->in_ready);
    }
    if (stopwatch->turn_ns >= TURN_NS) {
        server->overran = last;
        stopwatch->exact_laps = EXACT_LAPS_AFTER_OVERRUN; /* or each turn would last to a tick */
    }
}
