#include "engine/domains/coupon/commands/coupon_handlers.h"

#include "engine/domains/coupon/model/long_wallets.h"
#include "engine/domains/coupon/sharding/lending.h"

#include <inttypes.h>

const struct param coupon_grant_column[1] = {
    {.name = "grant",
     .type = PARAM_INTEGER,
     .max = INT64_MAX,
     .help = "The id of a grant in the user's wallet."},
};

hotshelf_status coupon_require(struct call *call, struct bytes tenant, shm_ref *ref)
{
    struct bytes name = call->request->args[COUPON].text;
    *ref = coupon_find(call->view, call->root, name);
    return *ref && coupon_is_visible(call->view, *ref, tenant)
               ? HOTSHELF_OK
               : REFUSE(call, HOTSHELF_NOT_FOUND, "there is no coupon %s", QUOTE(name));
}

hotshelf_status coupon_check_owner(struct call *call, const struct coupon *coupon)
{
    const struct tenant *tenant = call->request->tenant;
    if (!tenant || tenant->rights & RIGHT_ADMIN)
        return HOTSHELF_OK;
    struct bytes owner = text_peek(&call->writer->state.heap, coupon->owner);
    if (!owner.data)
        return REFUSE(call, HOTSHELF_NOPERM,
                      "coupon %s belongs to no tenant; an administrator can use COUPON.OWNER",
                      QUOTE(coupon_name(coupon)));
    if (!bytes_equal(owner, tenant->name))
        return REFUSE(call, HOTSHELF_NOPERM, "coupon %s belongs to another tenant, not to %s",
                      QUOTE(coupon_name(coupon)), QUOTE(tenant->name));
    return HOTSHELF_OK;
}

hotshelf_status coupon_require_own(struct call *call, const struct coupon **coupon)
{
    shm_ref ref;
    hotshelf_status status = coupon_require(call, (struct bytes){0}, &ref);
    *coupon = heap_peek(&call->writer->state.heap, ref);
    return status ? status : coupon_check_owner(call, *coupon);
}

hotshelf_status coupon_check_stock(struct call *call, const struct coupon *coupon,
                                   const struct coupon_options *options)
{
    int64_t issued = lending_count_issued(call, coupon);
    if (options->stock >= issued)
        return lending_gather(call, coupon, options);
    return REFUSE(call, HOTSHELF_CONFLICT,
                  "STOCK %" PRId64 " is below the %" PRId64 " of %s issued", options->stock, issued,
                  QUOTE(coupon_name(coupon)));
}

hotshelf_status coupon_check_pairs(struct call *call, size_t count, const char *things,
                                   const char *items, size_t most)
{
    if (!coupon_read_is_limited(call) || count * call->request->item_count <= most)
        return HOTSHELF_OK;
    return REFUSE(call, HOTSHELF_TOO_LARGE,
                  "%zu %s times %zu %s is over the limit of %zu; " COUPON_LIMIT_HINT, count, things,
                  (size_t)call->request->item_count, items, most);
}

void wallet_probe(struct probe *probe, struct view *view, const struct root *root)
{
    (void)view;
    probe_packed_list(probe, &root->wallets, probe->request->args[0].text);
}

static hotshelf_status find_zone(struct call *call, const struct coupon *coupon, struct zone **zone)
{
    struct bytes name = text_peek(&call->writer->state.heap, coupon->zone);
    *zone = zones_find(&call->writer->state.zones, name);
    return *zone ? HOTSHELF_OK
                 : REFUSE(call, HOTSHELF_INVALID, "the coupon's zone %s is missing from tzdata",
                          QUOTE(name));
}

hotshelf_status coupon_find_new_day(struct call *call, const struct coupon *coupon, int64_t *day,
                                    int64_t *day_end_ms)
{
    struct zone *zone;
    hotshelf_status status = find_zone(call, coupon, &zone);
    if (status)
        return status;
    int64_t date = zone_day(zone, call->now_ms);
    *day = coupon->today.end_ms > 0 ? MAX(date, coupon->today.number + 1) : date;
    /* Day numbers are never reused, so after time has been set back they run ahead of the dates. */
    *day_end_ms = zone_day_start_ms(zone, (*day == date + 1 ? *day : date) + 1);
    return HOTSHELF_OK;
}

hotshelf_status coupon_find_day_of(struct call *call, const struct coupon *coupon, int64_t time_ms,
                                   int64_t *day, int64_t *day_end_ms)
{
    *day = *day_end_ms = UNSET;
    if (time_ms >= call->now_ms)
        return coupon_find_day(call, coupon, day, day_end_ms);
    if (!limits_is_same_day(call->now_ms, time_ms)) /* no day is that long */
        return HOTSHELF_OK;
    struct zone *zone;
    hotshelf_status status = find_zone(call, coupon, &zone);
    return status || zone_day(zone, time_ms) < zone_day(zone, call->now_ms)
               ? status
               : coupon_find_day(call, coupon, day, day_end_ms);
}

hotshelf_status coupon_next_high_id(struct call *call, shm_ref wallet, int64_t *id)
{
    struct packed_list_cursor cursor;
    for (size_t tried = 0;
         *id <= UINT48_MAX && wallet_find(&cursor, &call->writer->state, wallet, *id);
         *id = coupon_id_after(call, *id))
        reply_pace(call->reply, tried++);
    return *id <= UINT48_MAX
               ? HOTSHELF_OK
               : REFUSE(call, HOTSHELF_OVERFLOW, "grant ids have run out: the highest is %" PRId64,
                        UINT48_MAX);
}

hotshelf_status coupon_check_past(struct call *call, const char *keyword, int64_t time_ms)
{
    if (time_ms <= call->now_ms + PUT_AHEAD_MAX_MS)
        return HOTSHELF_OK;
    return REFUSE(call, HOTSHELF_INVALID, "%s %" PRId64 " (%s) is over a minute in the future",
                  keyword, time_ms, date_text(time_ms).text);
}
