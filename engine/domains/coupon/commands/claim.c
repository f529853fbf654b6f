/* COUPON.CLAIM and COUPON.GIVE. */
#include "engine/command/fixed_binder.h"
#include "engine/domains/coupon/commands/coupon_handlers.h"
#include "engine/domains/coupon/model/blocks.h"
#include "engine/domains/coupon/model/coupon_reply.h"
#include "engine/domains/coupon/model/grant_facts.h"
#include "engine/domains/coupon/model/long_wallets.h"
#include "engine/domains/coupon/sharding/borrowing.h"
#include "engine/domains/coupon/tasks/coupon_private.h"

struct claim {
    const struct coupon *coupon;
    const struct coupon_summary *summary;
    struct coupon_claimed fact;
    const struct grant *repeat; /* the grant from an earlier try with this ID */
    int64_t to_come;            /* how many more users the request has */
};

static hotshelf_status open_claim(struct call *call, struct claim *claim, struct bytes request_id)
{
    hotshelf_status status = coupon_require_own(call, &claim->coupon);
    if (status)
        return status;
    claim->to_come = 0;
    claim->summary = view_peek(call->view, claim->coupon->summary);
    const struct coupon_options *options = &claim->coupon->options;
    claim->fact = (struct coupon_claimed){
        .coupon = coupon_name(claim->coupon),
        .found_coupon = claim->summary->coupon,
        .request_id = request_id,
        .expires_ms = options->valid_ms == UNSET ? options->end_ms
                                                 : time_after(call->now_ms, options->valid_ms),
    };
    return HOTSHELF_OK;
}

/* False if a wallet of so many entries cannot be at a limit, which saves reading a long one. */
static bool may_be_limited(struct call *call, const struct coupon *coupon, uint32_t entries)
{
    int64_t limit = MIN(coupon->options.per_user, coupon->options.per_day);
    if (limit <= entries)
        return true;
    const struct coupon_counts *counts = view_peek(call->view, coupon->counts);
    return limit <= entries + counts->departed - MIN(counts->uncounted, 0);
}

/* As decide(), for a wallet that has an index. */
static hotshelf_status decide_by_index(struct call *call, struct claim *claim,
                                       struct wallet_index *index, uint32_t entries)
{
    struct bytes request_id = claim->fact.request_id;
    const struct coupon_summary *summary = claim->summary;
    if (request_id.data &&
        (claim->repeat = wallet_index_repeated(index, call, summary->coupon, request_id, false)))
        return HOTSHELF_OK;
    hotshelf_status limit = limits_of_time(summary, call->now_ms);
    if (!limit)
        limit = limits_of_count(summary, wallet_index_claims(index, summary), call->now_ms);
    if (limit || entries < WALLET_ENTRIES_MAX)
        return limit;
    struct wallet_usage usage = {summary->coupon};
    wallet_index_count_usage(index, &usage);
    return limits_of_wallet(&usage);
}

/* Returns the limit that refuses the fact's user, with no message. Sets `repeat` for a retry. */
static hotshelf_status decide(struct call *call, struct claim *claim)
{
    struct bytes request_id = claim->fact.request_id;
    const struct coupon_summary *summary = claim->summary;
    struct claims claims = {0};
    struct packed_list_cursor cursor;
    if (blocks_bar(call, claim->fact.user))
        return HOTSHELF_BLOCKED;
    claim->fact.found_wallet = index_find(call->view, &call->root->wallets.index, claim->fact.user);
    packed_list_open_at(&cursor, call->view, claim->fact.found_wallet);
    bool must_read = request_id.data || may_be_limited(call, claim->coupon, cursor.entries);
    claim->repeat = NULL;
    if (cursor.entries >= WALLET_LONG && (must_read || cursor.entries >= WALLET_ENTRIES_MAX)) {
        reply_yield(call->reply); /* it may have to be walked, or indexed */
        struct wallet_index *index =
            long_wallets_use(&call->writer->state, claim->fact.found_wallet);
        if (index)
            return decide_by_index(call, claim, index, cursor.entries);
    }
    for (const struct grant *grant; must_read && (grant = packed_list_next(&cursor));) {
        if (grant->entry.coupon != summary->coupon)
            continue;
        if (request_id.data && grant_is_repeated(call, grant, request_id, false)) {
            claim->repeat = grant;
            return HOTSHELF_OK;
        }
        limits_count(summary, &grant->entry, &claims);
    }
    hotshelf_status limit = limits_of_time(summary, call->now_ms);
    if (limit || (limit = limits_of_count(summary, claims, call->now_ms)) ||
        cursor.entries < WALLET_ENTRIES_MAX)
        return limit;
    struct wallet_usage usage = {summary->coupon};
    limits_count_usages(call->view, claim->fact.found_wallet, &usage, 1);
    return limits_of_wallet(&usage);
}

static hotshelf_status issue(struct call *call, struct claim *claim)
{
    hotshelf_status status = coupon_prepare_to_issue(call, claim->coupon, 1, claim->to_come);
    if (!status)
        status = coupon_next_id(call, claim->fact.found_wallet, &claim->fact.id);
    if (!status)
        status = coupon_find_day(call, claim->coupon, &claim->fact.day, &claim->fact.day_end_ms);
    if (!status)
        status = writer_emit(call, HEAP_GROW, &coupon_claimed, &claim->fact);
    /* In a cluster, only the catalog's shard can tell. */
    if (!status && claim->coupon->issued == claim->coupon->options.stock && !call->root->shard) {
        struct coupon_record_copies copies;
        struct coupon_record record =
            coupon_record_fetch(call->view, claim->summary->coupon, &copies);
        writer_add(call, &coupon_sold_out, &record);
    }
    return status;
}

