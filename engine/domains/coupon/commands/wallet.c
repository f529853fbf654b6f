/* COUPON.WALLET. */
#include "engine/domains/coupon/commands/coupon_handlers.h"
#include "engine/domains/coupon/model/blocks.h"
#include "engine/domains/coupon/model/coupon_reply.h"
#include "engine/domains/coupon/model/grant_reply.h"

#include <stdlib.h>

#define STATE_ALL (HOTSHELF_GRANT_REVOKED + 1)

enum { WALLET_USER, WALLET_STATE, WALLET_AFTER, WALLET_LIMIT, WALLET_CHECKOUT };

enum checkout { USABLE, PAUSED, BLOCKED };

static const char *const checkout_words[] = {"usable", "paused", "blocked", NULL};

static const struct param wallet_params[] = {
    [WALLET_USER] = {.name = "user", .type = PARAM_NAME, .help = "The user whose grants to list."},
    [WALLET_STATE] = {.keyword = "STATE",
                      .type = PARAM_CHOICE,
                      .fallback = UNSET,
                      .choices = grant_state_words,
                      .help = "Lists only the grants in this state.",
                      .if_omitted = "ready and held"},
    [WALLET_AFTER] = {.keyword = "AFTER",
                      .name = "grant",
                      .type = PARAM_INTEGER,
                      .max = INT64_MAX,
                      .help = "For paging: the last grant id of the page before.",
                      .if_omitted = "from the oldest"},
    [WALLET_LIMIT] = {.keyword = "LIMIT",
                      .name = "n",
                      .type = PARAM_INTEGER,
                      .fallback = INT64_MAX,
                      .max = INT64_MAX,
                      .help = "The most grants to reply.",
                      .if_omitted = "no limit"},
    [WALLET_CHECKOUT] = {.keyword = "CHECKOUT",
                         .type = PARAM_CHOICE,
                         .fallback = UNSET,
                         .choices = checkout_words,
                         .help =
                             "Lists only ready grants: those that a new order can take, or those "
                             "that it cannot because of PAUSE ALL or a block of the user.",
                         .if_omitted = "no such filter"},
};

static bool is_wanted(int64_t state, int64_t wanted)
{
    return wanted == UNSET ? state <= HOTSHELF_GRANT_HELD : wanted == STATE_ALL || wanted == state;
}

/* What keeps a new order from taking a ready grant. */
static enum checkout checkout_of(const struct coupon *coupon, bool is_blocked)
{
    return is_blocked ? BLOCKED : coupon->pause == COUPON_ALL_PAUSED ? PAUSED : USABLE;
}

static bool reply_if_wanted(struct call *call, const struct grant *grant, bool is_blocked)
{
    const union arg *args = call->request->args;
    struct view *view = call->view;
    struct grant_life life = grant_at(view, grant, call->now_ms);
    if (!is_wanted(life.state, args[WALLET_STATE].number))
        return false;
    struct coupon copy;
    const struct coupon *coupon = view_fetch(view, grant->entry.coupon, sizeof copy, &copy);
    if (grant_has_left(&life, coupon, call->now_ms))
        return false;
    if (args[WALLET_CHECKOUT].number != UNSET &&
        (life.state != HOTSHELF_GRANT_READY ||
         checkout_of(coupon, is_blocked) != args[WALLET_CHECKOUT].number))
        return false;
    struct name_copy name;
    struct name_copy order;
    struct text_copy data;
    struct grant_record record = grant_record_begin(args[WALLET_USER].text, grant, life);
    record.coupon = text_fetch_name(view, grant->entry.coupon, sizeof copy, &name);
    if (grant_is_taken(&life))
        record.order = grant_fetch_order(view, grant, &order);
    grant_record_reply(call->reply, &record, COUPON_OFFER_FIELDS);
    coupon_record_reply_offer(call->reply, &coupon->options, text_fetch(view, coupon->data, &data));
    return true;
}

/* Copies the grants that the tenant may see, without their IDs. */
static size_t gather(struct call *call, struct packed_list_cursor *cursor, struct grant *grants)
{
    struct bytes tenant = rights_confined_to(call->request, RIGHT_STOREFRONT | RIGHT_CHECKOUT);
    size_t count = 0;
    size_t passed = 0;
    for (const struct grant *grant;
         reply_pace(call->reply, passed++) && (grant = packed_list_next(cursor));)
        if (grant->entry.state != WALLET_CLAIM_COUNTS &&
            coupon_is_visible(call->view, grant->entry.coupon, tenant))
            grants[count++] = *grant;
    return count;
}

/*
 * Keeps those that come after AFTER's grant. If that is gone, it was not imported, and so the
 * grants that were not imported either tell by their ids where it stood.
 */
static size_t keep_later(struct grant *grants, size_t count, int64_t after_id)
{
    struct grant last = {0};
    for (size_t i = 0; i < count && last.id != after_id; i++)
        if (grants[i].id == after_id ||
            (!grants[i].entry.is_imported && grants[i].id < after_id && grants[i].id > last.id))
            last = grants[i];
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (grant_compare(&grants[i], &last) > 0)
            grants[kept++] = grants[i];
    return kept;
}

static hotshelf_status wallet(struct call *call)
{
    const union arg *args = call->request->args;
    struct packed_list_cursor cursor;
    packed_list_open(&cursor, call->view, &call->root->wallets, args[WALLET_USER].text);
    struct grant few[32];
    struct grant *grants =
        cursor.entries <= COUNT_OF(few) ? few : malloc(cursor.entries * sizeof *grants);
    if (!grants)
        return REFUSE(call, HOTSHELF_OOM, "there is no memory to sort the wallet in");
    size_t found = gather(call, &cursor, grants);
    if (args[WALLET_AFTER].number > 0)
        found = keep_later(grants, found, args[WALLET_AFTER].number);
    grant_sort(grants, found, sizeof *grants, call->reply);
    size_t start = call->reply->out->size;
    bool is_blocked =
        args[WALLET_CHECKOUT].number != UNSET && blocks_bar(call, args[WALLET_USER].text);
    int64_t count = 0;
    for (size_t i = 0; i < found && count < args[WALLET_LIMIT].number && reply_pace(call->reply, i);
         i++)
        count += grants[i].entry.state != WALLET_FORGOTTEN &&
                 reply_if_wanted(call, &grants[i], is_blocked);
    reply_list_at(call->reply, start, (size_t)count);
    if (grants != few)
        free(grants);
    return HOTSHELF_OK;
}

const struct command coupon_wallet = {
    .name = "COUPON.WALLET",
    .opcode = 0x0504,
    .flags = COUPON_READ | COMMAND_CHECKOUT | COMMAND_STOREFRONT,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(wallet_params),
    .run = wallet,
    .probe = wallet_probe,
    .help = "Replies a user's grants, oldest first: by default the ready and held ones.",
    .example = "COUPON.WALLET ann",
};
