/* COUPON.PUTCOUNT. */
#include "engine/domains/coupon/commands/coupon_handlers.h"
#include "engine/domains/coupon/model/long_wallets.h"
#include "engine/domains/coupon/model/put_facts.h"
#include "engine/domains/coupon/sharding/borrowing.h"

#include <inttypes.h>

#define SHARDED_USED_MAX (INT64_MAX / 512) /* well within ESCROW_SHARE */

enum { CLAIMS = 1, USER, DAY, DAY_CLAIMS, USED };

#define COUNT .name = "n", .type = PARAM_INTEGER, .max = COUPON_NUMBER_MAX

static const struct param count_params[] = {
    COUPON_PARAM,
    [CLAIMS] = {COUNT,
                .help = "How many claims there have been, including the grants that are here."},
    [USER] = {.keyword = "USER",
              .name = "user",
              .type = PARAM_NAME,
              .help = "The user who made them, and whose limits count them.",
              .if_omitted = "they are all users' claims, and count only towards the stock"},
    [DAY] = {.keyword = "DAY",
             .name = "time",
             .type = PARAM_TIME,
             .help = "A time in the day of the latest claims.",
             .if_omitted = "none of them was made today"},
    [DAY_CLAIMS] = {COUNT, .follows = true, .help = "How many of them were made on that day."},
    [USED] = {.keyword = "USED",
              COUNT,
              .help = "Without USER: how many of all the claims were used.",
              .if_omitted = "0"},
};

static hotshelf_status check_options(struct call *call)
{
    const union arg *args = call->request->args;
    if (request_has(call->request, USER) && request_has(call->request, USED))
        return REFUSE(call, HOTSHELF_INVALID, "USED is for a coupon's totals, not for a USER");
    if (call->root->shard && args[USED].number > SHARDED_USED_MAX)
        return REFUSE(call, HOTSHELF_TOO_LARGE, "in a sharded cluster, USED may be %" PRId64,
                      SHARDED_USED_MAX);
    if (MAX(args[DAY_CLAIMS].number, args[USED].number) > args[CLAIMS].number)
        return REFUSE(call, HOTSHELF_INVALID,
                      "DAY and USED cannot count more than the %" PRId64 " claims",
                      args[CLAIMS].number);
    if (request_has(call->request, USER) && args[CLAIMS].number > UINT48_MAX / 2)
        return REFUSE(call, HOTSHELF_TOO_LARGE, "a user may have made %" PRId64 " claims",
                      UINT48_MAX / 2);
    return coupon_check_past(call, "DAY", args[DAY].number);
}

/* The totals go by the shards' reports, which only for a paused coupon come to rest. */
static hotshelf_status check_shard(struct call *call, const struct coupon *coupon)
{
    return !call->root->shard || request_has(call->request, USER) ||
                   (shard_owns_catalog(&call->writer->state) && coupon->pause && coupon->escrow)
               ? HOTSHELF_OK
               : REFUSE(call, HOTSHELF_INVALID,
                        "in a sharded cluster it needs USER, or the catalog's shard and a paused "
                        "coupon; lower the coupon's STOCK instead");
}

/* What the totals have beyond the coupon's own counts here. On a lone node, that is nothing. */
struct elsewhere {
    int64_t claims, used, that_day;
};

static struct elsewhere count_elsewhere(struct call *call, const struct coupon *coupon)
{
    const struct state *state = &call->writer->state;
    if (!coupon->escrow || request_has(call->request, USER))
        return (struct elsewhere){0};
    struct ledger_row others = escrow_sum_reports(call->view, coupon, shard_of(state)->number);
    struct grant_totals carried = escrow_of(&state->heap, coupon)->carried;
    return (struct elsewhere){others.own.issued - carried.issued, others.own.used - carried.used,
                              others.day_end_ms > call->request->args[DAY].number ? others.that_day
                                                                                  : 0};
}

