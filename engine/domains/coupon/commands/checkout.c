/* COUPON.HOLD, USE, RELEASE, REFUND and REVOKE. */
#include "engine/domains/coupon/commands/stacking.h"
#include "engine/domains/coupon/model/blocks.h"
#include "engine/domains/coupon/model/grant_facts.h"
#include "engine/domains/coupon/model/long_wallets.h"
#include "engine/domains/coupon/tasks/wallet_sweep.h"

#include <inttypes.h>
#include <stdlib.h>

#define CHECKOUT_FLAGS (COMMAND_WRITE | COMMAND_MANY | COMMAND_CHECKOUT)
#define HOLD_DEFAULT_MS (15 * 60 * SECOND_MS)

enum { USER, ORDER, HOLD_FOR };

/* A grant that the request names, with its deadlines caught up. */
struct checkout_grant {
    const struct grant *grant;
    const struct coupon *coupon;
    struct grant_changed fact; /* which starts as the grant is */
    bool is_ours;              /* it is held or used by the request's order, if that has one */
    bool is_changed;           /* by this request; a deadline that has passed does not count */
};

/* Refuses, or changes the subject, or does neither. */
typedef hotshelf_status checkout_rule(struct call *call, struct checkout_grant *subject);

static hotshelf_status change(struct call *call, struct checkout_grant *subject,
                              enum grant_cause cause, hotshelf_grant_state state, int64_t order_ms)
{
    struct grant_changed *fact = &subject->fact;
    /* Only a ready grant needs memory for its order, so a checkout that has begun can end. */
    enum heap_need need =
        fact->record.life.state == HOTSHELF_GRANT_READY ? HEAP_CHECKOUT : HEAP_UPKEEP;
    subject->is_changed = true;
    fact->cause = cause;
    fact->record.order = call->request->args[ORDER].text;
    fact->record.life.state = state;
    fact->record.life.order_ms = order_ms;
    hotshelf_status status = writer_emit(call, need, &grant_changed, fact);
    if (!status)
        sweep_catch_up_in_step(call, fact->record.user, fact->place, call->now_ms);
    return status;
}

/*
 * Now, or 1 ms later just after a KEEP of zero has been raised. `departed_ms` is then the present,
 * and a grant that ended at that time would count as having left its wallet.
 */
static int64_t change_time_ms(const struct call *call, const struct checkout_grant *subject)
{
    return MAX(call->now_ms, subject->coupon->departed_ms + 1);
}

static hotshelf_status check_refunds(struct call *call, const struct checkout_grant *subject)
{
    const struct heap *heap = &call->writer->state.heap;
    struct bytes name = call->request->args[ORDER].text;
    int64_t id = subject->fact.record.id;
    const struct order *order;
    for (shm_ref ref = subject->grant->orders; ref; ref = order->before) {
        order = heap_peek(heap, ref);
        reply_pace(call->reply, order->refunds);
        if (order->refunded && bytes_equal(text_at(order, sizeof *order), name))
            return REFUSE(call, HOTSHELF_REFUNDED, "order %s has refunded grant %" PRId64,
                          QUOTE(name), id);
        if (order->refunds >= GRANT_REFUNDS_MAX)
            return REFUSE(call, HOTSHELF_TOO_LARGE,
                          "grant %" PRId64 " has been refunded %d times, which is the limit", id,
                          GRANT_REFUNDS_MAX);
    }
    return HOTSHELF_OK;
}

static hotshelf_status refuse_used(struct call *call, const struct grant_record *record)
{
    return record->order.size > 0
               ? REFUSE(call, HOTSHELF_USED, "grant %" PRId64 " was used by order %s", record->id,
                        QUOTE(record->order))
               : REFUSE(call, HOTSHELF_USED, "grant %" PRId64 " was used before it was imported",
                        record->id);
}

