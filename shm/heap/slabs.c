#include "shm/heap/slabs.h"

#include <errno.h>
#include <stdlib.h>

#define CHUNK_WORDS 56 /* 512 blocks of 7 slots, a bit each */
#define STEP_NODES 32  /* the worst splits of several trees */
#define STEP_RECORDS 128
#define PLENTY_CHUNKS 256
#define CHUNKS_PER_EXTENT ((uint32_t)(SEGMENT_EXTENT / SHM_CHUNK))

/* clang-format off */
#define CLASS(object, block, count)                                                                \
    {object, block, count, SHM_CHUNK / (block) * (count), ((block) + (count) - 1) / (count),       \
     (block) == SHM_GRANULE ? STEP_RECORDS : STEP_NODES, (1U << 16) / (count) + 1}
/* clang-format on */

const struct slab_class slab_classes[SLAB_CLASSES] = {
    CLASS(16, 128, 7),
    CLASS(24, 128, 5),
    CLASS(40, 128, 3),
    CLASS(56, 128, 2),
    CLASS(120, 128, 1),
    CLASS(248, 256, 1),
    CLASS(376, 384, 1),
    CLASS(504, 512, 1),
    CLASS(632, 640, 1),
    CLASS(760, 768, 1),
    CLASS(888, 896, 1),
    CLASS(1016, 1024, 1),
    CLASS(1528, 1536, 1),
    CLASS(2168, 2176, 1),
    CLASS(3064, 3072, 1),
    CLASS(4216, 4224, 1),
    [SLAB_LARGEST] = CLASS(SHM_OBJECT_MAX, 8192, 1),
    [SLAB_PINNED] = CLASS(SLAB_PINNED_SIZE, 640, 1),
};

struct slab_chunk {
    uint32_t next, previous;
    uint32_t live;
    uint32_t first_word; /* no earlier word has a free slot */
    uint64_t taken[CHUNK_WORDS];
};

uint32_t slabs_footprint(const struct slabs *slabs, shm_ref ref)
{
    return slabs_class_of(slabs, ref)->footprint;
}

static void list_push(struct slabs *slabs, uint32_t *first, uint32_t number)
{
    slabs->chunks[number].next = *first;
    slabs->chunks[number].previous = 0;
    slabs->chunks[*first].previous = number;
    *first = number;
}

static void list_remove(struct slabs *slabs, uint32_t *first, uint32_t number)
{
    const struct slab_chunk *chunk = &slabs->chunks[number];
    *(chunk->previous ? &slabs->chunks[chunk->previous].next : first) = chunk->next;
    slabs->chunks[chunk->next].previous = chunk->previous;
}

static void pool_extent(struct slabs *slabs)
{
    uint32_t first = MAX(slabs->chunks_backed, 1);
    memset(&slabs->chunks[slabs->chunks_backed], 0, CHUNKS_PER_EXTENT * sizeof *slabs->chunks);
    memset(&slabs->class_of[slabs->chunks_backed], 0, CHUNKS_PER_EXTENT);
    memset(&slabs->marks[slabs->chunks_backed], CHUNK_OPEN, CHUNKS_PER_EXTENT);
    slabs->chunks_backed += CHUNKS_PER_EXTENT;
    for (uint32_t number = slabs->chunks_backed; number-- > first; slabs->pool_size++)
        list_push(slabs, &slabs->pool, number);
}

_Static_assert(sizeof(struct slab_chunk) + 2 <= SHM_CHUNK / SEGMENT_TABLES_SHARE,
               "the tables fit in a segment that has room for them");

static void place_tables(struct slabs *slabs, uint8_t *room)
{
    size_t most = slabs->segment->header->undo_offset / SHM_CHUNK;
    slabs->chunks = (struct slab_chunk *)room;
    slabs->class_of = (uint8_t *)(slabs->chunks + most);
    slabs->marks = slabs->class_of + most;
}

static int reallocate_tables(struct slabs *slabs, size_t limit)
{
    struct slab_chunk *chunks = realloc(slabs->chunks, limit * sizeof *chunks);
    slabs->chunks = chunks ? chunks : slabs->chunks;
    uint8_t *class_of = realloc(slabs->class_of, limit);
    slabs->class_of = class_of ? class_of : slabs->class_of;
    uint8_t *marks = realloc(slabs->marks, limit);
    slabs->marks = marks ? marks : slabs->marks;
    return chunks && class_of && marks ? 0 : -ENOMEM;
}

int slabs_extend(struct slabs *slabs, size_t blocks_end)
{
    size_t limit = blocks_end / SHM_CHUNK;
    uint8_t *room = segment_tables(slabs->segment);
    if (room)
        place_tables(slabs, room);
    else if (reallocate_tables(slabs, limit))
        return -ENOMEM;
    slabs->chunk_limit = (uint32_t)limit;
    return 0;
}

