#include "engine/domains/todo/model/list_index.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define SLOT_EMPTY 0
#define SLOT_REMOVED UINT32_MAX

struct slot {
    uint32_t hash;
    uint32_t row; /* one higher, or one of the two above */
};

/* A part of the list. Rows are in the list's order. That of a freed part has no entries. */
struct row {
    struct packed_list_place start; /* before its first entry */
    uint32_t entries;
};

struct list_index {
    struct heap *heap;
    uint32_t entries;
    uint32_t slots_used, slots_max; /* the two limits are powers of two */
    uint32_t rows_used, rows_max;
    struct slot *slots; /* a hash table, with linear probing */
    struct row *rows;
    /*
     * A segment tree of minimums, whose root is at 1 and whose leaves are the rows. No todo of a
     * row is due before its leaf's time, which may be too early.
     */
    int64_t due_ms[];
};

static uint32_t hash_of(const struct list_index *index, shm_ref kind, struct bytes ref)
{
    uint64_t seed;
    memcpy(&seed, index->heap->segment.header->hash_secret, sizeof seed);
    return (uint32_t)XXH3_64bits_withSeed(ref.data, ref.size, seed + kind);
}

static struct slot *slot_at(const struct list_index *index, uint32_t position)
{
    return &index->slots[position & (index->slots_max - 1)];
}

static bool is_live(const struct slot *slot)
{
    return slot->row != SLOT_EMPTY && slot->row != SLOT_REMOVED;
}

static int64_t due_of(const struct list_index *index, const struct todo_entry *entry)
{
    struct todo_fields fields;
    todo_unpack(&index->heap->latest, entry, &fields);
    return todo_next_ms(&fields);
}

static void set_due(struct list_index *index, uint32_t row, int64_t due_ms)
{
    size_t node = index->rows_max + row;
    index->due_ms[node] = due_ms;
    for (node /= 2; node > 0; node /= 2)
        index->due_ms[node] = MIN(index->due_ms[2 * node], index->due_ms[2 * node + 1]);
}

static void note_due(struct list_index *index, uint32_t row, const struct todo_entry *entry)
{
    int64_t due_ms = due_of(index, entry);
    if (due_ms < index->due_ms[index->rows_max + row])
        set_due(index, row, due_ms);
}

static uint32_t power_of_two_from(uint32_t least)
{
    uint32_t power = 2;
    while (power < least)
        power *= 2;
    return power;
}

struct list_index *list_index_build(struct heap *heap, shm_ref list)
{
    struct packed_list_cursor cursor;
    packed_list_open_at(&cursor, &heap->latest, list);
    uint32_t parts = 0;
    for (shm_ref part = 0; packed_list_next(&cursor); part = cursor.place.part)
        parts += cursor.place.part != part;
    uint32_t rows = power_of_two_from(2 * parts);
    uint32_t slots = power_of_two_from(3 * cursor.entries);
    struct list_index *index =
        calloc(1, sizeof *index + rows * (2 * sizeof(int64_t) + sizeof(struct row)) +
                      slots * sizeof(struct slot));
    if (!index)
        return NULL;
    *index = (struct list_index){.heap = heap, .slots_max = slots, .rows_max = rows};
    index->slots = (struct slot *)(index->due_ms + 2 * (size_t)rows);
    index->rows = (struct row *)(index->slots + slots);
    for (size_t node = 0; node < 2 * (size_t)rows; node++)
        index->due_ms[node] = UNSET;
    packed_list_open_at(&cursor, &heap->latest, list);
    while (packed_list_next(&cursor)) {
        bool fits = list_index_add(index, cursor.place);
        INVARIANT(fits);
    }
    return index;
}

uint32_t list_index_entries(const struct list_index *index)
{
    return index->entries;
}

