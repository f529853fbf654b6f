/* COUPON.PUT and PUTREFUND. */
#include "engine/command/fixed_binder.h"
#include "engine/domains/coupon/commands/coupon_handlers.h"
#include "engine/domains/coupon/model/grant_facts.h"
#include "engine/domains/coupon/model/long_wallets.h"
#include "engine/domains/coupon/model/put_facts.h"
#include "engine/domains/coupon/model/wallet_facts.h"
#include "engine/domains/coupon/sharding/borrowing.h"
#include "engine/domains/coupon/tasks/wallet_sweep.h"

#include <inttypes.h>

enum {
    USER = 1,
    GRANT,
    STATE,
    CLAIMED,
    EXPIRES,
    ORDER,
    ENDED,
    ID,
    UNTIL,
    UPDATE,
    CHECK,
    FORGOTTEN
};

#define TIME .name = "time", .type = PARAM_TIME, .fallback = UNSET

static const struct param put_params[] = {
    COUPON_PARAM,
    [USER] = {.name = "user", .type = PARAM_NAME, .help = "The user who has the grant."},
    [GRANT] = {.keyword = "GRANT",
               .name = "id",
               .type = PARAM_INTEGER,
               .min = 1,
               .max = INT64_MAX,
               .help = "The grant's id in the other system, which it keeps.",
               .if_omitted = "a new id"},
    [STATE] = {.keyword = "STATE",
               .type = PARAM_CHOICE,
               .choices = grant_real_state_words,
               .help = "A ready grant whose expiry has passed is stored as expired.",
               .if_omitted = "ready"},
    [CLAIMED] = {.keyword = "CLAIMED",
                 TIME,
                 .help = "When it was claimed. It counts towards the daily limits of that day.",
                 .if_omitted = "ENDED, or else now"},
    [EXPIRES] = {.keyword = "EXPIRES",
                 TIME,
                 .or_dash = true,
                 .help = "When it expires. - means never.",
                 .if_omitted = "as for a claim made at CLAIMED"},
    [ORDER] = {.keyword = "ORDER",
               .name = "order",
               .type = PARAM_NAME,
               .help = "The order that holds it or has used it.",
               .if_omitted = "none, so a used grant cannot be refunded"},
    [ENDED] = {.keyword = "ENDED",
               TIME,
               .help = "When it was used, expired or revoked. The coupon's KEEP runs from then.",
               .if_omitted = "now, or for an expired grant its expiry if that is earlier"},
    [ID] = {.keyword = "ID",
            .name = "request",
            .type = PARAM_NAME,
            .help = "The ID of its claim. A user gets one grant of the coupon for each ID.",
            .if_omitted = "none"},
    [UNTIL] = {.keyword = "UNTIL",
               TIME,
               .help = "When the hold lapses. A held grant needs this, and ORDER.",
               .if_omitted = "the grant is not held"},
    [UPDATE] = {.keyword = "UPDATE",
                .type = PARAM_FLAG,
                .help = "If the user has the grant already, brings it up to date where that undoes "
                        "nothing, and replies 2; or else leaves it as it is, and replies 3."},
    [CHECK] = {.keyword = "CHECK",
               .type = PARAM_FLAG,
               .help = "Changes nothing, and replies as the command would if there were stock."},
    [FORGOTTEN] = {.keyword = "FORGOTTEN",
                   .type = PARAM_FLAG,
                   .help =
                       "It has left its wallet, and how it ended is not known: it is only "
                       "counted, and its ids are remembered. This needs GRANT and STATE expired."},
};

FIXED_BINDER(put_params);

static hotshelf_status check_options(struct call *call)
{
    const struct request *request = call->request;
    const union arg *args = request->args;
    int64_t state = args[STATE].number;
    bool is_held = state == HOTSHELF_GRANT_HELD;
    if (request_has(request, UNTIL) != is_held || (is_held && !request_has(request, ORDER)))
        return REFUSE(call, HOTSHELF_INVALID,
                      "a held grant needs ORDER and UNTIL, and no other may have UNTIL");
    if (request_has(request, ORDER) && !is_held && state != HOTSHELF_GRANT_USED)
        return REFUSE(call, HOTSHELF_INVALID, "only a held or used grant may have an ORDER");
    if (request_has(request, ENDED) && state <= HOTSHELF_GRANT_HELD)
        return REFUSE(call, HOTSHELF_INVALID,
                      "only a used, expired or revoked grant may have ENDED");
    if (request_has(request, FORGOTTEN) &&
        (!request_has(request, GRANT) || state != HOTSHELF_GRANT_EXPIRED ||
         request_has(request, UPDATE)))
        return REFUSE(call, HOTSHELF_INVALID,
                      "FORGOTTEN needs GRANT and STATE expired, and no UPDATE");
    int64_t claimed_ms = request_has(request, CLAIMED) ? args[CLAIMED].number : 0;
    size_t later = state == HOTSHELF_GRANT_READY ? EXPIRES : ENDED;
    if (args[later].number < claimed_ms)
        return REFUSE(call, HOTSHELF_INVALID, "%s %" PRId64 " (%s) is before CLAIMED%s",
                      put_params[later].keyword, args[later].number,
                      date_text(args[later].number).text, time_hint(args[later].number));
    hotshelf_status status = coupon_check_past(call, "CLAIMED", claimed_ms);
    return status || !request_has(request, ENDED)
               ? status
               : coupon_check_past(call, "ENDED", args[ENDED].number);
}

