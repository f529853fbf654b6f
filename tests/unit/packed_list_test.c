#include "shm/containers/packed_list.h"
#include "support/heaps.h"

TestSuite(packed_list, .timeout = 120);

enum { OWNERS = 30, MOST_ENTRIES = 200 };

struct entry {
    uint16_t size;
    uint32_t serial;
};

struct owner {
    char name[SHM_NAME_MAX + 1];
    uint32_t count;
    int64_t deadline;
    uint32_t serials[MOST_ENTRIES];
};

static int64_t count_entry(struct audit *audit, const void *entry, void *context)
{
    (void)audit;
    (void)entry;
    ++*(uint32_t *)context;
    return DEADLINE_NEVER;
}

/* Compares a packed list with its model, and returns the place of entry `wanted`. */
static struct packed_list_place walk(struct view *view, const struct packed_lists *lists,
                                     const struct owner *owner, uint32_t wanted)
{
    struct packed_list_place place = {0};
    struct packed_list_cursor cursor;
    packed_list_open(&cursor, view, lists, bytes_of(owner->name));
    REQUIRE(cursor.entries == owner->count);
    for (uint32_t i = 0; i < owner->count; i++) {
        const struct entry *entry = packed_list_next(&cursor);
        REQUIRE(entry && entry->serial == owner->serials[i]);
        place = i == wanted ? cursor.place : place;
    }
    REQUIRE(packed_list_next(&cursor) == NULL);
    return place;
}

static void move_deadline(struct heap *heap, struct packed_lists *lists, struct owner *owner,
                          struct random *random)
{
    int64_t time = random_below(random, 5) ? random_below(random, 12) : DEADLINE_NEVER;
    if (random_below(random, 2)) {
        packed_list_due_by(heap, lists, bytes_of(owner->name), time);
        time = MIN(time, owner->deadline);
    } else {
        REQUIRE(packed_list_set_deadline(heap, lists, bytes_of(owner->name), time) ==
                (owner->count > 0));
    }
    owner->deadline = owner->count > 0 ? time : DEADLINE_NEVER;
}

static void expect_first_deadline(struct heap *heap, const struct packed_lists *lists,
                                  const struct owner *owners)
{
    const struct owner *first = owners;
    for (const struct owner *owner = owners; owner < owners + OWNERS; owner++)
        if (owner->deadline < first->deadline ||
            (owner->deadline == first->deadline && strcmp(owner->name, first->name) < 0))
            first = owner;
    struct deadline deadline = deadline_index_at(&heap->latest, &lists->deadlines, 0);
    REQUIRE(deadline.time == first->deadline);
    REQUIRE(deadline.time == DEADLINE_NEVER ||
            bytes_equal(packed_list_name(heap, deadline.record), bytes_of(first->name)));
}

Test(packed_list, an_entry_can_be_replaced_by_a_smaller_one_in_passing)
{
    struct heap heap;
    shm_ref root = open_heap(&heap, 64 * MIB, sizeof(struct packed_lists));
    struct packed_lists *lists = heap_edit(&heap, root);
    packed_lists_init(lists);
    struct owner owner = {"owner", MOST_ENTRIES};
    for (uint32_t i = 0; i < MOST_ENTRIES; i++) {
        begin_step(&heap);
        struct entry *entry = packed_list_append(&heap, lists, BYTES("owner"), 8 + i % 50, NULL);
        entry->serial = i;
        owner.serials[i] = i % 3 ? i : 1000 + i;
    }
    struct packed_list_cursor cursor;
    packed_list_open(&cursor, &heap.latest, lists, BYTES("owner"));
    for (uint32_t i = 0; packed_list_next(&cursor); i++)
        if (i % 3 == 0)
            ((struct entry *)packed_list_replace_passed(&heap, &cursor, 8))->serial = 1000 + i;
    cr_assert_eq(walk(&heap.latest, lists, &owner, 99).size, 8);
    heap_destroy(&heap);
}

