#include "engine/domains/coupon/sharding/coupon_news.h"

#include "engine/domains/coupon/model/coupon_facts.h"
#include "engine/domains/coupon/model/expiry_changes.h"
#include "engine/domains/coupon/sharding/lending.h"
#include "engine/domains/coupon/sharding/scope_news.h"
#include "engine/domains/coupon/tasks/scope_builder.h"
#include "engine/domains/events/model/changes.h"

struct coupon_stated {
    struct coupon_defined definition;
    int64_t born, defined, expired, expires_ms;
    int64_t pause, stock_is_set, retired;
};

static const struct fact_field stated_fields[] = {
    COUPON_DEFINED_FIELDS,
    COUPON_DEFINED_LATER_FIELDS,
    FACT_NUMBER(struct coupon_defined, departed_ms, -1, TIME_MAX_MS),
    ESCROW_STAMP(struct coupon_stated, born),
    ESCROW_STAMP(struct coupon_stated, defined),
    ESCROW_STAMP(struct coupon_stated, expired),
    FACT_NUMBER(struct coupon_stated, expires_ms, 0, TIME_MAX_MS),
    FACT_NUMBER(struct coupon_stated, pause, 0, COUPON_ALL_PAUSED),
    FACT_NUMBER(struct coupon_stated, stock_is_set, 0, 1),
    FACT_NUMBER(struct coupon_stated, retired, 0, 1),
};

const struct fact_type coupon_stated = {0xd2, FIELDS(stated_fields)};

static const struct fact_field gone_fields[] = {FACT_NAME(struct coupon_named, coupon)};

const struct fact_type coupon_gone = {0xd3, FIELDS(gone_fields)};

static shm_ref coupon_at(struct state *state, uint32_t rank)
{
    struct tree_entry entry = {0};
    tree_range(&state->heap.latest, &coupon_lists_of(state)->by_name, rank, 1, &entry);
    return entry.item;
}

/* The scopes come last, so that no pause waits for them. */
void coupons_list(struct state *state, struct change_log *log)
{
    uint32_t count = coupon_lists_of(state)->by_name.count;
    for (int type = CHANGE_COUPON; type <= CHANGE_SCOPE; type++) {
        for (uint32_t rank = 0; rank < count; rank++) {
            const struct coupon *coupon = heap_peek(&state->heap, coupon_at(state, rank));
            change_log_add(log, (struct change){DOMAIN_COUPON, (uint8_t)type, coupon->serial});
        }
    }
}

static void put_definition(struct call *call, const struct coupon *coupon, struct news *news)
{
    const struct escrow_state *escrow = escrow_of(&call->writer->state.heap, coupon);
    if (escrow->defined > news->version || news->version == 0)
        message_put(&news->message, &coupon_stated,
                    &(struct coupon_stated){coupon_describe(call->view, coupon), escrow->born,
                                            escrow->defined, escrow->expired, escrow->expires_ms,
                                            coupon->pause, coupon->stock_is_set, coupon->retired});
}

hotshelf_status coupon_put_news(struct call *call, const struct change *change, struct news *news)
{
    struct state *state = &call->writer->state;
    bool is_for_copy = news->shard != shard_of(state)->number;
    if (change->type == CHANGE_DROP) {
        if (is_for_copy && !coupon_find(call->view, call->root, change->name))
            message_put(&news->message, &coupon_gone, &(struct coupon_named){change->name});
        return HOTSHELF_OK;
    }
    shm_ref ref = coupon_find_serial(state, change->serial);
    const struct coupon *coupon = view_peek(call->view, ref);
    if (!ref || coupon->dropped) {
        news->progress.step = 0;
        return HOTSHELF_OK;
    }
    hotshelf_status status = coupon->escrow
                                 ? HOTSHELF_OK
                                 : writer_emit(call, HEAP_UPKEEP, &escrow_opened,
                                               &(struct coupon_named){coupon_name(coupon)});
    if (status)
        return status;
    if (change->type != CHANGE_COUPON)
        return is_for_copy ? scope_put_news(call, ref, change, news) : HOTSHELF_OK;
    if (is_for_copy)
        put_definition(call, coupon, news);
    return lending_put_order(call, coupon, news);
}

