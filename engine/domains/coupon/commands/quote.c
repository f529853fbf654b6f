/* COUPON.QUOTE. */
#include "engine/domains/coupon/commands/cart.h"

#include <stdlib.h>

struct quote {
    struct cart_grant tried;
    shm_ref scope;
    bool is_shipping;
};

/* Puts each line's money in its `share` if it is in scope. Returns their sum, or -1 if none is. */
static int64_t weigh(struct call *call, shm_ref scope, struct cart_line *lines)
{
    const struct request *request = call->request;
    struct coverage coverage = coverage_in(call->view, scope, request->args[CART_STORE].text);
    int64_t sum = 0;
    bool any = false;
    for (size_t i = 0; i < request->item_count; i++) {
        bool covered = coverage_has(call->view, &coverage, cart_product(request, i));
        lines[i].share = covered ? cart_money(request, i) : 0;
        sum += lines[i].share;
        any |= covered;
    }
    return any ? sum : -1;
}

/* Finds the ready grants that may apply in the store, and leaves their discounts for later. */
static size_t find_grants(struct call *call, struct packed_list_cursor *wallet,
                          struct quote *quotes)
{
    struct view *view = call->view;
    size_t count = 0;
    size_t passed = 0;
    for (const struct grant *grant;
         reply_pace(call->reply, passed++) && (grant = packed_list_next(wallet));) {
        struct quote *quote = &quotes[count];
        if (!cart_admits(call, grant, &quote->tried))
            continue;
        struct coupon copy;
        const struct coupon *coupon = view_fetch(view, grant->entry.coupon, sizeof copy, &copy);
        struct coverage coverage =
            coverage_in(view, coupon->scope, call->request->args[CART_STORE].text);
        quote->scope = coupon->scope;
        quote->is_shipping = coupon->options.type == HOTSHELF_COUPON_SHIPPING;
        count += coupon->pause != COUPON_ALL_PAUSED && coverage_may_have_any(&coverage);
    }
    return count;
}

static int64_t discount_of(struct call *call, const struct quote *quote, struct cart_line *lines)
{
    struct coupon_options copy;
    const struct coupon_options *options =
        view_fetch_at(call->view, quote->tried.grant.entry.coupon, offsetof(struct coupon, options),
                      sizeof copy, &copy);
    int64_t spent = weigh(call, quote->scope, lines);
    if (spent < (options->min_spend == UNSET ? 0 : options->min_spend))
        return 0;
    return cart_discount(&(struct cart_worth){options->amount, options->percent, options->cap},
                         quote->is_shipping ? call->request->args[CART_SHIPPING].number : spent);
}

static int compare_quotes(const void *a, const void *b)
{
    return cart_compare(&((const struct quote *)a)->tried, &((const struct quote *)b)->tried);
}

static void reply_quote(struct call *call, const struct quote *quote, struct cart_line *lines)
{
    int64_t base = quote->is_shipping ? 0 : weigh(call, quote->scope, lines);
    if (base > 0)
        cart_apportion(lines, call->request->item_count, base, quote->tried.discount);
    cart_reply_grant(call, &quote->tried, base > 0 ? lines : NULL);
}

static void reply_quotes(struct call *call, struct quote *quotes, size_t found,
                         struct cart_line *lines)
{
    size_t width = call->request->item_count;
    size_t count = 0;
    for (size_t i = 0; i < found && !call->view->lapped && reply_pace_rows(call->reply, i, width);
         i++) {
        quotes[i].tried.discount = discount_of(call, &quotes[i], lines);
        if (quotes[i].tried.discount > 0)
            quotes[count++] = quotes[i];
    }
    qsort(quotes, count, sizeof *quotes, compare_quotes);
    reply_list(call->reply, count);
    for (size_t i = 0; i < count && !call->view->lapped && reply_pace_rows(call->reply, i, width);
         i++)
        reply_quote(call, &quotes[i], lines);
}

static hotshelf_status quote_cart(struct call *call)
{
    const struct request *request = call->request;
    hotshelf_status status = cart_check_total(call);
    if (status)
        return status;
    struct packed_list_cursor cursor;
    packed_list_open(&cursor, call->view, &call->root->wallets, request->args[CART_USER].text);
    struct cart_line *lines =
        malloc(request->item_count * sizeof *lines + cursor.entries * sizeof(struct quote));
    if (!lines)
        return REFUSE(call, HOTSHELF_OOM, "there is no memory to work the quote out in");
    struct quote *quotes = (struct quote *)(lines + request->item_count);
    size_t found = find_grants(call, &cursor, quotes);
    status = cart_check_size(call, found);
    if (!status)
        reply_quotes(call, quotes, found, lines);
    free(lines);
    return status;
}

static const struct param quote_params[] = {CART_PARAMS, CART_LINES_PARAM};

const struct command coupon_quote = {
    .name = "COUPON.QUOTE",
    .opcode = 0x050b,
    .flags = CART_FLAGS,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(quote_params),
    .run = quote_cart,
    .probe = wallet_probe,
    .help = "Replies what each of a user's ready grants takes off a cart, and off which lines.",
    .example = "COUPON.QUOTE ann north SHIPPING 500 LINES milk 999 bread 700",
};