static hotshelf_status check_takeable(struct call *call, const struct checkout_grant *subject)
{
    const struct grant_record *record = &subject->fact.record;
    if (subject->is_ours)
        return HOTSHELF_OK;
    if (record->life.state == HOTSHELF_GRANT_HELD)
        return REFUSE(call, HOTSHELF_HELD,
                      "grant %" PRId64 " is held by order %s until %" PRId64 " (%s)", record->id,
                      QUOTE(record->order), record->life.order_ms,
                      date_text(record->life.order_ms).text);
    if (record->life.state == HOTSHELF_GRANT_USED)
        return refuse_used(call, record);
    if (record->life.state == HOTSHELF_GRANT_REVOKED)
        return REFUSE(call, HOTSHELF_REVOKED, "grant %" PRId64 " was revoked at %" PRId64 " (%s)",
                      record->id, record->life.ended_ms, date_text(record->life.ended_ms).text);
    if (record->life.state == HOTSHELF_GRANT_EXPIRED)
        return REFUSE(call, HOTSHELF_EXPIRED, "grant %" PRId64 " expired at %" PRId64 " (%s)",
                      record->id, record->life.expires_ms, date_text(record->life.expires_ms).text);
    if (subject->coupon->pause == COUPON_ALL_PAUSED)
        return REFUSE(call, HOTSHELF_PAUSED, "grant %" PRId64 " is of coupon %s, which is paused",
                      record->id, QUOTE(record->coupon));
    return check_refunds(call, subject);
}

static hotshelf_status hold_one(struct call *call, struct checkout_grant *subject)
{
    const struct grant_life *life = &subject->fact.record.life;
    int64_t until_ms = time_after(call->now_ms, call->request->args[HOLD_FOR].number);
    hotshelf_status status = check_takeable(call, subject);
    if (status || life->state == HOTSHELF_GRANT_USED ||
        (subject->is_ours && life->order_ms == until_ms))
        return status;
    return change(call, subject, subject->is_ours ? GRANT_RENEWED : GRANT_HELD, HOTSHELF_GRANT_HELD,
                  until_ms);
}

static hotshelf_status use_one(struct call *call, struct checkout_grant *subject)
{
    hotshelf_status status = check_takeable(call, subject);
    if (status || subject->fact.record.life.state == HOTSHELF_GRANT_USED)
        return status;
    return change(call, subject, GRANT_USED, HOTSHELF_GRANT_USED, change_time_ms(call, subject));
}

static hotshelf_status release_one(struct call *call, struct checkout_grant *subject)
{
    if (!subject->is_ours || subject->fact.record.life.state != HOTSHELF_GRANT_HELD)
        return HOTSHELF_OK;
    return change(call, subject, GRANT_RELEASED, HOTSHELF_GRANT_READY,
                  change_time_ms(call, subject));
}

static hotshelf_status refund_one(struct call *call, struct checkout_grant *subject)
{
    if (!subject->is_ours || subject->fact.record.life.state != HOTSHELF_GRANT_USED ||
        subject->coupon->options.on_refund == COUPON_KEEP)
        return HOTSHELF_OK;
    return change(call, subject, GRANT_REFUNDED, HOTSHELF_GRANT_READY,
                  change_time_ms(call, subject));
}

static hotshelf_status revoke_one(struct call *call, struct checkout_grant *subject)
{
    struct grant_changed *fact = &subject->fact;
    if (fact->record.life.state == HOTSHELF_GRANT_USED)
        return refuse_used(call, &fact->record);
    if (fact->record.life.state > HOTSHELF_GRANT_HELD)
        return HOTSHELF_OK;
    fact->cause = GRANT_REVOKED;
    fact->record.life.state = HOTSHELF_GRANT_REVOKED;
    fact->record.life.ended_ms = change_time_ms(call, subject);
    return writer_emit(call, HEAP_UPKEEP, &grant_changed, fact);
}

static int compare_ids(const void *left, const void *right)
{
    int64_t a = ((const struct named_grant *)left)->id;
    int64_t b = ((const struct named_grant *)right)->id;
    return (a > b) - (a < b);
}

/* Gives a place to each of them that the cursor comes to, until all have one. */
static void find_by_walking(struct call *call, struct packed_list_cursor *cursor,
                            struct named_grant *named, size_t count)
{
    size_t found = 0;
    size_t passed = 0;
    for (const struct grant *grant; found < count && (grant = packed_list_next(cursor));) {
        reply_pace(call->reply, passed++);
        if (grant->entry.state == WALLET_CLAIM_COUNTS || grant->id < named[0].id ||
            grant->id > named[count - 1].id)
            continue;
        struct named_grant *match =
            bsearch(&(struct named_grant){grant->id}, named, count, sizeof *named, compare_ids);
        if (match)
            match->place = cursor->place;
        found += match != NULL;
    }
}

