/* Runs reads, writes and transactions. */
#include "engine/runtime/requests.h"

#include "engine/domains/board/commands/board_commands.h"
#include "engine/domains/board/commands/retries.h"
#include "engine/domains/todo/commands/todo_commands.h"
#include "engine/domains/todo/tasks/todo_private.h"
#include "engine/domains/zset/model/zset.h"
#include "engine/runtime/engine_private.h"
#include "engine/runtime/event_store.h"
#include "engine/runtime/id_skip.h"
#include "engine/runtime/memory_tasks.h"

static struct view view_for(const struct engine *engine, bool latest)
{
    const struct heap *heap = &engine->writer.state.heap;
    struct view view = heap->latest;
    view.lookups = NULL; /* in an interlude, those are the interrupted request's */
    if (!latest && engine_pending(engine) > engine->published_batch)
        view.position = heap->undo.published;
    return view;
}

_Static_assert(ENGINE_PROBES_MAX == COMMAND_PROBES_MAX, "each request has a probe");

/* In the view that most of them will run in. The others then at least find a warm cache. */
void engine_probe(struct engine *engine, struct request *const *requests, size_t count)
{
    uint16_t flags = 0;
    for (size_t i = 0; i < count; i++)
        flags |= requests[i]->command->flags;
    struct view view = view_for(engine, flags & COMMAND_WRITE);
    command_probe(&view, requests, count, &engine->probes);
}

/* As command_read(), for a read that uses the writer's own memory: for events' files, or meters. */
static hotshelf_status read_with_writer(struct engine *engine, struct view *view,
                                        const struct request *request, struct reply *reply)
{
    struct refusal refusal;
    const struct root *root = view_peek(view, view->header->root);
    struct gate_meters *gates = &todo_private_of(&engine->writer)->gates;
    if (gate_meters_are_full(gates))
        gate_meters_settle(gates, view, root);
    return command_run(&(struct call){
        .request = request,
        .reply = reply,
        .view = view,
        .root = root,
        .now_ms = root->manual_clock ? root->time_ms : MAX(root->time_ms, engine->clock_ms),
        .writer = &engine->writer,
        .refusal = &refusal,
        .meters = gates,
    });
}

hotshelf_status engine_read(struct engine *engine, const struct request *request, bool latest,
                            struct reply *reply)
{
    struct view view = view_for(engine, latest);
    if (request->command->flags & COMMAND_TOPIC || request->command == &todo_gate)
        return read_with_writer(engine, &view, request, reply);
    return command_read(&view, request, engine->clock_ms, reply, NULL);
}

void engine_add_counts(struct engine *engine, struct bytes counts)
{
    struct view view = view_for(engine, false);
    gate_meters_import(&todo_private_of(&engine->writer)->gates, &view,
                       view_peek(&view, view.header->root), counts);
}

bool engine_wait_is_over(struct engine *engine, const struct wait *wait)
{
    if (wait->for_futures) /* while tasks cannot run, a write that has not begun is to be refused */
        return wait->seen != engine->writer.futures->endings ||
               (!wait->future && (engine_disk_is_full(engine) || !engine->takes_writes));
    struct view view = view_for(engine, false);
    return !wait->is_over || wait->is_over(wait, &view);
}

struct call engine_call(struct engine *engine, struct refusal *refusal)
{
    struct state *state = &engine->writer.state;
    return (struct call){.view = &state->heap.latest,
                         .root = state->root,
                         .now_ms = engine_now_ms(engine),
                         .writer = &engine->writer,
                         .refusal = refusal};
}

static hotshelf_status run_write(struct call *call)
{
    uint16_t flags = call->request->command->flags;
    if (!(flags & COMMAND_SAVEPOINT || (flags & COMMAND_MANY && call->request->item_count > 1)))
        return command_run(call);
    struct writer_savepoint savepoint = writer_begin(call->writer);
    savepoint.heap.pacer = call->reply->pacer;
    hotshelf_status status = command_run(call);
    writer_end(call->writer, savepoint, status == HOTSHELF_OK);
    return status;
}

hotshelf_status engine_write(struct engine *engine, const struct request *request,
                             struct reply *reply)
{
    struct refusal refusal;
    struct call call = engine_call(engine, &refusal);
    call.request = request;
    call.reply = reply;
    hotshelf_status status =
        engine->id_debt.is_copy ? id_skip_before_write(engine, &refusal) : HOTSHELF_OK;
    if (status) {
        reply_error(reply, refusal.text);
        return status;
    }
    bool had_future = future_of(&call);
    status = run_write(&call);
    if (status == HOTSHELF_OOM && request->wait &&
        (had_future ? defrag_task_may_help_future(call.writer, request->wait)
                    : defrag_task_may_help(call.writer)))
        return future_await(&call);
    if (engine->events.owes_retention && !status)
        event_store_log_retention(engine);
    return status;
}