static struct grant_record record_of_repeat(struct call *call, const struct claim *claim)
{
    struct grant_record record =
        grant_record_stored(&call->writer->state.heap, claim->fact.user, claim->repeat);
    record.life = grant_at(call->view, claim->repeat, call->now_ms);
    record.order = grant_is_taken(&record.life) ? record.order : (struct bytes){0};
    return record;
}

enum { CLAIM_USER = 1, CLAIM_ID };

static const struct param claim_params[] = {
    COUPON_PARAM,
    [CLAIM_USER] = {.name = "user", .type = PARAM_NAME, .help = "The user who gets the grant."},
    [CLAIM_ID] = {.keyword = "ID",
                  .name = "request",
                  .type = PARAM_NAME,
                  .help = "Makes a retry safe: while the user's wallet has a grant of this coupon "
                          "from this ID, that is the reply.",
                  .if_omitted = "every call is a new claim"},
};

FIXED_BINDER(claim_params);

static hotshelf_status take_one(struct call *call, struct claim *claim)
{
    if (claim->summary->is_push)
        return REFUSE(call, HOTSHELF_NOPERM,
                      "coupon %s has AUDIENCE push, so only COUPON.GIVE issues it",
                      QUOTE(claim->fact.coupon));
    hotshelf_status limit = decide(call, claim);
    if (limit)
        return limits_refuse(call, limit, claim->coupon, claim->fact.user);
    return claim->repeat ? HOTSHELF_OK : issue(call, claim);
}

static hotshelf_status claim_one(struct call *call)
{
    const union arg *args = call->request->args;
    struct claim claim;
    hotshelf_status status = open_claim(call, &claim, args[CLAIM_ID].text);
    if (status)
        return status;
    claim.fact.user = args[CLAIM_USER].text;
    status = take_one(call, &claim);
    coupon_count_claim(call, claim.coupon, status, !status && claim.repeat);
    if (status)
        return status;
    struct grant_record record = claim.repeat ? record_of_repeat(call, &claim)
                                              : grant_record_claimed(&claim.fact, call->now_ms);
    grant_record_reply(call->reply, &record, 0);
    return HOTSHELF_OK;
}

static void probe_claim(struct probe *probe, struct view *view, const struct root *root)
{
    (void)view;
    probe_packed_list(probe, &root->wallets, probe->request->args[CLAIM_USER].text);
}

const struct command coupon_claim = {
    .name = "COUPON.CLAIM",
    .opcode = 0x0503,
    .flags = COMMAND_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 2, .last = 2},
    PARAMS_WITH_BINDER(claim_params),
    .run = WRITER_ONLY(claim_one),
    .probe = WRITER_ONLY(probe_claim),
    .help = "Checks every limit and takes one from the stock, in one step. Replies the grant.",
    .example = "COUPON.CLAIM dairy ann ID tap-81",
};

enum { GIVE_ID = 1, GIVE_USERS };

static const struct param user_column[] = {
    {.name = "user",
     .type = PARAM_NAME,
     .help = "One who is listed twice claims twice, unless there is an ID."},
};

static const struct param give_params[] = {
    COUPON_PARAM,
    [GIVE_ID] = {.keyword = "ID",
                 .name = "request",
                 .type = PARAM_NAME,
                 .help = "Makes a retry safe: a user who has a grant of this coupon from this ID "
                         "gets no other.",
                 .if_omitted = "every call makes new claims"},
    [GIVE_USERS] = {.keyword = "USERS",
                    .type = PARAM_LIST,
                    .min = 1,
                    COLUMNS(user_column),
                    .help = "The users who get a grant, up to 10,000."},
};

static void prefetch_users(struct call *call, size_t first)
{
    struct probe probes[PROBES_MAX];
    size_t count = MIN(call->request->item_count - first, PROBES_MAX);
    for (size_t i = 0; i < count; i++) {
        probe_clear(&probes[i]);
        probe_packed_list(&probes[i], &call->root->wallets,
                          request_item(call->request, first + i, 0).text);
    }
    probe_run(call->view, probes, count);
}

static hotshelf_status give_one(struct call *call, struct claim *claim)
{
    hotshelf_status limit = decide(call, claim);
    hotshelf_status status = limit || claim->repeat ? HOTSHELF_OK : issue(call, claim);
    coupon_count_claim(call, claim->coupon, limit ? limit : status, !limit && claim->repeat);
    reply_map(call->reply, 3);
    reply_field_text(call->reply, "user", claim->fact.user);
    reply_field_word(call->reply, "status", limits_word(limit));
    reply_word(call->reply, "grant");
    if (limit)
        reply_null(call->reply);
    else
        reply_integer(call->reply, claim->repeat ? claim->repeat->id : claim->fact.id);
    return status;
}

static hotshelf_status give(struct call *call)
{
    const struct request *request = call->request;
    struct claim claim;
    hotshelf_status status = open_claim(call, &claim, request->args[GIVE_ID].text);
    claim.fact.given = 1;
    reply_list(call->reply, request->item_count);
    for (size_t i = 0; i < request->item_count && !status; i++) {
        reply_pace(call->reply, i);
        if (i % PROBES_MAX == 0)
            prefetch_users(call, i);
        claim.fact.user = request_item(request, i, 0).text;
        claim.to_come = (int64_t)(request->item_count - i - 1);
        status = give_one(call, &claim);
    }
    return status;
}

const struct command coupon_give = {
    .name = "COUPON.GIVE",
    .opcode = 0x0505,
    .flags = COMMAND_WRITE | COMMAND_MANY,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = -1, .after = "USERS"},
    PARAMS(give_params),
    .run = WRITER_ONLY(give),
    .help = "Claims a coupon for each of many users, and replies how each fared.",
    .example = "COUPON.GIVE dairy ID welcome-back USERS bob cy",
};
