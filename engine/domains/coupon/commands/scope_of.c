/* COUPON.SCOPEOF. */
#include "engine/domains/coupon/commands/coupon_handlers.h"
#include "engine/domains/coupon/model/scope.h"

#include <stdlib.h>

#define PAGE_USUAL 10000
#define BUCKET_BITS 20 /* for a cursor of index_scan(), in any index of a scope */
#define PLACE_BITS 10

enum { CURSOR = 1, COUNT };
enum part { STORES, PRODUCTS, INCLUDED, EXCLUDED, PARTS };

/* How far the pages have come. Both kinds of rule are found in one pass, which has INCLUDED. */
struct position {
    uint32_t part, bucket;
    uint32_t place, rule_bucket; /* of a ruleset within that bucket, and within that ruleset */
};

/* The reply's integer, which stays below 2^53 for clients that have only doubles. */
static int64_t pack(struct position at)
{
    return (int64_t)((((uint64_t)at.part << BUCKET_BITS | at.bucket) << PLACE_BITS | at.place)
                         << BUCKET_BITS |
                     at.rule_bucket);
}

static struct position unpack(uint64_t cursor)
{
    const uint32_t bucket_mask = (1U << BUCKET_BITS) - 1;
    return (struct position){(uint32_t)(cursor >> (2 * BUCKET_BITS + PLACE_BITS)),
                             (uint32_t)(cursor >> (BUCKET_BITS + PLACE_BITS)) & bucket_mask,
                             (uint32_t)(cursor >> BUCKET_BITS) & ((1U << PLACE_BITS) - 1),
                             (uint32_t)cursor & bucket_mask};
}

/* A store or a product, or a rule, which has both. */
struct item {
    uint32_t part;
    shm_ref store, product;
};

struct page {
    struct call *call;
    struct coupon_scope scope;
    struct position at;
    struct buffer items;
    size_t visited, most;
    uint32_t place;  /* of the next ruleset in the bucket at hand */
    shm_ref ruleset; /* the one that `at` names, or zero if the bucket has too few */
};

static struct bytes store_of(struct view *view, const struct item *item, struct name_copy *copy)
{
    return text_fetch_name(view, item->store,
                           item->part == STORES ? sizeof(struct store) : sizeof(struct ruleset),
                           copy);
}

static struct bytes product_of(struct view *view, const struct item *item, struct name_copy *copy)
{
    return text_fetch_name(view, item->product,
                           item->part == PRODUCTS ? 0 : sizeof(struct scope_rule), copy);
}

static void add(struct page *page, struct item item)
{
    buffer_append(&page->items, &item, sizeof item);
}

/* A scope also has the stores that only a rule includes. */
static void add_store(shm_ref ref, void *context)
{
    struct page *page = context;
    struct view *view = page->call->view;
    struct item item = {STORES, ref};
    struct name_copy name;
    struct ruleset copy;
    shm_ref ruleset = index_find(view, &page->scope.rulesets, store_of(view, &item, &name));
    page->visited++;
    if (!ruleset ||
        !((const struct ruleset *)view_fetch(view, ruleset, sizeof copy, &copy))->is_unlisted)
        add(page, item);
}

static void add_product(shm_ref ref, void *context)
{
    struct page *page = context;
    page->visited++;
    add(page, (struct item){PRODUCTS, .product = ref});
}

static void add_rule(shm_ref ref, void *context)
{
    struct page *page = context;
    struct scope_rule copy;
    const struct scope_rule *rule = view_fetch(page->call->view, ref, sizeof copy, &copy);
    page->visited++;
    add(page,
        (struct item){rule->verdict == VERDICT_INCLUDED ? INCLUDED : EXCLUDED, page->ruleset, ref});
}

static void pick_ruleset(shm_ref ref, void *context)
{
    struct page *page = context;
    if (page->place++ == page->at.place)
        page->ruleset = ref;
}

/* Adds one bucket's worth, and moves on. */
static void advance(struct page *page)
{
    struct view *view = page->call->view;
    struct position *at = &page->at;
    uint32_t next = 0;
    if (at->part == STORES) {
        next = index_scan(view, &page->scope.stores, at->bucket, add_store, page);
    } else if (at->part == PRODUCTS) {
        next = index_scan(view, &page->scope.products, at->bucket, add_product, page);
    } else {
        page->place = page->ruleset = 0;
        next = index_scan(view, &page->scope.rulesets, at->bucket, pick_ruleset, page);
        if (page->ruleset) {
            struct ruleset copy;
            const struct ruleset *ruleset = view_fetch(view, page->ruleset, sizeof copy, &copy);
            at->rule_bucket = index_scan(view, &ruleset->rules, at->rule_bucket, add_rule, page);
            at->place += at->rule_bucket == 0;
            if (at->place < page->place)
                return;
        }
    }
    *at = (struct position){at->part + (next == 0), next};
}