/* Sorts them by id, and finds them. Checkout moves no entry. */
static void find_all(struct call *call, struct named_grant *named)
{
    const struct request *request = call->request;
    for (size_t i = 0; i < request->item_count; i++)
        named[i] = (struct named_grant){request_item(request, i, 0).number};
    qsort(named, request->item_count, sizeof *named, compare_ids);
    struct state *state = &call->writer->state;
    shm_ref wallet = wallet_of(state, request->args[USER].text);
    struct packed_list_cursor cursor;
    packed_list_open_at(&cursor, call->view, wallet);
    /* The index leads to a part, which is then walked, so for many grants one pass is cheaper. */
    const struct wallet_index *index = cursor.entries >= WALLET_LONG * request->item_count
                                           ? long_wallets_use(state, wallet)
                                           : NULL;
    if (!index)
        find_by_walking(call, &cursor, named, request->item_count);
    for (size_t i = 0; index && i < request->item_count; i++)
        if (wallet_index_find(index, &cursor, named[i].id))
            named[i].place = cursor.place;
}

static bool is_in_wallet(struct call *call, const struct named_grant *named)
{
    return named->place.part &&
           grant_is_in_wallet(call, packed_list_peek(&call->writer->state.heap, named->place));
}

/* A grant that has left its wallet leaves no id behind, so any id that was issued may be one. */
static hotshelf_status refuse_unknown(struct call *call, int64_t id)
{
    bool may_have_left = id > 0 && id <= call->root->last_grant;
    return REFUSE(call, HOTSHELF_NOT_FOUND, "user %s has no grant %" PRId64 "%s",
                  QUOTE(call->request->args[USER].text), id,
                  may_have_left ? "; if it has ended, it may have been forgotten because "
                                  "its coupon's KEEP has passed (see COUPON.INFO)"
                                : "");
}

static hotshelf_status run_one(struct call *call, checkout_rule *rule,
                               const struct named_grant *named)
{
    struct heap *heap = &call->writer->state.heap;
    struct bytes user = call->request->args[USER].text;
    hotshelf_status status = sweep_catch_up(call, user, &named->place, call->now_ms);
    if (status)
        return status;
    const struct grant *grant = packed_list_peek(heap, named->place);
    struct checkout_grant subject = {
        .grant = grant,
        .coupon = heap_peek(heap, grant->entry.coupon),
        .fact = {grant_record_stored(heap, user, grant), .place = &named->place}};
    subject.is_ours = rule != revoke_one &&
                      bytes_equal(subject.fact.record.order, call->request->args[ORDER].text);
    status = rule(call, &subject);
    struct grant_record record = grant_record_stored(heap, user, grant);
    /* These two pass over a grant that is not the order's, where HOLD and USE would refuse. */
    bool tells_change = rule == release_one || rule == refund_one;
    grant_record_reply(call->reply, &record, tells_change);
    if (tells_change)
        reply_field_integer(call->reply, "changed", subject.is_changed);
    return status;
}

/* Checkout is for all coupons, but only a coupon's owner may revoke its grants. */
static hotshelf_status check_owners(struct call *call, const struct named_grant *all)
{
    struct bytes tenant = rights_confined_to(call->request, RIGHT_ADMIN);
    for (size_t i = 0; tenant.data && i < call->request->item_count; i++) {
        const struct grant *grant = packed_list_peek(&call->writer->state.heap, all[i].place);
        if (!coupon_is_of(call->view, grant->entry.coupon, tenant))
            return REFUSE(call, HOTSHELF_NOPERM, "grant %" PRId64 " is not of a coupon of %s",
                          all[i].id, QUOTE(tenant));
    }
    return HOTSHELF_OK;
}

/* What has to hold of the list as a whole. */
static hotshelf_status check_all(struct call *call, checkout_rule *rule,
                                 const struct named_grant *all)
{
    const struct request *request = call->request;
    struct bytes user = request->args[USER].text;
    bool takes = rule == hold_one || rule == use_one;
    if (takes && blocks_bar(call, user))
        return blocks_refuse(call, user);
    for (size_t i = 1; i < request->item_count; i++)
        if (all[i].id == all[i - 1].id)
            return REFUSE(call, HOTSHELF_INVALID, "grant %" PRId64 " is given twice", all[i].id);
    for (size_t i = 0; i < request->item_count; i++)
        if (!is_in_wallet(call, &all[i]))
            return refuse_unknown(call, all[i].id);
    if (takes)
        return stacking_check(call, user, request->args[ORDER].text, all, request->item_count);
    return rule == revoke_one ? check_owners(call, all) : HOTSHELF_OK;
}

