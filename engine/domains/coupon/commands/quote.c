/* COUPON.QUOTE. All arithmetic is in whole minor units. */
#include "engine/domains/coupon/commands/coupon_handlers.h"
#include "engine/domains/coupon/model/coverage.h"
#include "engine/domains/coupon/model/grant.h"

#include <stdlib.h>

#define QUOTE_GRANTS_MAX 5000
#define QUOTE_PAIRS_MAX 50000 /* of a grant and a line */

enum { USER, STORE, SHIPPING };
enum { LINE_PRODUCT, LINE_MONEY };

/* A grant that may apply. */
struct quote {
    int64_t discount, expires_ms, id;
    shm_ref coupon, scope;
    bool is_shipping;
};

struct line {
    int64_t share;
    int64_t remainder;
    int64_t candidate; /* scratch for find_cut() */
};

/* Puts each line's money in its `share` if it is in scope. Returns their sum, or -1 if none is. */
static int64_t weigh(struct call *call, shm_ref scope, struct line *lines)
{
    const struct request *request = call->request;
    struct coverage coverage = coverage_in(call->view, scope, request->args[STORE].text);
    int64_t sum = 0;
    bool any = false;
    for (size_t i = 0; i < request->item_count; i++) {
        bool covered =
            coverage_has(call->view, &coverage, request_item(request, i, LINE_PRODUCT).text);
        lines[i].share = covered ? request_item(request, i, LINE_MONEY).number : 0;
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

/* Finds the ready grants that may apply in the store, and leaves their discounts for later. */
static size_t find_grants(struct call *call, struct packed_list_cursor *wallet,
                          struct quote *quotes)
{
    struct view *view = call->view;
    struct bytes tenant = rights_confined_to(call->request, RIGHT_STOREFRONT | RIGHT_CHECKOUT);
    size_t count = 0;
    size_t passed = 0;
    for (const struct grant *grant;
         reply_pace(call->reply, passed++) && (grant = packed_list_next(wallet));) {
        if (!grant_is_ready(view, grant, call->now_ms) ||
            !coupon_is_visible(view, grant->entry.coupon, tenant))
            continue;
        struct coupon copy;
        const struct coupon *coupon = view_fetch(view, grant->entry.coupon, sizeof copy, &copy);
        struct coverage coverage =
            coverage_in(view, coupon->scope, call->request->args[STORE].text);
        if (coupon->pause == COUPON_ALL_PAUSED || !coverage_may_have_any(&coverage))
            continue;
        quotes[count++] = (struct quote){
            .expires_ms = uint48_value(grant->expires),
            .id = uint48_value(grant->id),
            .coupon = grant->entry.coupon,
            .scope = coupon->scope,
            .is_shipping = coupon->options.type == HOTSHELF_COUPON_SHIPPING,
        };
    }
    return count;
}

static int64_t discount_of(struct call *call, const struct quote *quote, struct line *lines)
{
    struct coupon_options copy;
    const struct coupon_options *options = view_fetch_at(
        call->view, quote->coupon, offsetof(struct coupon, options), sizeof copy, &copy);
    int64_t spent = weigh(call, quote->scope, lines);
    if (spent < (options->min_spend == UNSET ? 0 : options->min_spend))
        return 0;
    return discount_on(options, quote->is_shipping ? call->request->args[SHIPPING].number : spent);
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

/* A line gets one more if its remainder is larger, or is among the first `ties` equal ones. */
struct cut {
    int64_t remainder;
    size_t ties;
};

/* Selects the `wanted` largest remainders bit by bit, which costs far less than sorting them. */
static struct cut find_cut(struct line *lines, size_t count, size_t wanted)
{
    for (;;) {
        uint64_t differing = 0;
        for (size_t i = 1; i < count; i++)
            differing |= (uint64_t)(lines[i].candidate ^ lines[0].candidate);
        if (differing == 0)
            return (struct cut){lines[0].candidate, wanted};
        int bit = 63 - __builtin_clzll(differing);
        size_t larger = 0;
        for (size_t i = 0; i < count; i++)
            larger += (uint64_t)lines[i].candidate >> bit & 1;
        bool is_among_larger = wanted <= larger;
        wanted -= is_among_larger ? 0 : larger;
        size_t kept = 0;
        for (size_t i = 0; i < count; i++) {
            int64_t candidate = lines[kept].candidate = lines[i].candidate;
            kept += ((uint64_t)candidate >> bit & 1) == is_among_larger;
        }
        count = kept;
    }
}

/* Turns weights, whose sum is `base`, into shares of the discount, by largest remainder. */
static void apportion(struct line *lines, size_t count, int64_t base, int64_t discount)
{
    int64_t rest = discount;
    for (struct line *line = lines; line < lines + count; line++) {
        int128 exact = (int128)discount * line->share;
        line->share = (int64_t)(exact / base);
        line->candidate = line->remainder = (int64_t)(exact % base);
        rest -= line->share;
    }
    if (rest == 0)
        return;
    struct cut cut = find_cut(lines, count, (size_t)rest);
    for (struct line *line = lines; line < lines + count; line++) {
        bool wins_tie = line->remainder == cut.remainder && cut.ties > 0;
        cut.ties -= wins_tie;
        line->share += wins_tie || line->remainder > cut.remainder;
    }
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

static void reply_quotes(struct call *call, struct quote *quotes, size_t found, struct line *lines)
{
    size_t width = call->request->item_count;
    size_t count = 0;
    for (size_t i = 0; i < found && !call->view->lapped && reply_pace_rows(call->reply, i, width);
         i++) {
        quotes[i].discount = discount_of(call, &quotes[i], lines);
        if (quotes[i].discount > 0)
            quotes[count++] = quotes[i];
    }
    qsort(quotes, count, sizeof *quotes, compare_quotes);
    reply_list(call->reply, count);
    for (size_t i = 0; i < count && !call->view->lapped && reply_pace_rows(call->reply, i, width);
         i++)
        reply_quote(call, &quotes[i], lines);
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

static hotshelf_status check_size(struct call *call, size_t grants)
{
    if (grants > QUOTE_GRANTS_MAX && coupon_read_is_limited(call))
        return REFUSE(call, HOTSHELF_TOO_LARGE,
                      "%zu grants apply in this store, over the limit of %d; " COUPON_LIMIT_HINT,
                      grants, QUOTE_GRANTS_MAX);
    return coupon_check_pairs(call, grants, "grants", "lines", QUOTE_PAIRS_MAX);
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
    size_t found = find_grants(call, &cursor, quotes);
    status = check_size(call, found);
    if (!status)
        reply_quotes(call, quotes, found, lines);
    free(lines);
    return status;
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
    .probe = wallet_probe,
    .help = "Replies what each of a user's ready grants takes off a cart, and off which lines.",
    .example = "COUPON.QUOTE ann north SHIPPING 500 LINES milk 999 bread 700",
};
