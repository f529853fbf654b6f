#include "simulation/traces.h"

#include "simulation/world.h"

#define NAME_SIZE (sizeof DOOMED_PREFIX - 1 + 4)

static void search(struct world *world, struct bytes where, const char *what)
{
    const char *end = where.data + where.size;
    for (const char *at = where.data;
         where.size > 0 &&
         (at = memmem(at, (size_t)(end - at), DOOMED_PREFIX, sizeof DOOMED_PREFIX - 1));
         at++) {
        char name[NAME_SIZE + 1] = "";
        memcpy(name, at, MIN(NAME_SIZE, (size_t)(end - at)));
        struct state *state = &world->engine.writer.state;
        if (index_find(&state->heap.latest, &erasures_peek(state)->users, bytes_of(name)))
            continue;
        world_expect(world, !event_ledger_has_erasure(&world->event_ledger, world, name),
                     "%s has been purged, but is still in %s", name, what);
    }
}

void traces_check(struct world *world, bool at_start)
{
    bool was_purging = world->is_purging;
    world->is_purging = world->engine.purge.stage != PURGE_IDLE;
    if (world->is_purging || !(was_purging || at_start))
        return;
    world->statistics->purges += !at_start;
    const struct heap *heap = &world->engine.writer.state.heap;
    search(world,
           (struct bytes){(const char *)heap->segment.base, heap->slabs.chunks_backed * SHM_CHUNK},
           "the segment");
    search(world, (struct bytes){(const char *)heap->undo.area, heap->undo.backed},
           "the undo area");
    const struct disk *disk = &world->disk;
    if (disk->failures > 0 || disk->stopped) /* it may have failed to remove a file */
        return;
    for (const struct disk_name *name = disk->names; name < disk->names + DISK_FILES; name++)
        if (name->file)
            search(world, buffer_from(&disk->slots[name->file].bytes, 0), name->name.text);
}