bool list_index_add(struct list_index *index, struct packed_list_place place)
{
    if (index->rows_used == index->rows_max || index->slots_used >= index->slots_max / 4 * 3)
        return false;
    while (index->rows_used > 0 && index->rows[index->rows_used - 1].entries == 0)
        index->rows_used--;
    if (index->rows_used == 0 || index->rows[index->rows_used - 1].start.part != place.part)
        index->rows[index->rows_used++] = (struct row){{place.part, place.offset}};
    uint32_t row = index->rows_used - 1;
    index->rows[row].entries++;
    index->entries++;

    const struct todo_entry *entry = packed_list_peek(index->heap, place);
    uint32_t hash = hash_of(index, entry->kind, todo_ref(entry));
    uint32_t position = hash;
    while (is_live(slot_at(index, position)))
        position++;
    index->slots_used += slot_at(index, position)->row == SLOT_EMPTY;
    *slot_at(index, position) = (struct slot){hash, row + 1};
    note_due(index, row, entry);
    return true;
}

static struct slot *slot_of(const struct list_index *index, struct packed_list_place place)
{
    const struct todo_entry *entry = packed_list_peek(index->heap, place);
    uint32_t hash = hash_of(index, entry->kind, todo_ref(entry));
    for (uint32_t position = hash;; position++) {
        struct slot *slot = slot_at(index, position);
        INVARIANT(slot->row != SLOT_EMPTY);
        if (is_live(slot) && slot->hash == hash &&
            index->rows[slot->row - 1].start.part == place.part)
            return slot;
    }
}

void list_index_change(struct list_index *index, struct packed_list_place place)
{
    note_due(index, slot_of(index, place)->row - 1, packed_list_peek(index->heap, place));
}

void list_index_remove(struct list_index *index, struct packed_list_place place)
{
    struct slot *slot = slot_of(index, place);
    uint32_t row = slot->row - 1;
    slot->row = SLOT_REMOVED;
    index->entries--;
    if (--index->rows[row].entries == 0)
        set_due(index, row, UNSET);
}

const struct todo_entry *list_index_find(const struct list_index *index,
                                         struct packed_list_cursor *cursor, shm_ref kind,
                                         struct bytes ref)
{
    uint32_t hash = hash_of(index, kind, ref);
    const struct slot *slot;
    for (uint32_t position = hash; (slot = slot_at(index, position))->row != SLOT_EMPTY;
         position++) {
        if (!is_live(slot) || slot->hash != hash)
            continue;
        const struct row *row = &index->rows[slot->row - 1];
        packed_list_move_to(cursor, row->start);
        for (uint32_t left = row->entries; left > 0; left--) {
            const struct todo_entry *entry = packed_list_next(cursor);
            if (entry->kind == kind && bytes_equal(todo_ref(entry), ref))
                return entry;
        }
    }
    return NULL;
}

/* If none of the row's todos is due after all, this corrects its time and returns false. */
static bool seek_in_row(struct list_index *index, struct packed_list_cursor *cursor, uint32_t row,
                        int64_t until_ms)
{
    int64_t first_ms = UNSET;
    packed_list_move_to(cursor, index->rows[row].start);
    for (uint32_t left = index->rows[row].entries; left > 0; left--) {
        int64_t due_ms = due_of(index, packed_list_next(cursor));
        if (due_ms <= until_ms) {
            cursor->place.size = 0;
            return true;
        }
        first_ms = MIN(first_ms, due_ms);
    }
    set_due(index, row, first_ms);
    return false;
}

bool list_index_seek_due(struct list_index *index, struct packed_list_cursor *cursor,
                         int64_t until_ms, int64_t *next_ms)
{
    while (index->due_ms[1] <= until_ms) {
        size_t node = 1;
        while (node < index->rows_max)
            node = 2 * node + (index->due_ms[2 * node] > until_ms);
        if (seek_in_row(index, cursor, (uint32_t)node - index->rows_max, until_ms))
            return true;
    }
    *next_ms = index->due_ms[1];
    return false;
}