Test(packed_list, a_cursor_can_skip_to_a_part_and_empty_it)
{
    enum { PARTS = 5, EACH = 3, SIZE = 320 };
    struct heap heap;
    shm_ref root = open_heap(&heap, 64 * MIB, sizeof(struct packed_lists));
    struct packed_lists *lists = heap_edit(&heap, root);
    packed_lists_init(lists);
    shm_ref list = 0;
    struct packed_list_place places[PARTS];
    for (uint32_t i = 0; i < PARTS * EACH; i++) {
        begin_step(&heap);
        struct entry *entry =
            packed_list_append_at(&heap, lists, BYTES("owner"), &list, SIZE, &places[i / EACH]);
        entry->serial = i;
    }
    const uint32_t emptied[] = {2, 4, 0, 1};
    for (size_t i = 0; i < COUNT_OF(emptied); i++) {
        struct packed_list_cursor cursor;
        packed_list_open_at(&cursor, &heap.latest, list);
        packed_list_skip_to(&cursor, places[emptied[i]].part);
        uint32_t serial = emptied[i] * EACH;
        for (const struct entry *entry; (entry = packed_list_next_in_part(&cursor));) {
            cr_assert_eq(entry->serial, serial++);
            packed_list_remove_passed(&heap, lists, BYTES("owner"), &cursor);
        }
        cr_assert_eq(packed_list_entries(&heap, list), (PARTS - i - 1) * EACH);
    }
    cr_assert_eq(packed_list_count_parts(&heap, list), 2, "the first part stays");
    walk(&heap.latest, lists, &(struct owner){"owner", EACH, .serials = {9, 10, 11}}, 0);
    heap_destroy(&heap);
}

Test(packed_list, keeps_each_owners_entries_in_order_of_arrival_and_its_deadline)
{
    struct random random = RANDOM_FOR_THIS_TEST();
    struct heap heap;
    shm_ref root = open_heap(&heap, 64 * MIB, sizeof(struct packed_lists));
    packed_lists_init(heap_edit(&heap, root));
    struct owner owners[OWNERS] = {0};
    for (int i = 0; i < OWNERS; i++) {
        snprintf(owners[i].name, sizeof owners[i].name, "%0*d", i % 5 ? 1 : SHM_NAME_MAX, i);
        owners[i].deadline = DEADLINE_NEVER;
    }

    uint32_t total = 0;
    for (uint32_t step = 1; step <= 100000; step++) {
        begin_step(&heap);
        struct packed_lists *lists = heap_edit(&heap, root);
        struct owner *owner = &owners[random_below(&random, OWNERS)];
        uint32_t percent_added = step / 10000 % 2 ? 25 : 70;
        uint32_t victim = random_below(&random, owner->count);
        struct packed_list_place place = walk(&heap.latest, lists, owner, victim);
        if (random_below(&random, 100) < percent_added && owner->count < MOST_ENTRIES) {
            size_t extra =
                random_below(&random, random_below(&random, 9) ? 60 : PACKED_LIST_ENTRY_MAX - 7);
            struct entry *entry =
                packed_list_append(&heap, lists, bytes_of(owner->name), 8 + extra, &place);
            REQUIRE(packed_list_peek(&heap, place) == entry);
            entry->serial = owner->serials[owner->count++] = step;
            total++;
        } else if (owner->count > 0) {
            packed_list_remove(&heap, lists, bytes_of(owner->name), place);
            memmove(&owner->serials[victim], &owner->serials[victim + 1],
                    (--owner->count - victim) * sizeof(uint32_t));
            total--;
        }
        move_deadline(&heap, lists, owner, &random);
        expect_first_deadline(&heap, lists, owners);
        if (step % 1000 != 0)
            continue;
        publish(&heap);
        struct view view = view_published(&heap.segment);
        walk(&view, lists, owner, 0);
        struct audit audit;
        uint32_t counted = 0;
        begin_audit(&audit, &heap);
        packed_list_check(&audit, lists, count_entry, &counted);
        expect_sound(audit_end(&audit));
        cr_assert_eq(counted, total);
    }
    heap_destroy(&heap);
}
