/* COUPON.PRICE. */
#include "engine/domains/coupon/commands/cart.h"

#include <inttypes.h>
#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define WORD_BITS 64

enum { USING = CART_ORDER + 1 };

/* Why a grant is not used. One that is still open at the end has found nothing left. */
enum standing { IS_OPEN, IS_PAUSED, OUT_OF_SCOPE, BELOW_MINSPEND, GROUP_TAKEN, IS_APPLIED };

struct candidate {
    /* Lines only get cheaper, so until it is applied its last discount bounds the next. */
    struct cart_grant tried;
    struct cart_worth worth;
    int64_t min_spend;
    uint64_t group_hash;
    uint64_t *covered; /* a bit for each line */
    shm_ref scope, stack;
    uint8_t type, standing;
};

struct pricing {
    struct call *call;
    struct candidate *each; /* oldest first */
    size_t count;
    size_t line_count;
    int64_t *left; /* of each line */
    int64_t shipping_left;
    struct cart_line *lines;
    size_t steps; /* for the pacer */
};

/* A grant of USING. */
struct chosen {
    int64_t id;
    bool is_found;
};

static int compare_chosen(const void *a, const void *b)
{
    int64_t first = ((const struct chosen *)a)->id;
    int64_t second = ((const struct chosen *)b)->id;
    return (first > second) - (first < second);
}

static hotshelf_status sort_chosen(struct call *call, hotshelf_items ids, struct chosen *chosen)
{
    for (size_t i = 0; i < ids.count; i++)
        chosen[i] = (struct chosen){ids.items[i].integer};
    qsort(chosen, ids.count, sizeof *chosen, compare_chosen);
    for (size_t i = 1; i < ids.count; i++)
        if (chosen[i].id == chosen[i - 1].id)
            return REFUSE(call, HOTSHELF_INVALID, "grant %" PRId64 " is given twice", chosen[i].id);
    return HOTSHELF_OK;
}

/* Whether an entry is among the chosen, and COUPON.WALLET would show it. */
static bool note_chosen(struct call *call, const struct grant *grant, struct chosen *chosen,
                        size_t count)
{
    struct view *view = call->view;
    struct chosen *found =
        grant->entry.state < WALLET_FORGOTTEN
            ? bsearch(&(struct chosen){grant->id}, chosen, count, sizeof *chosen, compare_chosen)
            : NULL;
    if (!found)
        return false;
    struct coupon copy;
    struct grant_life life = grant_at(view, grant, call->now_ms);
    struct bytes tenant = rights_confined_to(call->request, RIGHT_STOREFRONT | RIGHT_CHECKOUT);
    found->is_found =
        coupon_is_visible(view, grant->entry.coupon, tenant) &&
        !grant_has_left(&life, view_fetch(view, grant->entry.coupon, sizeof copy, &copy),
                        call->now_ms);
    return found->is_found;
}

static struct bytes group_of(struct view *view, const struct candidate *candidate,
                             struct name_copy *copy)
{
    return candidate->stack ? text_fetch_name(view, candidate->stack, 0, copy)
                            : bytes_of(coupon_type_words[candidate->type]);
}

static void describe(struct view *view, struct candidate *candidate)
{
    struct coupon copy;
    const struct coupon *coupon =
        view_fetch(view, candidate->tried.grant.entry.coupon, sizeof copy, &copy);
    const struct coupon_options *options = &coupon->options;
    *candidate = (struct candidate){
        .tried = candidate->tried,
        .worth = {options->amount, options->percent, options->cap},
        .min_spend = options->min_spend == UNSET ? 0 : options->min_spend,
        .scope = coupon->scope,
        .stack = coupon->stack,
        .type = (uint8_t)options->type,
        .standing = coupon->pause == COUPON_ALL_PAUSED ? IS_PAUSED : IS_OPEN,
    };
    struct name_copy name;
    struct bytes group = group_of(view, candidate, &name);
    candidate->group_hash = XXH3_64bits(group.data, group.size);
}

/* `chosen` has room for the grants of USING. */
static hotshelf_status find_candidates(struct pricing *pricing, struct packed_list_cursor *wallet,
                                       hotshelf_items ids, struct chosen *chosen)
{
    struct call *call = pricing->call;
    hotshelf_status status = sort_chosen(call, ids, chosen);
    for (const struct grant *grant; !status && reply_pace(call->reply, pricing->steps++) &&
                                    (grant = packed_list_next(wallet));)
        if ((!ids.items || note_chosen(call, grant, chosen, ids.count)) &&
            cart_admits(call, grant, &pricing->each[pricing->count].tried))
            describe(call->view, &pricing->each[pricing->count++]);
    for (size_t i = 0; i < ids.count && !status; i++)
        if (!chosen[i].is_found)
            status = REFUSE(call, HOTSHELF_NOT_FOUND, "user %s has no grant %" PRId64,
                            QUOTE(call->request->args[CART_USER].text), chosen[i].id);
    grant_sort(pricing->each, pricing->count, sizeof *pricing->each, call->reply);
    return status;
}

