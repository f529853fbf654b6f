/* The reads that only an export runs. They are not in the command table. */
#include "engine/domains/coupon/commands/coupon_handlers.h"
#include "engine/domains/coupon/model/escrow.h"
#include "engine/domains/coupon/model/grant_reply.h"

#include <stdlib.h>

/* An export's data no longer changes, so these reads may keep pointers into it. */
struct entry {
    const struct grant *grant; /* or claim counts */
    const struct coupon *coupon;
    bool is_shown;
};

static int compare_by_time(const void *left, const void *right)
{
    const struct entry *a = left;
    const struct entry *b = right;
    return a->is_shown && b->is_shown ? grant_compare(a->grant, b->grant)
                                      : b->is_shown - a->is_shown;
}

static int compare_by_coupon(const void *left, const void *right)
{
    const struct coupon *a = ((const struct entry *)left)->coupon;
    const struct coupon *b = ((const struct entry *)right)->coupon;
    return bytes_compare(coupon_name(a), coupon_name(b));
}

static void reply_grant(struct call *call, const struct entry *entry)
{
    const struct grant *grant = entry->grant;
    struct grant_life life = grant_at(call->view, grant, call->now_ms);
    struct grant_record record = grant_record_begin(call->request->args[0].text, grant, life);
    struct name_copy order;
    record.coupon = coupon_name(entry->coupon);
    if (grant_is_taken(&life))
        record.order = grant_fetch_order(call->view, grant, &order);
    struct bytes request_id = grant_request_id(grant);
    grant_record_reply(call->reply, &record, 3);
    reply_field_text(call->reply, "request", request_id.size > 0 ? request_id : (struct bytes){0});
    reply_field_integer(call->reply, "held_until",
                        life.state == HOTSHELF_GRANT_HELD ? life.order_ms : UNSET);
    reply_field_integer(call->reply, "claims", 1);
}

/* Begins a map of what COUPON.PUTCOUNT takes, to which the caller adds `more_fields`. */
static void reply_counts(struct call *call, const struct coupon *coupon, struct claims claims,
                         size_t more_fields)
{
    bool has_today = claims.that_day > 0 && limits_is_same_day(coupon->today.end_ms, call->now_ms);
    reply_map(call->reply, 4 + more_fields);
    reply_field_text(call->reply, "coupon", coupon_name(coupon));
    reply_field_integer(call->reply, "claims", claims.all);
    reply_field_integer(call->reply, "claimed", has_today ? call->now_ms : UNSET);
    reply_field_integer(call->reply, "claims_that_day", has_today ? claims.that_day : UNSET);
}

/* Replies a row for each coupon of which the limits count more than is shown, and how many. */
static size_t reply_forgotten(struct call *call, struct entry *entries, size_t count)
{
    qsort(entries, count, sizeof *entries, compare_by_coupon);
    size_t rows = 0;
    for (size_t i = 0; i < count;) {
        const struct coupon *coupon = entries[i].coupon;
        struct claims claims = {0};
        bool has_forgotten = false;
        for (; i < count && entries[i].coupon == coupon; i++) {
            limits_count(view_peek(call->view, coupon->summary), &entries[i].grant->entry, &claims);
            has_forgotten |= !entries[i].is_shown;
        }
        if (!has_forgotten || coupon->retired)
            continue;
        reply_counts(call, coupon, claims, 2);
        reply_field_text(call->reply, "user", call->request->args[0].text);
        reply_field_word(call->reply, "state", "forgotten");
        rows++;
    }
    return rows;
}

static hotshelf_status export_wallet(struct call *call)
{
    INVARIANT(!call->view->concurrent);
    struct packed_list_cursor cursor;
    packed_list_open(&cursor, call->view, &call->root->wallets, call->request->args[0].text);
    if (!shard_shows(call->view, call->root, call->request->args[0].text))
        packed_list_open_at(&cursor, call->view, 0);
    struct entry *entries = malloc(1 + cursor.entries * sizeof *entries);
    if (!entries)
        return REFUSE(call, HOTSHELF_OOM, "there is no memory to sort the wallet in");
    size_t count = 0;
    for (const struct grant *grant; (grant = packed_list_next(&cursor));) {
        entries[count] = (struct entry){grant, view_peek(call->view, grant->entry.coupon),
                                        grant_is_in_wallet(call, grant)};
        count += !entries[count].coupon->dropped;
    }
    qsort(entries, count, sizeof *entries, compare_by_time);
    size_t start = call->reply->out->size;
    size_t rows = 0;
    for (; rows < count && entries[rows].is_shown; rows++)
        reply_grant(call, &entries[rows]);
    if (rows < count)
        rows += reply_forgotten(call, entries, count);
    reply_list_at(call->reply, start, rows);
    free(entries);
    return HOTSHELF_OK;
}

static const struct param user_params[] = {{.name = "user", .type = PARAM_NAME}};

const struct command coupon_export_wallet = {
    .name = "export grants",
    .flags = COMMAND_READ,
    PARAMS(user_params),
    .run = export_wallet,
};

static hotshelf_status export_totals(struct call *call)
{
    INVARIANT(!call->view->concurrent);
    shm_ref ref;
    hotshelf_status status = coupon_require(call, (struct bytes){0}, &ref);
    if (status)
        return status;
    const struct coupon *coupon = view_peek(call->view, ref);
    struct grant_totals totals = coupon_totals(call->view, coupon);
    const struct escrow_state *escrow = view_peek(call->view, coupon->escrow);
    bool has_others = coupon->escrow && escrow->others_day_end_ms == coupon->today.end_ms;
    int64_t today = coupon->today.issued + (has_others ? escrow->others_today : 0);
    reply_counts(call, coupon, (struct claims){totals.issued, today}, 3);
    reply_field_word(call->reply, "user", "*");
    reply_field_word(call->reply, "state", "overall");
    reply_field_integer(call->reply, "claims_used", totals.used);
    return HOTSHELF_OK;
}

static const struct param coupon_params[] = {COUPON_PARAM};

const struct command coupon_export_totals = {
    .name = "export grants",
    .flags = COMMAND_READ,
    PARAMS(coupon_params),
    .run = export_totals,
};

static hotshelf_status export_issued(struct call *call)
{
    INVARIANT(!call->view->concurrent);
    shm_ref ref;
    hotshelf_status status = coupon_require(call, (struct bytes){0}, &ref);
    if (status)
        return status;
    const struct coupon *coupon = view_peek(call->view, ref);
    const struct shard_state *shard = view_peek(call->view, call->root->shard);
    static const struct escrow unopened;
    const struct escrow *escrow =
        coupon->escrow ? view_peek(call->view, coupon->escrow) : &unopened;
    const struct ledger_row *rows = view_peek(call->view, escrow->ledger);
    reply_map(call->reply, 2);
    reply_field_integer(call->reply, "born", escrow->state.born);
    reply_word(call->reply, "issued");
    reply_list(call->reply, SHARDS_MAX);
    for (uint32_t number = 0; number < SHARDS_MAX; number++)
        reply_integer(call->reply, number == shard->number ? escrow_spent(&escrow->state, coupon)
                                   : number < escrow->rows ? rows[number].own.issued
                                                           : 0);
    return HOTSHELF_OK;
}

const struct command coupon_export_issued = {
    .name = "export coupons",
    .flags = COMMAND_READ,
    PARAMS(coupon_params),
    .run = export_issued,
};
