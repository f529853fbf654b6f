#include "engine/domains/coupon/tasks/coupon_retirement.h"

#include "engine/domains/coupon/model/coupon_facts.h"
#include "engine/domains/coupon/model/escrow.h"
#include "engine/domains/coupon/tasks/coupon_private.h"
#include "engine/domains/coupon/tasks/scope_builder.h"

static bool has_next_stage(struct call *call, shm_ref ref, struct budget *budget)
{
    (void)budget;
    const struct coupon *coupon = view_peek(call->view, ref);
    int64_t end_ms = coupon->options.end_ms;
    const struct state *state = &call->writer->state;
    if (coupon->dropped || end_ms == UNSET || shard_copies_catalog(state) ||
        coupon_totals(call->view, coupon).issued == 0)
        return false;
    const struct coupon_counts *counts = view_peek(call->view, coupon->counts);
    if (!coupon->retired)
        return call->now_ms >=
               midnight_after(MAX(end_ms, counts->end_given_ms), COUPON_RETIRE_DAYS);
    return coupon->scope && coupon_count_in_wallets(&state->heap, coupon) == 0 &&
           !coupon->staged_scope && !scope_builder_is_running(call->writer, coupon);
}

static int64_t next_due_ms(struct writer *writer)
{
    return daily_pass_due_ms(&coupon_private_of(writer)->retirement, &writer->state,
                             writer->state.root->coupons.count);
}

static hotshelf_status step(struct call *call, struct budget *budget)
{
    shm_ref ref = daily_pass_step(&coupon_private_of(call->writer)->retirement, call,
                                  &call->root->coupons, has_next_stage, budget);
    if (!ref)
        return HOTSHELF_OK;
    const struct coupon *coupon = view_peek(call->view, ref);
    return writer_emit(call, HEAP_DELETE, coupon->retired ? &coupon_unscoped : &coupon_retired,
                       &(struct coupon_named){coupon_name(coupon)});
}

const struct task coupon_retirement_task = {
    .priority = TASK_NORMAL,
    .due_ms = next_due_ms,
    .step = step,
};
