#include "net/server/turns/turn.h"

#include "net/server/access.h"
#include "net/server/audit.h"
#include "net/server/session_io.h"
#include "net/server/turns/dispatch.h"
#include "net/server/turns/interlude.h"
#include "net/server/turns/stopwatch.h"

#include <stdlib.h>

/*
 * A turn ends at a count of work, in which a usual request is one, or when its requests have run
 * for TURN_NS, whichever comes first. A finished sync is noticed only between turns.
 */
#define TURN_NS (2 * MS_NS)
#define TURN_WORK 512
#define TURN_WORK_MAX (2 * TURN_WORK) /* at which even decoded requests are left for later */

#define SLICE_NS (2 * MS_NS)   /* of a long request, between two interludes */
#define CUT_OFF_NS (5 * MS_NS) /* a read that takes longer is too long for an interlude */

#define CHEAP_REQUESTS_PER_LOOK 4 /* at the coarse clock */
#define EXACT_LAPS_AFTER_OVERRUN 128

struct turn {
    struct server *server;
    struct turn *inner; /* for its interludes; null in that one */
    struct stopwatch stopwatch;
    struct session *sitting_out;
    struct session *last; /* to have been served, or null */

    struct slot *running;
    int64_t slice_since_ns; /* zero until the running request has yielded */

    size_t count;
    struct slot slots[ENGINE_PROBES_MAX];
    struct arena arena;
    struct dispatcher dispatcher;
    struct arena_memory memory;
};

/* Decoding */

