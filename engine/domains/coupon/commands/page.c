/* COUPON.PAGE and COUPON.FOR. */
#include "engine/domains/coupon/commands/coupon_handlers.h"
#include "engine/domains/coupon/model/blocks.h"
#include "engine/domains/coupon/storage/offers.h"

#define SLOTS_PER_OFFER 4
#define FOR_PAIRS_MAX 100000 /* of a coupon and a product */

enum { STORE, PAGE_USER, PAGE_TYPE };

/* A user's claims and ready grants of one offer. */
struct user_counts {
    struct claims claims;
    int64_t ready;
};

/* A hash table from a coupon to its place on the page, counted from 1. */
struct places {
    const struct offer *offers;
    uint32_t *slots;
    uint32_t size;
};

static uint32_t *slot_for(const struct places *places, shm_ref coupon)
{
    uint32_t at = (uint32_t)((uint64_t)(coupon * UINT32_C(0x9e3779b1)) * places->size >> 32);
    while (places->slots[at] && places->offers[places->slots[at] - 1].summary->coupon != coupon)
        at = at + 1 < places->size ? at + 1 : 0;
    return &places->slots[at];
}

static void count_wallet(struct call *call, const struct offers *offers,
                         struct packed_list_cursor *wallet)
{
    struct user_counts *counts = offers->extra;
    struct places places = {offers->each, (uint32_t *)(counts + offers->count),
                            SLOTS_PER_OFFER * offers->count};
    for (uint32_t i = 0; i < offers->count; i++)
        *slot_for(&places, offers->each[i].summary->coupon) = i + 1;
    for (const struct grant *grant; (grant = packed_list_next(wallet));) {
        uint32_t place = *slot_for(&places, grant->entry.coupon);
        if (place-- == 0)
            continue;
        const struct coupon_summary *summary = offers->each[place].summary;
        limits_count(summary, &grant->entry, &counts[place].claims);
        counts[place].ready +=
            grant_is_ready(call->view, grant, call->now_ms, summary->has_expiry_changes);
    }
}

/* For each offer, how much of the wallet its owner uses. Null if the wallet cannot be full. */
static const struct wallet_usage *count_usages(struct call *call, const struct offers *offers,
                                               uint32_t entries)
{
    if (entries < WALLET_ENTRIES_MAX)
        return NULL;
    reply_yield(call->reply);
    /* These overwrite the hash table, which is no longer needed. */
    _Static_assert(sizeof(struct wallet_usage) <= SLOTS_PER_OFFER * sizeof(uint32_t), "they fit");
    struct wallet_usage *usages = (void *)((struct user_counts *)offers->extra + offers->count);
    for (uint32_t i = 0; i < offers->count; i++)
        usages[i] = (struct wallet_usage){offers->each[i].summary->coupon};
    struct bytes user = call->request->args[PAGE_USER].text;
    limits_count_usages(call->view, index_find(call->view, &call->root->wallets.index, user),
                        usages, offers->count);
    return usages;
}

/* A row of the page. */
struct row {
    const struct coupon_summary *summary;
    struct bytes name, data;
    hotshelf_status status;
    int64_t owned;
};

typedef void row_writer(struct reply *reply, const struct row *row);

static inline hotshelf_status reply_page(struct call *call, row_writer *write, size_t values_each)
{
    const union arg *args = call->request->args;
    struct packed_list_cursor wallet;
    packed_list_open(&wallet, call->view, &call->root->wallets, args[PAGE_USER].text);
    struct offers offers;
    hotshelf_status status =
        offers_find(call, args[STORE].text, args[PAGE_TYPE].number,
                    sizeof(struct user_counts) + SLOTS_PER_OFFER * sizeof(uint32_t), &offers);
    if (status)
        return status;
    reply_pace_pass(call->reply, offers.count);
    if (offers.count > 0 && wallet.entries > 0)
        count_wallet(call, &offers, &wallet);
    const struct user_counts *counts = offers.extra;
    const struct wallet_usage *usages = count_usages(call, &offers, wallet.entries);
    bool is_blocked = blocks_bar(call, args[PAGE_USER].text);
    reply_list(call->reply, offers.count * values_each);
    for (uint32_t i = 0; i < offers.count && reply_pace(call->reply, i); i++) {
        const struct coupon_summary *summary = offers.each[i].summary;
        struct name_copy name;
        struct text_copy data;
        struct row row = {
            .summary = summary,
            .name = offers_name(call->view, &offers.each[i], &name),
            .data = text_fetch(call->view, summary->data, &data),
            .status = is_blocked ? HOTSHELF_BLOCKED
                                 : limits_of_count(summary, counts[i].claims, call->now_ms),
            .owned = counts[i].ready,
        };
        if (usages && !row.status)
            row.status = limits_of_wallet(&usages[i]);
        write(call->reply, &row);
    }
    offers_free(&offers);
    return HOTSHELF_OK;
}

static void write_map(struct reply *reply, const struct row *row)
{
    static const struct reply_key keys[] = {
        REPLY_KEY("coupon"), REPLY_KEY("type"),     REPLY_KEY("amount"), REPLY_KEY("percent"),
        REPLY_KEY("cap"),    REPLY_KEY("minspend"), REPLY_KEY("end"),    REPLY_KEY("data"),
        REPLY_KEY("left"),   REPLY_KEY("status"),   REPLY_KEY("owned"),
    };
    const struct coupon_summary *summary = row->summary;
    const hotshelf_value values[COUNT_OF(keys)] = {
        reply_text_value(row->name),
        reply_text_value(bytes_of(coupon_type_words[summary->type])),
        reply_integer_value(summary->is_percent ? UNSET : summary->worth),
        reply_decimal_value(summary->is_percent ? summary->worth : UNSET, COUPON_PERCENT_SCALE),
        reply_integer_value(summary->cap),
        reply_integer_value(summary->min_spend),
        reply_integer_value(uint48_value(summary->end)),
        reply_text_value(row->data),
        reply_integer_value(summary->left),
        reply_text_value(bytes_of(limits_word(row->status))),
        reply_integer_value(row->owned),
    };
    reply_record(reply, keys, values, COUNT_OF(keys), 0);
}

