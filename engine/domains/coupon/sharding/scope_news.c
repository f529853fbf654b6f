#include "engine/domains/coupon/sharding/scope_news.h"

#include "engine/domains/coupon/model/coverage.h"
#include "engine/domains/coupon/model/scope_facts.h"
#include "engine/domains/coupon/storage/scope_walk.h"
#include "engine/domains/coupon/tasks/scope_builder.h"

struct scope_mark {
    struct bytes coupon;
    int64_t born, scoped;
    int64_t is_swap, all_products;
};

static const struct fact_field mark_fields[] = {
    FACT_NAME(struct scope_mark, coupon),
    ESCROW_STAMP(struct scope_mark, born),
    ESCROW_STAMP(struct scope_mark, scoped),
    FACT_NUMBER(struct scope_mark, is_swap, 0, 1),
    FACT_NUMBER(struct scope_mark, all_products, 0, 1),
};

const struct fact_type scope_marked = {0xd4, FIELDS(mark_fields)};

struct rule_stated {
    struct scope_ruled rule;
    int64_t born, scoped;
};

static const struct fact_field rule_fields[] = {
    FACT_NAME(struct rule_stated, rule.pair.coupon),
    FACT_NAME(struct rule_stated, rule.pair.store),
    FACT_NAME(struct rule_stated, rule.pair.product),
    FACT_NUMBER(struct rule_stated, rule.verdict, VERDICT_INCLUDED, VERDICT_EXCLUDED),
    ESCROW_STAMP(struct rule_stated, born),
    ESCROW_STAMP(struct rule_stated, scoped),
};

const struct fact_type rule_stated = {0xd5, FIELDS(rule_fields)};

static void put_items(struct scope_walk *walk, const struct scope_mark *mark, struct news *news)
{
    const struct scope_item *items = (const void *)walk->items.data;
    for (size_t i = 0; i < walk->items.size / sizeof *items; i++) {
        struct name_copy store;
        struct name_copy product;
        struct scope_change pair = {mark->coupon};
        if (items[i].part != SCOPE_PRODUCTS)
            pair.store = scope_item_store(walk->view, &items[i], &store);
        if (items[i].part != SCOPE_STORES)
            pair.product = scope_item_product(walk->view, &items[i], &product);
        int64_t verdict = items[i].part == SCOPE_INCLUDED ? VERDICT_INCLUDED : VERDICT_EXCLUDED;
        if (items[i].part < SCOPE_INCLUDED)
            message_put(&news->message, &scope_listed, &pair);
        else
            message_put(&news->message, &rule_stated,
                        &(struct rule_stated){{pair, verdict}, mark->born, mark->scoped});
    }
    walk->items.size = 0;
}

/* A swap begins a message, so that as many rules as can be take effect with it. */
static hotshelf_status put_scope(struct call *call, shm_ref ref, struct news *news)
{
    const struct coupon *coupon = view_peek(call->view, ref);
    const struct escrow_state *escrow = escrow_of(&call->writer->state.heap, coupon);
    int64_t stamp = MAX(escrow->scoped, escrow->ruled);
    bool has_lists = escrow->scoped > news->version || news->version == 0;
    bool goes_on = news->progress.step > 0 && news->progress.stamp == stamp;
    int64_t cursor = goes_on ? news->progress.step - 1
                             : SCOPE_CURSOR_AT(has_lists ? SCOPE_STORES : SCOPE_INCLUDED);
    news->progress.step = 0;
    if (!has_lists && stamp <= news->version)
        return HOTSHELF_OK;
    struct scope_walk walk = scope_walk_open(call->view, ref, cursor);
    struct scope_mark mark = {coupon_name(coupon), escrow->born, escrow->scoped, false,
                              walk.scope.all_products};
    if (cursor == 0)
        message_put(&news->message, &scope_marked, &mark);
    mark.is_swap = true;
    for (bool is_first = true; !scope_walk_is_over(&walk) && !walk.items.failed; is_first = false) {
        bool swaps = has_lists && scope_walk_cursor(&walk) == SCOPE_CURSOR_AT(SCOPE_INCLUDED);
        size_t to_come = swaps ? walk.scope.rules : 0;
        if ((!is_first && news_is_full(news)) ||
            (!is_first && news->message.records + to_come > news->records_max)) {
            news->progress = (struct news_progress){scope_walk_cursor(&walk) + 1, stamp};
            break;
        }
        if (swaps)
            message_put(&news->message, &scope_marked, &mark);
        scope_walk_advance(&walk);
        put_items(&walk, &mark, news);
    }
    bool has_failed = walk.items.failed;
    buffer_free(&walk.items);
    return has_failed ? REFUSE(call, HOTSHELF_OOM, "there is no memory to list a scope in")
                      : HOTSHELF_OK;
}