/* What the request says, as it stands now: what was due before it came is no event. */
static struct grant_life read_life(const struct call *call, int64_t claimed_ms, int64_t expires_ms)
{
    const union arg *args = call->request->args;
    struct grant_life life = {args[STATE].number, expires_ms, 0, UNSET};
    int64_t ended_ms = args[ENDED].number;
    if (life.state == HOTSHELF_GRANT_HELD)
        life.order_ms = args[UNTIL].number;
    life = grant_advance(life, call->now_ms);
    if (life.state == HOTSHELF_GRANT_HELD)
        return life;
    if (ended_ms == UNSET)
        ended_ms = MAX(claimed_ms, life.state == HOTSHELF_GRANT_EXPIRED
                                       ? MIN(grant_ended_ms(&life), call->now_ms)
                                       : call->now_ms);
    life.order_ms = life.state == HOTSHELF_GRANT_USED ? ended_ms : 0;
    life.ended_ms = life.state >= HOTSHELF_GRANT_EXPIRED ? ended_ms : UNSET;
    return life;
}

static struct bytes order_for(const struct request *request, const struct grant_life *life)
{
    return !grant_is_taken(life)         ? (struct bytes){0}
           : request_has(request, ORDER) ? request->args[ORDER].text
                                         : BYTES("");
}

static struct grant_record read_record(const struct call *call, const struct coupon *coupon)
{
    const struct request *request = call->request;
    const union arg *args = request->args;
    const struct coupon_options *options = &coupon->options;
    struct grant_record record = {
        .coupon = coupon_name(coupon),
        .user = args[USER].text,
        .id = args[GRANT].number,
        .claimed_ms = request_has(request, CLAIMED) ? args[CLAIMED].number
                                                    : MIN(args[ENDED].number, call->now_ms),
    };
    int64_t expires_ms = request_has(request, EXPIRES) ? args[EXPIRES].number
                         : options->valid_ms == UNSET
                             ? options->end_ms
                             : time_after(record.claimed_ms, options->valid_ms);
    record.life = read_life(call, record.claimed_ms, expires_ms);
    record.order = order_for(request, &record.life);
    return record;
}

static hotshelf_status store(struct call *call, shm_ref ref, shm_ref wallet)
{
    const struct request *request = call->request;
    const struct coupon *coupon = view_peek(call->view, ref);
    struct bytes user = request->args[USER].text;
    const struct coupon_summary *summary = view_peek(call->view, coupon->summary);
    hotshelf_status limit = summary->left == 0
                                ? HOTSHELF_SOLD_OUT
                                : wallet_check_room(&call->writer->state, wallet, ref);
    if (limit)
        return limits_refuse(call, limit, coupon, user);
    if ((limit = coupon_prepare_to_import(call, coupon, 1)))
        return limit;
    struct grant_put fact = {
        .record = read_record(call, coupon),
        .request_id = request->args[ID].text,
        .is_new_id = !request_has(request, GRANT),
        .is_imported = request_has(request, GRANT) || request_has(request, ID),
        .is_end_unknown = request_has(request, FORGOTTEN),
        .found_coupon = ref,
        .found_wallet = wallet,
    };
    fact.is_forgotten =
        fact.is_end_unknown ||
        (fact.is_imported && grant_has_left(&fact.record.life, coupon, call->now_ms));
    hotshelf_status status = coupon_find_day_of(call, coupon, fact.record.claimed_ms,
                                                &fact.day.number, &fact.day.end_ms);
    if (!status && fact.is_new_id)
        status = coupon_next_id(call, wallet, &fact.record.id);
    return status ? status : writer_emit(call, HEAP_GROW, &grant_put, &fact);
}

/* Whether it remembers an order of that name: any, or only one that has refunded it. */
static bool has_had_order(const struct heap *heap, const struct grant *grant, struct bytes name,
                          bool refunded_only)
{
    const struct order *order;
    for (shm_ref ref = grant->orders; ref; ref = order->before) {
        order = heap_peek(heap, ref);
        if ((order->refunded || !refunded_only) &&
            (name.size == 0 || bytes_equal(text_at(order, sizeof *order), name)))
            return true;
    }
    return false;
}

