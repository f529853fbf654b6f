#include "engine/domains/coupon/storage/scope_walk.h"

struct scope_walk scope_walk_open(struct view *view, shm_ref coupon, int64_t cursor)
{
    const uint32_t bucket_mask = (1U << SCOPE_BUCKET_BITS) - 1;
    struct scope_walk walk = {
        view, .at = {(uint32_t)(cursor / SCOPE_CURSOR_AT(1)),
                     (uint32_t)(cursor >> (SCOPE_BUCKET_BITS + SCOPE_PLACE_BITS)) & bucket_mask,
                     (uint32_t)(cursor >> SCOPE_BUCKET_BITS) & ((1U << SCOPE_PLACE_BITS) - 1),
                     (uint32_t)cursor & bucket_mask}};
    shm_ref copy;
    const shm_ref *scope =
        view_fetch_at(view, coupon, offsetof(struct coupon, scope), sizeof copy, &copy);
    if (*scope)
        walk.scope =
            *(const struct coupon_scope *)view_fetch(view, *scope, sizeof walk.scope, &walk.scope);
    return walk;
}

int64_t scope_walk_cursor(const struct scope_walk *walk)
{
    const struct scope_position *at = &walk->at;
    return SCOPE_CURSOR_AT(at->part) |
           ((int64_t)at->bucket << SCOPE_PLACE_BITS | at->place) << SCOPE_BUCKET_BITS |
           at->rule_bucket;
}

struct bytes scope_item_store(struct view *view, const struct scope_item *item,
                              struct name_copy *copy)
{
    return text_fetch_name(
        view, item->store,
        item->part == SCOPE_STORES ? sizeof(struct store) : sizeof(struct ruleset), copy);
}

struct bytes scope_item_product(struct view *view, const struct scope_item *item,
                                struct name_copy *copy)
{
    return text_fetch_name(view, item->product,
                           item->part == SCOPE_PRODUCTS ? 0 : sizeof(struct scope_rule), copy);
}

static void add(struct scope_walk *walk, struct scope_item item)
{
    buffer_append(&walk->items, &item, sizeof item);
}

/* A scope also has the stores that only a rule includes. */
static void add_store(shm_ref ref, void *context)
{
    struct scope_walk *walk = context;
    struct view *view = walk->view;
    struct scope_item item = {SCOPE_STORES, ref};
    struct name_copy name;
    struct ruleset copy;
    shm_ref ruleset = index_find(view, &walk->scope.rulesets, scope_item_store(view, &item, &name));
    walk->visited++;
    if (!ruleset ||
        !((const struct ruleset *)view_fetch(view, ruleset, sizeof copy, &copy))->is_unlisted)
        add(walk, item);
}

static void add_product(shm_ref ref, void *context)
{
    struct scope_walk *walk = context;
    walk->visited++;
    add(walk, (struct scope_item){SCOPE_PRODUCTS, .product = ref});
}

static void add_rule(shm_ref ref, void *context)
{
    struct scope_walk *walk = context;
    struct scope_rule copy;
    const struct scope_rule *rule = view_fetch(walk->view, ref, sizeof copy, &copy);
    walk->visited++;
    add(walk,
        (struct scope_item){rule->verdict == VERDICT_INCLUDED ? SCOPE_INCLUDED : SCOPE_EXCLUDED,
                            walk->ruleset, ref});
}

static void pick_ruleset(shm_ref ref, void *context)
{
    struct scope_walk *walk = context;
    if (walk->place++ == walk->at.place)
        walk->ruleset = ref;
}

void scope_walk_advance(struct scope_walk *walk)
{
    struct view *view = walk->view;
    struct scope_position *at = &walk->at;
    uint32_t next = 0;
    if (at->part == SCOPE_STORES) {
        next = index_scan(view, &walk->scope.stores, at->bucket, add_store, walk);
    } else if (at->part == SCOPE_PRODUCTS) {
        next = index_scan(view, &walk->scope.products, at->bucket, add_product, walk);
    } else {
        walk->place = walk->ruleset = 0;
        next = index_scan(view, &walk->scope.rulesets, at->bucket, pick_ruleset, walk);
        if (walk->ruleset) {
            struct ruleset copy;
            const struct ruleset *ruleset = view_fetch(view, walk->ruleset, sizeof copy, &copy);
            at->rule_bucket = index_scan(view, &ruleset->rules, at->rule_bucket, add_rule, walk);
            at->place += at->rule_bucket == 0;
            if (at->place < walk->place)
                return;
        }
    }
    *at = (struct scope_position){at->part + (next == 0), next};
}
