/* What COUPON.QUOTE and COUPON.PRICE share. All arithmetic is in whole minor units. */
#pragma once

#include "engine/domains/coupon/commands/coupon_handlers.h"
#include "engine/domains/coupon/model/coverage.h"
#include "engine/domains/coupon/model/grant.h"

enum { CART_USER, CART_STORE, CART_SHIPPING, CART_ORDER };
enum { LINE_PRODUCT, LINE_MONEY };

extern const struct param cart_line_columns[2];

/* clang-format off */
#define CART_PARAMS                                                                                \
    [CART_USER] = {.name = "user", .type = PARAM_NAME,                                             \
                   .help = "The user whose ready grants are tried."},                              \
    [CART_STORE] = {.name = "store", .type = PARAM_NAME,                                           \
                    .help = "The store that the cart is in."},                                     \
    [CART_SHIPPING] = {.keyword = "SHIPPING", .name = "money", .type = PARAM_INTEGER,              \
                       .is_money = true, .max = COUPON_NUMBER_MAX,                                 \
                       .help = "The shipping fee, in minor units, which shipping coupons come "    \
                               "off.",                                                             \
                       .if_omitted = "0"},                                                         \
    [CART_ORDER] = {.keyword = "ORDER", .name = "order", .type = PARAM_NAME,                       \
                    .help = "The grants that this order holds or has used count as ready, so "     \
                            "that a changed cart can be priced again.",                            \
                    .if_omitted = "only ready grants are tried"}
#define CART_LINES_PARAM                                                                           \
    {.keyword = "LINES", .type = PARAM_LIST, .min = 1, COLUMNS(cart_line_columns),                 \
     .help = "The cart: a product and its total for each line."}
/* clang-format on */

#define CART_FLAGS (COUPON_READ | COMMAND_CHECKOUT | COMMAND_STOREFRONT)

static inline struct bytes cart_product(const struct request *request, size_t line)
{
    hotshelf_bytes name = request_columns(request, line, 2)[LINE_PRODUCT].bytes;
    return (struct bytes){name.data, name.size};
}

static inline int64_t cart_money(const struct request *request, size_t line)
{
    return request_columns(request, line, 2)[LINE_MONEY].integer;
}

/* A grant that may apply. */
struct cart_grant {
    struct grant grant; /* a copy, without the ID */
    int64_t expires_ms; /* after any changes that the copy is behind */
    int64_t discount;
};

/* Whether an entry is a grant that the tenant may see, and that is ready or is the order's. */
bool cart_admits(struct call *call, const struct grant *entry, struct cart_grant *admitted);

/* Larger discounts first, then earlier expiry, then older grants. */
int cart_compare(const struct cart_grant *a, const struct cart_grant *b);

/* A coupon's options that decide its discount. */
struct cart_worth {
    int64_t amount, percent, cap;
};

static inline int64_t cart_discount(const struct cart_worth *worth, int64_t base)
{
    int64_t discount = worth->amount;
    if (worth->percent != UNSET) /* in two parts, so that no product overflows */
        discount = base / COUPON_PERCENT_MAX * worth->percent +
                   (base % COUPON_PERCENT_MAX * worth->percent + COUPON_PERCENT_MAX / 2) /
                       COUPON_PERCENT_MAX;
    return MIN(MIN(discount, worth->cap), base);
}

struct cart_line {
    int64_t share;
    int64_t remainder, candidate; /* scratch for cart_apportion() */
};

/* Turns weights, whose sum is `base`, into shares of the discount, by largest remainder. */
void cart_apportion(struct cart_line *lines, size_t count, int64_t base, int64_t discount);

/* Replies {grant, coupon, discount, shares}. With no `lines`, all shares are zero. */
void cart_reply_grant(struct call *call, const struct cart_grant *applied,
                      const struct cart_line *lines);

/* How many grants may apply in the store, given the lines. */
size_t cart_grants_max(const struct call *call);

/* These refuse lines that add up to too much, and too many grants that may apply in the store. */
hotshelf_status cart_check_total(struct call *call);
hotshelf_status cart_check_size(struct call *call, size_t grants);