hotshelf_status engine_write_among_retries(struct engine *engine, struct retries *retries,
                                           const struct request *request, struct reply *reply)
{
    bool is_record = request->command == &board_record;
    struct refusal refusal;
    if (is_record && retries_admit(retries, &engine->writer.state, request, &refusal)) {
        reply_error(reply, refusal.text);
        return HOTSHELF_TRYAGAIN;
    }
    hotshelf_status status = engine_write(engine, request, reply);
    if (is_record && status && !retries_may_pass(status))
        retries_cancel(retries, request);
    if (request->command == &board_drop && !status)
        retries_drop_board(retries, request->args[0].text);
    return status;
}

void engine_prune_retries(struct engine *engine, struct retries *retries)
{
    retries_prune(retries, &engine->writer.state, engine_now_ms(engine));
}

uint64_t engine_effort(const struct engine *engine)
{
    return engine->writer.effort;
}

void engine_cancel_wait(struct engine *engine, struct wait *wait)
{
    future_abandon(&engine->scheduler.futures, wait);
}

hotshelf_status engine_await_tasks(struct engine *engine, struct call *call)
{
    call->writer = &engine->writer;
    return future_await(call);
}

void engine_audit_nested(struct engine *engine,
                         void (*audit)(void *context, const struct command *command,
                                       const struct request *request, hotshelf_status status),
                         void *context)
{
    engine->writer.audit_nested = audit;
    engine->writer.audit_context = context;
}

void engine_watch_keys(struct engine *engine, struct watched_keys *keys)
{
    engine->writer.state.watched_keys = keys;
}

struct engine_key engine_key(struct engine *engine, struct bytes name, bool latest)
{
    struct view view = view_for(engine, latest);
    const struct root *root = view_peek(&view, view.header->root);
    struct zset zset;
    zset_open_at(&zset, &view, index_find(&view, &root->zsets, name),
                 root->manual_clock ? root->time_ms : MAX(root->time_ms, engine->clock_ms));
    return (struct engine_key){zset.count, zset.count > 0 ? zset.expires_ms : 0};
}

void engine_begin_transaction(struct engine *engine, bool writes)
{
    engine->writer.exhausted.status = HOTSHELF_OK;
    engine->writer.is_in_transaction = true;
    engine->transaction_writes = writes;
    if (writes)
        engine->transaction = writer_begin(&engine->writer);
}

void engine_pace_transaction(struct engine *engine, struct pacer *pacer)
{
    if (engine->transaction_writes)
        engine->transaction.heap.pacer = pacer;
}

bool engine_transaction_has_failed(const struct engine *engine)
{
    return engine->writer.exhausted.status != HOTSHELF_OK;
}

void engine_fail_transaction(struct engine *engine, hotshelf_status status,
                             const struct refusal *refusal)
{
    engine->writer.exhausted = (struct exhaustion){status, *refusal};
}

hotshelf_status engine_end_transaction(struct engine *engine, struct refusal *refusal)
{
    hotshelf_status status = engine->writer.exhausted.status;
    engine->writer.is_in_transaction = false;
    if (status)
        *refusal = engine->writer.exhausted.refusal;
    if (engine->transaction_writes)
        writer_end(&engine->writer, engine->transaction, status == HOTSHELF_OK);
    if (status == HOTSHELF_OOM && defrag_task_may_help(&engine->writer))
        return HOTSHELF_TRYAGAIN;
    return status;
}

struct engine_suspension engine_suspend(struct engine *engine)
{
    const struct exhaustion *exhausted = &engine->writer.exhausted;
    struct engine_suspension suspension = {engine->clock_ms, engine->writer.is_in_transaction,
                                           engine->transaction_writes, exhausted->status,
                                           exhausted->refusal};
    engine->writer.is_in_transaction = false;
    return suspension;
}

void engine_hold_time(struct engine *engine, const struct engine_suspension *suspension)
{
    engine->clock_ms = suspension->clock_ms;
}

void engine_resume(struct engine *engine, const struct engine_suspension *suspension)
{
    engine->clock_ms = suspension->clock_ms;
    engine->writer.is_in_transaction = suspension->is_in_transaction;
    engine->transaction_writes = suspension->transaction_writes;
    engine->writer.exhausted =
        (struct exhaustion){suspension->transaction_status, suspension->transaction_refusal};
}