int slabs_init(struct slabs *slabs, const struct segment *segment)
{
    *slabs = (struct slabs){.segment = segment};
    int error = slabs_extend(slabs, segment->blocks_end);
    if (error)
        return error;
    pool_extent(slabs); /* the first is backed already, for the header */
    return 0;
}

void slabs_destroy(struct slabs *slabs)
{
    if (!slabs->segment || segment_tables(slabs->segment))
        return;
    free(slabs->chunks);
    free(slabs->class_of);
    free(slabs->marks);
}

struct slabs slabs_totals(const struct slabs *slabs)
{
    struct slabs totals = *slabs;
    totals.segment = NULL;
    totals.chunks = NULL;
    totals.class_of = totals.marks = NULL;
    return totals;
}

void slabs_set_totals(struct slabs *slabs, const struct slabs *totals)
{
    INVARIANT(totals->chunks_backed <= slabs->chunk_limit);
    struct slabs own = *slabs;
    *slabs = *totals;
    slabs->segment = own.segment;
    slabs->chunks = own.chunks;
    slabs->class_of = own.class_of;
    slabs->marks = own.marks;
    slabs->chunk_limit = own.chunk_limit;
}

void slabs_tables(const struct slabs *slabs, struct bytes tables[SLABS_TABLES])
{
    size_t count = slabs->chunks_backed;
    tables[0] = (struct bytes){(const char *)slabs->chunks, count * sizeof *slabs->chunks};
    tables[1] = (struct bytes){(const char *)slabs->class_of, count};
    tables[2] = (struct bytes){(const char *)slabs->marks, count};
}

uint32_t slabs_live_in(const struct slabs *slabs, uint32_t number)
{
    return slabs->chunks[number].live;
}

void slabs_close(struct slabs *slabs, uint32_t number)
{
    uint8_t class_number = slabs->class_of[number];
    const struct slab_class *class = &slab_classes[class_number];
    uint32_t free_slots = class->per_chunk - slabs->chunks[number].live;
    INVARIANT(free_slots < class->per_chunk && slabs->marks[number] != CHUNK_CLOSED);
    if (free_slots > 0)
        list_remove(slabs, &slabs->partial[class_number], number);
    list_push(slabs, &slabs->closed[class_number], number);
    slabs->marks[number] = CHUNK_CLOSED;
    slabs->free_slots[class_number] -= free_slots;
    slabs->closed_bytes += (uint64_t)free_slots * class->footprint;
}

uint32_t slabs_reopen(struct slabs *slabs, size_t class_number, enum chunk_mark mark)
{
    const struct slab_class *class = &slab_classes[class_number];
    uint32_t number = slabs->closed[class_number];
    uint32_t free_slots = class->per_chunk - slabs->chunks[number].live;
    list_remove(slabs, &slabs->closed[class_number], number);
    if (free_slots > 0)
        list_push(slabs, &slabs->partial[class_number], number);
    slabs->marks[number] = (uint8_t)mark;
    slabs->free_slots[class_number] += free_slots;
    slabs->closed_bytes -= (uint64_t)free_slots * class->footprint;
    return slabs->chunks[number].live;
}

static void reopen_for_step(struct slabs *slabs)
{
    for (size_t i = 0; i < SLAB_LARGEST; i++)
        while (slabs->closed[i] && slabs->free_slots[i] < slab_classes[i].step_slots)
            slabs_reopen(slabs, i, CHUNK_OPEN);
}

static uint32_t chunks_for_step(const struct slabs *slabs)
{
    uint32_t needed = 0;
    for (size_t i = 0; i < SLAB_PINNED; i++) {
        uint32_t slots = slab_classes[i].step_slots;
        if (slabs->free_slots[i] < slots)
            needed += howmany(slots - (uint32_t)slabs->free_slots[i], slab_classes[i].per_chunk);
    }
    INVARIANT(needed < SLABS_STEP_CHUNKS);
    return needed;
}

uint32_t slabs_spare(const struct slabs *slabs)
{
    uint32_t available = slabs_available(slabs);
    uint32_t needed = chunks_for_step(slabs);
    return available - MIN(available, needed);
}

uint64_t slabs_idle_bytes(const struct slabs *slabs)
{
    uint64_t slots = slabs->free_slots[SLAB_LARGEST];
    return (slots - MIN(slots, STEP_NODES)) * slab_classes[SLAB_LARGEST].block_size;
}