/*
 * The request may come from an older file than the last, or after checkout has moved here. So it
 * may spend a grant, but never make one usable again that was spent, or undo what was done here.
 */
static bool may_update(const struct heap *heap, const struct grant *grant,
                       const struct grant_life *life, const struct grant_record *wanted)
{
    int64_t state = wanted->life.state;
    if (!grant_follows_expiry(life->state))
        return false;
    if (!grant_follows_expiry(state))
        return state == HOTSHELF_GRANT_REVOKED || !has_had_order(heap, grant, wanted->order, true);
    if (!grant->entry.is_imported || grant->entry.is_touched)
        return false;
    if (state == HOTSHELF_GRANT_HELD && has_had_order(heap, grant, wanted->order, false))
        return false;
    return life->state != HOTSHELF_GRANT_EXPIRED || state == HOTSHELF_GRANT_EXPIRED ||
           wanted->life.expires_ms > life->expires_ms;
}

/* Whether a change of expiry that it has yet to take in will touch it. */
static bool is_behind(const struct heap *heap, const struct grant *grant)
{
    const struct coupon *coupon = heap_peek(heap, grant->entry.coupon);
    return grant_changes_behind(&grant->entry, &coupon->expiry) > 0;
}

static enum put_outcome judge_update(struct call *call, const struct grant *known,
                                     struct grant_record *wanted)
{
    const struct request *request = call->request;
    struct heap *heap = &call->writer->state.heap;
    if (!grant_is_in_wallet(call, known))
        return PUT_KNOWN;
    struct grant_life life = grant_at(call->view, known, call->now_ms);
    struct grant grant = *known;
    grant.entry.is_touched |= is_behind(heap, known);
    bool keeps_expiry =
        !request_has(request, EXPIRES) || grant.entry.is_touched || !grant.entry.is_imported;
    *wanted = grant_record_stored(heap, request->args[USER].text, known);
    struct bytes order = grant_is_taken(&life) ? wanted->order : (struct bytes){0};
    wanted->life =
        read_life(call, wanted->claimed_ms,
                  request_has(request, EXPIRES) ? request->args[EXPIRES].number : life.expires_ms);
    wanted->order = order_for(request, &wanted->life);
    if (wanted->life.state == life.state && text_same(wanted->order, order) &&
        (wanted->life.expires_ms == life.expires_ms || !grant_follows_expiry(life.state)))
        return PUT_KNOWN;
    if (!may_update(heap, &grant, &life, wanted))
        return PUT_DIFFERS;
    if (keeps_expiry)
        wanted->life.expires_ms = life.expires_ms;
    return PUT_UPDATED;
}

static hotshelf_status update(struct call *call, shm_ref wallet, const struct grant_record *wanted)
{
    struct packed_list_cursor cursor;
    wallet_find(&cursor, &call->writer->state, wallet, wanted->id);
    hotshelf_status status = sweep_catch_up(call, wanted->user, &cursor.place, call->now_ms);
    return status ? status
                  : writer_emit(call, HEAP_GROW, &grant_changed,
                                &(struct grant_changed){*wanted, GRANT_UPDATED, &cursor.place});
}

/* What a wallet has of a dropped coupon is gone, even if the sweep has yet to remove it. */
static bool is_left_over(const struct call *call, const struct grant *grant)
{
    return ((const struct coupon *)view_peek(call->view, grant->entry.coupon))->dropped;
}

/* The grant that has the request's id or, failing that, its ID. */
static const struct grant *find_known(struct call *call, shm_ref ref, shm_ref wallet)
{
    const struct request *request = call->request;
    struct state *state = &call->writer->state;
    if (wallet && packed_list_entries(&state->heap, wallet) >= WALLET_LONG)
        reply_yield(call->reply); /* it may have to be walked, or indexed */
    struct packed_list_cursor cursor;
    const struct grant *by_id =
        request_has(request, GRANT) &&
                wallet_find(&cursor, state, wallet, request->args[GRANT].number)
            ? packed_list_peek(&state->heap, cursor.place)
            : NULL;
    if ((by_id && !is_left_over(call, by_id)) || !request_has(request, ID))
        return by_id;
    const struct grant *by_request =
        wallet_find_imported(call, state, wallet, ref, request->args[ID].text);
    return by_request ? by_request : by_id;
}

static hotshelf_status replace_left_over(struct call *call, shm_ref ref, int64_t id)
{
    struct bytes user = call->request->args[USER].text;
    hotshelf_status status =
        writer_emit(call, HEAP_GROW, &wallet_pruned, &(struct wallet_pruned){user, id, 1});
    return status ? status
                  : store(call, ref, index_find(call->view, &call->root->wallets.index, user));
}

