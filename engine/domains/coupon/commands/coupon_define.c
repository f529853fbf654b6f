/* COUPON.DEFINE. */
#include "engine/domains/coupon/commands/coupon_handlers.h"
#include "engine/domains/coupon/model/coupon_facts.h"
#include "engine/domains/coupon/sharding/lending.h"
#include "engine/tasks/future.h"

#include <inttypes.h>

enum {
    STOCK = 1,
    AMOUNT,
    PERCENT,
    CAP,
    MINSPEND,
    TYPE,
    PERUSER,
    PERDAY,
    DAYSTOCK,
    ZONE,
    START,
    END,
    VALID,
    ONREFUND,
    PRIORITY,
    KEEP,
    DATA,
    AUDIENCE,
    STACK,
    CHECK
};

#define MONEY                                                                                      \
    .name = "money", .type = PARAM_INTEGER, .is_money = true, .fallback = UNSET,                   \
    .max = COUPON_NUMBER_MAX
#define LIMIT(usual)                                                                               \
    .name = "n", .type = PARAM_INTEGER, .fallback = (usual), .min = 1, .max = COUPON_NUMBER_MAX

static const struct param define_params[] = {
    COUPON_PARAM,
    [STOCK] =
        {.keyword = "STOCK",
         .name = "n",
         .type = PARAM_INTEGER,
         .required = true,
         .max = COUPON_NUMBER_MAX,
         .help =
             "How many grants may be issued in all. It is ignored once COUPON.STOCK has set that."},
    [AMOUNT] = {.keyword = "AMOUNT",
                MONEY,
                .help = "A fixed discount, in minor units.",
                .if_omitted = "PERCENT is needed instead"},
    [PERCENT] = {.keyword = "PERCENT",
                 .name = "p",
                 .type = PARAM_DECIMAL,
                 .help = "A discount in percent: above 0, at most 100, with up to two decimals.",
                 .if_omitted = "AMOUNT is needed instead"},
    [CAP] = {.keyword = "CAP",
             MONEY,
             .help = "With PERCENT, the largest discount, in minor units.",
             .if_omitted = "no cap"},
    [MINSPEND] = {.keyword = "MINSPEND",
                  MONEY,
                  .help = "What a cart's lines in scope must add up to, in minor units.",
                  .if_omitted = "no minimum"},
    [TYPE] =
        {.keyword = "TYPE",
         .type = PARAM_CHOICE,
         .choices = coupon_type_words,
         .help =
             "A shipping coupon comes off the shipping fee. COUPON.PRICE applies the types in the "
             "order product, store, redpacket, shipping.",
         .if_omitted = "store"},
    [PERUSER] = {.keyword = "PERUSER",
                 LIMIT(1),
                 .help = "How many one user may claim in all.",
                 .if_omitted = "1"},
    [PERDAY] = {.keyword = "PERDAY",
                LIMIT(UNSET),
                .help = "How many one user may claim in a calendar day.",
                .if_omitted = "no limit"},
    [DAYSTOCK] = {.keyword = "DAYSTOCK",
                  LIMIT(UNSET),
                  .help = "How many all users together may claim in a calendar day.",
                  .if_omitted = "no limit"},
    [ZONE] = {.keyword = "ZONE",
              .name = "zone",
              .type = PARAM_NAME,
              .help = "The IANA time zone of those days, such as Asia/Shanghai.",
              .if_omitted = "UTC"},
    [START] = {.keyword = "START",
               .name = "time",
               .type = PARAM_TIME,
               .fallback = UNSET,
               .help = "When claims begin.",
               .if_omitted = "at once"},
    [END] = {.keyword = "END",
             .name = "time",
             .type = PARAM_TIME,
             .fallback = UNSET,
             .help = "When claims end.",
             .if_omitted = "never"},
    [VALID] = {.keyword = "VALID",
               .name = "duration",
               .type = PARAM_DURATION,
               .fallback = UNSET,
               .min = 1,
               .help = "How long after its claim a grant expires.",
               .if_omitted = "grants expire at END, or else never"},
    [ONREFUND] = {.keyword = "ONREFUND",
                  .type = PARAM_CHOICE,
                  .choices = coupon_on_refund_words,
                  .help =
                      "Whether COUPON.REFUND makes a used grant ready again, or leaves it used.",
                  .if_omitted = "restore"},
    [PRIORITY] = {.keyword = "PRIORITY",
                  .name = "n",
                  .type = PARAM_INTEGER,
                  .min = INT32_MIN,
                  .max = INT32_MAX,
                  .help = "Coupons of higher priority come first on a store's page.",
                  .if_omitted = "0"},
    [KEEP] = {.keyword = "KEEP",
              .name = "duration",
              .type = PARAM_DURATION,
              .fallback = 30 * DAY_MS,
              .help = "How long a grant that has ended stays in its wallet. After that it cannot "
                      "be refunded.",
              .if_omitted = "30d for a new coupon, otherwise unchanged"},
    [DATA] = {.keyword = "DATA",
              .name = "bytes",
              .type = PARAM_TEXT,
              .max = TEXT_MAX,
              .help = "Up to 4 KiB of your own, which is replied with the coupon.",
              .if_omitted = "none"},
    [AUDIENCE] = {.keyword = "AUDIENCE",
                  .type = PARAM_CHOICE,
                  .choices = coupon_audience_words,
                  .help = "A push coupon is on no page and cannot be claimed, only given.",
                  .if_omitted = "public"},
    [STACK] = {.keyword = "STACK",
               .name = "group",
               .type = PARAM_NAME,
               .help = "An order may have only one grant of all the coupons in this group.",
               .if_omitted = "COUPON.PRICE takes the type as the group, and checkout has no rule"},
    [CHECK] = {.keyword = "CHECK",
               .type = PARAM_FLAG,
               .help = "Changes nothing, and only replies or refuses as the command would."},
};

