#include "shm/containers/packed_list.h"

#include "shm/containers/lazy_free.h"

/* Entries follow the name. Only the first part has a name, `alarm`, `last` and `entries`. */
struct shelf_part {
    int64_t alarm;
    shm_ref next;
    shm_ref last; /* zero while the first part is the only one */
    uint32_t entries;
    uint16_t end; /* of the last entry */
    uint16_t name_size;
};

_Static_assert(sizeof(struct shelf_part) == 24, "shared layout");

#define NAME_OFFSET offsetof(struct shelf_part, name_size)
#define USUAL_SIZE 248

static uint16_t start_of(const struct shelf_part *part)
{
    return (uint16_t)round_up(sizeof *part + part->name_size, 8);
}

void shelves_init(struct shelves *shelves)
{
    shelves->index = (struct index){.name_offset = NAME_OFFSET, .usual_size = USUAL_SIZE};
    alarms_init(&shelves->alarms, NAME_OFFSET);
}

static void enter(struct shelf_cursor *cursor, shm_ref ref)
{
    const struct shelf_part *part = view_fetch(cursor->view, ref, sizeof *part, cursor->copy);
    if (part->next)
        view_prefetch(cursor->view, part->next, SHELF_PART_MAX);
    size_t size = MAX(MIN(part->end, SHELF_PART_MAX), sizeof *part);
    cursor->part = view_fetch(cursor->view, ref, size, cursor->copy);
    cursor->place = (struct shelf_place){ref, start_of(cursor->part), 0};
}

void shelf_open_at(struct shelf_cursor *cursor, struct view *view, shm_ref shelf)
{
    cursor->view = view;
    cursor->entries = 0;
    cursor->part = NULL;
    if (shelf) {
        enter(cursor, shelf);
        cursor->entries = cursor->part->entries;
    }
}

void shelf_open(struct shelf_cursor *cursor, struct view *view, const struct shelves *shelves,
                struct bytes name)
{
    shelf_open_at(cursor, view, index_find(view, &shelves->index, name));
}

void shelf_prefetch(const struct view *view, shm_ref shelf)
{
    const struct shelf_part *first = (const void *)(view->base + shm_offset(shelf));
    view_ask(view, shelf, 0, round_up(SHM_STAMP_SIZE + first->end, SHM_GRANULE) - SHM_STAMP_SIZE);
}

struct bytes shelf_name(const struct heap *heap, shm_ref shelf)
{
    return text_at(heap_peek(heap, shelf), NAME_OFFSET);
}

int64_t shelf_alarm(const struct heap *heap, shm_ref shelf)
{
    return ((const struct shelf_part *)heap_peek(heap, shelf))->alarm;
}

struct shelf_label shelf_label(const struct view *view, shm_ref shelf)
{
    const struct shelf_part *first = view_peek(view, shelf);
    return (struct shelf_label){text_at(first, NAME_OFFSET), first->alarm, first->entries};
}

void shelf_move_to(struct shelf_cursor *cursor, struct shelf_place place)
{
    enter(cursor, place.part);
    cursor->place = place;
}

const void *shelf_next(struct shelf_cursor *cursor)
{
    struct shelf_place *place = &cursor->place;
    if (!cursor->part)
        return NULL;
    place->offset += place->size;
    while (place->offset >= cursor->part->end) {
        if (!cursor->part->next) {
            cursor->part = NULL;
            return NULL;
        }
        enter(cursor, cursor->part->next);
    }
    const char *entry = (const char *)cursor->part + place->offset;
    place->size = *(const uint16_t *)entry;
    return entry;
}

shm_ref shelf_begin(struct heap *heap, struct bytes name, size_t size)
{
    struct shelf_part header = {.alarm = ALARM_NEVER, .name_size = (uint16_t)name.size};
    header.end = start_of(&header);
    size_t wanted = header.end + size;
    shm_ref ref;
    struct shelf_part *first =
        heap_alloc(heap, wanted <= SHELF_PART_MAX ? wanted : header.end, &ref);
    *first = header;
    bytes_copy(first + 1, name);
    return ref;
}

/* The first part, moved so that `size` more bytes fit there if they may. */
static shm_ref fit_first(struct heap *heap, shm_ref ref, size_t size)
{
    const struct shelf_part *first = heap_peek(heap, ref);
    if (!first->last && first->end + size <= SHELF_PART_MAX)
        heap_resize(heap, &ref, first->end + size);
    return ref;
}