static hotshelf_status put(struct call *call)
{
    const struct request *request = call->request;
    const struct coupon *coupon;
    hotshelf_status status = check_options(call);
    if (status || (status = coupon_require_own(call, &coupon)))
        return status;
    shm_ref ref = ((const struct coupon_summary *)view_peek(call->view, coupon->summary))->coupon;
    shm_ref wallet = index_find(call->view, &call->root->wallets.index, request->args[USER].text);
    const struct grant *known = find_known(call, ref, wallet);
    enum put_outcome outcome = known && !is_left_over(call, known) ? PUT_KNOWN : PUT_STORED;
    struct grant_record wanted;
    if (outcome == PUT_KNOWN && request_has(request, UPDATE)) {
        bool is_another = known->entry.coupon != ref ||
                          (request_has(request, GRANT) && known->id != request->args[GRANT].number);
        outcome = is_another ? PUT_DIFFERS : judge_update(call, known, &wanted);
    }
    if (outcome == PUT_STORED && !request_has(request, CHECK))
        status = known ? replace_left_over(call, ref, known->id) : store(call, ref, wallet);
    if (outcome == PUT_UPDATED && !request_has(request, CHECK))
        status = update(call, wallet, &wanted);
    reply_integer(call->reply, outcome);
    return status;
}

static void probe_put(struct probe *probe, struct view *view, const struct root *root)
{
    (void)view;
    probe_packed_list(probe, &root->wallets, probe->request->args[USER].text);
}

const struct command coupon_put = {
    .name = "COUPON.PUT",
    .opcode = 0x051c,
    .flags = COMMAND_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 2, .last = 2},
    PARAMS_WITH_BINDER(put_params),
    .run = WRITER_ONLY(put),
    .probe = WRITER_ONLY(probe_put),
    .help = "Moves a grant in from another system, with no event. Replies 1, or 0 if the user has "
            "it already.",
    .example = "COUPON.PUT dairy dee GRANT 9001 STATE used ORDER order-3",
};

enum { REFUND_USER, REFUND_GRANT, REFUND_ORDER, REFUND_TIME };

static const struct param refund_params[] = {
    [REFUND_USER] = {.name = "user", .type = PARAM_NAME, .help = "The user who has the grant."},
    [REFUND_GRANT] = {.name = "grant",
                      .type = PARAM_INTEGER,
                      .min = 1,
                      .max = INT64_MAX,
                      .help = "The grant's id."},
    [REFUND_ORDER] = {.name = "order", .type = PARAM_NAME, .help = "The order that refunded it."},
    [REFUND_TIME] = {.name = "time", .type = PARAM_TIME, .help = "When it did so."},
};

static hotshelf_status put_refund(struct call *call)
{
    const union arg *args = call->request->args;
    struct state *state = &call->writer->state;
    struct refund_put fact = {args[REFUND_USER].text, args[REFUND_ORDER].text,
                              args[REFUND_GRANT].number, args[REFUND_TIME].number};
    hotshelf_status status = coupon_check_past(call, "time", fact.time_ms);
    if (status)
        return status;
    struct packed_list_cursor cursor;
    const struct grant *grant = wallet_find(&cursor, state, wallet_of(state, fact.user), fact.id);
    bool has_left = grant && !grant_is_in_wallet(call, grant);
    if (!grant || (has_left && !grant->entry.is_imported) ||
        !coupon_is_visible(call->view, grant->entry.coupon,
                           rights_confined_to(call->request, RIGHT_ADMIN)))
        return REFUSE(call, HOTSHELF_NOT_FOUND, "user %s has no grant %" PRId64, QUOTE(fact.user),
                      fact.id);
    bool is_new = !has_left && !has_had_order(&state->heap, grant, fact.order, false);
    if (is_new && grant->orders &&
        ((const struct order *)view_peek(call->view, grant->orders))->refunds >= GRANT_REFUNDS_MAX)
        return REFUSE(call, HOTSHELF_TOO_LARGE, "a grant may be refunded %d times",
                      GRANT_REFUNDS_MAX);
    reply_integer(call->reply, is_new);
    return is_new ? writer_emit(call, HEAP_GROW, &refund_put, &fact) : HOTSHELF_OK;
}

const struct command coupon_put_refund = {
    .name = "COUPON.PUTREFUND",
    .opcode = 0x051e,
    .flags = COMMAND_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(refund_params),
    .run = WRITER_ONLY(put_refund),
    .help =
        "Notes that an order has refunded a grant, and so cannot take it again. Replies 1, or 0 "
        "if the grant knows that order.",
    .example = "COUPON.PUTREFUND dee 9001 order-2 2025-03-01T09:00:00Z",
};
