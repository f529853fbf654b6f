#include "engine/runtime/event_store.h"

#include "engine/runtime/engine_private.h"
#include "engine/runtime/replica.h"

#define BYTES_PER_LOGGED 2 /* the most memory that events take, for each byte of their facts */
#define LOOK_EVERY_MS 10
#define LOOK_EVERY_BYTES (64 * KIB) /* of facts, or fewer when there is little room */
#define LOOKS_PER_ROOM 16

static uint64_t bytes_logged(const struct engine *engine)
{
    return engine->writer.log.totals.facts + engine->writer.log.open_size;
}

static uint64_t stored_retention(const struct engine *engine)
{
    const struct state *state = &engine->writer.state;
    return ((const struct topics *)heap_peek(&state->heap, state->root->topics))->kept;
}

void event_store_measure(struct engine *engine)
{
    struct event_store *store = &engine->events;
    log_set_starved(&engine->writer.log, event_spill_lacks_disk(&store->spill));
    /* Holding writes back would then get nowhere, and would bar the ACKs that free the disk. */
    uint64_t room =
        event_spill_is_failing(&store->spill) ? INT64_MAX : event_spill_room(&store->spill);
    store->owes_retention = stored_retention(engine) != engine->writer.state.events_kept;
    store->is_behind = room == 0;
    store->logged_limit = bytes_logged(engine) + room / BYTES_PER_LOGGED;
    store->next_look_logged = bytes_logged(engine) + MIN(room / LOOKS_PER_ROOM, LOOK_EVERY_BYTES);
}

bool event_store_can_receive(const struct engine *engine, size_t size)
{
    uint64_t unapplied = engine->applier.batches.size + engine->writer.log.received_size;
    uint64_t room = event_spill_room(&engine->events.spill);
    return unapplied == 0 ? room > 0 : unapplied + size <= room / BYTES_PER_LOGGED;
}

void event_store_log_retention(struct engine *engine)
{
    struct refusal refusal;
    struct call call = engine_call(engine, &refusal);
    struct events_retained fact = {(int64_t)engine->writer.state.events_kept};
    uint64_t stored = stored_retention(engine);
    /* If it is refused or undone, the next write or commit tries again. */
    if (stored != (uint64_t)fact.count && (stored > 0 || engine->writer.log.open_size > 0))
        (void)writer_emit(&call, HEAP_FREE, &events_retained, &fact);
}

static void limit_batch(struct engine *engine)
{
    uint64_t limit = engine->events.logged_limit;
    uint64_t left = limit - MIN(limit, engine->writer.log.totals.facts);
    engine->events.batch_limit = MIN(left, LOG_BATCH_FULL);
}

void event_store_open(struct engine *engine)
{
    struct event_store *store = &engine->events;
    struct event_cache *cache = writer_private(&engine->writer, DOMAIN_EVENTS);
    cache->catalog = &store->catalog;
    event_loader_init(&store->loader, cache, store->spill.files);
    event_store_measure(engine);
    limit_batch(engine);
}

void event_store_close(struct engine *engine)
{
    struct event_store *store = &engine->events;
    event_loader_destroy(&store->loader);
    event_spill_destroy(&store->spill);
    event_catalog_free(&store->catalog);
}

/* An edit has to be published, which a leader that takes no writes may never get to do. */
static bool may_evict(const struct engine *engine)
{
    return engine->phase != ENGINE_PAUSING && heap_admits(&engine->writer.state.heap) &&
           (!engine_leads(engine) ||
            (engine->takes_writes && engine_holds_lease(engine) && !engine_is_in_doubt(engine)));
}

void event_store_evict(struct engine *engine)
{
    struct event_store *store = &engine->events;
    struct state *state = &engine->writer.state;
    store->evicts_next = false;
    store->looks |= bytes_logged(engine) >= store->next_look_logged ||
                    engine->writer.steady_ms >= store->next_look_ms;
    if (!store->looks || !event_spill_can_evict(state, &store->catalog) || !may_evict(engine))
        return;
    store->evicts_next = event_spill_evict(state, &store->catalog) == 0 &&
                         event_spill_can_evict(state, &store->catalog);
    if (!engine_leads(engine) && !engine->applier.facts.data) { /* it may be waiting for this */
        engine_seal(engine);
        engine_publish_sealed(engine);
    }
}

static struct spill_mark mark_latest(const struct engine *engine)
{
    const struct log *log = &engine->writer.log;
    const struct applier *applier = &engine->applier;
    uint64_t batch = engine_leads(engine) ? log->end.last.number + (log->open_size > 0)
                                          : applier->applied.number + (applier->facts.data != NULL);
    return (struct spill_mark){log->end.last.log_id, batch, engine_pending(engine)};
}

static void look(struct engine *engine)
{
    struct event_store *store = &engine->events;
    struct event_spill *spill = &store->spill;
    event_spill_note(spill, mark_latest(engine), engine_committed(engine), engine->published_batch);
    struct log *log = &engine->writer.log;
    log_set_frame_bytes(log, event_spill_writing_bytes(spill));
    event_spill_advance(spill, engine->writer.steady_ms, log_promised_bytes(log));
    log_set_frame_bytes(log, event_spill_writing_bytes(spill));
    event_store_measure(engine);
    store->looks = store->evicts_next || event_spill_is_under_way(spill);
    store->next_look_ms = engine->writer.steady_ms + LOOK_EVERY_MS;
}

void event_store_advance(struct engine *engine)
{
    struct event_store *store = &engine->events;
    if (engine->phase == ENGINE_PAUSING)
        return;
    store->has_skipped = !store->looks;
    if (store->looks)
        look(engine);
    limit_batch(engine);
    event_loader_advance(&store->loader, engine->writer.steady_ms);
    if (store->loader.cache->delays_exec && store->loads_seen != store->loader.endings) {
        store->loader.cache->delays_exec = false;
        engine->scheduler.futures.endings++;
    }
    store->loads_seen = store->loader.endings;
}

bool event_store_hurries_log(const struct engine *engine)
{
    const struct log *log = &engine->writer.log;
    return engine->ack == HOTSHELF_ACK_MEMORY && engine->events.spill.draft.first > 0 &&
           log->open_size > 0 && !log->writing;
}

int64_t event_store_due_ms(const struct engine *engine)
{
    const struct event_store *store = &engine->events;
    if (engine->phase == ENGINE_PAUSING)
        return UNSET;
    if (store->evicts_next || event_store_hurries_log(engine))
        return engine->writer.steady_ms;
    if (store->has_skipped)
        return store->next_look_ms;
    return store->spill.rest_until_ms > engine->writer.steady_ms ? store->spill.rest_until_ms
                                                                 : UNSET;
}

bool event_store_busy(const struct engine *engine)
{
    return engine->events.spill.working || engine->events.loader.working ||
           engine->purge.rewrite.working;
}

uint64_t engine_event_loads(const struct engine *engine)
{
    return engine->events.loads_seen;
}

const char *engine_events_failure(const struct engine *engine)
{
    const struct event_spill *spill = &engine->events.spill;
    return event_spill_is_failing(spill) ? spill->failure.text : NULL;
}