static void *add_entry(struct heap *heap, shm_ref ref, size_t size, struct shelf_place *place)
{
    INVARIANT(size <= SHELF_ENTRY_MAX);
    struct shelf_part *first = heap_edit(heap, ref);
    ref = first->last ? first->last : ref;
    struct shelf_part *part = heap_edit(heap, ref);
    if (part->end + size > SHELF_PART_MAX) {
        struct shelf_part *added = heap_alloc(heap, SHELF_PART_MAX, &ref);
        first->last = part->next = ref;
        added->end = start_of(added);
        part = added;
    }
    if (place)
        *place = (struct shelf_place){ref, part->end, (uint16_t)size};
    uint16_t *entry = memset((char *)part + part->end, 0, size);
    *entry = (uint16_t)size;
    part->end += *entry;
    first->entries++;
    return entry;
}

void *shelf_append(struct heap *heap, struct shelves *shelves, struct bytes name, size_t size,
                   struct shelf_place *place)
{
    shm_ref shelf = index_find(&heap->latest, &shelves->index, name);
    return shelf_append_at(heap, shelves, name, &shelf, size, place);
}

void *shelf_append_at(struct heap *heap, struct shelves *shelves, struct bytes name, shm_ref *shelf,
                      size_t size, struct shelf_place *place)
{
    size = round_up(size, 8);
    INVARIANT(name.size <= SHM_NAME_MAX);
    shm_ref old = *shelf;
    shm_ref ref = *shelf = old ? fit_first(heap, old, size) : shelf_begin(heap, name, size);
    if (!old) {
        index_insert(heap, &shelves->index, name, ref);
    } else if (ref != old) {
        index_replace(heap, &shelves->index, name, old, ref);
        alarms_move(heap, &shelves->alarms, old, shelf_alarm(heap, ref), ALARM_NEVER);
        alarms_move(heap, &shelves->alarms, ref, ALARM_NEVER, shelf_alarm(heap, ref));
    }
    return add_entry(heap, ref, size, place);
}

void *shelf_extend(struct heap *heap, shm_ref *shelf, size_t size)
{
    *shelf = fit_first(heap, *shelf, round_up(size, 8));
    return add_entry(heap, *shelf, round_up(size, 8), NULL);
}

static void unlink_part(struct heap *heap, shm_ref first_ref, shm_ref ref)
{
    shm_ref before = first_ref;
    const struct shelf_part *part;
    while ((part = heap_peek(heap, before))->next != ref)
        before = part->next;
    ((struct shelf_part *)heap_edit(heap, before))->next =
        ((const struct shelf_part *)heap_peek(heap, ref))->next;
    struct shelf_part *first = heap_edit(heap, first_ref);
    if (first->last == ref)
        first->last = before == first_ref ? 0 : before;
    heap_free(heap, ref);
}

static void move_alarm(struct heap *heap, struct shelves *shelves, shm_ref shelf, int64_t time)
{
    struct shelf_part *first = heap_edit(heap, shelf);
    alarms_move(heap, &shelves->alarms, shelf, first->alarm, time);
    first->alarm = time;
}

void shelf_file(struct heap *heap, struct shelves *shelves, shm_ref shelf, int64_t alarm)
{
    index_insert(heap, &shelves->index, shelf_name(heap, shelf), shelf);
    move_alarm(heap, shelves, shelf, alarm);
}

bool shelf_set_alarm(struct heap *heap, struct shelves *shelves, struct bytes name, int64_t time)
{
    shm_ref shelf = index_find(&heap->latest, &shelves->index, name);
    if (shelf)
        move_alarm(heap, shelves, shelf, time);
    return shelf != 0;
}

void shelf_ring_by(struct heap *heap, struct shelves *shelves, struct bytes name, int64_t time)
{
    if (time != ALARM_NEVER)
        shelf_ring_at_by(heap, shelves, index_find(&heap->latest, &shelves->index, name), time);
}

void shelf_ring_at_by(struct heap *heap, struct shelves *shelves, shm_ref shelf, int64_t time)
{
    if (shelf && time < shelf_alarm(heap, shelf))
        move_alarm(heap, shelves, shelf, time);
}

