#include "engine/domains/coupon/model/coupon_reply.h"

#include "engine/domains/coupon/model/coupon_constants.h"
#include "engine/domains/coupon/model/escrow.h"
#include "engine/domains/events/model/topics.h"

void coupon_record_reply_offer(struct reply *reply, const struct coupon_options *options,
                               struct bytes data)
{
    reply_field_word(reply, "type", coupon_type_words[options->type]);
    reply_field_integer(reply, "amount", options->amount);
    if (options->percent == UNSET)
        reply_field_word(reply, "percent", NULL);
    else
        reply_field_decimal(reply, "percent", options->percent, COUPON_PERCENT_SCALE);
    reply_field_integer(reply, "cap", options->cap);
    reply_field_integer(reply, "minspend", options->min_spend);
    reply_field_text(reply, "data", data);
}

struct coupon_record coupon_record_fetch(struct view *view, shm_ref ref,
                                         struct coupon_record_copies *copies)
{
    struct coupon copy;
    const struct coupon *coupon = view_fetch(view, ref, sizeof copy, &copy);
    struct grant_totals totals = coupon_totals(view, coupon);
    struct coupon_record record = {
        .definition = {.coupon = text_fetch_name(view, ref, sizeof copy, &copies->name),
                       .zone = text_fetch_name(view, coupon->zone, 0, &copies->zone),
                       .data = text_fetch(view, coupon->data, &copies->data),
                       .options = coupon->options},
        .issued = totals.issued,
        .held = totals.held,
        .used = totals.used,
        .pause = coupon->pause,
    };
    if (coupon->owner)
        record.definition.owner = text_fetch_name(view, coupon->owner, 0, &copies->owner);
    if (coupon->stack)
        record.definition.stack = text_fetch_name(view, coupon->stack, 0, &copies->stack);
    return record;
}

void coupon_record_reply(struct reply *reply, const struct coupon_record *record)
{
    const struct coupon_defined *definition = &record->definition;
    const struct coupon_options *options = &definition->options;
    reply_map(reply, 21 + COUPON_OFFER_FIELDS);
    reply_field_text(reply, "coupon", definition->coupon);
    reply_field_integer(reply, "stock", options->stock);
    reply_field_integer(reply, "issued", record->issued);
    reply_field_integer(reply, "left", options->stock - record->issued);
    reply_field_integer(reply, "held", record->held);
    reply_field_integer(reply, "used", record->used);
    reply_field_integer(reply, "paused", record->pause != COUPON_RUNNING);
    coupon_record_reply_offer(reply, options, definition->data);
    reply_field_integer(reply, "peruser", options->per_user);
    reply_field_integer(reply, "perday", options->per_day);
    reply_field_integer(reply, "daystock", options->day_stock);
    reply_field_text(reply, "zone", definition->zone);
    reply_field_integer(reply, "start", options->start_ms);
    reply_field_integer(reply, "end", options->end_ms);
    reply_field_integer(reply, "valid", options->valid_ms);
    reply_field_word(reply, "onrefund", coupon_on_refund_words[options->on_refund]);
    reply_field_integer(reply, "priority", options->priority);
    reply_field_integer(reply, "keep", options->keep_ms);
    reply_field_integer(reply, "all_paused", record->pause == COUPON_ALL_PAUSED);
    reply_field_text(reply, "owner", definition->owner);
    reply_field_word(reply, "audience", coupon_audience_words[options->audience == COUPON_PUSH]);
    reply_field_text(reply, "stack", definition->stack);
}

static const char *sold_out_type(const void *fact)
{
    (void)fact;
    return "coupon.sold_out";
}

static void reply_sold_out(struct reply *reply, const void *fact, int64_t time_ms)
{
    (void)time_ms;
    coupon_record_reply(reply, fact);
}

static struct bytes sold_out_owner(struct state *state, const void *fact)
{
    (void)state;
    return ((const struct coupon_record *)fact)->definition.owner;
}

static const struct event_form sold_out_event = {
    .type = sold_out_type,
    .reply_record = reply_sold_out,
    .owner = sold_out_owner,
};

static const struct fact_field record_fields[] = {
    COUPON_DEFINED_FIELDS,
    FACT_NUMBER(struct coupon_record, issued, 0, COUPON_NUMBER_MAX),
    FACT_NUMBER(struct coupon_record, held, 0, COUPON_NUMBER_MAX),
    FACT_NUMBER(struct coupon_record, used, 0, COUPON_NUMBER_MAX),
    FACT_NUMBER(struct coupon_record, pause, 0, COUPON_ALL_PAUSED),
    COUPON_DEFINED_LATER_FIELDS,
};

_Static_assert(offsetof(struct coupon_record, definition) == 0, "the shared fields lie alike");
_Static_assert(4 * SHM_NAME_MAX + TEXT_MAX + 16 * COUNT_OF(record_fields) <= STREAM_RECORD_MAX,
               "any coupon fits in an event");

static bool apply_sold_out(struct state *state, const void *fact)
{
    topics_announce_owned(state, ((const struct coupon_record *)fact)->definition.owner);
    return true;
}

const struct fact_type coupon_sold_out = {
    .code = 0x52,
    FIELDS(record_fields),
    .apply = apply_sold_out,
    .event = &sold_out_event,
};
