/* COUPON.CLAIM and COUPON.WALLET. */
#include "engine/coupon/handlers.h"
#include "engine/writer.h"

#include <inttypes.h>

#define GRANT_FIELDS 7
#define STATE_ALL 4

const char *const grant_state_words[] = {"ready", "held", "used", "expired", "all", NULL};

static hotshelf_grant_state state_of(const struct grant *grant, int64_t now_ms)
{
    return now_ms >= grant->expires_ms ? HOTSHELF_GRANT_EXPIRED : HOTSHELF_GRANT_READY;
}

static bool has_left(const struct grant *grant, const struct coupon *coupon, int64_t now_ms)
{
    return now_ms >= time_after(grant->expires_ms, coupon->terms.keep_ms);
}

static void reply_grant(struct call *call, const struct grant *grant, struct bytes coupon,
                        struct bytes user, size_t more_fields)
{
    struct reply *reply = call->reply;
    reply_map(reply, GRANT_FIELDS + more_fields);
    reply_field_integer(reply, "id", grant->id);
    reply_field_text(reply, "coupon", coupon);
    reply_field_text(reply, "user", user);
    reply_field_word(reply, "state", grant_state_words[state_of(grant, call->now_ms)]);
    reply_field_integer(reply, "claimed", grant->claimed_ms);
    reply_field_integer(reply, "expires", grant->expires_ms);
    reply_field_word(reply, "order", NULL);
}

enum { CLAIM_COUPON, CLAIM_USER, CLAIM_ID };

static const struct param claim_params[] = {
    [CLAIM_COUPON] = {.name = "coupon", .type = PARAM_NAME},
    [CLAIM_USER] = {.name = "user", .type = PARAM_NAME},
    [CLAIM_ID] = {"ID", "request", PARAM_NAME},
};

/* The grant that an earlier try of this request got, if it is still in the wallet. */
static const struct grant *find_repeat(struct call *call, const struct coupon_claimed *claim)
{
    const struct heap *heap = &call->writer->state.heap;
    struct shelf_cursor cursor;
    shelf_open(&cursor, call->view, &call->root->wallets, claim->user);
    for (const struct grant *grant; (grant = shelf_next(&cursor));)
        if (grant->entry.type == WALLET_GRANT &&
            bytes_equal(grant_request_id(grant), claim->request_id) &&
            !has_left(grant, heap_peek(heap, grant->coupon), call->now_ms))
            return shelf_peek(heap, cursor.place);
    return NULL;
}

static hotshelf_status check_limits(struct call *call, const struct coupon *coupon,
                                    const struct coupon_claimed *claim)
{
    const struct coupon_terms *terms = &coupon->terms;
    struct shelf_cursor cursor;
    shelf_open(&cursor, call->view, &call->root->wallets, claim->user);
    const struct tally *tally = wallet_find_tally(&cursor, coupon);

    if (terms->start_ms != UNSET && call->now_ms < terms->start_ms)
        return REFUSE(call, HOTSHELF_NOT_STARTED, "coupon %s starts at %" PRId64,
                      QUOTE(claim->coupon), terms->start_ms);
    if (call->now_ms >= terms->end_ms)
        return REFUSE(call, HOTSHELF_ENDED, "coupon %s ended at %" PRId64, QUOTE(claim->coupon),
                      terms->end_ms);
    if (tally && tally->claims >= terms->per_user)
        return REFUSE(call, HOTSHELF_USER_LIMIT, "user %s has had the %" PRId64 " of %s allowed",
                      QUOTE(claim->user), terms->per_user, QUOTE(claim->coupon));
    if (tally && tally->day == claim->day && tally->claims_that_day >= terms->per_day)
        return REFUSE(call, HOTSHELF_USER_DAY_LIMIT,
                      "user %s has had the %" PRId64 " of %s allowed today", QUOTE(claim->user),
                      terms->per_day, QUOTE(claim->coupon));
    if (coupon->issued >= terms->stock)
        return REFUSE(call, HOTSHELF_SOLD_OUT, "all %" PRId64 " of coupon %s are issued",
                      terms->stock, QUOTE(claim->coupon));
    if (coupon->day == claim->day && coupon->issued_that_day >= terms->day_stock)
        return REFUSE(call, HOTSHELF_DAY_SOLD_OUT, "today's %" PRId64 " of coupon %s are issued",
                      terms->day_stock, QUOTE(claim->coupon));
    if (cursor.entries + (tally ? 1 : 2) > WALLET_ENTRIES_MAX)
        return REFUSE(call, HOTSHELF_TOO_LARGE,
                      "the wallet of %s is full, at %d grants and coupons", QUOTE(claim->user),
                      WALLET_ENTRIES_MAX);
    return HOTSHELF_OK;
}