static void free_parts(struct heap *heap, shm_ref shelf)
{
    for (shm_ref ref = shelf; ref; ref = ((const struct shelf_part *)heap_peek(heap, ref))->next)
        heap_free(heap, ref);
}

static void drop(struct heap *heap, struct shelves *shelves, shm_ref shelf)
{
    move_alarm(heap, shelves, shelf, ALARM_NEVER);
    index_remove(heap, &shelves->index, shelf_name(heap, shelf), shelf);
    free_parts(heap, shelf);
}

static const struct shelf_part *cut(struct heap *heap, struct shelf_place place)
{
    struct shelf_part *part = heap_edit(heap, place.part);
    char *gap = (char *)part + place.offset;
    part->end -= place.size;
    memmove(gap, gap + place.size, (size_t)(part->end - place.offset));
    return part;
}

void *shelf_replace_passed(struct heap *heap, struct shelf_cursor *cursor, size_t size)
{
    struct shelf_place *place = &cursor->place;
    uint16_t kept = (uint16_t)round_up(size, 8);
    INVARIANT(kept <= place->size);
    cut(heap, (struct shelf_place){place->part, place->offset + kept, place->size - kept});
    uint16_t *entry = memset(shelf_edit(heap, *place), 0, kept);
    *entry = place->size = kept;
    return entry;
}

void shelf_remove(struct heap *heap, struct shelves *shelves, struct bytes name,
                  struct shelf_place place)
{
    shm_ref first_ref = index_find(&heap->latest, &shelves->index, name);
    INVARIANT(first_ref);
    const struct shelf_part *part = cut(heap, place);
    if (place.part != first_ref && part->end == start_of(part))
        unlink_part(heap, first_ref, place.part);
    struct shelf_part *first = heap_edit(heap, first_ref);
    if (--first->entries == 0)
        drop(heap, shelves, first_ref);
}

void shelf_drop(struct heap *heap, struct shelves *shelves, struct bytes name)
{
    shm_ref shelf = index_find(&heap->latest, &shelves->index, name);
    if (shelf)
        drop(heap, shelves, shelf);
}

void shelves_scrap(struct heap *heap, const struct shelves *shelves)
{
    scrap_tree(heap, &shelves->alarms.tree, NULL);
    scrap_index(heap, &shelves->index, free_parts);
}

struct shelves_check {
    const struct shelves *shelves;
    shelf_visitor *visit;
    void *context;
    uint32_t alarms;
};

static uint32_t check_entries(struct audit *audit, const struct shelf_part *part, int64_t alarm,
                              const struct shelves_check *check)
{
    uint32_t entries = 0;
    for (size_t offset = start_of(part); offset < part->end; entries++) {
        const uint16_t *size = (const uint16_t *)((const char *)part + offset);
        offset += *size;
        if (!audit_that(audit, *size > 0 && *size % 8 == 0 && offset <= part->end,
                        "a shelf entry has an impossible size"))
            break;
        audit_that(audit, alarm <= check->visit(audit, size, check->context),
                   "a shelf's alarm would miss a deadline");
    }
    return entries;
}

static void check_shelf(struct audit *audit, shm_ref first_ref, void *context)
{
    struct shelves_check *check = context;
    const struct shelf_part *first = audit_peek(audit, first_ref, sizeof *first);
    if (!first)
        return;
    uint32_t entries = 0;
    shm_ref last = 0;
    for (shm_ref ref = first_ref; ref;) {
        const struct shelf_part *part = audit_peek(audit, ref, sizeof *part);
        if (!part || !audit_claim(audit, ref, MAX(part->end, start_of(part))))
            return;
        entries += check_entries(audit, part, first->alarm, check);
        last = ref == first_ref ? 0 : ref;
        ref = part->next;
    }
    audit_that(audit, entries > 0 && entries == first->entries && last == first->last,
               "a shelf disagrees with its parts");
    if (first->alarm != ALARM_NEVER) {
        check->alarms++;
        alarms_check_record(audit, &check->shelves->alarms,
                            (struct alarm){first->alarm, first_ref});
    }
}

void shelf_check(struct audit *audit, const struct shelves *shelves, shelf_visitor *visit,
                 void *context)
{
    struct shelves_check check = {shelves, visit, context, 0};
    index_check(audit, &shelves->index, check_shelf, &check);
    alarms_check(audit, &shelves->alarms, check.alarms);
}
