#include "shm/containers/packed_list.h"

#include "shm/containers/lazy_free.h"

/* Entries follow the name. Only the first part has a name, `deadline`, `last` and `entries`. */
struct packed_list_part {
    int64_t deadline;
    shm_ref next;
    union {
        shm_ref last;     /* zero while the first part is the only one */
        shm_ref previous; /* in every other part */
    };
    uint32_t entries;
    uint16_t end; /* of the last entry */
    uint16_t name_size;
};

_Static_assert(sizeof(struct packed_list_part) == 24, "shared layout");

#define NAME_OFFSET offsetof(struct packed_list_part, name_size)
#define USUAL_SIZE 248

static uint16_t start_of(const struct packed_list_part *part)
{
    return (uint16_t)round_up(sizeof *part + part->name_size, 8);
}

void packed_lists_init(struct packed_lists *lists)
{
    lists->index = (struct index){.name_offset = NAME_OFFSET, .usual_size = USUAL_SIZE};
    deadline_index_init(&lists->deadlines, NAME_OFFSET);
}

static void enter(struct packed_list_cursor *cursor, shm_ref ref)
{
    const struct packed_list_part *part = view_fetch(cursor->view, ref, sizeof *part, cursor->copy);
    if (part->next)
        view_prefetch(cursor->view, part->next, PACKED_LIST_PART_MAX);
    size_t size = MAX(MIN(part->end, PACKED_LIST_PART_MAX), sizeof *part);
    cursor->part = view_fetch(cursor->view, ref, size, cursor->copy);
    cursor->place = (struct packed_list_place){ref, start_of(cursor->part), 0};
}

void packed_list_open_at(struct packed_list_cursor *cursor, struct view *view, shm_ref list)
{
    cursor->view = view;
    cursor->entries = 0;
    cursor->part = NULL;
    if (list) {
        enter(cursor, list);
        cursor->entries = cursor->part->entries;
    }
}

void packed_list_open(struct packed_list_cursor *cursor, struct view *view,
                      const struct packed_lists *lists, struct bytes name)
{
    packed_list_open_at(cursor, view, index_find(view, &lists->index, name));
}

size_t packed_list_first_size(struct view *view, shm_ref list)
{
    struct packed_list_part copy;
    return ((const struct packed_list_part *)view_fetch(view, list, sizeof copy, &copy))->end;
}

struct bytes packed_list_name(const struct heap *heap, shm_ref list)
{
    return text_at(heap_peek(heap, list), NAME_OFFSET);
}

int64_t packed_list_deadline(const struct heap *heap, shm_ref list)
{
    return ((const struct packed_list_part *)heap_peek(heap, list))->deadline;
}

uint32_t packed_list_entries(const struct heap *heap, shm_ref list)
{
    return ((const struct packed_list_part *)heap_peek(heap, list))->entries;
}

uint32_t packed_list_count_parts(const struct heap *heap, shm_ref list)
{
    uint32_t parts = 0;
    for (shm_ref ref = list; ref;
         ref = ((const struct packed_list_part *)heap_peek(heap, ref))->next)
        parts++;
    return parts;
}

struct packed_list_label packed_list_label(const struct view *view, shm_ref list)
{
    const struct packed_list_part *first = view_peek(view, list);
    return (struct packed_list_label){text_at(first, NAME_OFFSET), first->deadline, first->entries};
}

void packed_list_move_to(struct packed_list_cursor *cursor, struct packed_list_place place)
{
    enter(cursor, place.part);
    cursor->place = place;
}

void packed_list_skip_to(struct packed_list_cursor *cursor, shm_ref part)
{
    enter(cursor, part);
}