uint64_t slabs_fragmented_bytes(const struct slabs *slabs)
{
    uint64_t chunks = 0;
    for (size_t i = 0; i < SLAB_LARGEST; i++) {
        uint64_t slots = slabs->free_slots[i];
        chunks += (slots - MIN(slots, slab_classes[i].step_slots)) / slab_classes[i].per_chunk;
    }
    return chunks * SHM_CHUNK + slabs->closed_bytes;
}

bool slabs_stock(struct slabs *slabs, uint32_t chunks)
{
    while (slabs->pool_size < chunks) {
        if (extents_back(slabs->segment->extents, slabs->chunks_backed * SHM_CHUNK) < 0)
            return false;
        pool_extent(slabs);
    }
    return true;
}

bool slabs_reserve_exactly(struct slabs *slabs, uint32_t to_leave)
{
    uint32_t available = slabs_available(slabs);
    uint32_t needed = chunks_for_step(slabs);
    if (available < to_leave + needed && slabs->closed_bytes > 0) {
        reopen_for_step(slabs);
        needed = chunks_for_step(slabs);
    }
    /* A pinned object is so rare that its chunk may come out of those that are to be left. */
    uint32_t for_pinned = slabs->free_slots[SLAB_PINNED] == 0;
    if (available < MAX(to_leave, for_pinned) + needed)
        return false;
    needed += for_pinned;
    /* Where memory is plentiful, reserve for many steps, so that the next ones need no count. */
    uint32_t wanted = available >= to_leave + PLENTY_CHUNKS && slabs->chunks_backed >= PLENTY_CHUNKS
                          ? SLABS_STEP_CHUNKS
                          : needed;
    return slabs_stock(slabs, wanted) || slabs->pool_size >= needed;
}

static void assign_chunk(struct slabs *slabs, uint8_t class_number)
{
    const struct slab_class *class = &slab_classes[class_number];
    uint32_t number = slabs->pool;
    INVARIANT(number != 0);
    list_remove(slabs, &slabs->pool, number);
    slabs->pool_size--;
    list_push(slabs, &slabs->partial[class_number], number);
    slabs->class_of[number] = class_number;
    slabs->free_slots[class_number] += class->per_chunk;
    /* A shared block is never stamped as new, so whatever lay in its stamp's place must go. */
    uint8_t *memory = slabs->segment->base + number * SHM_CHUNK;
    for (size_t offset = 0; class->per_block > 1 && offset < SHM_CHUNK; offset += SHM_GRANULE)
        *(uint64_t *)(memory + offset) = 0;
}

static shm_ref ref_of_slot(const struct slab_class *class, uint32_t number, uint32_t slot)
{
    uint32_t block = slot * class->reciprocal >> 16; /* exact for any slot of a chunk */
    size_t offset = number * SHM_CHUNK + (size_t)block * class->block_size + SHM_STAMP_SIZE +
                    (size_t)(slot - block * class->per_block) * class->object_size;
    return (shm_ref)(offset / 8);
}

static uint32_t slot_of_ref(const struct slab_class *class, shm_ref ref)
{
    uint32_t offset = (uint32_t)(shm_offset(ref) % SHM_CHUNK);
    return offset / class->block_size * class->per_block +
           offset % class->block_size / class->object_size;
}

shm_ref slabs_take(struct slabs *slabs, uint8_t class_number)
{
    const struct slab_class *class = &slab_classes[class_number];
    if (!slabs->partial[class_number])
        assign_chunk(slabs, class_number);

    uint32_t number = slabs->partial[class_number];
    struct slab_chunk *chunk = &slabs->chunks[number];
    while (chunk->taken[chunk->first_word] == UINT64_MAX)
        chunk->first_word++;
    uint32_t bit = (uint32_t)__builtin_ctzll(~chunk->taken[chunk->first_word]);
    chunk->taken[chunk->first_word] |= UINT64_C(1) << bit;
    if (++chunk->live == class->per_chunk)
        list_remove(slabs, &slabs->partial[class_number], number);
    slabs->free_slots[class_number]--;
    slabs->objects++;
    slabs->used_bytes += class->footprint;
    return ref_of_slot(class, number, chunk->first_word * 64 + bit);
}

bool slabs_holds(const struct slabs *slabs, shm_ref ref)
{
    uint32_t number = (uint32_t)(shm_offset(ref) / SHM_CHUNK);
    if (number == 0 || number >= slabs->chunks_backed)
        return false;
    const struct slab_class *class = slabs_class_of(slabs, ref);
    uint32_t slot = slot_of_ref(class, ref);
    return slot < class->per_chunk && ref_of_slot(class, number, slot) == ref &&
           (slabs->chunks[number].taken[slot / 64] >> slot % 64 & 1);
}

