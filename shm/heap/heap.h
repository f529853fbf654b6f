/*
 * The writer's side of the segment: versioned objects to allocate, edit and free.
 *
 * Work goes in steps. heap_reserve() either refuses, or promises enough memory and undo space for
 * one step: an insertion or removal in each of a few structures. So no structure ever has to back
 * out of half an operation. Several steps become all-or-nothing inside a savepoint.
 *
 * margins.h says which steps are refused first as memory fills.
 */
#pragma once

#include "shm/base/buffer.h"
#include "shm/base/pacer.h"
#include "shm/heap/margins.h"
#include "shm/heap/slabs.h"
#include "shm/mvcc/undo.h"
#include "shm/mvcc/view.h"

#define HEAP_STEP_UNDO_BYTES (512 * KIB)

/* Data in private memory that is derived from the heap's. A rollback or the heap's end frees it. */
struct heap_cache {
    void (*destroy)(struct heap_cache *cache);
};

/*
 * Edits that have been put off, to be made together: see tree_queue.h. While there are any, the
 * heap keeps room for them beside each step's. They are made before a batch is sealed, a savepoint
 * begins, or that room runs out, and a rollback drops them.
 */
struct heap_deferred {
    struct buffer edits;
    void (*finish)(struct heap *heap); /* makes them, and empties the buffer */
};

#define HEAP_DEFERRED_BYTES (4 * KIB) /* of the buffer */
#define HEAP_DEFERRED_UNDO_BYTES MIB
#define HEAP_DEFERRED_CHUNKS 14

/* Counts of changes, by which the result of a lookup is known to hold still: see lookups.h. */
struct heap_changes {
    uint64_t all;        /* that may affect any lookup */
    uint64_t trees;      /* to any tree */
    uint64_t names[256]; /* to any index, by a byte of the name's hash */
};

/* A field that has to outlast a restart must be listed in heap_transfer.c. */
struct heap {
    struct segment segment;
    struct slabs slabs;
    struct undo undo;
    struct view latest;
    struct snapshot snapshot;
    struct margins margins;
    uint32_t ready_steps;     /* see heap_is_ready() */
    uint64_t ready_until;     /* an undo position */
    uint64_t loosened_bytes;  /* see heap_loosen() */
    uint64_t unfinished;      /* records that will allocate when they end; a rollback restores it */
    uint64_t throttled_until; /* an undo position: see heap_admits() */

    /* Freed objects wait here, untouched, until no view can reach them. Oldest first. */
    struct buffer limbo;
    size_t limbo_start;
    uint64_t limbo_bytes;
    uint64_t objects_freed, freed_bytes; /* in all */

    struct buffer lazy_free; /* see lazy_free.h */

    struct buffer journal; /* what to undo, while a savepoint is open */
    uint32_t savepoints;

    struct heap_cache *cache; /* or null */
    struct heap_deferred deferred;
    struct heap_changes changes;
};

struct heap_savepoint {
    size_t journal_size, lazy_free_size;
    uint64_t objects_freed, unfinished, loosened_bytes;
    struct pacer *pacer; /* optional: a long rollback yields to it */
};

/* Called for each record of a structure. */
typedef void heap_visitor(shm_ref record, void *context);

/* The heap must not move afterwards. Edits take no images until the first heap_seal(). */
int heap_create(struct heap *heap, size_t size, uint32_t layout, struct failure *failure);
void heap_destroy(struct heap *heap);

/* The same, for one that heap_grow() may take up to `segment.most` bytes. */
int heap_create_growable(struct heap *heap, size_t size, size_t most, uint32_t layout,
                         bool is_to_be_kept, struct failure *failure);

/* For heap_transfer.c: points the undo area and the latest view at a segment that is mapped. */
void heap_link_parts(struct heap *heap);

/* To a larger size. Fails with -ENOMEM, and has then changed nothing. */
int heap_grow(struct heap *heap, size_t size);

void heap_drop_cache(struct heap *heap);

static inline bool heap_is_loading(const struct heap *heap)
{
    return heap->undo.mark == 0;
}

/* Calls margins_borrow(), before the first write. The first heap_seal() calls this. */
void heap_end_replay(struct heap *heap);

/*
 * Where memory is plentiful, one reservation serves a run of steps of any need. The run ends with
 * whatever uses a part of it up: a new chunk, a free, a savepoint's journal, or much undo space. It
 * is also short enough for the promise not to outgrow what was plentiful. This counts one step.
 */
static inline bool heap_is_ready(struct heap *heap)
{
    if (heap->ready_steps == 0 || heap->undo.head > heap->ready_until)
        return false;
    heap->ready_steps--;
    return true;
}

static inline void heap_end_ready(struct heap *heap)
{
    heap->ready_steps = 0;
}

int heap_reserve_exactly(struct heap *heap, enum heap_need need);

