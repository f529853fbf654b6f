#include "engine/runtime/applier.h"

#include "engine/core/probe.h"
#include "engine/runtime/memory_tasks.h"
#include "shm/containers/lazy_free.h"

#define APPLY_FACT_WORK (TASK_FACT_WORK / 4) /* nothing has to be decided or encoded */

static bool has_batch(const struct applier *applier, const struct log *log)
{
    return applier_busy(applier) && !log->writing && !log->error;
}

bool applier_has_slice(const struct applier *applier, const struct writer *writer)
{
    return !applier->error && (lazy_free_pending(&writer->state.heap) ||
                               has_batch(applier, &writer->log) || defrag_task_is_due(writer));
}

/* Costly facts come in long runs, so the first of a group stands for all. */
static size_t effort_of_next(const struct state *state, struct bytes facts)
{
    const struct fact_type *type = facts.size > 0 ? state->fact_types[(uint8_t)*facts.data] : NULL;
    return type && type->effort ? type->effort : 1;
}

bool applier_step(struct applier *applier, struct writer *writer, struct budget *budget)
{
    struct state *state = &writer->state;
    /* In the gaps, unless the leader may have put what this frees to use in the very next batch. */
    if (!applier->facts.data && lazy_free_pending(&state->heap) &&
        (!has_batch(applier, &writer->log) || heap_reserve(&state->heap, HEAP_GROW))) {
        free_task_step(&state->heap, budget);
        return true;
    }
    /* The same, unless the headroom is running out. */
    if (!applier->facts.data && defrag_task_is_due(writer) &&
        (!has_batch(applier, &writer->log) || !heap_has_slack(&state->heap))) {
        defrag_task_step(writer, budget, true);
        return true;
    }
    const struct batch_header *header = (const void *)applier->batches.data;
    if (!applier->facts.data)
        applier->facts = batch_facts(header);
    budget->spent += effort_of_next(state, applier->facts) * PROBES_MAX * APPLY_FACT_WORK;
    applier->error = state_replay_some(state, &applier->facts);
    if (applier->error || applier->facts.size > 0)
        return false;
    size_t span = batch_span(header->size);
    writer_count_promise(state);
    applier->applied = batch_original(header);
    applier->batches = (struct bytes){applier->batches.data + span, applier->batches.size - span};
    applier->facts = (struct bytes){0};
    return true;
}