/* Claims of unknown end on other shards cannot be marked from here, so only the total is raised. */
static hotshelf_status raise_used(struct call *call, const struct coupon *coupon)
{
    const struct coupon_counts *counts = view_peek(call->view, coupon->counts);
    int64_t lacking =
        call->request->args[USED].number - counts->used - count_elsewhere(call, coupon).used;
    if (!coupon->escrow || !request_has(call->request, USED) || lacking <= 0)
        return HOTSHELF_OK;
    struct state *state = &call->writer->state;
    struct escrow_changed fact = {coupon_name(coupon), *escrow_of(&state->heap, coupon), UNSET};
    fact.state.carried.used -= lacking;
    escrow_note_counts(state, coupon);
    return writer_emit(call, HEAP_FREE, &escrow_changed, &fact);
}

/* Fills in what the request has beyond what is known. */
static hotshelf_status find_lacking(struct call *call, const struct coupon *coupon,
                                    struct claims known, struct claims_put *fact)
{
    const union arg *args = call->request->args;
    struct elsewhere elsewhere = count_elsewhere(call, coupon);
    fact->claims = MAX(args[CLAIMS].number - known.all - elsewhere.claims, 0);
    hotshelf_status status =
        coupon_find_day_of(call, coupon, args[DAY].number, &fact->day.number, &fact->day.end_ms);
    bool is_new_day = fact->day.end_ms != UNSET;
    int64_t lacking =
        args[DAY_CLAIMS].number - elsewhere.that_day - (is_new_day ? 0 : known.that_day);
    fact->claims_that_day = fact->day.number == UNSET ? 0 : MIN(MAX(lacking, 0), fact->claims);
    if (fact->claims_that_day == 0)
        fact->day = (struct put_day){UNSET, UNSET};
    const struct coupon_counts *counts = view_peek(call->view, coupon->counts);
    fact->used = MIN(MAX(args[USED].number - counts->used - elsewhere.used, 0),
                     counts->of_unknown_end + fact->claims);
    return status;
}

static hotshelf_status check_room(struct call *call, const struct coupon *coupon, shm_ref wallet,
                                  const struct claims_put *fact)
{
    struct state *state = &call->writer->state;
    const struct coupon_summary *summary = view_peek(call->view, coupon->summary);
    shm_ref ref = summary->coupon;
    int64_t left = summary->left;
    if (fact->claims > left)
        return REFUSE(call, HOTSHELF_SOLD_OUT,
                      "that is %" PRId64 " more claims of coupon %s, of which %" PRId64 " are left",
                      fact->claims, QUOTE(fact->coupon), left);
    hotshelf_status limit = wallet_check_room(state, wallet, ref);
    return limit && !wallet_find_claim_counts(state, wallet, ref).part
               ? limits_refuse(call, limit, coupon, fact->user)
               : coupon_prepare_to_import(call, coupon, fact->claims);
}

static hotshelf_status put_count(struct call *call)
{
    const struct coupon *coupon;
    hotshelf_status status = check_options(call);
    if (status || (status = coupon_require_own(call, &coupon)) ||
        (status = check_shard(call, coupon)))
        return status;
    struct state *state = &call->writer->state;
    struct claims_put fact = {coupon_name(coupon), call->request->args[USER].text};
    shm_ref wallet = fact.user.data ? wallet_of(state, fact.user) : 0;
    struct claims known =
        fact.user.data ? wallet_count_claims(state, wallet, view_peek(call->view, coupon->summary))
                       : (struct claims){coupon->issued, coupon->today.issued};
    if ((status = find_lacking(call, coupon, known, &fact)))
        return status;
    if (fact.user.data && !coupon_needs_claim_counts(coupon))
        fact.claims = 0;
    reply_integer(call->reply, fact.claims);
    if (fact.claims == 0 && fact.used == 0)
        return raise_used(call, coupon);
    if ((status = check_room(call, coupon, wallet, &fact)) ||
        (status = writer_emit(call, HEAP_GROW, &claims_put, &fact)))
        return status;
    return raise_used(call, coupon);
}

const struct command coupon_put_count = {
    .name = "COUPON.PUTCOUNT",
    .opcode = 0x051d,
    .flags = COMMAND_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1, .after = "USER"},
    PARAMS(count_params),
    .run = WRITER_ONLY(put_count),
    .help =
        "Raises a count of claims to cover grants that another system has forgotten. Replies how "
        "many claims that added.",
    .example = "COUPON.PUTCOUNT dairy 2 USER dee",
};