/* The catalog has seen that no wallet has a grant of it, but a move may have left a stale copy. */
static hotshelf_status drop(struct call *call, const struct coupon *coupon)
{
    struct sharding *sharding = sharding_of(&call->writer->state);
    if (sharding->scope_copy.serial == coupon->serial)
        sharding->scope_copy.serial = 0;
    struct name_copy copy;
    text_store(&copy, 0, coupon_name(coupon));
    struct coupon_named fact = {text_at(&copy, 0)};
    const struct coupon_counts *counts = view_peek(call->view, coupon->counts);
    if (coupon->staged_scope || counts->used + counts->expired != coupon->issued)
        return REFUSE(call, HOTSHELF_TRYAGAIN, "coupon %s is still in use", QUOTE(fact.coupon));
    hotshelf_status status = writer_emit(call, HEAP_DELETE, &coupon_dropped, &fact);
    return status ? status : scope_builder_remove_if_short(call, fact.coupon);
}

/* A pause that this shard has made by itself stays until the catalog has had it too. */
static hotshelf_status adopt_pause(struct call *call, const struct coupon *coupon, int64_t pause)
{
    struct escrow_changed escrow = {coupon_name(coupon),
                                    *escrow_of(&call->writer->state.heap, coupon), UNSET};
    bool has_own = coupon->pause > escrow.state.catalog_pause;
    struct coupon_adjusted fact = {escrow.coupon, .stock = UNSET,
                                   .pause = has_own ? MAX(pause, coupon->pause) : pause};
    escrow.state.catalog_pause = pause;
    hotshelf_status status =
        writer_emit(call, changes_are_wanted(&call->writer->state) ? HEAP_DELETE : HEAP_FREE,
                    &coupon_adjusted, &fact);
    if (!status)
        writer_add(call, &escrow_changed, &escrow);
    return status;
}

static hotshelf_status adopt_expiry(struct call *call, const struct coupon *coupon,
                                    const struct coupon_stated *record)
{
    struct escrow_changed escrow = {coupon_name(coupon),
                                    *escrow_of(&call->writer->state.heap, coupon), UNSET};
    if (record->expired <= escrow.state.expired)
        return HOTSHELF_OK;
    if (coupon->expiry.pending == EXPIRY_CHANGES_MAX)
        return REFUSE(call, HOTSHELF_TRYAGAIN, "earlier changes of expiry are still at work");
    escrow.state.expired = record->expired;
    hotshelf_status status = writer_emit(call, HEAP_AMEND, &escrow_changed, &escrow);
    const struct coupon_counts *counts = view_peek(call->view, coupon->counts);
    if (!status && counts->departed < coupon->issued)
        writer_add(call, &expiry_changed,
                   &(struct expiry_changed){escrow.coupon,
                                            {call->now_ms, record->expires_ms,
                                             coupon_departed_ms(coupon, call->now_ms)}});
    return status;
}

