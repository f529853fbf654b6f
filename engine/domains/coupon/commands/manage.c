/* COUPON.STOCK, PAUSE, RESUME, OWNER, EXPIRE and DROP. */
#include "engine/domains/coupon/commands/coupon_handlers.h"
#include "engine/domains/coupon/model/coupon_facts.h"
#include "engine/domains/coupon/model/coupon_rows.h"
#include "engine/domains/coupon/model/expiry_changes.h"
#include "engine/domains/coupon/sharding/lending.h"
#include "engine/domains/coupon/tasks/scope_builder.h"
#include "engine/tasks/future.h"

#include <inttypes.h>

enum { VALUE = 1 };

/* Only an owner takes memory: a mispriced coupon can be stopped however full memory is. */
static hotshelf_status adjust(struct call *call, struct coupon_adjusted fact)
{
    const struct coupon *coupon;
    hotshelf_status status = coupon_require_own(call, &coupon);
    if (status)
        return status;
    struct coupon_options options = coupon->options;
    options.stock = fact.stock;
    if (fact.stock != UNSET && (status = coupon_check_stock(call, coupon, &options)))
        return status;
    fact.coupon = coupon_name(coupon);
    if (fact.pause == COUPON_CLAIMS_PAUSED) /* a plain PAUSE does not undo PAUSE ALL */
        fact.pause = MAX(fact.pause, coupon->pause);
    status =
        writer_emit(call, fact.owner.data ? HEAP_AMEND : changes_least_need(&call->writer->state),
                    &coupon_adjusted, &fact);
    return status ? status : reply_ok(call->reply);
}

static const struct param stock_params[] = {
    COUPON_PARAM,
    [VALUE] = {.name = "n",
               .type = PARAM_INTEGER,
               .max = COUPON_NUMBER_MAX,
               .help = "The new total, including those already issued."},
};

static hotshelf_status set_stock(struct call *call)
{
    int64_t stock = call->request->args[VALUE].number;
    return adjust(call, (struct coupon_adjusted){.stock = stock, .pause = UNSET});
}

const struct command coupon_stock = {
    .name = "COUPON.STOCK",
    .opcode = 0x0510,
    .flags = COMMAND_WRITE,
    .is_audited = true,
    .route = ROUTE_CATALOG,
    PARAMS(stock_params),
    .run = WRITER_ONLY(set_stock),
    .help = "Sets a coupon's total stock, which DEFINE leaves alone from then on.",
    .example = "COUPON.STOCK dairy 5000",
};

static const struct param pause_params[] = {
    COUPON_PARAM,
    [VALUE] = {.keyword = "ALL",
               .type = PARAM_FLAG,
               .help =
                   "Also stops ready grants from being quoted, held or used, until COUPON.RESUME."},
};

static hotshelf_status pause_coupon(struct call *call)
{
    int64_t pause = request_has(call->request, VALUE) ? COUPON_ALL_PAUSED : COUPON_CLAIMS_PAUSED;
    return adjust(call, (struct coupon_adjusted){.stock = UNSET, .pause = pause});
}

const struct command coupon_pause = {
    .name = "COUPON.PAUSE",
    .opcode = 0x0511,
    .flags = COMMAND_WRITE,
    .is_audited = true,
    .is_emergency = true,
    .route = ROUTE_CATALOG,
    PARAMS(pause_params),
    .run = WRITER_ONLY(pause_coupon),
    .help = "Stops a coupon's claims and, with ALL, the use of its ready grants.",
    .example = "COUPON.PAUSE dairy ALL",
};

static const struct param coupon_alone[] = {COUPON_PARAM};

static hotshelf_status resume(struct call *call)
{
    return adjust(call, (struct coupon_adjusted){.stock = UNSET, .pause = COUPON_RUNNING});
}

const struct command coupon_resume = {
    .name = "COUPON.RESUME",
    .opcode = 0x0512,
    .flags = COMMAND_WRITE,
    .is_audited = true,
    .route = ROUTE_CATALOG,
    PARAMS(coupon_alone),
    .run = WRITER_ONLY(resume),
    .help = "Ends a coupon's pause.",
    .example = "COUPON.RESUME dairy",
};

static const struct param owner_params[] = {
    COUPON_PARAM,
    [VALUE] = {.name = "tenant", .type = PARAM_NAME, .help = "The tenant that is to own it."},
};

static hotshelf_status set_owner(struct call *call)
{
    struct bytes owner = call->request->args[VALUE].text;
    return adjust(call, (struct coupon_adjusted){.owner = owner, .stock = UNSET, .pause = UNSET});
}

const struct command coupon_owner = {
    .name = "COUPON.OWNER",
    .opcode = 0x0515,
    .flags = COMMAND_WRITE | COMMAND_ADMIN,
    .is_audited = true,
    .route = ROUTE_CATALOG,
    PARAMS(owner_params),
    .run = WRITER_ONLY(set_owner),
    .help = "Hands a coupon over to a tenant.",
    .example = "COUPON.OWNER dairy marketing",
};

