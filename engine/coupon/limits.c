#include "engine/coupon/limits.h"

#include <inttypes.h>

hotshelf_status limits_refuse(struct call *call, hotshelf_status limit, const struct coupon *coupon,
                              struct bytes user)
{
    const struct coupon_terms *terms = &coupon->terms;
    struct quoted name = status_quote(coupon_name(coupon));
    switch (limit) {
    case HOTSHELF_PAUSED:
        return REFUSE(call, limit, "coupon %s is paused", name.text);
    case HOTSHELF_NOT_STARTED:
        return REFUSE(call, limit, "coupon %s starts at %" PRId64, name.text, terms->start_ms);
    case HOTSHELF_ENDED:
        return REFUSE(call, limit, "coupon %s ended at %" PRId64, name.text, terms->end_ms);
    case HOTSHELF_USER_LIMIT:
        return REFUSE(call, limit, "user %s has had the %" PRId64 " of %s allowed", QUOTE(user),
                      terms->per_user, name.text);
    case HOTSHELF_USER_DAY_LIMIT:
        return REFUSE(call, limit, "user %s has had the %" PRId64 " of %s allowed today",
                      QUOTE(user), terms->per_day, name.text);
    case HOTSHELF_SOLD_OUT:
        return REFUSE(call, limit, "all %" PRId64 " of coupon %s are issued", terms->stock,
                      name.text);
    case HOTSHELF_DAY_SOLD_OUT:
        return REFUSE(call, limit, "today's %" PRId64 " of coupon %s are issued", terms->day_stock,
                      name.text);
    default:
        return REFUSE(call, limit, "the wallet of %s is full, at %d grants and coupons",
                      QUOTE(user), WALLET_ENTRIES_MAX);
    }
}
