#include "engine/domains/coupon/model/grant_record.h"

#include "engine/domains/coupon/commands/coupon_handlers.h"
#include "engine/domains/coupon/model/coupon_record.h"
#include "engine/domains/events/model/topics.h"

#define STATE_ALL 4

void wallet_reply_grant(struct reply *reply, const struct grant_record *record, size_t more_fields)
{
    static const struct reply_key keys[] = {
        REPLY_KEY("id"),      REPLY_KEY("coupon"),  REPLY_KEY("user"),  REPLY_KEY("state"),
        REPLY_KEY("claimed"), REPLY_KEY("expires"), REPLY_KEY("order"),
    };
    const hotshelf_value values[COUNT_OF(keys)] = {
        reply_integer_value(record->id),
        reply_text_value(record->coupon),
        reply_text_value(record->user),
        reply_text_value(bytes_of(grant_state_words[record->life.state])),
        reply_integer_value(record->claimed_ms),
        reply_integer_value(record->life.expires_ms),
        reply_text_value(record->order),
    };
    reply_record(reply, keys, values, COUNT_OF(keys), more_fields);
}

static struct grant_record record_of(struct bytes user, const struct grant *grant,
                                     struct grant_life life)
{
    return (struct grant_record){.user = user,
                                 .id = uint48_value(grant->id),
                                 .claimed_ms = uint48_value(grant->claimed),
                                 .life = life};
}

struct grant_record wallet_record(struct heap *heap, struct bytes user, const struct grant *grant)
{
    struct grant_record record = record_of(user, grant, grant_stored(&heap->latest, grant));
    record.coupon = coupon_name(heap_peek(heap, grant->entry.coupon));
    if (grant_is_taken(&record.life))
        record.order = text_at(heap_peek(heap, grant->orders), sizeof(struct order));
    return record;
}

struct grant_record wallet_claimed(const struct coupon_claimed *fact, int64_t time_ms)
{
    return (struct grant_record){.coupon = fact->coupon,
                                 .user = fact->user,
                                 .id = fact->id,
                                 .claimed_ms = time_ms,
                                 .life = {HOTSHELF_GRANT_READY, fact->expires_ms}};
}

static const char *claim_type(const void *fact)
{
    return ((const struct coupon_claimed *)fact)->given ? "coupon.given" : "coupon.claimed";
}

static void reply_claim(struct reply *reply, const void *fact, int64_t time_ms)
{
    struct grant_record record = wallet_claimed(fact, time_ms);
    wallet_reply_grant(reply, &record, 0);
}

/*
 * The owner of the coupon that now has this name, unless the grant was of an earlier one. Whoever
 * has had a grant of the present one still has that, or a tally.
 */
static struct bytes owner_of_grant(struct state *state, struct bytes name, struct bytes user,
                                   int64_t id)
{
    struct view *view = &state->heap.latest;
    shm_ref ref = coupon_find(view, state->root, name);
    struct packed_list_cursor cursor;
    packed_list_open(&cursor, view, &state->root->wallets, user);
    for (const struct grant *grant; ref && (grant = packed_list_next(&cursor));)
        if (grant->entry.coupon == ref &&
            (grant->entry.state == WALLET_TALLY || uint48_value(grant->id) <= id))
            return text_peek(&state->heap, ((const struct coupon *)view_peek(view, ref))->owner);
    return (struct bytes){0};
}

static struct bytes claim_owner(struct state *state, const void *fact)
{
    const struct coupon_claimed *claim = fact;
    return owner_of_grant(state, claim->coupon, claim->user, claim->id);
}

const struct event_form claim_event = {claim_type, reply_claim, claim_owner};

static const char *change_type(const void *fact)
{
    static const char *const types[GRANT_RENEWED + 1] = {
        [GRANT_HELD] = "coupon.held",         [GRANT_USED] = "coupon.used",
        [GRANT_RELEASED] = "coupon.released", [GRANT_REFUNDED] = "coupon.refunded",
        [GRANT_EXPIRED] = "coupon.expired",
    };
    return types[((const struct grant_changed *)fact)->cause];
}