static hotshelf_status run_all(struct call *call, checkout_rule *rule)
{
    const struct request *request = call->request;
    struct named_grant *all = malloc(request->item_count * sizeof *all);
    if (!all)
        return REFUSE(call, HOTSHELF_OOM, "there is no memory to sort the list in");
    find_all(call, all);
    hotshelf_status status = check_all(call, rule, all);
    reply_list(call->reply, request->item_count);
    for (size_t i = 0; i < request->item_count && !status; i++) {
        reply_pace(call->reply, i);
        struct named_grant key = {request_item(request, i, 0).number};
        status =
            run_one(call, rule, bsearch(&key, all, request->item_count, sizeof *all, compare_ids));
    }
    free(all);
    return status;
}

#define USER_PARAM                                                                                 \
    [USER] = {.name = "user", .type = PARAM_NAME, .help = "The user who has the grants."}
#define ORDER_PARAM                                                                                \
    [ORDER] = {.name = "order",                                                                    \
               .type = PARAM_NAME,                                                                 \
               .help = "Your id for the order. Use the same one in each step and retry."}
#define GRANTS_PARAM                                                                               \
    .keyword = "GRANTS", .type = PARAM_LIST, .min = 1, COLUMNS(coupon_grant_column),               \
    .help = "The grants, each listed once."

static const struct param order_params[] = {USER_PARAM, ORDER_PARAM, {GRANTS_PARAM}};

static const struct param hold_params[] = {
    USER_PARAM,
    ORDER_PARAM,
    [HOLD_FOR] = {.keyword = "FOR",
                  .name = "duration",
                  .type = PARAM_DURATION,
                  .fallback = HOLD_DEFAULT_MS,
                  .min = 1,
                  .help = "How long until the hold lapses by itself.",
                  .if_omitted = "15m"},
    {GRANTS_PARAM},
};

static hotshelf_status hold(struct call *call)
{
    return run_all(call, hold_one);
}

const struct command coupon_hold = {
    .name = "COUPON.HOLD",
    .opcode = 0x050c,
    .flags = CHECKOUT_FLAGS,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(hold_params),
    .run = WRITER_ONLY(hold),
    .probe = WRITER_ONLY(wallet_probe),
    .help = "Keeps grants for an order, for a time: all of them or none.",
    .example = "COUPON.HOLD ann order-7 FOR 10m GRANTS 1",
};

static hotshelf_status use(struct call *call)
{
    return run_all(call, use_one);
}

const struct command coupon_use = {
    .name = "COUPON.USE",
    .opcode = 0x050d,
    .flags = CHECKOUT_FLAGS,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(order_params),
    .run = WRITER_ONLY(use),
    .probe = WRITER_ONLY(wallet_probe),
    .help = "Spends grants on an order: all of them or none.",
    .example = "COUPON.USE ann order-7 GRANTS 1",
};

static hotshelf_status release(struct call *call)
{
    return run_all(call, release_one);
}

const struct command coupon_release = {
    .name = "COUPON.RELEASE",
    .opcode = 0x050e,
    .flags = CHECKOUT_FLAGS,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(order_params),
    .run = WRITER_ONLY(release),
    .probe = WRITER_ONLY(wallet_probe),
    .help = "Ends an order's hold on grants. It never undoes a use.",
    .example = "COUPON.RELEASE ann order-7 GRANTS 1",
};

static hotshelf_status refund(struct call *call)
{
    return run_all(call, refund_one);
}

const struct command coupon_refund = {
    .name = "COUPON.REFUND",
    .opcode = 0x050f,
    .flags = CHECKOUT_FLAGS,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(order_params),
    .run = WRITER_ONLY(refund),
    .probe = WRITER_ONLY(wallet_probe),
    .help = "Undoes an order's use of grants. Stock never comes back.",
    .example = "COUPON.REFUND ann order-7 GRANTS 1",
};

static const struct param revoke_params[] = {USER_PARAM, {GRANTS_PARAM}};

static hotshelf_status revoke_grants(struct call *call)
{
    return run_all(call, revoke_one);
}

const struct command coupon_revoke = {
    .name = "COUPON.REVOKE",
    .opcode = 0x0517,
    .flags = COMMAND_WRITE | COMMAND_MANY,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(revoke_params),
    .run = WRITER_ONLY(revoke_grants),
    .probe = WRITER_ONLY(wallet_probe),
    .help = "Takes ready or held grants back for good: all of them or none.",
    .example = "COUPON.REVOKE bob GRANTS 2",
};