static const struct param expire_params[] = {
    COUPON_PARAM,
    [VALUE] = {.name = "time",
               .type = PARAM_TIME,
               .help = "When they expire. With the present or a past time, they do so now."},
};

/* An EXEC cannot wait for room, as it may have taken all of it itself. */
static hotshelf_status await_room_to_expire(struct call *call, const struct coupon *coupon)
{
    if (call->request->wait)
        return future_await(call);
    return REFUSE(call, HOTSHELF_TRYAGAIN,
                  "%u changes to the expiry of %s have yet to reach every wallet",
                  EXPIRY_CHANGES_MAX, QUOTE(coupon_name(coupon)));
}

static hotshelf_status expire(struct call *call)
{
    const struct coupon *coupon;
    hotshelf_status status = coupon_require_own(call, &coupon);
    if (status)
        return status;
    if (!coupon->escrow && coupon_count_in_wallets(&call->writer->state.heap, coupon) == 0)
        return reply_ok(call->reply);
    if (coupon->expiry.pending == EXPIRY_CHANGES_MAX)
        return await_room_to_expire(call, coupon);
    struct expiry_changed fact = {coupon_name(coupon),
                                  {call->now_ms, call->request->args[VALUE].number,
                                   coupon_departed_ms(coupon, call->now_ms)}};
    status = writer_emit(call, HEAP_AMEND, &expiry_changed, &fact);
    return status ? status : reply_ok(call->reply);
}

const struct command coupon_expire = {
    .name = "COUPON.EXPIRE",
    .opcode = 0x0518,
    .flags = COMMAND_WRITE,
    .is_audited = true,
    .route = ROUTE_CATALOG,
    PARAMS(expire_params),
    .run = WRITER_ONLY(expire),
    .help = "Sets, at one instant, when a coupon's ready, held and expired grants expire.",
    .example = "COUPON.EXPIRE dairy 2030-01-01T00:00:00Z",
};

static hotshelf_status check_no_grants(struct call *call, const struct coupon *coupon)
{
    const struct coupon_counts *counts = view_peek(call->view, coupon->counts);
    if (coupon->expiry.pending > 0 && counts->departed < coupon->issued)
        return REFUSE(call, HOTSHELF_CONFLICT, "COUPON.EXPIRE is still changing the grants of %s",
                      QUOTE(coupon_name(coupon)));
    int64_t open = coupon->issued - counts->used - counts->expired;
    if (open > 0)
        return REFUSE(call, HOTSHELF_CONFLICT, "%" PRId64 " grants of %s are still ready or held",
                      open, QUOTE(coupon_name(coupon)));
    int64_t until_ms = counts->last_ended_ms + coupon->options.keep_ms;
    if (counts->departed < coupon->issued &&
        counts->last_ended_ms > coupon_departed_ms(coupon, call->now_ms))
        return REFUSE(call, HOTSHELF_CONFLICT, "wallets keep grants of %s until %" PRId64 " (%s)",
                      QUOTE(coupon_name(coupon)), until_ms, date_text(until_ms).text);
    if (counts->departed < coupon->issued && changes_await_copy(&call->writer->state))
        return REFUSE(call, HOTSHELF_CONFLICT,
                      "a mirror is making its first copy, and may still lack grants of %s",
                      QUOTE(coupon_name(coupon)));
    return HOTSHELF_OK;
}

/* Once no shard holds stock, the count can only be too high. */
static hotshelf_status check_no_grants_on_shards(struct call *call, const struct coupon *coupon)
{
    int64_t count = coupon_count_in_wallets(&call->writer->state.heap, coupon);
    if (count > 0)
        return REFUSE(call, HOTSHELF_CONFLICT, "wallets still have %" PRId64 " grants of %s", count,
                      QUOTE(coupon_name(coupon)));
    hotshelf_status status = lending_gather(call, coupon, NULL);
    const struct coupon_counts *counts = view_peek(call->view, coupon->counts);
    return status || counts->used + counts->expired == coupon->issued
               ? status
               : sharding_stall_for_move(call); /* a stale copy has one */
}

static hotshelf_status drop(struct call *call)
{
    const struct coupon *coupon;
    struct coupon_named fact = {call->request->args[COUPON].text};
    hotshelf_status status = coupon_require_own(call, &coupon);
    if (!status)
        status = coupon->escrow ? check_no_grants_on_shards(call, coupon)
                                : check_no_grants(call, coupon);
    if (!status)
        status = scope_builder_await(call, coupon);
    if (!status)
        status = writer_emit(call, HEAP_DELETE, &coupon_dropped, &fact);
    if (!status)
        status = scope_builder_remove_if_short(call, fact.coupon);
    return status ? status : reply_ok(call->reply);
}

const struct command coupon_drop = {
    .name = "COUPON.DROP",
    .opcode = 0x0513,
    .flags = COMMAND_WRITE | COMMAND_SAVEPOINT,
    .is_audited = true,
    .route = ROUTE_CATALOG,
    PARAMS(coupon_alone),
    .run = WRITER_ONLY(drop),
    .help = "Forgets a coupon, once no wallet has a grant of it.",
    .example = "COUPON.DROP dairy",
};
