/* COUPON.DEFINE and COUPON.INFO. */
#include "engine/coupon/handlers.h"
#include "engine/writer.h"

#include <inttypes.h>

static const char *const type_words[] = {"store", "shipping", "redpacket", "product", NULL};
static const char *const on_refund_words[] = {"restore", "keep", NULL};

enum {
    COUPON,
    STOCK,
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
    DATA
};

#define MONEY "money", PARAM_INTEGER, .fallback = UNSET, .max = COUPON_NUMBER_MAX
#define LIMIT(usual) "n", PARAM_INTEGER, .fallback = (usual), .min = 1, .max = COUPON_NUMBER_MAX

static const struct param define_params[] = {
    [COUPON] = {.name = "coupon", .type = PARAM_NAME},
    [STOCK] = {"STOCK", "n", PARAM_INTEGER, .required = true, .max = COUPON_NUMBER_MAX},
    [AMOUNT] = {"AMOUNT", MONEY},
    [PERCENT] = {"PERCENT", "p", PARAM_DECIMAL},
    [CAP] = {"CAP", MONEY},
    [MINSPEND] = {"MINSPEND", MONEY},
    [TYPE] = {"TYPE", .type = PARAM_CHOICE, .choices = type_words},
    [PERUSER] = {"PERUSER", LIMIT(1)},
    [PERDAY] = {"PERDAY", LIMIT(UNSET)},
    [DAYSTOCK] = {"DAYSTOCK", LIMIT(UNSET)},
    [ZONE] = {"ZONE", "zone", PARAM_NAME},
    [START] = {"START", "time", PARAM_TIME, .fallback = UNSET},
    [END] = {"END", "time", PARAM_TIME, .fallback = UNSET},
    [VALID] = {"VALID", "duration", PARAM_DURATION, .fallback = UNSET, .min = 1},
    [ONREFUND] = {"ONREFUND", .type = PARAM_CHOICE, .choices = on_refund_words},
    [PRIORITY] = {"PRIORITY", "n", PARAM_INTEGER, .min = INT32_MIN, .max = INT32_MAX},
    [KEEP] = {"KEEP", "duration", PARAM_DURATION, .fallback = 30 * DAY_MS},
    [DATA] = {"DATA", "bytes", PARAM_TEXT, .max = TEXT_MAX},
};

static struct coupon_defined read_definition(const struct request *request)
{
    const union arg *args = request->args;
    return (struct coupon_defined){
        .coupon = args[COUPON].text,
        .zone = request_has(request, ZONE) ? args[ZONE].text : BYTES("UTC"),
        .data = args[DATA].text,
        .terms = {.stock = args[STOCK].number,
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
                  .priority = args[PRIORITY].number},
    };
}

static hotshelf_status complete_definition(struct call *call, struct coupon_defined *fact)
{
    const struct request *request = call->request;
    struct coupon_terms *terms = &fact->terms;
    if (request_has(request, AMOUNT) == request_has(request, PERCENT))
        return REFUSE(call, HOTSHELF_INVALID, "a coupon needs either AMOUNT or PERCENT");
    if (request_has(request, CAP) && !request_has(request, PERCENT))
        return REFUSE(call, HOTSHELF_INVALID, "CAP goes with PERCENT, not with AMOUNT");
    if (request_has(request, PERCENT) &&
        (decimal_units(request->args[PERCENT].decimal, COUPON_PERCENT_SCALE, &terms->percent) ||
         terms->percent <= 0 || terms->percent > COUPON_PERCENT_MAX))
        return REFUSE(call, HOTSHELF_INVALID,
                      "PERCENT must be above 0 and at most 100, with up to two decimals, not %s",
                      decimal_text(request->args[PERCENT].decimal).text);
    if (terms->start_ms != UNSET && terms->end_ms <= terms->start_ms)
        return REFUSE(call, HOTSHELF_INVALID, "END %" PRId64 " is not after START %" PRId64,
                      terms->end_ms, terms->start_ms);
    int64_t day;
    if (!zones_day(&call->writer->zones, fact->zone, call->now_ms, &day))
        return REFUSE(call, HOTSHELF_INVALID, "ZONE %s is not an IANA name that tzdata knows",
                      QUOTE(fact->zone));
    return HOTSHELF_OK;
}

/* Names an option that changes what the grants already issued are worth, or how days count. */
static const char *changed_promise(struct view *view, const struct coupon *coupon,
                                   const struct coupon_defined *fact)
{
    const struct coupon_terms *before = &coupon->terms;
    const struct coupon_terms *after = &fact->terms;
    struct name_copy zone;
    return before->type != after->type                                               ? "TYPE"
           : before->amount != after->amount                                         ? "AMOUNT"
           : before->percent != after->percent                                       ? "PERCENT"
           : before->cap != after->cap                                               ? "CAP"
           : before->min_spend != after->min_spend                                   ? "MINSPEND"
           : !bytes_equal(text_fetch_name(view, coupon->zone, 0, &zone), fact->zone) ? "ZONE"
                                                                                     : NULL;
}

