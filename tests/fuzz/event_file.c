/*
 * A file of events. By its first byte, an input is either a frame's contents, which are given the
 * right checksums, or damage to sound files, which must be refused if it has changed any byte.
 */
#include "engine/domains/events/model/event_cache.h"
#include "engine/domains/events/tasks/event_loader.h"
#include "fuzz/stored.h"

#include <errno.h>

#define TENANT BYTES("t")

static void append_frame(struct stored *stored, const char *name, struct event_draft *draft)
{
    struct event_frame *frame = event_draft_seal(draft, 1, 1);
    INVARIANT(frame);
    buffer_append(disk_contents(&stored->disk, name, true), frame, event_frame_span(frame));
    free(frame);
    event_draft_free(draft);
}

/* Returns what the walk ended with. All that it gives must lie within the frames. */
static int walk_files(struct stored *stored, uint64_t relied, struct event_catalog *catalog)
{
    struct failure failure = {""};
    struct event_listing listing;
    struct event_reliance reliance = {.relied[TOPIC_COUPON] = relied};
    INVARIANT(event_listing_open(&listing, &stored->disk.files, &reliance, true, &failure) == 0);
    struct event_walk walk;
    event_walk_open(&walk, &listing, TOPIC_COUPON, true, &failure);
    int result;
    while ((result = event_walk_next(&walk)) > 0 &&
           event_catalog_add(catalog, walk.frame, walk.file_first, walk.offset) == 0) {
        const char *end = (const char *)walk.frame + event_frame_span(walk.frame);
        for (size_t place = 0; place < walk.frame->count; place++) {
            struct bytes event = event_frame_event(walk.frame, place);
            INVARIANT(event.data > (const char *)walk.frame &&
                      event.size <= (size_t)(end - event.data));
        }
        event_loader_check_body(walk.frame);
    }
    INVARIANT(result >= 0 || (result == -EBADMSG && strstr(failure.text, "events-coupon-0-")));
    event_walk_close(&walk);
    event_listing_close(&listing);
    return result;
}

/* Whatever a tenant's counts are said to be, the two ways through them must agree. */
static void ask_about_tenant(struct stored *stored, struct event_catalog *catalog)
{
    struct event_cache cache = {catalog, .turn = 1};
    struct event_loader loader;
    event_loader_init(&loader, &cache, &stored->disk.files);
    for (uint64_t number = 1; number <= MIN(catalog->topics[TOPIC_COUPON].last, 50); number++) {
        struct event_access access = {&cache, .remembers = number % 2};
        uint64_t count;
        uint64_t last;
        if (event_cache_count_up_to(&access, TENANT, number, &count) &&
            event_cache_number_of(&access, TENANT, count, &last))
            INVARIANT(last <= number);
        event_loader_run(&loader);
        for (size_t i = 0; i < EVENT_CACHE_FRAMES; i++) /* its events need not make sense */
            if (cache.frames[i].state == CACHED_FAILED)
                cache.frames[i].state = CACHED_READY;
    }
    event_loader_destroy(&loader);
}

static void take_part(struct buffer *part, struct bytes *input, size_t unit)
{
    size_t size = fuzz_take(input, 1) * unit;
    size = MIN(size, input->size) / unit * unit;
    buffer_append(part, input->data, size);
    *input = (struct bytes){input->data + size, input->size - size};
}

static void try_contents(struct stored *stored, struct bytes input, struct event_catalog *catalog)
{
    for (uint64_t first = 1; input.size > 0;) {
        struct event_draft draft = {TOPIC_COUPON, first};
        take_part(&draft.owners, &input, sizeof(uint64_t));
        take_part(&draft.ends, &input, sizeof(uint32_t));
        take_part(&draft.places, &input, sizeof(uint16_t));
        take_part(&draft.events, &input, 1);
        size_t count = event_draft_count(&draft);
        if (count > 0 && draft.places.size / sizeof(uint16_t) <= count) {
            append_frame(stored, event_file_name(0, TOPIC_COUPON, 1).text, &draft);
            first += count;
        }
        event_draft_free(&draft);
    }
    walk_files(stored, 0, catalog);
    ask_about_tenant(stored, catalog);
}

static void try_damage(struct stored *stored, struct bytes input, struct event_catalog *catalog)
{
    const struct file_name names[] = {event_file_name(0, TOPIC_COUPON, 1),
                                      event_file_name(0, TOPIC_COUPON, 3)};
    for (uint64_t first = 1; first <= 3; first++) {
        struct event_draft draft = {TOPIC_COUPON, first};
        event_draft_add_event(&draft, BYTES("an event"));
        event_draft_add_place(&draft, 0);
        event_draft_add_owner(&draft, (struct event_frame_owner){first - 1, first - 1, 1}, TENANT);
        append_frame(stored, names[first / 3].text, &draft);
    }
    struct bytes before[COUNT_OF(names)];
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const struct buffer *file = disk_contents(&stored->disk, names[i].text, false);
        before[i] = (struct bytes){fuzz_copy(buffer_from(file, 0)), file->size};
    }
    stored_damage(stored, (const char *[]){names[0].text, names[1].text}, COUNT_OF(names), input);
    bool is_same = true;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const struct buffer *file = disk_contents(&stored->disk, names[i].text, false);
        is_same &= file && bytes_equal(before[i], buffer_from(file, 0));
        free((void *)before[i].data);
    }
    INVARIANT((walk_files(stored, 3, catalog) == 0) == is_same);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = {(const char *)data, size};
    struct stored stored;
    struct event_catalog catalog = {0};
    stored_init(&stored);
    if (fuzz_take(&input, 1) == 1)
        try_damage(&stored, input, &catalog);
    else
        try_contents(&stored, input, &catalog);
    event_catalog_free(&catalog);
    stored_destroy(&stored);
    return 0;
}
