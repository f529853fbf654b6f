#include "shm/shelf.h"
#include "support/heaps.h"

TestSuite(shelf, .timeout = 120);

enum { OWNERS = 30, MOST_ENTRIES = 200 };

struct entry {
    uint16_t size;
    uint32_t serial;
};

struct owner {
    char name[SHM_NAME_MAX + 1];
    uint32_t count;
    uint32_t serials[MOST_ENTRIES];
};

static void count_entry(struct audit *audit, const void *entry, void *context)
{
    (void)audit;
    (void)entry;
    ++*(uint32_t *)context;
}

/* Compares a shelf with its model, and returns the place of entry `wanted`. */
static struct shelf_place walk(struct view *view, const struct index *shelves,
                               const struct owner *owner, uint32_t wanted)
{
    struct shelf_place place = {0};
    struct shelf_cursor cursor;
    shelf_open(&cursor, view, shelves, bytes_of(owner->name));
    REQUIRE(cursor.entries == owner->count);
    for (uint32_t i = 0; i < owner->count; i++) {
        const struct entry *entry = shelf_next(&cursor);
        REQUIRE(entry && entry->serial == owner->serials[i]);
        place = i == wanted ? cursor.place : place;
    }
    REQUIRE(shelf_next(&cursor) == NULL);
    return place;
}

Test(shelf, keeps_each_owners_entries_in_order_of_arrival)
{
    struct random random = RANDOM_FOR_THIS_TEST();
    struct heap heap;
    shm_ref root = open_heap(&heap, 64 * MIB, sizeof(struct index));
    shelf_index_init(heap_edit(&heap, root));
    struct owner owners[OWNERS] = {0};
    for (int i = 0; i < OWNERS; i++)
        snprintf(owners[i].name, sizeof owners[i].name, "%0*d", i % 5 ? 1 : SHM_NAME_MAX, i);

    uint32_t total = 0;
    for (uint32_t step = 1; step <= 100000; step++) {
        begin_step(&heap);
        struct index *shelves = heap_edit(&heap, root);
        struct owner *owner = &owners[random_below(&random, OWNERS)];
        uint32_t percent_added = step / 10000 % 2 ? 25 : 70;
        uint32_t victim = random_below(&random, owner->count);
        struct shelf_place place = walk(&heap.latest, shelves, owner, victim);
        if (random_below(&random, 100) < percent_added && owner->count < MOST_ENTRIES) {
            size_t extra =
                random_below(&random, random_below(&random, 9) ? 60 : SHELF_ENTRY_MAX - 7);
            struct entry *entry = shelf_append(&heap, shelves, bytes_of(owner->name), 8 + extra);
            entry->serial = owner->serials[owner->count++] = step;
            total++;
        } else if (owner->count > 0) {
            shelf_remove(&heap, shelves, bytes_of(owner->name), place);
            memmove(&owner->serials[victim], &owner->serials[victim + 1],
                    (--owner->count - victim) * sizeof(uint32_t));
            total--;
        }
        if (step % 1000 != 0)
            continue;
        publish(&heap);
        struct view view = view_published(&heap.segment);
        walk(&view, shelves, owner, 0);
        struct audit audit;
        uint32_t counted = 0;
        begin_audit(&audit, &heap);
        shelf_check(&audit, shelves, count_entry, &counted);
        expect_sound(audit_end(&audit));
        cr_assert_eq(counted, total);
    }
    heap_destroy(&heap);
}
