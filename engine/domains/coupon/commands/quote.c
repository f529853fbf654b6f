/* COUPON.QUOTE. All arithmetic is in whole minor units. */
#include "engine/domains/coupon/commands/coupon_handlers.h"
#include "engine/domains/coupon/model/coverage.h"
#include "engine/domains/coupon/model/grant.h"

#include <stdlib.h>

enum { USER, STORE, SHIPPING };
enum { LINE_PRODUCT, LINE_MONEY };

/* A grant that applies. */
struct quote {
    int64_t discount, expires_ms, id;
    shm_ref coupon, scope;
    bool is_shipping;
};

struct line {
    size_t position;
    int64_t share;
    int64_t remainder;
};

/* Puts each line's money in its `share` if it is in scope. Returns their sum, or -1 if none is. */
static int64_t weigh(struct call *call, shm_ref scope, struct line *lines)
{
    const struct request *request = call->request;
    struct coverage coverage = coverage_in(call->view, scope, request->args[STORE].text);
    int64_t sum = 0;
    bool any = false;
    if (!coverage_has_any(call->view, &coverage))
        return -1;
    for (size_t i = 0; i < request->item_count; i++) {
        bool covered =
            coverage_has(call->view, &coverage, request_item(request, i, LINE_PRODUCT).text);
        lines[i] = (struct line){i, covered ? request_item(request, i, LINE_MONEY).number : 0};
        sum += lines[i].share;
        any |= covered;
    }
    return any ? sum : -1;
}

static int64_t discount_on(const struct coupon_options *options, int64_t base)
{
    int64_t discount = options->amount;
    if (options->percent != UNSET)
        discount = (int64_t)(((int128)base * options->percent + COUPON_PERCENT_MAX / 2) /
                             COUPON_PERCENT_MAX);
    return MIN(MIN(discount, options->cap), base);
}

static struct quote quote_of(struct call *call, const struct grant *grant, struct line *lines)
{
    struct coupon copy;
    const struct coupon *coupon = view_fetch(call->view, grant->entry.coupon, sizeof copy, &copy);
    const struct coupon_options *options = &coupon->options;
    struct quote quote = {
        .discount = 0,
        .expires_ms = uint48_value(grant->expires),
        .id = uint48_value(grant->id),
        .coupon = grant->entry.coupon,
        .scope = coupon->scope,
        .is_shipping = options->type == HOTSHELF_COUPON_SHIPPING,
    };
    int64_t spent = coupon->pause == COUPON_ALL_PAUSED ? -1 : weigh(call, coupon->scope, lines);
    if (spent >= (options->min_spend == UNSET ? 0 : options->min_spend))
        quote.discount =
            discount_on(options, quote.is_shipping ? call->request->args[SHIPPING].number : spent);
    return quote;
}