hotshelf_status scope_put_news(struct call *call, shm_ref ref, const struct change *change,
                               struct news *news)
{
    if (change->type == CHANGE_SCOPE)
        return put_scope(call, ref, news);
    const struct coupon *coupon = view_peek(call->view, ref);
    const struct escrow_state *escrow = escrow_of(&call->writer->state.heap, coupon);
    if (!coupon->scope || escrow->ruled <= news->version)
        return HOTSHELF_OK;
    struct coverage coverage = coverage_in(call->view, coupon->scope, change->name);
    struct rule_stated record = {{{coupon_name(coupon), change->name, change->detail},
                                  ruleset_verdict(call->view, &coverage.ruleset, change->detail)},
                                 escrow->born,
                                 escrow->scoped};
    if (record.rule.verdict != VERDICT_NONE)
        message_put(&news->message, &rule_stated, &record);
    return HOTSHELF_OK;
}

/* Null unless it is here, and is the one that the catalog means. */
static const struct coupon *find(struct call *call, struct bytes name, int64_t born)
{
    shm_ref ref = coupon_find(call->view, call->root, name);
    const struct coupon *coupon = view_peek(call->view, ref);
    return ref && escrow_of(&call->writer->state.heap, coupon)->born == born ? coupon : NULL;
}

static hotshelf_status put_off(struct call *call, struct bytes name)
{
    return REFUSE(call, HOTSHELF_TRYAGAIN, "coupon %s is not ready for its scope", QUOTE(name));
}

static hotshelf_status begin(struct call *call, const struct coupon *coupon,
                             const struct scope_mark *mark)
{
    hotshelf_status status = scope_builder_remove_if_short(call, mark->coupon);
    if (status || coupon->staged_scope)
        return put_off(call, mark->coupon);
    status = writer_emit(call, HEAP_GROW, &scope_begun,
                         &(struct scope_begun){mark->coupon, mark->all_products});
    struct sharding *sharding = sharding_of(&call->writer->state);
    sharding->scope_copy.serial = status ? 0 : coupon->serial;
    sharding->scope_copy.stamp = mark->scoped;
    return status;
}

hotshelf_status scope_take_mark(struct call *call, const void *data)
{
    const struct scope_mark *mark = data;
    struct state *state = &call->writer->state;
    struct sharding *sharding = sharding_of(state);
    uint32_t copied = sharding->scope_copy.stamp == mark->scoped ? sharding->scope_copy.serial : 0;
    sharding->scope_copy.serial = 0;
    const struct coupon *coupon = find(call, mark->coupon, mark->born);
    if (!coupon)
        return put_off(call, mark->coupon);
    struct escrow_changed escrow = {mark->coupon, *escrow_of(&state->heap, coupon), UNSET};
    if (escrow.state.scoped == mark->scoped)
        return HOTSHELF_OK;
    if (!mark->is_swap)
        return begin(call, coupon, mark);
    if (copied != coupon->serial || !coupon->staged_scope)
        return put_off(call, mark->coupon);
    escrow.state.scoped = mark->scoped;
    hotshelf_status status =
        writer_emit(call, HEAP_UPKEEP, &scope_swapped, &(struct coupon_named){mark->coupon});
    if (!status)
        writer_add(call, &escrow_changed, &escrow);
    return status;
}

hotshelf_status scope_take_name(struct call *call, const void *data)
{
    const struct scope_change *fact = data;
    struct sharding *sharding = sharding_of(&call->writer->state);
    shm_ref ref = coupon_find(call->view, call->root, fact->coupon);
    const struct coupon *coupon = view_peek(call->view, ref);
    if (!ref || coupon->serial != sharding->scope_copy.serial || !coupon->staged_scope)
        return HOTSHELF_OK; /* its swap will tell whether that matters */
    hotshelf_status status = writer_emit(call, HEAP_GROW, &scope_listed, fact);
    if (status)
        sharding->scope_copy.serial = 0;
    return status;
}

/* A rule of another scope than the one here comes again with that scope. */
hotshelf_status scope_take_rule(struct call *call, const void *data)
{
    const struct rule_stated *record = data;
    const struct coupon *coupon = find(call, record->rule.pair.coupon, record->born);
    if (!coupon || escrow_of(&call->writer->state.heap, coupon)->scoped != record->scoped)
        return HOTSHELF_OK;
    return writer_emit(call, HEAP_GROW, &scope_ruled, &record->rule);
}