static int compare_items(const void *left, const void *right, void *context)
{
    const struct item *a = left;
    const struct item *b = right;
    struct page *page = context;
    struct view *view = page->call->view;
    struct name_copy copies[2];
    reply_pace(page->call->reply, page->visited++);
    if (a->part != b->part)
        return (int)a->part - (int)b->part;
    if (a->store != b->store)
        return bytes_compare(store_of(view, a, &copies[0]), store_of(view, b, &copies[1]));
    return bytes_compare(product_of(view, a, &copies[0]), product_of(view, b, &copies[1]));
}

static void reply_name(struct reply *reply, struct bytes name)
{
    reply_text(reply, name.size > 0 ? name : BYTES("*"));
}

static void reply_items(struct page *page, bool has_all_products)
{
    static const char *const keys[PARTS] = {"stores", "products", "included", "excluded"};
    struct call *call = page->call;
    const struct item *items = (const void *)page->items.data;
    size_t count = page->items.size / sizeof *items;
    size_t done = 0;
    for (uint32_t part = 0; part < PARTS; part++) {
        size_t end = done;
        while (end < count && items[end].part == part)
            end++;
        bool is_all = part == PRODUCTS && has_all_products;
        reply_word(call->reply, keys[part]);
        reply_list(call->reply, end - done + is_all);
        if (is_all)
            reply_name(call->reply, EVERY_PRODUCT);
        for (struct name_copy name; done < end && reply_pace(call->reply, done); done++) {
            if (part >= INCLUDED)
                reply_list(call->reply, 2);
            if (part != PRODUCTS)
                reply_name(call->reply, store_of(call->view, &items[done], &name));
            if (part != STORES)
                reply_name(call->reply, product_of(call->view, &items[done], &name));
        }
    }
}

static hotshelf_status scope_of(struct call *call)
{
    const union arg *args = call->request->args;
    struct view *view = call->view;
    shm_ref ref;
    hotshelf_status status =
        coupon_require(call, rights_confined_to(call->request, RIGHT_ADMIN), &ref);
    if (status)
        return status;
    struct page page = {call, .at = unpack((uint64_t)args[CURSOR].number),
                        .most = (size_t)args[COUNT].number};
    shm_ref copy;
    const shm_ref *scope =
        view_fetch_at(view, ref, offsetof(struct coupon, scope), sizeof copy, &copy);
    if (*scope)
        page.scope =
            *(const struct coupon_scope *)view_fetch(view, *scope, sizeof page.scope, &page.scope);
    while (page.at.part <= INCLUDED && page.visited < page.most && !view->lapped &&
           reply_yield(call->reply))
        advance(&page);
    if (page.items.failed) {
        buffer_free(&page.items);
        return REFUSE(call, HOTSHELF_OOM, "there is no memory to sort the page in");
    }
    if (page.items.size > 0)
        qsort_r(page.items.data, page.items.size / sizeof(struct item), sizeof(struct item),
                compare_items, &page);
    reply_map(call->reply, PARTS + 1);
    reply_items(&page, page.scope.all_products && args[CURSOR].number == 0);
    reply_field_integer(call->reply, "cursor", page.at.part <= INCLUDED ? pack(page.at) : 0);
    buffer_free(&page.items);
    return HOTSHELF_OK;
}

static const struct param scope_of_params[] = {
    COUPON_PARAM,
    [CURSOR] = {.keyword = "CURSOR",
                .name = "cursor",
                .type = PARAM_INTEGER,
                .max = (INT64_C(3) << (2 * BUCKET_BITS + PLACE_BITS)) - 1,
                .help =
                    "For the next page: the cursor of the page before, which is 0 after the last.",
                .if_omitted = "the first page"},
    [COUNT] = {.keyword = "COUNT",
               .name = "n",
               .type = PARAM_INTEGER,
               .fallback = PAGE_USUAL,
               .min = 1,
               .max = SCOPE_NAMES_MAX,
               .help = "About how many names and rules a page has.",
               .if_omitted = "10000"},
};

const struct command coupon_scope_of = {
    .name = "COUPON.SCOPEOF",
    .opcode = 0x051b,
    .flags = COMMAND_READ,
    .route = ROUTE_CATALOG,
    PARAMS(scope_of_params),
    .run = scope_of,
    .help = "Replies a coupon's stores, products and rules, in pages if they are many.",
    .example = "COUPON.SCOPEOF dairy",
};
