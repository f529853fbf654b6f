#include "engine/domains/coupon/model/coupon_record.h"

#include "engine/command/listing.h"
#include "engine/domains/coupon/commands/coupon_handlers.h"
#include "engine/domains/coupon/model/scope.h"
#include "engine/domains/events/model/topics.h"

void info_reply_offer(struct reply *reply, const struct coupon_terms *terms, struct bytes data)
{
    reply_field_word(reply, "type", coupon_type_words[terms->type]);
    reply_field_integer(reply, "amount", terms->amount);
    if (terms->percent == UNSET)
        reply_field_word(reply, "percent", NULL);
    else
        reply_field_decimal(reply, "percent", terms->percent, COUPON_PERCENT_SCALE);
    reply_field_integer(reply, "cap", terms->cap);
    reply_field_integer(reply, "minspend", terms->min_spend);
    reply_field_text(reply, "data", data);
}

struct coupon_record info_fetch(struct view *view, shm_ref ref, struct info_copies *copies)
{
    struct coupon copy;
    struct coupon_counts counts_copy;
    const struct coupon *coupon = view_fetch(view, ref, sizeof copy, &copy);
    const struct coupon_counts *counts =
        view_fetch(view, coupon->counts, sizeof counts_copy, &counts_copy);
    struct coupon_record record = {
        {.coupon = text_fetch_name(view, ref, sizeof copy, &copies->name),
         .zone = text_fetch_name(view, coupon->zone, 0, &copies->zone),
         .data = text_fetch(view, coupon->data, &copies->data),
         .terms = coupon->terms},
        coupon->issued,
        counts->held,
        counts->used,
        coupon->pause};
    if (coupon->owner)
        record.definition.owner = text_fetch_name(view, coupon->owner, 0, &copies->owner);
    return record;
}

static void reply_coupon(struct reply *reply, const struct coupon_record *record)
{
    const struct coupon_defined *definition = &record->definition;
    const struct coupon_terms *terms = &definition->terms;
    reply_map(reply, 19 + INFO_OFFER_FIELDS);
    reply_field_text(reply, "coupon", definition->coupon);
    reply_field_integer(reply, "stock", terms->stock);
    reply_field_integer(reply, "issued", record->issued);
    reply_field_integer(reply, "left", terms->stock - record->issued);
    reply_field_integer(reply, "held", record->held);
    reply_field_integer(reply, "used", record->used);
    reply_field_integer(reply, "paused", record->pause != COUPON_RUNNING);
    info_reply_offer(reply, terms, definition->data);
    reply_field_integer(reply, "peruser", terms->per_user);
    reply_field_integer(reply, "perday", terms->per_day);
    reply_field_integer(reply, "daystock", terms->day_stock);
    reply_field_text(reply, "zone", definition->zone);
    reply_field_integer(reply, "start", terms->start_ms);
    reply_field_integer(reply, "end", terms->end_ms);
    reply_field_integer(reply, "valid", terms->valid_ms);
    reply_field_word(reply, "onrefund", coupon_on_refund_words[terms->on_refund]);
    reply_field_integer(reply, "priority", terms->priority);
    reply_field_integer(reply, "keep", terms->keep_ms);
    reply_field_integer(reply, "all_paused", record->pause == COUPON_ALL_PAUSED);
    reply_field_text(reply, "owner", definition->owner);
}

static const char *sold_out_type(const void *fact)
{
    (void)fact;
    return "coupon.sold_out";
}

static void reply_sold_out(struct reply *reply, const void *fact, int64_t time_ms)
{
    (void)time_ms;
    reply_coupon(reply, fact);
}

static struct bytes sold_out_owner(struct state *state, const void *fact)
{
    (void)state;
    return ((const struct coupon_record *)fact)->definition.owner;
}

const struct event_form coupon_sold_out_event = {sold_out_type, reply_sold_out, sold_out_owner};

static void reply_stored(struct call *call, shm_ref ref)
{
    struct info_copies copies;
    struct coupon_record record = info_fetch(call->view, ref, &copies);
    reply_coupon(call->reply, &record);
}

static const struct param info_params[] = {COUPON_PARAM};

static hotshelf_status info(struct call *call)
{
    shm_ref ref;
    hotshelf_status status =
        coupon_require(call, rights_confined_to(call->request, RIGHT_ADMIN), &ref);
    if (!status)
        reply_stored(call, ref);
    return status;
}

const struct command coupon_info = {
    .name = "COUPON.INFO",
    .opcode = 0x0502,
    .flags = COMMAND_READ,
    PARAMS(info_params),
    .run = info,
    .help = "Replies a coupon's definition and totals.",
};

static hotshelf_status list(struct call *call)
{
    struct coupon_lists copy;
    const struct coupon_lists *lists =
        view_fetch(call->view, call->root->coupon_lists, sizeof copy, &copy);
    struct tree_key from = coupon_key(call->request->args[LISTING_FROM].text);
    struct bytes tenant = rights_confined_to(call->request, RIGHT_ADMIN);
    const struct tree *all = &lists->by_name;
    uint32_t first = from.name.data ? tree_rank(call->view, all, &from, 0) : 0;
    struct listing listing = {all, first, all->count};
    int64_t limit = call->request->args[LISTING_LIMIT].number;
    size_t start = call->reply->out->size;
    int64_t count = 0;
    for (shm_ref ref; count < limit && (ref = listing_next(&listing, call->view));) {
        if (!coupon_is_visible(call->view, ref, tenant))
            continue;
        reply_stored(call, ref);
        count++;
    }
    reply_list_at(call->reply, start, (size_t)count);
    return HOTSHELF_OK;
}

const struct command coupon_list = {
    .name = "COUPON.LIST",
    .opcode = 0x0514,
    .flags = COMMAND_READ,
    PARAMS(listing_params),
    .run = list,
    .help = "Replies COUPON.INFO for every coupon, by name.",
};
