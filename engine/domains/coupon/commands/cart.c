#include "engine/domains/coupon/commands/cart.h"

#define CART_GRANTS_MAX 5000
#define CART_PAIRS_MAX 50000 /* of a grant and a line */

const struct param cart_line_columns[2] = {
    [LINE_PRODUCT] = {.name = "product", .type = PARAM_NAME, .help = "The line's product."},
    [LINE_MONEY] = {.name = "money",
                    .type = PARAM_INTEGER,
                    .is_money = true,
                    .max = COUPON_NUMBER_MAX,
                    .help = "The line's total, in minor units."},
};

static bool is_the_orders(struct call *call, const struct grant *grant,
                          const struct grant_life *life)
{
    struct name_copy name;
    struct coupon copy;
    struct bytes order = call->request->args[CART_ORDER].text;
    return order.data && grant_is_taken(life) &&
           bytes_equal(grant_fetch_order(call->view, grant, &name), order) &&
           !grant_has_left(life, view_fetch(call->view, grant->entry.coupon, sizeof copy, &copy),
                           call->now_ms);
}

bool cart_admits(struct call *call, const struct grant *entry, struct cart_grant *admitted)
{
    if (entry->entry.state >= HOTSHELF_GRANT_REVOKED ||
        (entry->entry.state == HOTSHELF_GRANT_USED && !request_has(call->request, CART_ORDER)))
        return false;
    struct grant_life life = grant_at(call->view, entry, call->now_ms);
    struct bytes tenant = rights_confined_to(call->request, RIGHT_STOREFRONT | RIGHT_CHECKOUT);
    *admitted = (struct cart_grant){*entry, life.expires_ms};
    return (life.state == HOTSHELF_GRANT_READY || is_the_orders(call, entry, &life)) &&
           coupon_is_visible(call->view, entry->entry.coupon, tenant);
}

static int compare_numbers(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

int cart_compare(const struct cart_grant *a, const struct cart_grant *b)
{
    return a->discount != b->discount       ? compare_numbers(b->discount, a->discount)
           : a->expires_ms != b->expires_ms ? compare_numbers(a->expires_ms, b->expires_ms)
                                            : grant_compare(&a->grant, &b->grant);
}

/* A line gets one more if its remainder is larger, or is among the first `ties` equal ones. */
struct cut {
    int64_t remainder;
    size_t ties;
};

/* Selects the `wanted` largest remainders bit by bit, which costs far less than sorting them. */
static struct cut find_cut(struct cart_line *lines, size_t count, size_t wanted)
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

void cart_apportion(struct cart_line *lines, size_t count, int64_t base, int64_t discount)
{
    int64_t rest = discount;
    for (struct cart_line *line = lines; line < lines + count; line++) {
        int128 exact = (int128)discount * line->share;
        line->share = (int64_t)(exact / base);
        line->candidate = line->remainder = (int64_t)(exact % base);
        rest -= line->share;
    }
    if (rest == 0)
        return;
    struct cut cut = find_cut(lines, count, (size_t)rest);
    for (struct cart_line *line = lines; line < lines + count; line++) {
        bool wins_tie = line->remainder == cut.remainder && cut.ties > 0;
        cut.ties -= wins_tie;
        line->share += wins_tie || line->remainder > cut.remainder;
    }
}

void cart_reply_grant(struct call *call, const struct cart_grant *applied,
                      const struct cart_line *lines)
{
    struct reply *reply = call->reply;
    struct name_copy name;
    reply_map(reply, 4);
    reply_word(reply, "grant");
    reply_integer(reply, applied->grant.id);
    reply_field_text(
        reply, "coupon",
        text_fetch_name(call->view, applied->grant.entry.coupon, sizeof(struct coupon), &name));
    reply_field_integer(reply, "discount", applied->discount);
    reply_word(reply, "shares");
    reply_list(reply, call->request->item_count);
    for (size_t i = 0; i < call->request->item_count; i++)
        reply_integer(reply, lines ? lines[i].share : 0);
}

size_t cart_grants_max(const struct call *call)
{
    return coupon_read_is_limited(call)
               ? MIN(CART_GRANTS_MAX, CART_PAIRS_MAX / call->request->item_count)
               : SIZE_MAX;
}

hotshelf_status cart_check_total(struct call *call)
{
    int64_t total = 0;
    for (size_t i = 0; i < call->request->item_count; i++)
        if ((total += cart_money(call->request, i)) > COUPON_NUMBER_MAX)
            return REFUSE(call, HOTSHELF_OVERFLOW, "the first %zu lines add up to 10^18 or more",
                          i + 1);
    return HOTSHELF_OK;
}

hotshelf_status cart_check_size(struct call *call, size_t grants)
{
    if (grants > CART_GRANTS_MAX && coupon_read_is_limited(call))
        return REFUSE(call, HOTSHELF_TOO_LARGE,
                      "%zu grants apply in this store, over the limit of %d; " COUPON_LIMIT_HINT,
                      grants, CART_GRANTS_MAX);
    return coupon_check_pairs(call, grants, "grants", "lines", CART_PAIRS_MAX);
}
