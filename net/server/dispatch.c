#include "net/server/dispatch.h"

#include "engine/domains/board/commands/board_commands.h"
#include "engine/domains/board/commands/retries.h"
#include "net/io/time.h"
#include "net/protocol/binary.h"
#include "net/server/access.h"
#include "net/server/connection_commands.h"
#include "net/server/blocking.h"

#include <stdlib.h>

/* Work in a turn, counted in requests. A finished sync is noticed only between turns. */
#define TURN_WORK 512
#define TURN_WORK_MAX (2 * TURN_WORK) /* at which even a window is left unfinished */
#define BYTES_PER_WORK 256

/* A window closes once it has used this much of its arena, which leaves room for any request. */
#define WINDOW_VALUES 1024
#define WINDOW_TEXT (16 * KIB)

#define QUEUED_REPLIES_MAX (32 * MIB) /* all of an EXEC runs in one turn */

struct slot {
    struct session *session;
    struct bytes source;
    enum decoded decoded;
    struct frame frame;
    const struct command *command; /* null if the frame names none */
    hotshelf_status status;        /* of decoding and binding */
    struct request request;
    struct refusal refusal;
};

struct arena_memory {
    hotshelf_value values[WINDOW_VALUES + REQUEST_VALUES_MAX];
    char text[WINDOW_TEXT + INLINE_BYTES_MAX];
};

struct window {
    struct slot slots[ENGINE_PREFETCH_MAX];
    size_t count;
    struct arena arena;
    struct arena_memory memory;
    struct arena_memory queued_memory; /* for EXEC, which runs while the window is in use */
    struct retries retries;
};

struct window *window_create(void)
{
    struct window *window = malloc(sizeof *window);
    if (window)
        window->retries = (struct retries){0};
    return window;
}

void window_destroy(struct window *window)
{
    if (window)
        retries_destroy(&window->retries);
    free(window);
}

void dispatch_tick(struct server *server)
{
    if (!server->replication.is_loading) /* else its boards are yet to come */
        engine_prune_retries(server->engine, &server->window->retries);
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
    return slot->command
               ? HOTSHELF_OK
               : refusal_set(&slot->refusal, HOTSHELF_ERR, "unknown command %s", QUOTE(name));
}

static void decode(struct session *session, struct bytes input, struct resp_progress *progress,
                   struct arena *arena, struct slot *slot)
{
    slot->session = session;
    slot->command = NULL;
    slot->decoded = session->protocol == PROTOCOL_BINARY
                        ? binary_decode_request(input, arena, &slot->frame, &slot->refusal)
                        : resp_decode_request(input, progress, arena, &slot->frame, &slot->refusal);
    bool framed = slot->decoded != DECODED_PARTIAL && slot->decoded != DECODED_BROKEN;
    slot->source = (struct bytes){input.data, framed ? slot->frame.size : input.size};
    slot->status = slot->decoded == DECODED_REQUEST ? find_command(&session->server->table, slot)
                                                    : HOTSHELF_INVALID;
    if (!slot->status)
        slot->status = command_bind(slot->command, slot->frame.values, slot->frame.count,
                                    &slot->request, &slot->refusal);
}

