#include "engine/domains/coupon/commands/coupon_handlers.h"

#include <inttypes.h>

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

hotshelf_status coupon_check_stock(struct call *call, const struct coupon *coupon, int64_t stock)
{
    if (stock >= coupon->issued)
        return HOTSHELF_OK;
    return REFUSE(call, HOTSHELF_CONFLICT,
                  "STOCK %" PRId64 " is below the %" PRId64 " of %s issued", stock, coupon->issued,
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
