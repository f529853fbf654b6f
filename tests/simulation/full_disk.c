#include "simulation/full_disk.h"

#include "engine/runtime/engine_private.h"
#include "simulation/world.h"

#define LEFT_MAX (800 * KIB) /* more than the disk's margin */

static void fill(struct world *world)
{
    struct disk *disk = &world->disk;
    uint32_t left = world_below(world, 3) == 0 ? 0 : world_below(world, LEFT_MAX);
    disk->capacity = MAX(disk_used_bytes(disk) + left, 1);
    disk->hides_capacity = world_below(world, 3) == 0;
    world->full_disk.informed_batch = UINT64_MAX;
}

void full_disk_step(struct world *world)
{
    if (!world->full_disk.happens)
        return;
    const struct log *log = &world->engine.writer.log;
    if (world_below(world, world->disk.capacity ? 150 : 20) == 0)
        fill(world);
    else if (world_below(world, engine_disk_is_full(&world->engine) ? 12 : 200) == 0)
        full_disk_make_room(world);
    /* The next commit measures the disk. Two batches may have gathered before that. */
    if (world->full_disk.informed_batch == UINT64_MAX && world->steady_ms >= log->measure_ms &&
        world->disk.job_count == 0)
        world->full_disk.informed_batch =
            (log->received_size > 0 ? log->received : log->end.last).number + 2;
}

void full_disk_check(struct world *world)
{
    const struct log *log = &world->engine.writer.log;
    world->statistics->full_disk_turns += engine_disk_is_full(&world->engine);
    if (log->stall != LOG_STALLED)
        return;
    world->statistics->stalled_turns++;
    world_expect(world,
                 world->disk.hides_capacity || world->disk.failures > 0 ||
                     log->end.last.size == 0 ||
                     log->end.last.number < world->full_disk.informed_batch,
                 "a write was admitted, though the disk had no room for it");
}

void full_disk_make_room(struct world *world)
{
    world->disk.capacity = 0;
    world->full_disk.informed_batch = UINT64_MAX;
}