static hotshelf_status find_day(struct call *call, const struct coupon *coupon, int64_t *day)
{
    struct bytes zone = text_at(heap_peek(&call->writer->state.heap, coupon->zone), 0);
    if (!zones_day(&call->writer->zones, zone, call->now_ms, day))
        return REFUSE(call, HOTSHELF_INVALID, "the coupon's zone %s is missing from tzdata",
                      QUOTE(zone));
    /* Where clocks go back across midnight, yesterday must not come again with a new allowance. */
    if (coupon->issued > 0)
        *day = MAX(*day, coupon->day);
    return HOTSHELF_OK;
}

static hotshelf_status claim(struct call *call)
{
    const union arg *args = call->request->args;
    shm_ref ref = coupon_require(call);
    if (!ref)
        return HOTSHELF_NOT_FOUND;
    const struct coupon *coupon = heap_peek(&call->writer->state.heap, ref);
    const struct coupon_terms *terms = &coupon->terms;
    struct coupon_claimed fact = {
        .coupon = args[CLAIM_COUPON].text,
        .user = args[CLAIM_USER].text,
        .request_id = args[CLAIM_ID].text,
        .id = call->root->last_grant + 1,
        .expires_ms =
            terms->valid_ms == UNSET ? terms->end_ms : time_after(call->now_ms, terms->valid_ms),
    };

    const struct grant *repeat = fact.request_id.data ? find_repeat(call, &fact) : NULL;
    if (repeat && repeat->coupon != ref)
        return REFUSE(call, HOTSHELF_CONFLICT, "user %s has used ID %s for another coupon",
                      QUOTE(fact.user), QUOTE(fact.request_id));
    if (repeat) {
        reply_grant(call, repeat, fact.coupon, fact.user, 0);
        return HOTSHELF_OK;
    }

    hotshelf_status status = find_day(call, coupon, &fact.day);
    if (!status)
        status = check_limits(call, coupon, &fact);
    if (!status)
        status = writer_emit(call, HEAP_GROW, &coupon_claimed, &fact);
    struct grant grant = {.id = fact.id, .claimed_ms = call->now_ms, .expires_ms = fact.expires_ms};
    if (!status)
        reply_grant(call, &grant, fact.coupon, fact.user, 0);
    return status;
}

static void prefetch_claim(struct probe *probe, struct view *view, const struct root *root)
{
    probe_shelf(probe, view, &root->wallets, probe->request->args[CLAIM_USER].text);
}

const struct command coupon_claim = {
    "COUPON.CLAIM",
    0x0503,
    COMMAND_WRITE,
    PARAMS(claim_params),
    claim,
    prefetch_claim,
    "Checks every limit and takes one from the stock, in one step. Replies the grant."};

enum { WALLET_USER, WALLET_STATE, WALLET_AFTER, WALLET_LIMIT };

static const struct param wallet_params[] = {
    [WALLET_USER] = {.name = "user", .type = PARAM_NAME},
    [WALLET_STATE] = {"STATE", .type = PARAM_CHOICE, .fallback = UNSET,
                      .choices = grant_state_words},
    [WALLET_AFTER] = {"AFTER", "grant", PARAM_INTEGER, .max = INT64_MAX},
    [WALLET_LIMIT] = {"LIMIT", "n", PARAM_INTEGER, .fallback = INT64_MAX, .max = INT64_MAX},
};

static bool is_wanted(hotshelf_grant_state state, int64_t wanted)
{
    return wanted == UNSET ? state <= HOTSHELF_GRANT_HELD : wanted == STATE_ALL || wanted == state;
}

static hotshelf_status wallet(struct call *call)
{
    const union arg *args = call->request->args;
    size_t start = call->reply->out->size;
    int64_t count = 0;
    struct shelf_cursor cursor;
    shelf_open(&cursor, call->view, &call->root->wallets, args[WALLET_USER].text);
    for (const struct grant *grant;
         count < args[WALLET_LIMIT].number && (grant = shelf_next(&cursor));) {
        if (grant->entry.type != WALLET_GRANT || grant->id <= args[WALLET_AFTER].number ||
            !is_wanted(state_of(grant, call->now_ms), args[WALLET_STATE].number))
            continue;
        struct coupon copy;
        const struct coupon *coupon = view_fetch(call->view, grant->coupon, sizeof copy, &copy);
        if (has_left(grant, coupon, call->now_ms))
            continue;
        struct name_copy name;
        reply_grant(call, grant, text_fetch_name(call->view, grant->coupon, sizeof copy, &name),
                    args[WALLET_USER].text, COUPON_OFFER_FIELDS);
        coupon_reply_offer(call, coupon);
        count++;
    }
    reply_list_at(call->reply, start, (size_t)count);
    return HOTSHELF_OK;
}

static void prefetch_wallet(struct probe *probe, struct view *view, const struct root *root)
{
    probe_shelf(probe, view, &root->wallets, probe->request->args[WALLET_USER].text);
}

const struct command coupon_wallet = {
    "COUPON.WALLET",
    0x0504,
    COMMAND_READ | COMMAND_TIMED,
    PARAMS(wallet_params),
    wallet,
    prefetch_wallet,
    "Replies a user's grants, oldest first: by default the ready and held ones."};
