#include "engine/domains/coupon/commands/coupon_handlers.h"

#include "engine/core/domain.h"
#include "engine/domains/coupon/tasks/scope_builder.h"
#include "engine/domains/coupon/model/scope.h"
#include "engine/domains/coupon/tasks/wallet_sweep.h"

#include <inttypes.h>

const char *const coupon_type_words[] = {"store", "shipping", "redpacket", "product", NULL};
const char *const coupon_on_refund_words[] = {"restore", "keep", NULL};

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

static const struct command *const commands[] = {
    &coupon_define,  &coupon_info,    &coupon_claim,  &coupon_wallet, &coupon_give,  &coupon_scope,
    &coupon_exclude, &coupon_include, &coupon_page,   &coupon_for,    &coupon_quote, &coupon_hold,
    &coupon_use,     &coupon_release, &coupon_refund, &coupon_stock,  &coupon_pause, &coupon_resume,
    &coupon_drop,    &coupon_list,    &coupon_owner,
};

static const struct fact_type *const facts[] = {
    &coupon_defined, &coupon_claimed, &coupon_sold_out, &coupon_adjusted,  &coupon_dropped,
    &grant_changed,  &wallet_pruned,  &wallet_swept,    &wallets_reviewed, &scope_begun,
    &scope_listed,   &scope_swapped,  &scope_shed,      &scope_flipped,    &scope_ruled,
};

static const struct task *const tasks[] = {&sweep_task, &sweep_review_task, &publish_task,
                                           &ends_task};

const struct command_group coupon_commands = {.name = "coupon", COMMANDS(commands)};

const struct domain coupon_domain = {
    .commands = &coupon_commands,
    FACTS(facts),
    .init = coupon_init,
    .check = coupon_check,
    TASKS(tasks),
    .saved = &coupon_saved_form,
};