static void return_to_pool(struct slabs *slabs, uint32_t *list, uint32_t number)
{
    list_remove(slabs, list, number);
    list_push(slabs, &slabs->pool, number);
    slabs->marks[number] = CHUNK_OPEN;
    slabs->pool_size++;
}

void slabs_release(struct slabs *slabs, shm_ref ref)
{
    INVARIANT(slabs_holds(slabs, ref));
    uint32_t number = (uint32_t)(shm_offset(ref) / SHM_CHUNK);
    uint8_t class_number = slabs->class_of[number];
    const struct slab_class *class = &slab_classes[class_number];
    struct slab_chunk *chunk = &slabs->chunks[number];
    uint32_t slot = slot_of_ref(class, ref);

    chunk->taken[slot / 64] &= ~(UINT64_C(1) << slot % 64);
    chunk->first_word = MIN(chunk->first_word, slot / 64);
    slabs->objects--;
    slabs->used_bytes -= class->footprint;
    if (slabs->marks[number] == CHUNK_CLOSED) {
        slabs->closed_bytes += class->footprint;
        if (--chunk->live > 0)
            return;
        slabs->closed_bytes -= (uint64_t) class->per_chunk * class->footprint;
        slabs->chunks_evacuated++;
        return_to_pool(slabs, &slabs->closed[class_number], number);
        return;
    }
    slabs->free_slots[class_number]++;
    if (chunk->live-- == class->per_chunk)
        list_push(slabs, &slabs->partial[class_number], number);
    if (chunk->live == 0) {
        slabs->free_slots[class_number] -= class->per_chunk;
        return_to_pool(slabs, &slabs->partial[class_number], number);
    }
}

uint32_t slabs_wipe_chunk(const struct slabs *slabs, uint32_t number)
{
    const struct slab_chunk *chunk = &slabs->chunks[number];
    const struct slab_class *class = &slab_classes[slabs->class_of[number]];
    uint8_t *block = slabs->segment->base + number * SHM_CHUNK;
    const uint8_t *end = block + SHM_CHUNK;
    size_t padding =
        class->block_size - (SHM_STAMP_SIZE + (size_t) class->per_block * class->object_size);
    uint32_t slot = 0;
    for (; chunk->live > 0 && slot < class->per_chunk; block += class->block_size) {
        uint8_t *object = block + SHM_STAMP_SIZE;
        for (size_t i = 0; i < class->per_block; i++, slot++, object += class->object_size) {
            if (chunk->taken[slot / 64] >> slot % 64 & 1)
                continue;
            uint8_t *from = class->per_block == 1 ? block : object; /* its stamp is unused too */
            memset(from, 0, (size_t)(object - from) + class->object_size);
        }
        memset(object, 0, padding);
    }
    memset(block, 0, (size_t)(end - block));
    return slot;
}

static const char *check_class(const struct slabs *slabs, size_t class_number)
{
    uint32_t slots = slab_classes[class_number].per_chunk;
    uint64_t free_slots = 0;
    for (uint32_t number = slabs->partial[class_number]; number;
         number = slabs->chunks[number].next) {
        uint32_t live = slabs->chunks[number].live;
        if (slabs->class_of[number] != class_number || live == 0 || live >= slots ||
            slabs->marks[number] == CHUNK_CLOSED)
            return "a chunk is on the wrong list";
        free_slots += slots - live;
    }
    return free_slots == slabs->free_slots[class_number] ? NULL : "free slots are miscounted";
}

const char *slabs_check(const struct slabs *slabs)
{
    uint64_t objects = 0;
    uint32_t empty = 0;
    uint64_t closed_bytes = 0;
    for (uint32_t number = 1; number < slabs->chunks_backed; number++) {
        const struct slab_chunk *chunk = &slabs->chunks[number];
        uint32_t taken = 0;
        for (size_t word = 0; word < CHUNK_WORDS; word++)
            taken += (uint32_t)__builtin_popcountll(chunk->taken[word]);
        if (taken != chunk->live)
            return "a chunk's count disagrees with its bitmap";
        objects += taken;
        empty += taken == 0;
        const struct slab_class *class = &slab_classes[slabs->class_of[number]];
        if (slabs->marks[number] == CHUNK_CLOSED)
            closed_bytes += (uint64_t)(class->per_chunk - taken) * class->footprint;
    }
    if (objects != slabs->objects || empty != slabs->pool_size ||
        closed_bytes != slabs->closed_bytes)
        return "the allocator's totals disagree with its chunks";
    const char *fault = NULL;
    for (size_t i = 0; i < SLAB_CLASSES && !fault; i++)
        fault = check_class(slabs, i);
    return fault;
}