static hotshelf_status define(struct call *call)
{
    struct coupon_defined fact = read_definition(call->request);
    hotshelf_status status = complete_definition(call, &fact);
    if (status)
        return status;
    shm_ref ref = index_find(call->view, &call->root->coupons, fact.coupon);
    const struct coupon *coupon = ref ? heap_peek(&call->writer->state.heap, ref) : NULL;
    if (coupon && fact.terms.stock < coupon->issued)
        return REFUSE(call, HOTSHELF_CONFLICT,
                      "STOCK %" PRId64 " is below the %" PRId64 " of %s issued", fact.terms.stock,
                      coupon->issued, QUOTE(fact.coupon));
    const char *changed =
        coupon && coupon->issued > 0 ? changed_promise(call->view, coupon, &fact) : NULL;
    if (changed)
        return REFUSE(call, HOTSHELF_CONFLICT, "coupon %s has been issued, so its %s cannot change",
                      QUOTE(fact.coupon), changed);
    status = writer_emit(call, HEAP_GROW, &coupon_defined, &fact);
    return status ? status : reply_ok(call->reply);
}

const struct command coupon_define = {
    "COUPON.DEFINE",
    0x0501,
    COMMAND_WRITE,
    PARAMS(define_params),
    define,
    .help = "Creates a coupon, or states its definition again. It needs AMOUNT or PERCENT."};

shm_ref coupon_require(struct call *call)
{
    struct bytes name = call->request->args[COUPON].text;
    shm_ref ref = index_find(call->view, &call->root->coupons, name);
    if (!ref)
        REFUSE(call, HOTSHELF_NOT_FOUND, "there is no coupon %s", QUOTE(name));
    return ref;
}

void coupon_reply_offer(struct call *call, const struct coupon *coupon)
{
    struct reply *reply = call->reply;
    const struct coupon_terms *terms = &coupon->terms;
    struct text_copy data;
    reply_field_word(reply, "type", type_words[terms->type]);
    reply_field_integer(reply, "amount", terms->amount);
    if (terms->percent == UNSET)
        reply_field_word(reply, "percent", NULL);
    else
        reply_field_decimal(reply, "percent", terms->percent, COUPON_PERCENT_SCALE);
    reply_field_integer(reply, "cap", terms->cap);
    reply_field_integer(reply, "minspend", terms->min_spend);
    reply_field_text(reply, "data", text_fetch(call->view, coupon->data, &data));
}

static const struct param info_params[] = {[COUPON] = {.name = "coupon", .type = PARAM_NAME}};

static hotshelf_status info(struct call *call)
{
    shm_ref ref = coupon_require(call);
    if (!ref)
        return HOTSHELF_NOT_FOUND;
    struct coupon copy;
    const struct coupon *coupon = view_fetch(call->view, ref, sizeof copy, &copy);
    const struct coupon_terms *terms = &coupon->terms;
    struct reply *reply = call->reply;
    struct name_copy zone;
    reply_map(reply, 17 + COUPON_OFFER_FIELDS);
    reply_field_text(reply, "coupon", call->request->args[COUPON].text);
    reply_field_integer(reply, "stock", terms->stock);
    reply_field_integer(reply, "issued", coupon->issued);
    reply_field_integer(reply, "left", terms->stock - coupon->issued);
    /* No command holds, uses or pauses. */
    reply_field_integer(reply, "held", 0);
    reply_field_integer(reply, "used", 0);
    reply_field_integer(reply, "paused", 0);
    coupon_reply_offer(call, coupon);
    reply_field_integer(reply, "peruser", terms->per_user);
    reply_field_integer(reply, "perday", terms->per_day);
    reply_field_integer(reply, "daystock", terms->day_stock);
    reply_field_text(reply, "zone", text_fetch_name(call->view, coupon->zone, 0, &zone));
    reply_field_integer(reply, "start", terms->start_ms);
    reply_field_integer(reply, "end", terms->end_ms);
    reply_field_integer(reply, "valid", terms->valid_ms);
    reply_field_word(reply, "onrefund", on_refund_words[terms->on_refund]);
    reply_field_integer(reply, "priority", terms->priority);
    reply_field_integer(reply, "keep", terms->keep_ms);
    return HOTSHELF_OK;
}

const struct command coupon_info = {
    "COUPON.INFO",       0x0502, COMMAND_READ,
    PARAMS(info_params), info,   .help = "Replies a coupon's definition and totals."};
