#include "engine/domains/events/model/event_catalog.h"

#include <errno.h>

#define POINTS_PER_FRAME 3 /* the one before it, its first and its last */

struct catalog_owner {
    struct buffer name, points;
    size_t remembered; /* no more of the points than this are */
};

/* In a buffer of items that ascend by the number at `offset`: how many have `key` or less. */
static size_t count_up_to(const struct buffer *items, size_t item_size, size_t offset, uint64_t key)
{
    size_t low = 0;
    for (size_t high = items->size / item_size; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (bytes_word(items->data + middle * item_size + offset, sizeof key) <= key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* What has failed for want of memory is tried again later, so that is not remembered. */
static bool reserve(struct buffer *items, size_t more)
{
    items->failed = false;
    return buffer_reserve(items, more);
}

static bool insert_at(struct buffer *items, size_t position, const void *item, size_t size)
{
    if (!reserve(items, size))
        return false;
    char *place = items->data + position * size;
    memmove(place + size, place, items->size - position * size);
    memcpy(place, item, size);
    items->size += size;
    return true;
}

static struct catalog_owner *owner_at(const struct event_catalog *catalog, size_t position)
{
    return position < catalog->owners.size / sizeof(struct catalog_owner)
               ? (struct catalog_owner *)catalog->owners.data + position
               : NULL;
}

/* Null if it is absent; `*position` is then where it belongs. */
static struct catalog_owner *find_owner(const struct event_catalog *catalog, struct bytes name,
                                        size_t *position)
{
    *position = 0;
    for (size_t high = catalog->owners.size / sizeof(struct catalog_owner); *position < high;) {
        size_t middle = *position + (high - *position) / 2;
        struct catalog_owner *owner = (struct catalog_owner *)catalog->owners.data + middle;
        int order = bytes_compare(buffer_from(&owner->name, 0), name);
        if (order == 0)
            return owner;
        if (order < 0)
            *position = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

static struct buffer *points_of(const struct event_catalog *catalog, struct bytes name)
{
    struct catalog_owner *owner = find_owner(catalog, name, &(size_t){0});
    return owner ? &owner->points : NULL;
}

static bool add_owner(struct event_catalog *catalog, struct bytes name)
{
    size_t position;
    if (find_owner(catalog, name, &position))
        return true;
    struct catalog_owner owner = {0};
    buffer_append(&owner.name, name.data, name.size);
    if (!owner.name.failed && insert_at(&catalog->owners, position, &owner, sizeof owner))
        return true;
    buffer_free(&owner.name);
    return false;
}

void event_catalog_free(struct event_catalog *catalog)
{
    struct catalog_owner *owner;
    for (size_t i = 0; (owner = owner_at(catalog, i)); i++) {
        buffer_free(&owner->name);
        buffer_free(&owner->points);
    }
    buffer_free(&catalog->owners);
    for (size_t topic = 0; topic < TOPICS; topic++)
        buffer_free(&catalog->topics[topic].frames);
    *catalog = (struct event_catalog){0};
}

static int prepare_for_owner(struct event_catalog *catalog, const struct event_frame_owner *owner)
{
    struct bytes name = event_frame_owner_name(owner);
    struct buffer *points = add_owner(catalog, name) ? points_of(catalog, name) : NULL;
    if (!points || !reserve(points, POINTS_PER_FRAME * sizeof(struct owner_point)))
        return -ENOMEM;
    if (points->size == 0)
        return 0;
    const struct owner_point *last = (struct owner_point *)(points->data + points->size) - 1;
    return last->nth == owner->before && last->number == owner->previous ? 0 : -EBADMSG;
}

static void add_points(struct event_catalog *catalog, const struct event_frame *frame,
                       const struct event_frame_owner *owner, uint32_t rank)
{
    struct buffer *points = points_of(catalog, event_frame_owner_name(owner));
    const struct owner_point added[POINTS_PER_FRAME] = {
        {owner->before, owner->previous},
        {owner->before + 1, frame->first + owner->first_place, rank},
        {owner->before + owner->count, frame->first + owner->last_place, rank + owner->count - 1},
    };
    size_t first = points->size > 0;
    size_t end = POINTS_PER_FRAME - (owner->count == 1);
    buffer_append(points, added + first, (end - first) * sizeof *added);
}

static void update_reliance(struct event_catalog *catalog, uint32_t topic)
{
    const struct topic_files *files = &catalog->topics[topic];
    catalog->reliance.relied[topic] = files->last > files->floor.gone ? files->last : 0;
}

int event_catalog_add(struct event_catalog *catalog, const struct event_frame *frame,
                      uint64_t file_first, uint64_t offset)
{
    struct topic_files *files = &catalog->topics[frame->topic];
    INVARIANT(frame->first == files->last + 1);
    struct stored_frame stored = {frame->first, file_first, offset,
                                  (uint32_t)event_frame_span(frame), frame->count};
    int error = frame->owned_count > 0 && frame->topic != TOPIC_COUPON ? -EBADMSG
                : reserve(&files->frames, sizeof stored)               ? 0
                                                                       : -ENOMEM;
    const struct event_frame_owner *owner = NULL;
    while (!error && (owner = event_frame_next_owner(frame, owner)))
        error = prepare_for_owner(catalog, owner);
    if (error)
        return error;
    for (uint32_t rank = 0; (owner = event_frame_next_owner(frame, owner)); rank += owner->count)
        add_points(catalog, frame, owner, rank);
    buffer_append(&files->frames, &stored, sizeof stored);
    files->last = event_frame_last(frame);
    files->bytes += stored.span;
    update_reliance(catalog, frame->topic);
    return 0;
}

/* The last point below the floor stays if any follow it, as that is where they count from. */
static void drop_points(struct buffer *points, uint64_t gone)
{
    size_t size = sizeof(struct owner_point);
    size_t below = count_up_to(points, size, offsetof(struct owner_point, number), gone);
    if (below * size == points->size)
        buffer_free(points);
    else if (below > 1)
        buffer_drop(points, (below - 1) * size);
}

void event_catalog_raise_floor(struct event_catalog *catalog, uint32_t topic,
                               struct event_floor floor)
{
    struct topic_files *files = &catalog->topics[topic];
    files->floor = floor;
    files->last = MAX(files->last, floor.gone);
    update_reliance(catalog, topic);
    struct catalog_owner *owner;
    for (size_t i = 0; topic == TOPIC_COUPON && (owner = owner_at(catalog, i)); i++)
        drop_points(&owner->points, floor.gone);
}

void event_catalog_drop_oldest_file(struct event_catalog *catalog, uint32_t topic)
{
    struct topic_files *files = &catalog->topics[topic];
    const struct stored_frame *frames = (const void *)files->frames.data;
    size_t count = count_up_to(&files->frames, sizeof *frames,
                               offsetof(struct stored_frame, file_first), frames->file_first);
    files->bytes -= frames[count - 1].offset + frames[count - 1].span;
    buffer_drop(&files->frames, count * sizeof *frames);
}

const struct stored_frame *event_catalog_oldest(const struct event_catalog *catalog, uint32_t topic)
{
    const struct buffer *frames = &catalog->topics[topic].frames;
    return frames->size > 0 ? (const void *)frames->data : NULL;
}

const struct stored_frame *event_catalog_find(const struct event_catalog *catalog, uint32_t topic,
                                              uint64_t number)
{
    const struct topic_files *files = &catalog->topics[topic];
    if (number <= files->floor.gone || number > files->last)
        return NULL;
    size_t count = count_up_to(&files->frames, sizeof(struct stored_frame),
                               offsetof(struct stored_frame, first), number);
    return (const struct stored_frame *)files->frames.data + count - 1;
}

static bool find_around(const struct buffer *points, size_t offset, uint64_t key,
                        struct owner_point around[2])
{
    size_t count = points ? count_up_to(points, sizeof *around, offset, key) : 0;
    if (count == 0 || count * sizeof *around == points->size)
        return false;
    memcpy(around, points->data + (count - 1) * sizeof *around, 2 * sizeof *around);
    return true;
}

bool event_catalog_around_number(const struct event_catalog *catalog, struct bytes tenant,
                                 uint64_t number, struct owner_point around[2])
{
    return find_around(points_of(catalog, tenant), offsetof(struct owner_point, number), number,
                       around);
}

bool event_catalog_around_nth(const struct event_catalog *catalog, struct bytes tenant,
                              uint64_t nth, struct owner_point around[2])
{
    return find_around(points_of(catalog, tenant), offsetof(struct owner_point, nth), nth, around);
}

static void forget_remembered(struct catalog_owner *owner)
{
    struct owner_point *points = (struct owner_point *)owner->points.data;
    size_t kept = 0;
    for (size_t i = 0; i < owner->points.size / sizeof *points; i++)
        if (!points[i].is_remembered)
            points[kept++] = points[i];
    owner->points.size = kept * sizeof *points;
    owner->remembered = 0;
}

void event_catalog_remember(struct event_catalog *catalog, struct bytes tenant,
                            struct owner_point point)
{
    struct catalog_owner *owner = find_owner(catalog, tenant, &(size_t){0});
    if (owner->remembered == REMEMBERED_POINTS_MAX)
        forget_remembered(owner);
    struct buffer *points = &owner->points;
    point.is_remembered = true;
    size_t count = count_up_to(points, sizeof point, offsetof(struct owner_point, nth), point.nth);
    if (((const struct owner_point *)points->data)[count - 1].nth != point.nth)
        owner->remembered += insert_at(points, count, &point, sizeof point);
}

void event_catalog_hand_over(struct event_catalog *catalog, struct handover *handover)
{
    HANDOVER(handover, catalog->reliance);
    for (struct topic_files *files = catalog->topics; files < catalog->topics + TOPICS; files++) {
        HANDOVER(handover, files->floor);
        HANDOVER(handover, files->last);
        HANDOVER(handover, files->bytes);
        handover_buffer(handover, &files->frames, 0);
    }
    size_t count = catalog->owners.size / sizeof(struct catalog_owner);
    HANDOVER(handover, count);
    for (size_t i = 0; i < count; i++) {
        if (handover->is_successor)
            buffer_append(&catalog->owners, &(struct catalog_owner){0},
                          sizeof(struct catalog_owner));
        struct catalog_owner *owner = owner_at(catalog, i);
        if (!owner) {
            handover_check(handover, -ENOMEM);
            return;
        }
        handover_buffer(handover, &owner->name, 0);
        handover_buffer(handover, &owner->points, 0);
        HANDOVER(handover, owner->remembered);
    }
}