/* `coupon` is null if it is new here. */
static hotshelf_status adopt_definition(struct call *call, const struct coupon *coupon,
                                        const struct coupon_stated *record)
{
    struct coupon_defined fact = record->definition;
    struct escrow_changed escrow = {fact.coupon,
                                    {.scoped = record->born > 0 ? 0 : -1,
                                     .expired = record->expired,
                                     .catalog_pause = record->pause},
                                    UNSET};
    struct coupon_adjusted adjusted = {fact.coupon, .stock = UNSET, .pause = record->pause};
    if (coupon) {
        escrow.state = *escrow_of(&call->writer->state.heap, coupon);
        adjusted.pause = UNSET;
        int64_t departed_ms = fact.options.keep_ms > coupon->options.keep_ms
                                  ? coupon_departed_ms(coupon, call->now_ms)
                                  : coupon->departed_ms;
        fact.departed_ms = MAX(fact.departed_ms, departed_ms);
        /* It is lower only if the catalog has lost writes. */
        fact.options.stock = MAX(fact.options.stock, coupon->issued);
    }
    escrow.state.born = record->born;
    escrow.state.defined = record->defined;
    adjusted.stock = record->stock_is_set ? fact.options.stock : UNSET;
    hotshelf_status status = writer_emit(call, HEAP_AMEND, &coupon_defined, &fact);
    if (status)
        return status;
    writer_add(call, &coupon_adjusted, &adjusted);
    writer_add(call, &escrow_changed, &escrow);
    if (record->retired && !(coupon && coupon->retired))
        writer_add(call, &coupon_retired, &(struct coupon_named){fact.coupon});
    sharding_wake_stalled(&call->writer->state);
    return HOTSHELF_OK;
}

hotshelf_status coupon_take_stated(struct call *call, const void *data)
{
    const struct coupon_stated *record = data;
    struct state *state = &call->writer->state;
    struct bytes name = record->definition.coupon;
    shm_ref ref = coupon_find(call->view, call->root, name);
    const struct coupon *coupon = view_peek(call->view, ref);
    hotshelf_status status = HOTSHELF_OK;
    if (ref && !sharding_is_replaced(state, escrow_of(&state->heap, coupon)->born, record->born)) {
        const struct escrow_state *escrow = escrow_of(&state->heap, coupon);
        /* A catalog that has lost writes uses their versions again. */
        if (escrow->defined == record->defined && escrow->born == record->born &&
            !sharding_of(state)->is_after_loss)
            return HOTSHELF_OK;
        if ((status = adopt_pause(call, coupon, record->pause)) ||
            (status = adopt_expiry(call, coupon, record)))
            return status;
        return adopt_definition(call, coupon, record);
    }
    if (ref && (status = drop(call, coupon)))
        return status;
    if (index_find(call->view, &call->root->coupons, name))
        return REFUSE(call, HOTSHELF_TRYAGAIN, "coupon %s is still being dropped", QUOTE(name));
    return adopt_definition(call, NULL, record);
}

static hotshelf_status take_absence(struct call *call, shm_ref ref)
{
    struct state *state = &call->writer->state;
    const struct coupon *coupon = view_peek(call->view, ref);
    struct escrow_changed fact = {coupon_name(coupon), *escrow_of(&state->heap, coupon), UNSET};
    if (fact.state.born == BORN_ORPHANED)
        return HOTSHELF_OK;
    if (!sharding_of(state)->is_after_loss)
        return drop(call, coupon);
    fact.state.born = BORN_ORPHANED;
    fact.state.others = (struct grant_totals){0};
    fact.state.others_today = 0;
    return writer_emit(call, HEAP_FREE, &escrow_changed, &fact);
}

hotshelf_status coupon_take_gone(struct call *call, const void *data)
{
    shm_ref ref = coupon_find(call->view, call->root, ((const struct coupon_named *)data)->coupon);
    return ref ? take_absence(call, ref) : HOTSHELF_OK;
}

hotshelf_status coupons_drop_unlisted(struct call *call)
{
    struct state *state = &call->writer->state;
    hotshelf_status worst = HOTSHELF_OK;
    for (uint32_t rank = coupon_lists_of(state)->by_name.count; rank-- > 0;) {
        reply_pace(call->reply, rank);
        shm_ref ref = coupon_at(state, rank);
        if (sharding_was_listed(state, DOMAIN_COUPON, coupon_name(view_peek(call->view, ref))))
            continue;
        hotshelf_status status = take_absence(call, ref);
        worst = status ? status : worst;
    }
    return worst;
}