static void reply_change(struct reply *reply, const void *fact, int64_t time_ms)
{
    (void)time_ms;
    struct grant_record record = ((const struct grant_changed *)fact)->record;
    /* One that is let go too late is never seen ready, though its expiry is a fact of its own. */
    if (record.life.state == HOTSHELF_GRANT_READY && record.life.expires_ms <= record.life.order_ms)
        record.life.state = HOTSHELF_GRANT_EXPIRED;
    wallet_reply_grant(reply, &record, 0);
}

static struct bytes change_owner(struct state *state, const void *fact)
{
    const struct grant_record *record = &((const struct grant_changed *)fact)->record;
    return owner_of_grant(state, record->coupon, record->user, record->id);
}

const struct event_form grant_event = {change_type, reply_change, change_owner};

enum { WALLET_USER, WALLET_STATE, WALLET_AFTER, WALLET_LIMIT };

static const struct param wallet_params[] = {
    [WALLET_USER] = {.name = "user", .type = PARAM_NAME},
    [WALLET_STATE] = {"STATE", .type = PARAM_CHOICE, .fallback = UNSET,
                      .choices = grant_state_words},
    [WALLET_AFTER] = {"AFTER", "grant", PARAM_INTEGER, .max = INT64_MAX},
    [WALLET_LIMIT] = {"LIMIT", "n", PARAM_INTEGER, .fallback = INT64_MAX, .max = INT64_MAX},
};

static bool is_wanted(int64_t state, int64_t wanted)
{
    return wanted == UNSET ? state <= HOTSHELF_GRANT_HELD : wanted == STATE_ALL || wanted == state;
}

static bool reply_if_wanted(struct call *call, const struct grant *grant)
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
    struct name_copy name;
    struct name_copy order;
    struct text_copy data;
    struct grant_record record = record_of(args[WALLET_USER].text, grant, life);
    record.coupon = text_fetch_name(view, grant->entry.coupon, sizeof copy, &name);
    if (grant_is_taken(&life))
        record.order = text_fetch_name(view, grant->orders, sizeof(struct order), &order);
    wallet_reply_grant(call->reply, &record, INFO_OFFER_FIELDS);
    info_reply_offer(call->reply, &coupon->terms, text_fetch(view, coupon->data, &data));
    return true;
}

static hotshelf_status wallet(struct call *call)
{
    const union arg *args = call->request->args;
    size_t start = call->reply->out->size;
    int64_t count = 0;
    struct bytes tenant = rights_confined_to(call->request, RIGHT_STOREFRONT | RIGHT_CHECKOUT);
    struct packed_list_cursor cursor;
    packed_list_open(&cursor, call->view, &call->root->wallets, args[WALLET_USER].text);
    for (const struct grant *grant;
         count < args[WALLET_LIMIT].number && (grant = packed_list_next(&cursor));)
        if (grant->entry.state != WALLET_TALLY &&
            uint48_value(grant->id) > args[WALLET_AFTER].number &&
            coupon_is_visible(call->view, grant->entry.coupon, tenant))
            count += reply_if_wanted(call, grant);
    reply_list_at(call->reply, start, (size_t)count);
    return HOTSHELF_OK;
}

void wallet_prefetch(struct probe *probe, struct view *view, const struct root *root)
{
    probe_packed_list(probe, view, &root->wallets, probe->request->args[0].text);
}

const struct command coupon_wallet = {
    .name = "COUPON.WALLET",
    .opcode = 0x0504,
    .flags = COUPON_READ | COMMAND_CHECKOUT | COMMAND_STOREFRONT,
    PARAMS(wallet_params),
    .run = wallet,
    .prefetch = wallet_prefetch,
    .help = "Replies a user's grants, oldest first: by default the ready and held ones.",
};