static bool has_room(const struct window *window)
{
    return window->count < ENGINE_PREFETCH_MAX &&
           window->arena.values <= window->memory.values + WINDOW_VALUES &&
           window->arena.text <= window->memory.text + WINDOW_TEXT;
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

/* A stranger is not waited for while it sends a long request. An AUTH ahead of that runs first. */
static void limit_unauthenticated(struct slot *slot)
{
    if (!session_is_unauthenticated(slot->session) ||
        slot->source.size < UNAUTHENTICATED_REQUEST_MAX)
        return;
    slot->decoded = DECODED_BROKEN;
    access_refuse_unauthenticated(&slot->refusal);
}

/* Input is used up only when a request runs, so whatever does not run is simply decoded again. */
static void fill_from(struct window *window, struct session *session)
{
    for (size_t at = session->in_used; has_room(window);) {
        struct slot *slot = &window->slots[window->count];
        struct resp_progress progress =
            at == session->progress_at ? session->progress : (struct resp_progress){0};
        decode(session, buffer_from(&session->in, at), &progress, &window->arena, slot);
        if (slot->decoded == DECODED_PARTIAL && session->input_ended && !session->rings.region)
            end_input(slot);
        if (slot->decoded == DECODED_PARTIAL && at == session->in_used)
            limit_unauthenticated(slot);
        if (slot->decoded == DECODED_PARTIAL) {
            session->progress = progress;
            session->progress_at = at;
        } else {
            window->count++;
        }
        if (slot->decoded == DECODED_PARTIAL || slot->decoded == DECODED_BROKEN) {
            session_starve(session);
            return;
        }
        at += slot->source.size;
    }
}

static void fill(struct server *server)
{
    struct window *window = server->window;
    window->count = 0;
    window->arena = (struct arena){window->memory.values, window->memory.text};
    for (struct session *session; has_room(window) && (session = session_next_ready(server));)
        fill_from(window, session);

    const struct request *requests[ENGINE_PREFETCH_MAX];
    size_t count = 0;
    for (size_t i = 0; i < window->count; i++)
        if (!window->slots[i].status)
            requests[count++] = &window->slots[i].request;
    if (count > 1)
        engine_prefetch(server->engine, requests, count);
}

/* An EXEC of nothing but reads takes its turn among the writes, unless there can be none now. */
static uint16_t flags_of(const struct slot *slot)
{
    if (slot->command == &transaction_exec && !slot->session->transaction.writes &&
        !engine_admits(slot->session->server->engine))
        return (uint16_t)((slot->command->flags & ~COMMAND_WRITE) | COMMAND_READ);
    return slot->command ? slot->command->flags : 0;
}

/* Outside a transaction, this does nothing. */
static void refuse_transaction(struct session *session)
{
    dispatch_refuse_queued(session);
    transaction_end(session);
}

static void check_role(struct slot *slot)
{
    struct session *session = slot->session;
    uint16_t refused = flags_of(slot) & refusals_flags(session->server, session->max_staleness_ms);
    if (slot->status || !refused)
        return;
    slot->status = refusals_explain(session->server, refused, &slot->refusal);
    session->broken |= session->wait.resumed && refused & COMMAND_WRITE; /* it may have begun */
    if (slot->command == &transaction_exec)
        refuse_transaction(session);
}

/* Only as a request is about to run, since one ahead of it may be an AUTH. */
static void authorize(struct slot *slot)
{
    if (!slot->status)
        slot->status = access_check(slot->session, &slot->request, &slot->refusal);
    else if (slot->decoded == DECODED_REQUEST && session_is_unauthenticated(slot->session) &&
             !(slot->command && slot->command->flags & COMMAND_OPEN))
        slot->status = access_refuse_unauthenticated(&slot->refusal);
}

/* If the record cannot be remembered, at least nothing that was sent behind it will run. */
static void await_retry(const struct slot *slot)
{
    struct session *session = slot->session;
    session->closing |= !retries_await(&session->server->window->retries, &slot->request);
}

static void run(struct slot *slot, bool latest, struct reply *reply)
{
    struct server *server = slot->session->server;
    hotshelf_status status = slot->status;
    INVARIANT(status || slot->command);
    if (status)
        reply_error(reply, slot->refusal.text);
    else if (slot->command->flags & COMMAND_CONNECTION)
        status = connection_run(slot->session, &slot->request, reply);
    else if (slot->command->flags & COMMAND_READ)
        status = engine_read(server->engine, &slot->request, latest, reply);
    else if (server->window->retries.producers)
        status = engine_write_among_retries(server->engine, &server->window->retries,
                                            &slot->request, reply);
    else
        status = engine_write(server->engine, &slot->request, reply);
    if (status && slot->command == &board_record && retries_may_pass(status))
        await_retry(slot);
    if (!slot->session->wait.wanted)
        metrics_count(&server->metrics, slot->command ? slot->command->opcode : 0, status);
}

/* Takes the queued request at an offset, and returns the next one's. */
static size_t take_queued(struct session *session, size_t at, struct slot *slot)
{
    struct arena_memory *memory = &session->server->window->queued_memory;
    decode(session, buffer_from(&session->transaction.frames, at), &(struct resp_progress){0},
           &(struct arena){memory->values, memory->text}, slot);
    authorize(slot);
    return at + slot->source.size;
}

void dispatch_refuse_queued(struct session *session)
{
    for (size_t at = 0; session->transaction.writes && at < session->transaction.frames.size;) {
        struct slot slot;
        at = take_queued(session, at, &slot);
        if (!slot.status && slot.command == &board_record)
            await_retry(&slot);
    }
}

void dispatch_queued(struct session *session, struct reply *reply)
{
    struct server *server = session->server;
    bool latest = session->transaction.sees_latest;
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

/* As in Redis, a wrong form, right or role spoils a transaction; a bad value fails later. */
static void queue(struct slot *slot, struct reply *reply)
{
    struct session *session = slot->session;
    bool is_barred = flags_of(slot) & COMMAND_NO_MULTI;
    if (is_barred && !slot->status)
        slot->status =
            refusal_set(&slot->refusal, HOTSHELF_ERR, "Command not allowed inside a transaction");
    if (is_barred || slot->status == HOTSHELF_NOPERM || slot->status == HOTSHELF_READONLY ||
        slot->status == HOTSHELF_LOADING || slot->status == HOTSHELF_MASTERDOWN ||
        (slot->status && !has_arity(slot))) {
        session->transaction.spoiled = true;
        run(slot, false, reply);
        return;
    }
    session->transaction.writes |= flags_of(slot) & COMMAND_WRITE;
    if (!transaction_queue(session, slot->source, reply) && !slot->status &&
        slot->command == &board_record)
        await_retry(slot);
}

static const char *why_not(const struct server *server)
{
    if (server->replication.switchover.stage == SWITCHOVER_DRAINING)
        return "this node is handing the lead to another";
    if (engine_ack(server->engine) == HOTSHELF_ACK_REPLICA && !engine_takes_writes(server->engine))
        return "a write needs a follower that has caught up, and there is none; add one, or accept "
               "that losing this node loses writes by starting it with --ack disk";
    return "the disk has not kept up, and no more writes can wait for it";
}

/* Whether a write may go ahead. If not, it is either waiting, or to be refused. */
static bool admit(struct slot *slot)
{
    struct session *session = slot->session;
    if (engine_admits(session->server->engine)) {
        session->blocked_since_ms = UNSET;
        return true;
    }
    if (session->wait.resumed) { /* it has begun, and is past refusing */
        waiting_watch(session);
        return false;
    }
    if (waiting_park(session))
        return false;
    slot->status = refusal_set(&slot->refusal, HOTSHELF_TRYAGAIN, "%s", why_not(session->server));
    refuse_transaction(session);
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
    slot->request.wait = waiting_offer(session);
    if (queued)
        queue(slot, &reply);
    else
        run(slot, latest, &reply);
    if (session->wait.wanted) {
        buffer_rewind(reply.out, start);
        waiting_watch(session);
        return false;
    }
    if (binary)
        binary_end_frame(reply.out, start);
    if (latest)
        session_hold(session, start);
    if (session->wait.resumed) { /* it chose to wait, so its time says nothing of the server */
        session->wait = (struct wait){0};
        session->timing.since_ns = time_ns(CLOCK_MONOTONIC);
    } else if (!queued) {
        session_timing(session)
            ->counts[slot->command && slot->command->flags & COMMAND_WRITE ? LATENCY_WRITE
                                                                           : LATENCY_READ]++;
    }
    session->broken |= session->out.failed;
    return true;
}

/* Returns the work done. */
static size_t serve(struct slot *slot)
{
    struct session *session = slot->session;
    queue_remove(&session->server->silent, &session->in_silent);
    authorize(slot);
    if (session->server->replication.refused_flags || session->max_staleness_ms)
        check_role(slot);
    uint16_t flags = flags_of(slot);
    bool queued = session->transaction.open && (slot->status || !(flags & COMMAND_UNQUEUED));
    bool writes = !queued && !slot->status && flags & COMMAND_WRITE && admit(slot);
    if (session_waits(session))
        return 1;

    bool is_broken = slot->decoded == DECODED_BROKEN;
    session->closing |= is_broken;
    bool silent = slot->decoded == DECODED_NOTHING || (is_broken && !slot->refusal.text[0]);
    /* A read behind this session's unanswered write must see it, and so must wait like one. */
    bool latest = writes || (session->hold_count > 0 && flags & COMMAND_READ);
    session->transaction.sees_latest = latest;
    size_t start = session->out.size;
    uint64_t effort = engine_effort(session->server->engine);
    if (silent || answer(slot, queued, latest))
        session->in_used += slot->source.size;
    return MAX(engine_effort(session->server->engine) - effort, 1) +
           slot->source.size / BYTES_PER_WORK + (session->out.size - start) / BYTES_PER_WORK;
}

void dispatch_turn(struct server *server)
{
    struct window *window = server->window;
    for (size_t work = 0; work < TURN_WORK && !TAILQ_EMPTY(&server->ready); work++) {
        fill(server);
        for (struct slot *slot = window->slots; slot < window->slots + window->count; slot++) {
            struct session *session = slot->session;
            if (session_runnable(session) && work < TURN_WORK_MAX) {
                work += serve(slot);
                continue;
            }
            session->starved = session->wants_ring = false; /* this request is still to run */
            if (session_runnable(session))
                queue_add(&server->ready, &session->in_ready);
        }
    }
    sessions_rotate(server);
}
