/* COUPON.SCOPEOF. */
#include "engine/domains/coupon/commands/coupon_handlers.h"
#include "engine/domains/coupon/storage/scope_walk.h"

#include <stdlib.h>

#define PAGE_USUAL 10000

enum { CURSOR = 1, COUNT };

struct page {
    struct call *call;
    struct scope_walk walk;
};

static int compare_items(const void *left, const void *right, void *context)
{
    const struct scope_item *a = left;
    const struct scope_item *b = right;
    struct page *page = context;
    struct view *view = page->call->view;
    struct name_copy copies[2];
    reply_pace(page->call->reply, page->walk.visited++);
    if (a->part != b->part)
        return (int)a->part - (int)b->part;
    if (a->store != b->store)
        return bytes_compare(scope_item_store(view, a, &copies[0]),
                             scope_item_store(view, b, &copies[1]));
    return bytes_compare(scope_item_product(view, a, &copies[0]),
                         scope_item_product(view, b, &copies[1]));
}

static void reply_name(struct reply *reply, struct bytes name)
{
    reply_text(reply, name.size > 0 ? name : BYTES("*"));
}

static void reply_items(struct page *page, bool has_all_products)
{
    static const char *const keys[SCOPE_PARTS] = {"stores", "products", "included", "excluded"};
    struct call *call = page->call;
    const struct scope_item *items = (const void *)page->walk.items.data;
    size_t count = page->walk.items.size / sizeof *items;
    size_t done = 0;
    for (uint32_t part = 0; part < SCOPE_PARTS; part++) {
        size_t end = done;
        while (end < count && items[end].part == part)
            end++;
        bool is_all = part == SCOPE_PRODUCTS && has_all_products;
        reply_word(call->reply, keys[part]);
        reply_list(call->reply, end - done + is_all);
        if (is_all)
            reply_name(call->reply, EVERY_PRODUCT);
        for (struct name_copy name; done < end && reply_pace(call->reply, done); done++) {
            if (part >= SCOPE_INCLUDED)
                reply_list(call->reply, 2);
            if (part != SCOPE_PRODUCTS)
                reply_name(call->reply, scope_item_store(call->view, &items[done], &name));
            if (part != SCOPE_STORES)
                reply_name(call->reply, scope_item_product(call->view, &items[done], &name));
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
    struct page page = {call, scope_walk_open(view, ref, args[CURSOR].number)};
    struct scope_walk *walk = &page.walk;
    while (!scope_walk_is_over(walk) && walk->visited < (size_t)args[COUNT].number &&
           !view->lapped && reply_yield(call->reply))
        scope_walk_advance(walk);
    if (walk->items.failed) {
        buffer_free(&walk->items);
        return REFUSE(call, HOTSHELF_OOM, "there is no memory to sort the page in");
    }
    if (walk->items.size > 0)
        qsort_r(walk->items.data, walk->items.size / sizeof(struct scope_item),
                sizeof(struct scope_item), compare_items, &page);
    reply_map(call->reply, SCOPE_PARTS + 1);
    reply_items(&page, walk->scope.all_products && args[CURSOR].number == 0);
    reply_field_integer(call->reply, "cursor",
                        scope_walk_is_over(walk) ? 0 : scope_walk_cursor(walk));
    buffer_free(&walk->items);
    return HOTSHELF_OK;
}

static const struct param scope_of_params[] = {
    COUPON_PARAM,
    [CURSOR] = {.keyword = "CURSOR",
                .name = "cursor",
                .type = PARAM_INTEGER,
                .max = SCOPE_CURSOR_AT(SCOPE_EXCLUDED) - 1,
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
