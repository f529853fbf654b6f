#include "engine/domains/coupon/tasks/open_stock.h"

#include "engine/core/writer.h"
#include "engine/domains/coupon/model/coupon_facts.h"
#include "engine/domains/coupon/model/escrow.h"
#include "engine/domains/events/model/changes.h"

#define GROUP_SIZE 32
#define LOOK_WORK 4

/* Gives the next coupons from that serial on, and returns how many there were. */
static uint32_t next_group(struct state *state, uint32_t serial,
                           struct tree_entry group[GROUP_SIZE])
{
    const struct tree *all = &coupon_lists_of(state)->by_serial;
    struct view *view = &state->heap.latest;
    return tree_range(view, all, tree_rank(view, all, &(struct tree_key){serial}, 0), GROUP_SIZE,
                      group);
}

static int64_t open_units(struct state *state, const struct coupon *coupon)
{
    bool is_open = !coupon->dropped && !coupon->retired && coupon->pause == COUPON_RUNNING;
    return is_open ? coupon->options.stock - coupon_totals(&state->heap.latest, coupon).issued : 0;
}

struct open_stock open_stock_count(struct state *state, struct pacer *pacer)
{
    struct open_stock stock = {0};
    struct tree_entry group[GROUP_SIZE];
    for (uint32_t next = 0, count; (count = next_group(state, next, group)) > 0;) {
        for (uint32_t i = 0; i < count; i++) {
            int64_t units = open_units(state, heap_peek(&state->heap, group[i].item));
            stock.coupons += units > 0;
            stock.units += MIN(units, INT64_MAX - stock.units);
        }
        next = (uint32_t)group[count - 1].score + 1;
        pacer_yield(pacer);
    }
    return stock;
}

/* What a shard's copy holds may since have been recalled, and spent on another shard. */
static hotshelf_status hand_back(struct call *call, struct budget *budget,
                                 const struct coupon *coupon)
{
    if (!coupon->escrow || coupon->dropped)
        return HOTSHELF_OK;
    struct escrow_changed fact = {coupon_name(coupon),
                                  *escrow_of(&call->writer->state.heap, coupon), UNSET};
    int64_t holding = escrow_holding(&fact.state, coupon);
    if (holding <= 0)
        return HOTSHELF_OK;
    fact.state.returned += holding;
    budget->spent += TASK_FACT_WORK;
    return writer_emit(call, HEAP_FREE, &escrow_changed, &fact);
}

hotshelf_status open_stock_pause_some(struct call *call, struct budget *budget, uint32_t *next,
                                      bool *is_done)
{
    struct state *state = &call->writer->state;
    struct tree_entry group[GROUP_SIZE];
    uint32_t count = next_group(state, *next, group);
    for (uint32_t i = 0; i < count; i++) {
        const struct coupon *coupon = heap_peek(&state->heap, group[i].item);
        struct coupon_adjusted fact = {
            .coupon = coupon_name(coupon), .stock = UNSET, .pause = COUPON_CLAIMS_PAUSED};
        bool is_open = open_units(state, coupon) > 0;
        budget->spent += is_open ? TASK_FACT_WORK : LOOK_WORK;
        hotshelf_status status =
            is_open ? writer_emit(call, changes_least_need(state), &coupon_adjusted, &fact)
                    : HOTSHELF_OK;
        if (status || (status = hand_back(call, budget, coupon)))
            return status;
        *next = (uint32_t)group[i].score + 1;
    }
    *is_done = count < GROUP_SIZE;
    return HOTSHELF_OK;
}