static bool covers(const struct candidate *candidate, size_t line)
{
    return candidate->covered[line / WORD_BITS] >> line % WORD_BITS & 1;
}

static int64_t base_of(const struct pricing *pricing, const struct candidate *candidate)
{
    if (candidate->type == HOTSHELF_COUPON_SHIPPING)
        return pricing->shipping_left;
    int64_t sum = 0;
    for (size_t i = 0; i < pricing->line_count; i++)
        sum += covers(candidate, i) ? pricing->left[i] : 0;
    return sum;
}

/* Finds which lines it covers, and judges those at their full prices. */
static void weigh(const struct pricing *pricing, struct candidate *candidate,
                  const struct coverage *coverage)
{
    struct call *call = pricing->call;
    int64_t spent = 0;
    bool has_any = false;
    for (size_t i = 0; i < pricing->line_count; i++) {
        if (!coverage_has(call->view, coverage, cart_product(call->request, i)))
            continue;
        candidate->covered[i / WORD_BITS] |= UINT64_C(1) << i % WORD_BITS;
        spent += pricing->left[i];
        has_any = true;
    }
    candidate->standing = !has_any                       ? OUT_OF_SCOPE
                          : spent < candidate->min_spend ? BELOW_MINSPEND
                                                         : IS_OPEN;
    candidate->tried.discount =
        cart_discount(&candidate->worth,
                      candidate->type == HOTSHELF_COUPON_SHIPPING ? pricing->shipping_left : spent);
}

/* `bits` is zeroed, and has room for each candidate. Those past the limit are only counted. */
static hotshelf_status weigh_all(struct pricing *pricing, uint64_t *bits)
{
    struct call *call = pricing->call;
    size_t most = cart_grants_max(call);
    size_t in_store = 0;
    for (size_t i = 0; i < pricing->count && reply_pace(call->reply, i); i++) {
        struct candidate *candidate = &pricing->each[i];
        if (candidate->standing != IS_OPEN)
            continue;
        struct coverage coverage =
            coverage_in(call->view, candidate->scope, call->request->args[CART_STORE].text);
        candidate->standing = OUT_OF_SCOPE;
        if (!coverage_may_have_any(&coverage) || ++in_store > most || call->view->lapped ||
            !reply_pace_rows(call->reply, in_store, pricing->line_count))
            continue;
        candidate->covered = bits + (in_store - 1) * howmany(pricing->line_count, WORD_BITS);
        weigh(pricing, candidate, &coverage);
    }
    return cart_check_size(call, in_store);
}

/* Of the open grants of a type, the one that takes most off. Null if none takes anything. */
static struct candidate *find_best(struct pricing *pricing, hotshelf_coupon_type type)
{
    struct reply *reply = pricing->call->reply;
    struct candidate *best = NULL;
    for (struct candidate *each = pricing->each; each < pricing->each + pricing->count; each++) {
        if (!reply_pace(reply, pricing->steps++))
            return NULL;
        if (each->standing != IS_OPEN || each->type != type || each->tried.discount == 0 ||
            (best && cart_compare(&best->tried, &each->tried) < 0))
            continue;
        reply_pace_pass(reply, pricing->line_count);
        each->tried.discount = cart_discount(&each->worth, base_of(pricing, each));
        if (each->tried.discount > 0 && (!best || cart_compare(&each->tried, &best->tried) < 0))
            best = each;
    }
    return best;
}

static void close_group(struct pricing *pricing, const struct candidate *applied)
{
    struct view *view = pricing->call->view;
    struct name_copy copies[2];
    struct bytes group = group_of(view, applied, &copies[0]);
    for (struct candidate *each = pricing->each; each < pricing->each + pricing->count; each++)
        if (each->standing == IS_OPEN && each->group_hash == applied->group_hash &&
            bytes_equal(group_of(view, each, &copies[1]), group))
            each->standing = GROUP_TAKEN;
}

static void apply(struct pricing *pricing, struct candidate *best)
{
    bool is_shipping = best->type == HOTSHELF_COUPON_SHIPPING;
    if (is_shipping) {
        pricing->shipping_left -= best->tried.discount;
    } else {
        for (size_t i = 0; i < pricing->line_count; i++)
            pricing->lines[i].share = covers(best, i) ? pricing->left[i] : 0;
        cart_apportion(pricing->lines, pricing->line_count, base_of(pricing, best),
                       best->tried.discount);
        for (size_t i = 0; i < pricing->line_count; i++)
            pricing->left[i] -= pricing->lines[i].share;
    }
    best->standing = IS_APPLIED;
    close_group(pricing, best);
    cart_reply_grant(pricing->call, &best->tried, is_shipping ? NULL : pricing->lines);
}

