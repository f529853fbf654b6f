/* The live coupons that apply in a store, in the order of its page. */
#pragma once

#include "engine/domains/coupon/model/claim_limits.h"
#include "engine/domains/coupon/model/coverage.h"

struct offer {
    const struct card *card; /* as much as CARD_USUAL_SIZE */
    shm_ref ref;
    uint32_t precedence; /* lower comes first */
};

struct offers {
    struct offer *each;
    uint32_t count;
    void *extra; /* for the caller: zeroed room of the size asked for, for each */
    void *memory;
};

/* Of those that the request's tenant may see. `type` may be UNSET. Refuses only for want of memory.
 */
hotshelf_status offers_find(struct call *call, struct bytes store, int64_t type, size_t extra_size,
                            struct offers *offers);

static inline struct bytes offers_name(struct view *view, const struct offer *offer,
                                       struct name_copy *copy)
{
    return sizeof(struct card) + offer->card->name_size <= CARD_USUAL_SIZE
               ? text_at(offer->card, CARD_NAME_OFFSET)
               : text_fetch_name(view, offer->ref, CARD_NAME_OFFSET, copy);
}

/* The coupon's scope, as that store sees it. */
struct reach offers_reach(struct view *view, const struct card *card, struct bytes store);

void offers_free(struct offers *offers);