const void *packed_list_next(struct packed_list_cursor *cursor)
{
    struct packed_list_place *place = &cursor->place;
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

const void *packed_list_next_in_part(struct packed_list_cursor *cursor)
{
    bool has_more = cursor->part && cursor->place.offset + cursor->place.size < cursor->part->end;
    return has_more ? packed_list_next(cursor) : NULL;
}

shm_ref packed_list_begin(struct heap *heap, struct bytes name, size_t size)
{
    struct packed_list_part header = {.deadline = DEADLINE_NEVER, .name_size = (uint16_t)name.size};
    header.end = start_of(&header);
    size_t wanted = header.end + size;
    shm_ref ref;
    struct packed_list_part *first =
        heap_alloc(heap, wanted <= PACKED_LIST_PART_MAX ? wanted : header.end, &ref);
    *first = header;
    bytes_copy(first + 1, name);
    return ref;
}

/* The first part, moved so that `size` more bytes fit there if they may. */
static shm_ref fit_first(struct heap *heap, shm_ref ref, size_t size)
{
    const struct packed_list_part *first = heap_peek(heap, ref);
    if (!first->last && first->end + size <= PACKED_LIST_PART_MAX)
        heap_resize(heap, &ref, first->end + size);
    return ref;
}

static void *add_entry(struct heap *heap, shm_ref ref, size_t size, struct packed_list_place *place)
{
    INVARIANT(size <= PACKED_LIST_ENTRY_MAX);
    struct packed_list_part *first = heap_edit(heap, ref);
    ref = first->last ? first->last : ref;
    struct packed_list_part *part = heap_edit(heap, ref);
    if (part->end + size > PACKED_LIST_PART_MAX) {
        shm_ref previous = ref;
        struct packed_list_part *added = heap_alloc(heap, PACKED_LIST_PART_MAX, &ref);
        added->previous = previous;
        first->last = part->next = ref;
        added->end = start_of(added);
        part = added;
    }
    if (place)
        *place = (struct packed_list_place){ref, part->end, (uint16_t)size};
    uint16_t *entry = memset((char *)part + part->end, 0, size);
    *entry = (uint16_t)size;
    part->end += *entry;
    first->entries++;
    return entry;
}

void *packed_list_append(struct heap *heap, struct packed_lists *lists, struct bytes name,
                         size_t size, struct packed_list_place *place)
{
    shm_ref list = index_find(&heap->latest, &lists->index, name);
    return packed_list_append_at(heap, lists, name, &list, size, place);
}

void *packed_list_append_at(struct heap *heap, struct packed_lists *lists, struct bytes name,
                            shm_ref *list, size_t size, struct packed_list_place *place)
{
    size = round_up(size, 8);
    INVARIANT(name.size <= SHM_NAME_MAX);
    shm_ref old = *list;
    shm_ref ref = *list = old ? fit_first(heap, old, size) : packed_list_begin(heap, name, size);
    if (!old) {
        index_insert(heap, &lists->index, name, ref);
    } else if (ref != old) {
        index_replace(heap, &lists->index, name, old, ref);
        deadline_index_move(heap, &lists->deadlines, old, packed_list_deadline(heap, ref),
                            DEADLINE_NEVER);
        deadline_index_move(heap, &lists->deadlines, ref, DEADLINE_NEVER,
                            packed_list_deadline(heap, ref));
    }
    return add_entry(heap, ref, size, place);
}

void *packed_list_extend(struct heap *heap, shm_ref *list, size_t size)
{
    *list = fit_first(heap, *list, round_up(size, 8));
    return add_entry(heap, *list, round_up(size, 8), NULL);
}

static void unlink_part(struct heap *heap, shm_ref first_ref, shm_ref ref)
{
    const struct packed_list_part *part = heap_peek(heap, ref);
    ((struct packed_list_part *)heap_edit(heap, part->previous))->next = part->next;
    if (part->next)
        ((struct packed_list_part *)heap_edit(heap, part->next))->previous = part->previous;
    else
        ((struct packed_list_part *)heap_edit(heap, first_ref))->last =
            part->previous == first_ref ? 0 : part->previous;
    heap_free(heap, ref);
}

static void move_deadline(struct heap *heap, struct packed_lists *lists, shm_ref list, int64_t time)
{
    struct packed_list_part *first = heap_edit(heap, list);
    deadline_index_move(heap, &lists->deadlines, list, first->deadline, time);
    first->deadline = time;
}

void packed_list_file(struct heap *heap, struct packed_lists *lists, shm_ref list, int64_t deadline)
{
    index_insert(heap, &lists->index, packed_list_name(heap, list), list);
    move_deadline(heap, lists, list, deadline);
}

bool packed_list_set_deadline(struct heap *heap, struct packed_lists *lists, struct bytes name,
                              int64_t time)
{
    shm_ref list = index_find(&heap->latest, &lists->index, name);
    if (list)
        move_deadline(heap, lists, list, time);
    return list != 0;
}

void packed_list_due_by(struct heap *heap, struct packed_lists *lists, struct bytes name,
                        int64_t time)
{
    if (time != DEADLINE_NEVER)
        packed_list_due_at_by(heap, lists, index_find(&heap->latest, &lists->index, name), time);
}

void packed_list_due_at_by(struct heap *heap, struct packed_lists *lists, shm_ref list,
                           int64_t time)
{
    if (list && time < packed_list_deadline(heap, list))
        move_deadline(heap, lists, list, time);
}

static void free_parts(struct heap *heap, shm_ref list)
{
    for (shm_ref ref = list; ref;
         ref = ((const struct packed_list_part *)heap_peek(heap, ref))->next)
        heap_free(heap, ref);
}

static void drop(struct heap *heap, struct packed_lists *lists, shm_ref list)
{
    move_deadline(heap, lists, list, DEADLINE_NEVER);
    index_remove(heap, &lists->index, packed_list_name(heap, list), list);
    free_parts(heap, list);
}

static const struct packed_list_part *close_gap(struct heap *heap, struct packed_list_place place)
{
    struct packed_list_part *part = heap_edit(heap, place.part);
    char *gap = (char *)part + place.offset;
    part->end -= place.size;
    memmove(gap, gap + place.size, (size_t)(part->end - place.offset));
    return part;
}

static const struct packed_list_part *cut(struct heap *heap, struct packed_list_place place)
{
    heap_loosen(heap, place.size);
    return close_gap(heap, place);
}

void *packed_list_replace_passed(struct heap *heap, struct packed_list_cursor *cursor, size_t size)
{
    struct packed_list_place *place = &cursor->place;
    uint16_t kept = (uint16_t)round_up(size, 8);
    INVARIANT(kept <= place->size);
    cut(heap, (struct packed_list_place){place->part, place->offset + kept, place->size - kept});
    uint16_t *entry = memset(packed_list_edit(heap, *place), 0, kept);
    *entry = place->size = kept;
    return entry;
}

void packed_list_remove(struct heap *heap, struct packed_lists *lists, struct bytes name,
                        struct packed_list_place place)
{
    shm_ref first_ref = index_find(&heap->latest, &lists->index, name);
    INVARIANT(first_ref);
    const struct packed_list_part *part = cut(heap, place);
    if (place.part != first_ref && part->end == start_of(part))
        unlink_part(heap, first_ref, place.part);
    struct packed_list_part *first = heap_edit(heap, first_ref);
    if (--first->entries == 0)
        drop(heap, lists, first_ref);
}

void packed_list_drop(struct heap *heap, struct packed_lists *lists, struct bytes name)
{
    shm_ref list = index_find(&heap->latest, &lists->index, name);
    if (list)
        drop(heap, lists, list);
}

void packed_lists_free_lazily(struct heap *heap, const struct packed_lists *lists)
{
    lazy_free_tree(heap, &lists->deadlines.tree, NULL);
    lazy_free_index(heap, &lists->index, free_parts);
}

struct lists_defrag {
    const struct packed_lists *lists;
    packed_list_defrag_visitor *visit;
    uint32_t longest_changed;
};

static const struct packed_list_part *peek_part(const struct heap *heap, shm_ref ref)
{
    return heap_peek(heap, ref);
}

static uint16_t size_at(const struct packed_list_part *part, size_t offset)
{
    return *(const uint16_t *)((const char *)part + offset);
}

/* How many bytes of a part's first entries fit in `room`. */
static size_t prefix_within(const struct packed_list_part *part, size_t room)
{
    size_t start = start_of(part);
    size_t end = start;
    while (end < part->end && end - start + size_at(part, end) <= room)
        end += size_at(part, end);
    return end - start;
}

static bool is_loose(const struct packed_list_part *part)
{
    return part->next && part->end <= PACKED_LIST_PART_MAX / 4 * 3;
}

/* Where a part would end, if it were filled from those after it. */
static size_t end_when_filled(const struct heap *heap, const struct packed_list_part *part)
{
    size_t end = part->end;
    for (shm_ref ref = is_loose(part) ? part->next : 0; ref;) {
        const struct packed_list_part *next = peek_part(heap, ref);
        size_t size = prefix_within(next, PACKED_LIST_PART_MAX - end);
        end += size;
        ref = start_of(next) + size == next->end ? next->next : 0;
    }
    return end;
}

/* Returns whether any entry has moved. */
static bool fill_part(struct defrag_walk *walk, shm_ref list, shm_ref ref)
{
    struct heap *heap = walk->heap;
    const struct packed_list_part *part = peek_part(heap, ref);
    size_t before = part->end;
    if (!is_loose(part) || heap_reserve(heap, HEAP_FREE))
        return false;
    while (part->next) {
        const struct packed_list_part *next = peek_part(heap, part->next);
        size_t start = start_of(next);
        size_t size = prefix_within(next, heap_capacity(heap, ref) - part->end);
        if (size == 0)
            break;
        struct packed_list_part *edited = heap_edit(heap, ref);
        memcpy((char *)edited + part->end, (const char *)next + start, size);
        edited->end += (uint16_t)size;
        walk->work += DEFRAG_MOVE_WORK;
        if (start + size < next->end) {
            close_gap(heap,
                      (struct packed_list_place){part->next, (uint16_t)start, (uint16_t)size});
            break;
        }
        unlink_part(heap, list, part->next);
        walk->tightened_bytes += PACKED_LIST_PART_MAX;
    }
    return part->end != before;
}

static bool defrag_first_part(struct defrag_walk *walk, const struct packed_lists *lists,
                              const shm_ref *link)
{
    struct heap *heap = walk->heap;
    const struct packed_list_part *first = peek_part(heap, *link);
    size_t size = end_when_filled(heap, first);
    if (!defrag_wants_fit(walk, *link, size) ||
        (first->deadline != DEADLINE_NEVER && !defrag_reserve_step(walk)))
        return false;
    shm_ref old = defrag_fit(walk, link, size);
    if (!old)
        return false;
    if (first->next)
        defrag_set(walk, &peek_part(heap, first->next)->previous, *link);
    deadline_index_replace(heap, &lists->deadlines, first->deadline, old, *link);
    return true;
}

static bool defrag_next_part(struct defrag_walk *walk, shm_ref list,
                             const struct packed_list_part *part)
{
    if (!defrag_move(walk, &part->next))
        return false;
    shm_ref after = peek_part(walk->heap, part->next)->next;
    defrag_set(walk,
               after ? &peek_part(walk->heap, after)->previous : &peek_part(walk->heap, list)->last,
               part->next);
    return true;
}

/* `place->minor` counts the parts that are done. */
static void defrag_list(struct defrag_walk *walk, const shm_ref *link, void *context)
{
    struct lists_defrag *defrag = context;
    struct heap *heap = walk->heap;
    struct defrag_place *place = defrag_enter(walk);
    if (!place)
        return;
    bool has_changed = place->minor == 0 && defrag_first_part(walk, defrag->lists, link);
    shm_ref ref = *link;
    for (uint32_t passed = 0; ref && passed < place->minor; passed++)
        ref = peek_part(heap, ref)->next;
    while (ref) {
        const struct packed_list_part *part = peek_part(heap, ref);
        has_changed |= fill_part(walk, *link, ref);
        has_changed |= defrag_next_part(walk, *link, part);
        for (size_t at = start_of(part); defrag->visit && at < part->end; at += size_at(part, at)) {
            defrag->visit(walk, *link, (const char *)part + at);
            walk->work++;
        }
        place->minor++;
        ref = part->next && defrag_goes_on(walk, DEFRAG_VISIT_WORK) ? part->next : 0;
    }
    if (has_changed)
        defrag->longest_changed = MAX(defrag->longest_changed, packed_list_entries(heap, *link));
    defrag_leave(walk);
}

/* The deadlines come last, as moving lists may loosen their tree. */
uint32_t packed_lists_defrag(struct defrag_walk *walk, const struct packed_lists *lists,
                             packed_list_defrag_visitor *visit)
{
    struct lists_defrag defrag = {lists, visit};
    index_defrag(walk, &lists->index, defrag_list, &defrag);
    tree_defrag(walk, &lists->deadlines.tree);
    return defrag.longest_changed;
}

struct packed_lists_check {
    const struct packed_lists *lists;
    packed_list_visitor *visit;
    void *context;
    uint32_t deadlines;
};

static uint32_t check_entries(struct audit *audit, const struct packed_list_part *part,
                              int64_t deadline, const struct packed_lists_check *check)
{
    uint32_t entries = 0;
    for (size_t offset = start_of(part); offset < part->end; entries++) {
        const uint16_t *size = (const uint16_t *)((const char *)part + offset);
        offset += *size;
        if (!audit_that(audit, *size > 0 && *size % 8 == 0 && offset <= part->end,
                        "a packed list entry has an impossible size"))
            break;
        audit_that(audit, deadline <= check->visit(audit, size, check->context),
                   "a packed list's deadline would miss a deadline");
    }
    return entries;
}

static void check_packed_list(struct audit *audit, shm_ref first_ref, void *context)
{
    struct packed_lists_check *check = context;
    const struct packed_list_part *first = audit_peek(audit, first_ref, sizeof *first);
    if (!first)
        return;
    uint32_t entries = 0;
    shm_ref last = 0;
    for (shm_ref ref = first_ref; ref;) {
        const struct packed_list_part *part = audit_peek(audit, ref, sizeof *part);
        if (!part || !audit_claim(audit, ref, MAX(part->end, start_of(part))))
            return;
        entries += check_entries(audit, part, first->deadline, check);
        audit_that(audit, ref == first_ref || part->previous == (last ? last : first_ref),
                   "a part of a packed list does not lead back to the one before");
        last = ref == first_ref ? 0 : ref;
        ref = part->next;
    }
    audit_that(audit, entries > 0 && entries == first->entries && last == first->last,
               "a packed list disagrees with its parts");
    if (first->deadline != DEADLINE_NEVER) {
        check->deadlines++;
        deadline_index_check_record(audit, &check->lists->deadlines,
                                    (struct deadline){first->deadline, first_ref});
    }
}

void packed_list_check(struct audit *audit, const struct packed_lists *lists,
                       packed_list_visitor *visit, void *context)
{
    struct packed_lists_check check = {lists, visit, context, 0};
    index_check(audit, &lists->index, check_packed_list, &check);
    deadline_index_check(audit, &lists->deadlines, check.deadlines);
}