static bool has_room(const struct turn *turn)
{
    return turn->count < ENGINE_PROBES_MAX && arena_has_room(&turn->arena, &turn->memory);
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
static void decode_from(struct turn *turn, struct session *session)
{
    for (size_t at = session->in_used; has_room(turn);) {
        struct slot *slot = &turn->slots[turn->count];
        struct resp_progress progress =
            at == session->progress_at ? session->progress : (struct resp_progress){0};
        slot_decode(slot, session, buffer_from(&session->in, at), &progress, &turn->arena);
        if (slot->decoded == DECODED_PARTIAL && session->at_eof && !session->rings.region)
            end_input(slot);
        if (slot->decoded == DECODED_PARTIAL && at == session->in_used)
            limit_unauthenticated(slot);
        if (slot->decoded == DECODED_PARTIAL) {
            session->progress = progress;
            session->progress_at = at;
        } else {
            turn->count++;
        }
        if (slot->decoded == DECODED_PARTIAL || slot->decoded == DECODED_BROKEN) {
            session_await_input(session);
            return;
        }
        at += slot->source.size;
    }
}

static void decode_group(struct turn *turn)
{
    turn->count = 0;
    turn->arena = arena_of(&turn->memory);
    for (struct session *session; has_room(turn) && (session = session_next_ready(turn->server));)
        decode_from(turn, session);
}

static void probe_group(struct turn *turn)
{
    struct request *requests[ENGINE_PROBES_MAX];
    size_t count = 0;
    for (size_t i = 0; i < turn->count; i++)
        if (!turn->slots[i].status)
            requests[count++] = &turn->slots[i].request;
    if (count > 1)
        engine_probe(turn->server->engine, requests, count);
}

/* Taking turns */

/* Ends the group before `first`. The sessions whose requests have had no time go first next. */
static void put_back(struct turn *turn, const struct slot *first)
{
    struct queue *ready = &turn->server->ready;
    while (turn->slots + turn->count > first) {
        struct session *session = turn->slots[--turn->count].session;
        session_set_input(session, INPUT_BUFFERED);
        if (!session_runnable(session))
            continue;
        queue_remove(ready, &session->in_ready);
        queue_insert_after(ready, NULL, &session->in_ready);
    }
}

/*
 * Replies leave only when a turn ends. So it is not enough for a session that has used up a turn's
 * time to go behind the others: if any are ready, it sits out the next turn.
 */
static void begin_sitting_out(struct turn *turn)
{
    struct server *server = turn->server;
    struct session *session = server->overran;
    server->overran = NULL;
    if (!session || !session->in_ready.queued ||
        TAILQ_FIRST(&server->ready) == TAILQ_LAST(&server->ready, queue))
        return;
    queue_remove(&server->ready, &session->in_ready);
    turn->sitting_out = session;
}

static void end_sitting_out(struct turn *turn)
{
    if (turn->sitting_out)
        queue_add(&turn->server->ready, &turn->sitting_out->in_ready);
    turn->sitting_out = NULL;
}

/* For a request that has yielded, or may have taken long. */
static void time_running(struct turn *turn)
{
    struct stopwatch *stopwatch = &turn->stopwatch;
    struct session *session = turn->running->session;
    turn->slice_since_ns = 0;
    turn->dispatcher.is_cut_off = false;
    stopwatch_time_request(stopwatch, turn->running, &turn->dispatcher.scratch);
    if (session->is_interrupted) {
        interludes_end(session);
        stopwatch->turn_ns = MAX(stopwatch->turn_ns, TURN_NS);
    }
}

/* Serves the decoded requests that the turn has time for. Returns `work`, with theirs added. */
static size_t run_group(struct turn *turn, size_t work)
{
    struct slot *slot = turn->slots;
    for (size_t left = turn->count; left-- > 0 && work < TURN_WORK_MAX;) {
        struct session *session = slot->session;
        turn->running = slot++;
        if (!session_runnable(session)) {
            session_set_input(session, INPUT_BUFFERED); /* this request is still to run */
            turn->running->is_routine = false;
            continue;
        }
        turn->last = session;
        size_t done = turn->running > turn->slots && dispatch_continues(turn->running)
                          ? dispatch_serve_next(turn->running)
                          : dispatch_serve(turn->running);
        work += done;
        if (!(turn->slice_since_ns | session->longest_run_ns) &&
            !stopwatch_is_lap_due(&turn->stopwatch, &turn->server->slowlog,
                                  done > 1 || left % CHEAP_REQUESTS_PER_LOOK == 0))
            continue;
        time_running(turn);
        if (turn->stopwatch.turn_ns >= TURN_NS)
            break;
    }
    put_back(turn, slot);
    return work;
}

static void run_groups(struct turn *turn)
{
    struct server *server = turn->server;
    struct stopwatch *stopwatch = &turn->stopwatch;
    stopwatch_lap(stopwatch);
    for (size_t work = 0; work < TURN_WORK && stopwatch->turn_ns < TURN_NS; work++) {
        decode_group(turn);
        if (!server->interrupted)
            probe_group(turn);
        if (stopwatch_is_lap_due(stopwatch, &server->slowlog, true))
            stopwatch_lap(stopwatch); /* no request is to blame for this time; `work` bounds it */
        work = run_group(turn, work);
        if (TAILQ_EMPTY(&server->ready))
            break;
        stopwatch->turn_ns += stopwatch_lap(stopwatch);
    }
}

static void audit_in_message(void *turn, const struct command *command,
                             const struct request *request, hotshelf_status status)
{
    audit_nested(((const struct turn *)turn)->running->session, command, request, status);
}

void turn_run(struct turn *turn)
{
    struct server *server = turn->server;
    if (TAILQ_EMPTY(&server->ready))
        return;
    struct dispatcher *outer = server->dispatcher;
    server->dispatcher = &turn->dispatcher;
    if (!outer) /* an interlude runs no write */
        engine_audit_nested(server->engine, audit_in_message, turn);
    turn->stopwatch.turn_ns = 0;
    begin_sitting_out(turn);
    turn->last = NULL;
    run_groups(turn);
    struct session *last = turn->last;
    end_sitting_out(turn);
    server->dispatcher = outer;
    if (last && last->in_ready.queued) {
        queue_remove(&server->ready, &last->in_ready);
        queue_add(&server->ready, &last->in_ready);
    }
    if (turn->stopwatch.turn_ns >= TURN_NS) {
        server->overran = last;
        turn->stopwatch.exact_laps =
            EXACT_LAPS_AFTER_OVERRUN; /* or each turn would last to a tick */
    }
}

/* Long requests */

/* An interlude may change or destroy any other session, so the turn first lets go of them all. */
static void take_interlude(struct turn *turn)
{
    struct server *server = turn->server;
    if (!server->interrupted) {
        put_back(turn, turn->running + 1);
        end_sitting_out(turn);
        interludes_begin(turn->running->session, dispatch_writes(turn->running));
    }
    session_expect_output(server->interrupted);
    struct engine_suspension suspension = interlude_open(server, dispatch_writes(turn->running));
    if (!server->interlude_error)
        turn_run(turn->inner);
    interlude_close(server, &suspension);
}

static void yield_to_interlude(struct pacer *pacer)
{
    struct turn *turn = OWNER_OF(pacer, struct turn, dispatcher.pacer);
    /* A read can make many megabytes before its first interlude. Pipelined writes only add up. */
    if (turn->running->command->flags & (COMMAND_READ | COMMAND_CONNECTION))
        session_expect_output(turn->running->session);
    if (!turn->slice_since_ns)
        turn->slice_since_ns = turn->stopwatch.exact_ns;
    int64_t paused_ns = time_ns(CLOCK_MONOTONIC);
    if (paused_ns - turn->slice_since_ns < SLICE_NS || turn->server->interlude_error)
        return;
    take_interlude(turn);
    turn->slice_since_ns = time_ns(CLOCK_MONOTONIC);
    turn->stopwatch.exact_ns += turn->slice_since_ns - paused_ns; /* not this request's time */
}

/*
 * Interludes do not nest, or long reads could keep the interrupted request from ever ending. A read
 * is timed from its own first yield, so that it never pays for those before it.
 */
static void cut_off_if_long(struct pacer *pacer)
{
    struct turn *turn = OWNER_OF(pacer, struct turn, dispatcher.pacer);
    int64_t now_ns = time_ns(CLOCK_MONOTONIC);
    if (!turn->slice_since_ns)
        turn->slice_since_ns = now_ns;
    if (now_ns - turn->slice_since_ns >= CUT_OFF_NS)
        turn->dispatcher.is_cut_off = turn->running->session->out.failed = true;
}

static struct turn *allocate(struct server *server, struct retries *retries, struct pacer pacer)
{
    struct turn *turn = malloc(sizeof *turn);
    if (!turn)
        return NULL;
    memset(turn, 0, offsetof(struct turn, memory)); /* touching all that would lengthen a restart */
    turn->server = server;
    turn->dispatcher.retries = retries;
    turn->dispatcher.pacer = pacer;
    return turn;
}

struct turn *turn_create(struct server *server, struct retries *retries)
{
    struct turn *turn = allocate(server, retries, (struct pacer){yield_to_interlude});
    if (turn && (turn->inner = allocate(server, retries, (struct pacer){cut_off_if_long})))
        return turn;
    free(turn);
    return NULL;
}

void turn_destroy(struct turn *turn)
{
    free(turn->inner);
    free(turn);
}