static int compare_numbers(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int compare_quotes(const void *left, const void *right)
{
    const struct quote *a = left;
    const struct quote *b = right;
    return a->discount != b->discount       ? compare_numbers(b->discount, a->discount)
           : a->expires_ms != b->expires_ms ? compare_numbers(a->expires_ms, b->expires_ms)
                                            : compare_numbers(a->id, b->id);
}

static int compare_positions(const void *left, const void *right)
{
    return compare_numbers((int64_t)((const struct line *)left)->position,
                           (int64_t)((const struct line *)right)->position);
}

static int compare_remainders(const void *left, const void *right)
{
    int order = compare_numbers(((const struct line *)right)->remainder,
                                ((const struct line *)left)->remainder);
    return order != 0 ? order : compare_positions(left, right);
}

/* Turns weights, whose sum is `base`, into shares of the discount, by largest remainder. */
static void apportion(struct line *lines, size_t count, int64_t base, int64_t discount)
{
    int64_t rest = discount;
    for (struct line *line = lines; line < lines + count; line++) {
        int128 exact = (int128)discount * line->share;
        line->share = (int64_t)(exact / base);
        line->remainder = (int64_t)(exact % base);
        rest -= line->share;
    }
    if (rest == 0)
        return;
    qsort(lines, count, sizeof *lines, compare_remainders);
    for (int64_t i = 0; i < rest; i++)
        lines[i].share++;
    qsort(lines, count, sizeof *lines, compare_positions);
}

static void reply_quote(struct call *call, const struct quote *quote, struct line *lines)
{
    struct reply *reply = call->reply;
    size_t count = call->request->item_count;
    int64_t base = quote->is_shipping ? 0 : weigh(call, quote->scope, lines);
    if (base > 0)
        apportion(lines, count, base, quote->discount);
    struct name_copy name;
    reply_map(reply, 4);
    reply_field_integer(reply, "grant", quote->id);
    reply_field_text(reply, "coupon",
                     text_fetch_name(call->view, quote->coupon, sizeof(struct coupon), &name));
    reply_field_integer(reply, "discount", quote->discount);
    reply_word(reply, "shares");
    reply_list(reply, count);
    for (size_t i = 0; i < count; i++)
        reply_integer(reply, base > 0 ? lines[i].share : 0);
}

static hotshelf_status check_total(struct call *call)
{
    int64_t total = 0;
    for (size_t i = 0; i < call->request->item_count; i++)
        if ((total += request_item(call->request, i, LINE_MONEY).number) > COUPON_NUMBER_MAX)
            return REFUSE(call, HOTSHELF_OVERFLOW, "the first %zu lines add up to 10^18 or more",
                          i + 1);
    return HOTSHELF_OK;
}

static hotshelf_status quote_cart(struct call *call)
{
    const struct request *request = call->request;
    hotshelf_status status = check_total(call);
    if (status)
        return status;
    struct packed_list_cursor cursor;
    packed_list_open(&cursor, call->view, &call->root->wallets, request->args[USER].text);
    struct line *lines =
        malloc(request->item_count * sizeof *lines + cursor.entries * sizeof(struct quote));
    if (!lines)
        return REFUSE(call, HOTSHELF_OOM, "there is no memory to work the quote out in");
    struct quote *quotes = (struct quote *)(lines + request->item_count);
    size_t count = 0;
    struct bytes tenant = rights_confined_to(request, RIGHT_STOREFRONT | RIGHT_CHECKOUT);
    for (const struct grant *grant; (grant = packed_list_next(&cursor));) {
        if (!grant_is_ready(call->view, grant, call->now_ms) ||
            !coupon_is_visible(call->view, grant->entry.coupon, tenant))
            continue;
        quotes[count] = quote_of(call, grant, lines);
        count += quotes[count].discount > 0;
    }
    qsort(quotes, count, sizeof *quotes, compare_quotes);
    reply_list(call->reply, count);
    for (size_t i = 0; i < count && !call->view->lapped && !call->reply->out->failed; i++)
        reply_quote(call, &quotes[i], lines);
    free(lines);
    return HOTSHELF_OK;
}

static const struct param line_columns[] = {
    [LINE_PRODUCT] = {.name = "product", .type = PARAM_NAME, .help = "The line's product."},
    [LINE_MONEY] = {.name = "money",
                    .type = PARAM_INTEGER,
                    .is_money = true,
                    .max = COUPON_NUMBER_MAX,
                    .help = "The line's total, in minor units."},
};

static const struct param quote_params[] = {
    [USER] = {.name = "user", .type = PARAM_NAME, .help = "The user whose ready grants are tried."},
    [STORE] = {.name = "store", .type = PARAM_NAME, .help = "The store that the cart is in."},
    [SHIPPING] = {.keyword = "SHIPPING",
                  .name = "money",
                  .type = PARAM_INTEGER,
                  .is_money = true,
                  .max = COUPON_NUMBER_MAX,
                  .help = "The shipping fee, in minor units, which shipping coupons come off.",
                  .if_omitted = "0"},
    {.keyword = "LINES",
     .type = PARAM_LIST,
     .min = 1,
     COLUMNS(line_columns),
     .help = "The cart: a product and its total for each line."},
};

const struct command coupon_quote = {
    .name = "COUPON.QUOTE",
    .opcode = 0x050b,
    .flags = COUPON_READ | COMMAND_CHECKOUT | COMMAND_STOREFRONT,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(quote_params),
    .run = quote_cart,
    .prefetch = wallet_prefetch,
    .help = "Replies what each of a user's ready grants takes off a cart, and off which lines.",
    .example = "COUPON.QUOTE ann north SHIPPING 500 LINES milk 999 bread 700",
};
