/*
 * This file stands in for shm/mvcc/view.c at link time. It compiles that and view.h once more, with
 * their loads and copies sent through locate(). The engine is the one that the server is built of.
 *
 * The view that the engine gets has no blocks in bounds. So each inlined fetch falls through to
 * view_fetch_changed(), which here does the whole fetch. The view's base is a decoy, in which every
 * block looks changed, so a read that peeks ends up in view_image_of().
 */
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

static uint64_t load_word(const volatile void *address);
static void *copy_in_halves(void *to, const void *from, size_t size);

#undef atomic_load_explicit
#define atomic_load_explicit(address, order) load_word(address)
#define memcpy copy_in_halves
#define view_fetch_changed real_view_fetch_changed
#define view_image_of real_view_image_of
#include "shm/mvcc/view.c" // NOLINT(bugprone-suspicious-include)
#undef view_image_of
#undef view_fetch_changed
#undef memcpy

#include "overtaking/replay.h"

#include <stdlib.h>

#define FETCHES_MAX 100000 /* no request makes a tenth as many */

static struct {
    const struct recording *recording;
    void (*report)(const char *fault);
    struct segment decoy;

    const struct view *view; /* null between reads */
    size_t blocks_size;      /* the view's true one */
    struct overtaking overtaking;
    struct replayed counts;
} replay;

/* Where the bytes are that a read sees at an address in the decoy, at this access. */
static const void *locate(const volatile void *address, size_t size)
{
    if (!replay.view)
        return (const void *)address;
    size_t offset = (uintptr_t)address - (uintptr_t)replay.decoy.base;
    if (offset > replay.decoy.size || size > replay.decoy.size - offset)
        replay.report("it reads outside the segment");
    const struct overtaking *overtaking = &replay.overtaking;
    enum stage stage =
        replay.counts.accesses++ < overtaking->at ? overtaking->from : overtaking->to;
    return replay.recording->stages[stage].base + offset;
}

static uint64_t load_word(const volatile void *address)
{
    return *(const uint64_t *)locate(address, sizeof(uint64_t));
}

static void *copy_in_halves(void *to, const void *from, size_t size)
{
    size_t half = size / 2;
    memcpy(to, locate(from, half), half);
    memcpy((char *)to + half, locate((const char *)from + half, size - half), size - half);
    return to;
}

const uint8_t *view_image_of(const struct view *view, shm_ref ref)
{
    if (replay.view)
        replay.report("it peeks, where it must fetch");
    return real_view_image_of(view, ref);
}

const void *view_fetch_changed(struct view *view, shm_ref ref, size_t offset, size_t size,
                               void *copy)
{
    if (view != replay.view)
        replay.report("it fetches through a copy of its view, which would hide a lap");
    if (++replay.counts.fetches > FETCHES_MAX)
        replay.report("it does not end");
    view->blocks_size = replay.blocks_size;
    const void *fetched = view_copy_out(view, ref, offset, size, copy);
    replay.blocks_size = view->blocks_size;
    view->blocks_size = 0;
    return fetched;
}

void replay_open(const struct recording *recording, void (*report)(const char *fault))
{
    const struct segment *viewed = &recording->stages[STAGE_VIEWED];
    uint8_t *base = aligned_alloc(SHM_CHUNK, viewed->size);
    INVARIANT(base);
    memset(base, 0xff, viewed->size);
    memcpy(base, viewed->header, sizeof *viewed->header);
    replay.recording = recording;
    replay.report = report;
    replay.decoy = (struct segment){.base = base, .size = viewed->size};
}

void replay_close(void)
{
    free(replay.decoy.base);
}

struct replayed replay_read(const struct request *request, struct overtaking overtaking,
                            struct reply *reply)
{
    struct view view = view_published(&replay.decoy);
    replay.blocks_size = view.blocks_size;
    view.blocks_size = 0;
    replay.overtaking = overtaking;
    replay.counts = (struct replayed){0};
    replay.view = &view;
    struct request probed = *request;
    struct probe_space probe;
    if (overtaking.is_probed)
        command_probe(&view, &(struct request *){&probed}, 1, &probe);
    command_read(&view, &probed, replay.recording->clock_ms, reply, NULL);
    replay.view = NULL;
    replay.counts.lapped = view.lapped;
    return replay.counts;
}
