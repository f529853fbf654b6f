#include "simulation/restarts.h"

#include "engine/checkpoint/restore.h"
#include "engine/runtime/engine_handover.h"
#include "engine/runtime/engine_image.h"
#include "simulation/world.h"

/* The maker works all at once, at any time after its start, and meets the disk's faults. */
static void make_image(struct world *world)
{
    struct engine *engine = &world->engine;
    if (engine_image_is_unwanted(engine)) {
        engine_end_image(engine, false);
    } else if (engine_wants_image(engine, 0) && world_below(world, 8) == 0) {
        engine_begin_image(engine);
    } else if (engine->checkpointer.image == IMAGE_BUILDING && world_below(world, 4) == 0) {
        int error = restore_to_image(&(struct state_options){SHM_SIZE_MIN, WORLD_EVENTS_KEPT},
                                     &world->disk.files, &(struct failure){""});
        engine_end_image(engine, !error);
    }
    bool has_files = disk_contents(&world->disk, IMAGE_NAME, false) ||
                     disk_contents(&world->disk, IMAGE_DRAFT_NAME, false);
    world_expect(world,
                 !has_files || engine->checkpointer.stage == CHECKPOINT_IDLE ||
                     world->disk.failures > 0 || world->disk.stopped,
                 "an image is outliving its checkpoint");
}

/* A handover needs real descriptors, so each pause is called off once it is complete. */
static void pause_now_and_then(struct world *world)
{
    struct engine *engine = &world->engine;
    const struct log *log = &engine->writer.log;
    if (engine_is_paused(engine)) {
        world_expect(world,
                     world->acknowledged == world->model.writes && log->open_size == 0 &&
                         log->synced.last.number == log->end.last.number &&
                         (world->disk.job_count == 0 || world->disk.stopped),
                     "a paused engine has work left");
        world->statistics->pauses++;
        engine_unpause(engine);
    } else if (engine_obstacle(engine)) {
        engine_unpause(engine);
    } else if (engine->phase == ENGINE_RUNNING && world_below(world, 30) == 0) {
        engine_pause(engine);
    }
}

void restarts_step(struct world *world)
{
    make_image(world);
    pause_now_and_then(world);
}
