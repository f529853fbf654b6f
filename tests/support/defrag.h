/* Defragmentation on demand, for tests that drive an engine themselves. */
#pragma once

#include "engine/runtime/engine_private.h"
#include "engine/runtime/memory_tasks.h"
#include "engine/runtime/replica.h"

/* Does a slice of a pass that moves all that can move, if the engine could be doing one now. */
static inline void defrag_by_force(struct engine *engine, size_t work)
{
    struct defrag *defrag = &engine->writer.state.defrag;
    bool follows = !engine_leads(engine);
    if (engine->phase != ENGINE_RUNNING ||
        (follows ? engine->applier.facts.data || engine->applier.error : !engine_admits(engine)))
        return;
    defrag->is_full_pass |= defrag->phase == DEFRAG_IDLE;
    if (defrag_task_is_due(&engine->writer))
        defrag_task_step(&engine->writer, &(struct budget){.limit = work}, follows);
    if (follows) {
        engine_seal(engine);
        engine_publish_sealed(engine);
    }
}

/*
 * Runs such a pass until it comes to a phase, with nothing else going on. Returns how many objects
 * it has left behind, of which the root is always one.
 */
static inline uint64_t defrag_until(struct engine *engine, enum defrag_phase phase, size_t work)
{
    struct state *state = &engine->writer.state;
    state->defrag.is_full_pass = true;
    do {
        state_defrag(state, work, false);
        engine_seal(engine);
        engine_publish_sealed(engine);
    } while (state->defrag.phase != phase);
    return state->defrag.objects_left;
}
