#include "shm/containers/packed_list.h"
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
    int64_t alarm;
    uint32_t serials[MOST_ENTRIES];
};

static int64_t count_entry(struct audit *audit, const void *entry, void *context)
{
    (void)audit;
    (void)entry;
    ++*(uint32_t *)context;
    return ALARM_NEVER;
}

/* Compares a shelf with its model, and returns the place of entry `wanted`. */
static struct shelf_place walk(struct view *view, const struct shelves *shelves,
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

static void move_alarm(struct heap *heap, struct shelves *shelves, struct owner *owner,
                       struct random *random)
{
    int64_t time = random_below(random, 5) ? random_below(random, 12) : ALARM_NEVER;
    if (random_below(random, 2)) {
        shelf_ring_by(heap, shelves, bytes_of(owner->name), time);
        time = MIN(time, owner->alarm);
    } else {
        REQUIRE(shelf_set_alarm(heap, shelves, bytes_of(owner->name), time) == (owner->count > 0));
    }
    owner->alarm = owner->count > 0 ? time : ALARM_NEVER;
}

static void expect_first_alarm(struct heap *heap, const struct shelves *shelves,
                               const struct owner *owners)
{
    const struct owner *first = owners;
    for (const struct owner *owner = owners; owner < owners + OWNERS; owner++)
        if (owner->alarm < first->alarm ||
            (owner->alarm == first->alarm && strcmp(owner->name, first->name) < 0))
            first = owner;
    struct alarm alarm = alarms_at(&heap->latest, &shelves->alarms, 0);
    REQUIRE(alarm.time == first->alarm);
    REQUIRE(alarm.time == ALARM_NEVER ||
            bytes_equal(shelf_name(heap, alarm.record), bytes_of(first->name)));
}

Test(shelf, an_entry_can_be_replaced_by_a_smaller_one_in_passing)
{
    struct heap heap;
    shm_ref root = open_heap(&heap, 64 * MIB, sizeof(struct shelves));
    struct shelves *shelves = heap_edit(&heap, root);
    shelves_init(shelves);
    struct owner owner = {"owner", MOST_ENTRIES};
    for (uint32_t i = 0; i < MOST_ENTRIES; i++) {
        begin_step(&heap);
        struct entry *entry = shelf_append(&heap, shelves, BYTES("owner"), 8 + i % 50, NULL);
        entry->serial = i;
        owner.serials[i] = i % 3 ? i : 1000 + i;
    }
    struct shelf_cursor cursor;
    shelf_open(&cursor, &heap.latest, shelves, BYTES("owner"));
    for (uint32_t i = 0; shelf_next(&cursor); i++)
        if (i % 3 == 0)
            ((struct entry *)shelf_replace_passed(&heap, &cursor, 8))->serial = 1000 + i;
    cr_assert_eq(walk(&heap.latest, shelves, &owner, 99).size, 8);
    heap_destroy(&heap);
}

Test(shelf, keeps_each_owners_entries_in_order_of_arrival_and_its_alarm)
{
    struct random random = RANDOM_FOR_THIS_TEST();
    struct heap heap;
    shm_ref root = open_heap(&heap, 64 * MIB, sizeof(struct shelves));
    shelves_init(heap_edit(&heap, root));
    struct owner owners[OWNERS] = {0};
    for (int i = 0; i < OWNERS; i++) {
        snprintf(owners[i].name, sizeof owners[i].name, "%0*d", i % 5 ? 1 : SHM_NAME_MAX, i);
        owners[i].alarm = ALARM_NEVER;
    }

    uint32_t total = 0;
    for (uint32_t step = 1; step <= 100000; step++) {
        begin_step(&heap);
        struct shelves *shelves = heap_edit(&heap, root);
        struct owner *owner = &owners[random_below(&random, OWNERS)];
        uint32_t percent_added = step / 10000 % 2 ? 25 : 70;
        uint32_t victim = random_below(&random, owner->count);
        struct shelf_place place = walk(&heap.latest, shelves, owner, victim);
        if (random_below(&random, 100) < percent_added && owner->count < MOST_ENTRIES) {
            size_t extra =
                random_below(&random, random_below(&random, 9) ? 60 : SHELF_ENTRY_MAX - 7);
            struct entry *entry =
                shelf_append(&heap, shelves, bytes_of(owner->name), 8 + extra, &place);
            REQUIRE(shelf_peek(&heap, place) == entry);
            entry->serial = owner->serials[owner->count++] = step;
            total++;
        } else if (owner->count > 0) {
            shelf_remove(&heap, shelves, bytes_of(owner->name), place);
            memmove(&owner->serials[victim], &owner->serials[victim + 1],
                    (--owner->count - victim) * sizeof(uint32_t));
            total--;
        }
        move_alarm(&heap, shelves, owner, &random);
        expect_first_alarm(&heap, shelves, owners);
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
