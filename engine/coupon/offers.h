/* The live coupons that apply in a store, in the order of its page. */
#pragma once

#include "engine/coupon/limits.h"
#include "engine/coupon/scope.h"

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

void offers_free(struct offers *offers);