/* Before each step. 0, -ENOMEM, or -EAGAIN when unpublished work fills the undo area. */
static inline int heap_reserve(struct heap *heap, enum heap_need need)
{
    return heap_is_ready(heap) ? 0 : heap_reserve_exactly(heap, need);
}

/* Whether there is room to put edits off. This may be asked in the middle of a step. */
bool heap_can_defer(struct heap *heap);

static inline void heap_finish_deferred(struct heap *heap)
{
    if (heap->deferred.edits.size > 0)
        heap->deferred.finish(heap);
}

/* Before whole structures move or go: makes the deferred edits, and outdates every lookup. */
static inline void heap_settle(struct heap *heap)
{
    heap_finish_deferred(heap);
    heap->changes.all++;
}

/* Gives up on all views but the published one, and makes what only they could reach free. */
void heap_release_published(struct heap *heap);

/* The same for views before a published position, and `most` objects. True if that was all. */
bool heap_release_before(struct heap *heap, uint64_t position, size_t most);

/* Whether the reserve is in use, even counting what has been freed but not yet reused. */
bool heap_is_short(struct heap *heap);

/* While loading: whether half of the headroom, and a little of the reserve, are still free. */
bool heap_has_slack(struct heap *heap);

/* After -ENOMEM: whether some memory will come back once more is published. */
static inline bool heap_awaits_publication(const struct heap *heap)
{
    return heap->limbo_bytes > 0;
}

/* Returns a zeroed object that may be written at once. */
void *heap_alloc(struct heap *heap, size_t size, shm_ref *ref);

/* The same, for an object of up to SLAB_PINNED_SIZE bytes that defragmentation is never to move. */
void *heap_alloc_pinned(struct heap *heap, shm_ref *ref);

/* Notes that about so many bytes have fallen out of use within objects that stay. */
static inline void heap_loosen(struct heap *heap, size_t bytes)
{
    heap->loosened_bytes += bytes;
}

/* The object stays readable, as it is, until the next heap_reserve() at least. */
void heap_free(struct heap *heap, shm_ref ref);

/* Returns the object for writing, with `size` bytes or more; a move updates `*ref`. */
void *heap_resize(struct heap *heap, shm_ref *ref, size_t size);

void heap_save_block(struct heap *heap, shm_ref ref);

/* Returns an object for writing, until the batch is sealed or a savepoint begins or fails. */
static inline void *heap_edit(struct heap *heap, shm_ref ref)
{
    if (*(const uint64_t *)(heap->segment.base + shm_block_offset(ref)) < heap->undo.mark)
        heap_save_block(heap, ref);
    return heap->segment.base + shm_offset(ref);
}

/* The same for a part of an object, given by its address. */
void *heap_edit_within(struct heap *heap, const void *part);

static inline const void *heap_peek(const struct heap *heap, shm_ref ref)
{
    return heap->segment.base + shm_offset(ref);
}

/*
 * For writing an object's bytes from `offset` on with no before-image, as no view reads those yet.
 */
static inline void *heap_unreached(struct heap *heap, shm_ref ref, size_t offset)
{
    return heap->segment.base + shm_offset(ref) + offset;
}

static inline size_t heap_capacity(const struct heap *heap, shm_ref ref)
{
    return slabs_class_of(&heap->slabs, ref)->object_size;
}

/* Savepoints nest, and each ends within its batch, in heap_keep() or heap_roll_back(). */
struct heap_savepoint heap_begin(struct heap *heap);
void heap_keep(struct heap *heap);
void heap_roll_back(struct heap *heap, struct heap_savepoint savepoint);

/* Ends the open batch. Readers see it after heap_publish() of the position returned. */
uint64_t heap_seal(struct heap *heap);
void heap_publish(struct heap *heap, uint64_t position);

/* Begins the snapshot, which has been mapped, at the end of the batch just sealed. */
void heap_pin(struct heap *heap);
struct view heap_pinned_view(const struct heap *heap);

/*
 * Whether half of the undo area is free, which is what a command may count on. With memory full,
 * this is also false while much that has been freed awaits publication, so that writes wait for
 * that memory rather than dig into the margins and be refused.
 */
bool heap_admits(const struct heap *heap);

/* Makes the open batch one to publish, even if it edits nothing. */
static inline void heap_touch(struct heap *heap)
{
    undo_mark(&heap->undo);
}

/* Whether the open batch has taken undo space, which only publishing it gives back. */
bool heap_touched(const struct heap *heap);

/* The smallest size for heap_create() in which all that this heap has held could have grown. */
size_t heap_size_needed(const struct heap *heap);

uint64_t heap_live_objects(const struct heap *heap);
uint64_t heap_used_bytes(const struct heap *heap);
uint64_t heap_capacity_bytes(const struct heap *heap); /* for new data, if none is wasted */
uint64_t heap_free_bytes(const struct heap *heap);     /* of that, in whole chunks */
uint64_t heap_backed_bytes(const struct heap *heap);