static struct coupon_defined read_definition(const struct request *request)
{
    const union arg *args = request->args;
    return (struct coupon_defined){
        .coupon = args[COUPON].text,
        .zone = request_has(request, ZONE) ? args[ZONE].text : BYTES("UTC"),
        .data = args[DATA].text,
        .stack = args[STACK].text,
        .departed_ms = UNSET,
        .owner = request->tenant ? request->tenant->name : (struct bytes){0},
        .options = {.stock = args[STOCK].number,
                    .per_user = args[PERUSER].number,
                    .per_day = args[PERDAY].number,
                    .day_stock = args[DAYSTOCK].number,
                    .start_ms = args[START].number,
                    .end_ms = args[END].number,
                    .valid_ms = args[VALID].number,
                    .keep_ms = args[KEEP].number,
                    .type = args[TYPE].number,
                    .amount = args[AMOUNT].number,
                    .percent = UNSET,
                    .cap = args[CAP].number,
                    .min_spend = args[MINSPEND].number,
                    .on_refund = args[ONREFUND].number,
                    .priority = args[PRIORITY].number,
                    .audience = args[AUDIENCE].number},
    };
}

static hotshelf_status complete_definition(struct call *call, struct coupon_defined *fact)
{
    const struct request *request = call->request;
    struct coupon_options *options = &fact->options;
    if (request_has(request, AMOUNT) == request_has(request, PERCENT))
        return REFUSE(call, HOTSHELF_INVALID, "a coupon needs either AMOUNT or PERCENT");
    if (request_has(request, CAP) && !request_has(request, PERCENT))
        return REFUSE(call, HOTSHELF_INVALID, "CAP goes with PERCENT, not with AMOUNT");
    if (request_has(request, PERCENT) &&
        (decimal_units(request->args[PERCENT].decimal, COUPON_PERCENT_SCALE, &options->percent) ||
         options->percent <= 0 || options->percent > COUPON_PERCENT_MAX))
        return REFUSE(call, HOTSHELF_INVALID,
                      "PERCENT must be above 0 and at most 100, with up to two decimals, not %s",
                      decimal_text(request->args[PERCENT].decimal).text);
    if (options->start_ms != UNSET && options->end_ms <= options->start_ms)
        return REFUSE(call, HOTSHELF_INVALID,
                      "END %" PRId64 " (%s) is not after START %" PRId64 " (%s)%s", options->end_ms,
                      date_text(options->end_ms).text, options->start_ms,
                      date_text(options->start_ms).text, time_hint(options->end_ms));
    if (!zones_find(&call->writer->state.zones, fact->zone))
        return REFUSE(call, HOTSHELF_INVALID, "ZONE %s is not an IANA name that tzdata knows",
                      QUOTE(fact->zone));
    return HOTSHELF_OK;
}

