#include "engine/domains/coupon/model/claim_limits.h"

#include "engine/domains/coupon/model/blocks.h"

#include <inttypes.h>

#define MEMO_BITS 8

/* The index of the first of `usages` whose coupon has the same owner as this one, or `count`. */
static uint32_t find_usage(struct view *view, const struct wallet_usage *usages, uint32_t count,
                           shm_ref coupon)
{
    struct name_copy copy;
    struct bytes owner = coupon_fetch_owner(view, coupon, &copy);
    uint32_t place = 0;
    while (place < count && !coupon_is_of(view, usages[place].coupon, owner))
        place = usages[place].next_owner;
    return place;
}

/* Chains the first usage of each owner, so that a search takes a step an owner, not a coupon. */
static void link_owners(struct view *view, struct wallet_usage *usages, uint32_t count)
{
    for (uint32_t i = 0, last = 0; i < count; i++) {
        usages[i].next_owner = count;
        if (find_usage(view, usages, count, usages[i].coupon) == count)
            last = usages[last].next_owner = i;
    }
}

void limits_count_usages(struct view *view, shm_ref wallet, struct wallet_usage *usages,
                         uint32_t count)
{
    struct {
        shm_ref coupon;
        uint32_t place;
    } memo[1 << MEMO_BITS] = {0};
    link_owners(view, usages, count);
    struct packed_list_cursor cursor;
    packed_list_open_at(&cursor, view, wallet);
    for (const struct wallet_entry *entry; (entry = packed_list_next(&cursor));) {
        uint32_t slot = entry->coupon * UINT32_C(0x9e3779b1) >> (32 - MEMO_BITS);
        if (memo[slot].coupon != entry->coupon) {
            memo[slot].coupon = entry->coupon;
            memo[slot].place = find_usage(view, usages, count, entry->coupon);
        }
        if (memo[slot].place < count)
            usages[memo[slot].place].entries++;
    }
    for (uint32_t i = 1; i < count; i++) {
        uint32_t first = find_usage(view, usages, i, usages[i].coupon);
        usages[i].entries = usages[MIN(first, i)].entries; /* a lapped view may find none */
    }
}

hotshelf_status limits_refuse(struct call *call, hotshelf_status limit, const struct coupon *coupon,
                              struct bytes user)
{
    const struct coupon_options *options = &coupon->options;
    struct quoted name = status_quote(coupon_name(coupon));
    switch (limit) {
    case HOTSHELF_BLOCKED:
        return blocks_refuse(call, user);
    case HOTSHELF_PAUSED:
        return REFUSE(call, limit, "coupon %s is paused", name.text);
    case HOTSHELF_NOT_STARTED:
        return REFUSE(call, limit, "coupon %s starts at %" PRId64 " (%s)", name.text,
                      options->start_ms, date_text(options->start_ms).text);
    case HOTSHELF_ENDED:
        if (coupon->retired && options->end_ms > call->now_ms)
            return REFUSE(call, limit,
                          "coupon %s retired while the clock was ahead, and issues no more grants",
                          name.text);
        return REFUSE(call, limit, "coupon %s ended at %" PRId64 " (%s)%s", name.text,
                      options->end_ms, date_text(options->end_ms).text, time_hint(options->end_ms));
    case HOTSHELF_USER_LIMIT:
        return REFUSE(call, limit, "user %s has had the %" PRId64 " of %s allowed", QUOTE(user),
                      options->per_user, name.text);
    case HOTSHELF_USER_DAY_LIMIT:
        return REFUSE(call, limit, "user %s has had the %" PRId64 " of %s allowed today",
                      QUOTE(user), options->per_day, name.text);
    case HOTSHELF_SOLD_OUT:
        return REFUSE(call, limit, "all %" PRId64 " of coupon %s are issued", options->stock,
                      name.text);
    case HOTSHELF_DAY_SOLD_OUT:
        return REFUSE(call, limit, "today's %" PRId64 " of coupon %s are issued",
                      options->day_stock, name.text);
    default:
        return REFUSE(call, limit, "the wallet of %s is full, at %d grants and coupons%s",
                      QUOTE(user), WALLET_ENTRIES_MAX, coupon->owner ? " of this tenant's" : "");
    }
}
