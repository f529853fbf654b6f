/* The live coupons that apply in a store, in the order of its page. */
#pragma once

#include "engine/coupon/limits.h"
#include "engine/coupon/scope.h"

#define OFFER_NAME_ROOM 32 /* so much of a name's text is fetched with its coupon */

struct offer {
    const struct coupon *coupon;
    shm_ref ref;
    uint32_t precedence; /* lower comes first */
};

struct offers {
    struct offer *each;
    uint32_t count;
    void *extra; /* for the caller: zeroed room of the size asked for, for each */
    void *memory;
};

/* `type` may be UNSET. Refuses only for want of memory. */
hotshelf_status offers_find(struct call *call, struct bytes store, int64_t type, size_t extra_size,
                            struct offers *offers);

static inline struct bytes offers_name(struct view *view, const struct offer *offer,
                                       struct name_copy *copy)
{
    struct bytes name = text_at(offer->coupon, sizeof(struct coupon));
    return TEXT_PREFIX + name.size <= OFFER_NAME_ROOM
               ? name
               : text_fetch_name(view, offer->ref, sizeof(struct coupon), copy);
}

void offers_free(struct offers *offers);
