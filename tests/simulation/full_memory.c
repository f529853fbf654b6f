#include "simulation/full_memory.h"

#include "engine/runtime/engine_private.h"
#include "simulation/system.h"
#include "simulation/world.h"

#define REQUESTS_PER_TURN 60
#define LIFETIME_DAYS 1000
#define LEFT_OVER_MAX (2 * MIB) /* of the other traffic */

/* `size` bytes follow the text, as its last word. */
static hotshelf_status call_padded(struct world *world, const char *verb, uint32_t number,
                                   const char *option, int size)
{
    char text[128 + TEXT_MAX];
    snprintf(text, sizeof text, "TODO.%s f%u bulk r%u %s %0*d", verb, number / 3, number % 3,
             option, size, 0);
    struct line line;
    line_parse(&line, &world->table, text);
    hotshelf_status status = world_call_line(world, &line);
    line_free(&line);
    return status;
}

void full_memory_finish(struct world *world, uint32_t number)
{
    if (world_below(world, 16) > 0) {
        call_padded(world, "CLOSE", number, "REASON", 1000);
        return;
    }
    uint64_t failures = system_failures();
    hotshelf_status status = world_call(world, "TODO.DONE f%u bulk r%u", number / 3, number % 3);
    world_expect(world, status != HOTSHELF_OOM || system_failures() > failures,
                 "a todo could not be finished for want of memory");
}

bool full_memory_step(struct world *world)
{
    struct engine *engine = &world->engine;
    if (engine_admits(engine))
        world_call(world, "TODO.DEFINE bulk TTL %dd KEEP %dd", LIFETIME_DAYS, LIFETIME_DAYS);
    bool fits = true;
    for (uint32_t left = REQUESTS_PER_TURN; left > 0 && engine_admits(engine); left--) {
        if (!fits && world->bulk_todos > 0) {
            /* Most are left open, so that at the end their reasons outweigh the reserve. */
            full_memory_finish(world, world_below(world, world->bulk_todos) / 4 * 4);
            if (world_below(world, 8) == 0)
                break;
            continue;
        }
        uint64_t failures = system_failures();
        int size = world_below(world, 3) == 0 ? 1 : TEXT_MAX;
        hotshelf_status status = call_padded(world, "ADD", world->bulk_todos, "DATA", size);
        world->bulk_todos += status == HOTSHELF_OK;
        fits = status != HOTSHELF_OOM || system_failures() > failures;
    }
    world->statistics->full_turns += !fits;
    return fits;
}

void full_memory_outlive(struct world *world)
{
    world->wall_ms = engine_now_ms(&world->engine) + (2 * LIFETIME_DAYS + 1) * DAY_MS;
}

void full_memory_expect_freed(struct world *world)
{
    world_expect(world, heap_used_bytes(&world->engine.writer.state.heap) < LEFT_OVER_MAX,
                 "time has passed, and the memory is still full");
    world_expect(world, call_padded(world, "ADD", 0, "DATA", TEXT_MAX) == HOTSHELF_OK,
                 "what has been freed cannot be used");
}
