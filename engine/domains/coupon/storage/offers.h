/* The live public coupons that apply in a store, in the order of its page. */
#pragma once

#include "engine/domains/coupon/model/claim_limits.h"
#include "engine/domains/coupon/model/coverage.h"

struct offer {
    const struct coupon_summary *summary; /* only its first SUMMARY_USUAL_SIZE bytes */
    shm_ref ref;
    uint32_t precedence; /* lower comes first */
};

struct offers {
    struct offer *each;
    uint32_t count;
    void *extra; /* for the caller: `extra_size` zeroed bytes for each offer */
    void *memory;
};

/*
 * Finds those that the request's tenant may see, of one `type` or, with UNSET, of any. Refuses only
 * if out of memory, or if the store has too many.
 */
hotshelf_status offers_find(struct call *call, struct bytes store, int64_t type, size_t extra_size,
                            struct offers *offers);

static inline struct bytes offers_name(struct view *view, const struct offer *offer,
                                       struct name_copy *copy)
{
    return sizeof(struct coupon_summary) + offer->summary->name_size <= SUMMARY_USUAL_SIZE
               ? text_at(offer->summary, SUMMARY_NAME_OFFSET)
               : text_fetch_name(view, offer->ref, SUMMARY_NAME_OFFSET, copy);
}

/* The coupon's scope, as that store sees it. */
struct coverage offers_coverage(struct view *view, const struct coupon_summary *summary,
                                struct bytes store);

void offers_free(struct offers *offers);