static void reply_unused(struct pricing *pricing, size_t count)
{
    static const struct reply_key keys[] = {REPLY_KEY("grant"), REPLY_KEY("coupon"),
                                            REPLY_KEY("why")};
    static const char *const reasons[IS_APPLIED] = {
        [IS_OPEN] = "nothing_left",    [IS_PAUSED] = "paused",  [OUT_OF_SCOPE] = "scope",
        [BELOW_MINSPEND] = "minspend", [GROUP_TAKEN] = "stack",
    };
    struct call *call = pricing->call;
    reply_word(call->reply, "unused");
    reply_list(call->reply, count);
    for (size_t i = 0; i < pricing->count && reply_pace(call->reply, i); i++) {
        const struct candidate *unused = &pricing->each[i];
        if (unused->standing == IS_APPLIED)
            continue;
        struct name_copy name;
        const hotshelf_value values[COUNT_OF(keys)] = {
            hotshelf_arg_integer(unused->tried.grant.id),
            reply_text_value(text_fetch_name(call->view, unused->tried.grant.entry.coupon,
                                             sizeof(struct coupon), &name)),
            reply_text_value(bytes_of(reasons[unused->standing])),
        };
        reply_record(call->reply, keys, values, COUNT_OF(keys), 0);
    }
}

static void reply_price(struct pricing *pricing)
{
    static const hotshelf_coupon_type types[] = {HOTSHELF_COUPON_PRODUCT, HOTSHELF_COUPON_STORE,
                                                 HOTSHELF_COUPON_REDPACKET,
                                                 HOTSHELF_COUPON_SHIPPING};
    struct reply *reply = pricing->call->reply;
    size_t start = reply->out->size;
    size_t applied = 0;
    int64_t total = 0;
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        for (struct candidate *best;
             !pricing->call->view->lapped && (best = find_best(pricing, types[i])); applied++) {
            apply(pricing, best);
            total += best->tried.discount;
        }
    }
    reply_list_at(reply, start, applied);
    size_t head = reply->out->size;
    reply_word(reply, "grants");
    reply_move_back(reply, head, start);
    head = reply->out->size;
    reply_map(reply, 3);
    reply_field_integer(reply, "discount", total);
    reply_move_back(reply, head, start);
    reply_unused(pricing, pricing->count - applied);
}

static hotshelf_status price_candidates(struct pricing *pricing)
{
    struct call *call = pricing->call;
    size_t weighed = MIN(pricing->count, cart_grants_max(call));
    uint64_t *bits = calloc(1 + weighed * howmany(pricing->line_count, WORD_BITS), sizeof *bits);
    if (!bits)
        return REFUSE(call, HOTSHELF_OOM, "there is no memory to work the price out in");
    for (size_t i = 0; i < pricing->line_count; i++)
        pricing->left[i] = cart_money(call->request, i);
    hotshelf_status status = weigh_all(pricing, bits);
    if (!status)
        reply_price(pricing);
    free(bits);
    return status;
}

static hotshelf_status price_cart(struct call *call)
{
    const struct request *request = call->request;
    hotshelf_status status = cart_check_total(call);
    if (status)
        return status;
    struct packed_list_cursor wallet;
    packed_list_open(&wallet, call->view, &call->root->wallets, request->args[CART_USER].text);
    hotshelf_items ids =
        request_has(request, USING) ? request_counted(request, USING) : (hotshelf_items){0};
    struct pricing pricing = {call, .line_count = request->item_count,
                              .shipping_left = request->args[CART_SHIPPING].number};
    pricing.each = malloc(wallet.entries * sizeof *pricing.each +
                          pricing.line_count * (sizeof *pricing.left + sizeof *pricing.lines) +
                          ids.count * sizeof(struct chosen));
    if (!pricing.each)
        return REFUSE(call, HOTSHELF_OOM, "there is no memory to work the price out in");
    pricing.left = (int64_t *)(pricing.each + wallet.entries);
    pricing.lines = (struct cart_line *)(pricing.left + pricing.line_count);
    status = find_candidates(&pricing, &wallet, ids,
                             (struct chosen *)(pricing.lines + pricing.line_count));
    if (!status)
        status = price_candidates(&pricing);
    free(pricing.each);
    return status;
}

static const struct param price_params[] = {
    CART_PARAMS,
    [USING] = {.keyword = "USING",
               .type = PARAM_COUNTED,
               COLUMNS(coupon_grant_column),
               .help = "A count, and then that many grants: the only ones to try.",
               .if_omitted = "all of the user's"},
    CART_LINES_PARAM,
};

const struct command coupon_price = {
    .name = "COUPON.PRICE",
    .opcode = 0x0516,
    .flags = CART_FLAGS,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(price_params),
    .run = price_cart,
    .probe = wallet_probe,
    .help = "Applies a user's ready grants to a cart together, and says why the others are unused.",
    .example = "COUPON.PRICE ann north SHIPPING 500 LINES milk 999 bread 700",
};
