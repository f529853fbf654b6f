#include "engine/runtime/stock_guard.h"

#include "engine/domains/coupon/tasks/open_stock.h"
#include "engine/runtime/engine_private.h"

#define REST_MS 50 /* after it has found no room */

void stock_guard_lead(struct engine *engine)
{
    struct log *log = &engine->writer.log;
    if (!engine->stock_guard.is_owed && !(log->end.last.flags & BATCH_OWES_PAUSE))
        return;
    engine->stock_guard = (struct stock_guard){.is_owed = true};
    log->flags |= BATCH_OWES_PAUSE;
}

void stock_guard_follow(struct engine *engine)
{
    engine->stock_guard.is_owed = false;
    engine->writer.log.flags &= ~(uint32_t)BATCH_OWES_PAUSE;
}

hotshelf_status stock_guard_step(struct call *call, struct budget *budget)
{
    struct engine *engine = OWNER_OF(call->writer, struct engine, writer);
    struct log *log = &engine->writer.log;
    bool is_done = false;
    if (open_stock_pause_some(call, budget, &engine->stock_guard.next_serial, &is_done))
        engine->tasks_rest_until_ms = engine->writer.steady_ms + REST_MS;
    if (!is_done)
        return HOTSHELF_OK;
    /* The next batch is sure to come, with the skip of ids. */
    engine->stock_guard.is_owed = false;
    log->flags &= ~(uint32_t)BATCH_OWES_PAUSE;
    engine->id_debt.guard_batch = log->end.last.number + 1;
    return HOTSHELF_OK;
}