static hotshelf_status page(struct call *call)
{
    return reply_page(call, write_map, 1);
}

static int64_t or_else(int64_t number, int64_t none)
{
    return number == UNSET ? none : number;
}

static void write_struct(struct reply *reply, const struct row *row)
{
    const struct coupon_summary *summary = row->summary;
    hotshelf_offer offer = {.type = summary->type,
                            .status = row->status,
                            .amount = summary->is_percent ? HOTSHELF_NO_MONEY : summary->worth,
                            .cap = or_else(summary->cap, HOTSHELF_NO_MONEY),
                            .minspend = or_else(summary->min_spend, HOTSHELF_NO_MONEY),
                            .end = or_else(uint48_value(summary->end), HOTSHELF_NO_TIME),
                            .left = summary->left,
                            .owned = row->owned};
    if (summary->is_percent)
        offer.percent = (hotshelf_decimal){summary->worth, COUPON_PERCENT_SCALE};
    const hotshelf_value values[] = {
        reply_text_value((struct bytes){(const char *)&offer, sizeof offer}),
        reply_text_value(row->name),
        reply_text_value(row->data),
    };
    reply_values(reply, values, COUNT_OF(values));
}

static hotshelf_status page_of_structs(struct call *call)
{
    return reply_page(call, write_struct, 3);
}

static const struct param page_params[] = {
    [STORE] = {.name = "store", .type = PARAM_NAME, .help = "The store whose coupons to list."},
    [PAGE_USER] = {.name = "user",
                   .type = PARAM_NAME,
                   .help = "The user for whom status and owned are worked out."},
    [PAGE_TYPE] = {.keyword = "TYPE",
                   .type = PARAM_CHOICE,
                   .fallback = UNSET,
                   .choices = coupon_type_words,
                   .help = "Lists only the coupons of this type.",
                   .if_omitted = "every type"},
};

static void probe_page(struct probe *probe, struct view *view, const struct root *root)
{
    (void)view;
    probe_packed_list(probe, &root->wallets, probe->request->args[PAGE_USER].text);
}

const struct command coupon_page = {
    .name = "COUPON.PAGE",
    .opcode = 0x0509,
    .flags = COUPON_READ | COMMAND_STOREFRONT,
    .route = ROUTE_KEYED,
    .keys = {.first = 2, .last = 2},
    PARAMS(page_params),
    .run = page,
    .probe = probe_page,
    .help = "Replies a store's live public coupons, each with whether this user can claim it.",
    .example = "COUPON.PAGE north ann",
};

const struct command coupon_page_of_structs = {
    .name = "COUPON.PAGE",
    .opcode = 0x0509,
    .flags = COUPON_READ | COMMAND_STOREFRONT,
    .route = ROUTE_KEYED,
    .keys = {.first = 2, .last = 2},
    PARAMS(page_params),
    .run = page_of_structs,
};

static void reply_covering(struct call *call, const struct offers *offers, struct bytes product)
{
    const struct coverage *coverages = offers->extra;
    size_t start = call->reply->out->size;
    size_t count = 0;
    for (uint32_t i = 0; i < offers->count && reply_pace(call->reply, i); i++) {
        if (!coverage_has(call->view, &coverages[i], product))
            continue;
        struct name_copy name;
        reply_text(call->reply, offers_name(call->view, &offers->each[i], &name));
        count++;
    }
    reply_list_at(call->reply, start, count);
}

static hotshelf_status coupons_for(struct call *call)
{
    const struct request *request = call->request;
    struct bytes store = request->args[STORE].text;
    struct offers offers;
    hotshelf_status status = offers_find(call, store, UNSET, sizeof(struct coverage), &offers);
    if (status)
        return status;
    status = coupon_check_pairs(call, offers.count, "coupons", "products", FOR_PAIRS_MAX);
    if (status) {
        offers_free(&offers);
        return status;
    }
    struct coverage *coverages = offers.extra;
    for (uint32_t i = 0; i < offers.count && reply_pace(call->reply, i); i++) {
        const struct coupon_summary *summary = offers.each[i].summary;
        if (summary->left > 0)
            coverages[i] = offers_coverage(call->view, summary, store);
    }
    reply_list(call->reply, request->item_count);
    for (size_t i = 0; i < request->item_count && !call->view->lapped &&
                       reply_pace_rows(call->reply, i, offers.count);
         i++)
        reply_covering(call, &offers, request_item(request, i, 0).text);
    offers_free(&offers);
    return HOTSHELF_OK;
}

static const struct param product_column[] = {
    {.name = "product", .type = PARAM_NAME, .help = "A product's name."},
};

static const struct param for_params[] = {
    [STORE] = {.name = "store", .type = PARAM_NAME, .help = "The store that sells the products."},
    {.keyword = "PRODUCTS",
     .type = PARAM_LIST,
     .min = 1,
     COLUMNS(product_column),
     .help = "The products to look up. The reply has a list of coupons for each."},
};

const struct command coupon_for = {
    .name = "COUPON.FOR",
    .opcode = 0x050a,
    .flags = COUPON_READ | COMMAND_STOREFRONT,
    .route = ROUTE_CATALOG,
    PARAMS(for_params),
    .run = coupons_for,
    .help = "Replies, for each product in a store, the live coupons with stock that cover it.",
    .example = "COUPON.FOR south PRODUCTS milk cheese",
};
