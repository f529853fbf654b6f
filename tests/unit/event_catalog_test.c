#include "engine/domains/events/model/event_catalog.h"
#include "support/heaps.h"

#include <stdlib.h>

TestSuite(event_catalog, .timeout = 120);

Test(event_catalog, remembered_points_are_bounded_and_the_frames_own_stay)
{
    const uint16_t count = EVENT_FRAME_EVENTS_MAX;
    struct bytes tenant = BYTES("food");
    struct event_draft draft = {TOPIC_COUPON, 1};
    for (uint16_t place = 0; place < count; place++) {
        event_draft_add_event(&draft, BYTES("event"));
        event_draft_add_place(&draft, place);
    }
    event_draft_add_owner(
        &draft, (struct event_frame_owner){.count = count, .last_place = count - 1}, tenant);
    struct event_frame *frame = event_draft_seal(&draft, 1, 1);
    struct event_catalog catalog = {0};
    REQUIRE(!event_catalog_add(&catalog, frame, 1, 0));
    for (uint32_t nth = 2; nth < count; nth++)
        event_catalog_remember(&catalog, tenant, (struct owner_point){nth, nth, nth - 1});

    struct owner_point around[2] = {0};
    uint32_t points = 0;
    while (event_catalog_around_nth(&catalog, tenant, around[1].nth, around))
        points++;
    REQUIRE(around[1].nth == count && points <= REMEMBERED_POINTS_MAX + 2);
    event_catalog_free(&catalog);
    event_draft_free(&draft);
    free(frame);
}