/* Names an option that changes what the grants already issued are worth, or how days count. */
static const char *changed_fixed_option(struct view *view, const struct coupon *coupon,
                                        const struct coupon_defined *fact)
{
    const struct coupon_options *before = &coupon->options;
    const struct coupon_options *after = &fact->options;
    struct name_copy zone;
    return before->type != after->type                                               ? "TYPE"
           : before->amount != after->amount                                         ? "AMOUNT"
           : before->percent != after->percent                                       ? "PERCENT"
           : before->cap != after->cap                                               ? "CAP"
           : before->min_spend != after->min_spend                                   ? "MINSPEND"
           : !bytes_equal(text_fetch_name(view, coupon->zone, 0, &zone), fact->zone) ? "ZONE"
                                                                                     : NULL;
}

static hotshelf_status fit_to_existing(struct call *call, const struct coupon *coupon,
                                       struct coupon_defined *fact)
{
    if (coupon->dropped) /* its name is not free until no store indexes it */
        return future_await(call);
    hotshelf_status status = coupon_check_owner(call, coupon);
    if (status)
        return status;
    if (coupon->retired && fact->options.end_ms > MIN(coupon->options.end_ms, call->now_ms))
        return REFUSE(
            call, HOTSHELF_CONFLICT,
            "coupon %s retired %d days after it ended, so it cannot be given a later END; "
            "DROP it to start afresh",
            QUOTE(fact->coupon), COUPON_RETIRE_DAYS);
    fact->owner = text_peek(&call->writer->state.heap, coupon->owner);
    if (!request_has(call->request, KEEP))
        fact->options.keep_ms = coupon->options.keep_ms;
    if (coupon_may_be_in_wallets(coupon) && fact->options.keep_ms > coupon->options.keep_ms)
        fact->departed_ms = coupon_departed_ms(coupon, call->now_ms);
    if (coupon->stock_is_set)
        fact->options.stock = coupon->options.stock;
    const char *changed = changed_fixed_option(call->view, coupon, fact);
    int64_t issued = lending_count_issued(call, coupon);
    if (changed && issued == 0)
        return lending_gather(call, coupon, NULL);
    if (changed && fact->options.stock >= issued)
        return REFUSE(call, HOTSHELF_CONFLICT, "coupon %s has been issued, so its %s cannot change",
                      QUOTE(fact->coupon), changed);
    return coupon_check_stock(call, coupon, &fact->options);
}

static hotshelf_status define(struct call *call)
{
    struct coupon_defined fact = read_definition(call->request);
    hotshelf_status status = complete_definition(call, &fact);
    shm_ref ref = index_find(call->view, &call->root->coupons, fact.coupon);
    if (!status && ref)
        status = fit_to_existing(call, heap_peek(&call->writer->state.heap, ref), &fact);
    if (!status && !request_has(call->request, CHECK))
        status = writer_emit(call, HEAP_GROW, &coupon_defined, &fact);
    return status ? status : reply_ok(call->reply);
}

const struct command coupon_define = {
    .name = "COUPON.DEFINE",
    .opcode = 0x0501,
    .flags = COMMAND_WRITE,
    .is_audited = true,
    .route = ROUTE_CATALOG,
    PARAMS(define_params),
    .run = WRITER_ONLY(define),
    .help = "Creates a coupon, or states its definition again. It needs AMOUNT or PERCENT.",
    .example = "COUPON.DEFINE dairy STOCK 1000 PERCENT 25 CAP 800 PERUSER 3 VALID 7d",
};
