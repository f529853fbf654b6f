/* The reads of coupons' totals: COUPON.INFO, LIST and STATUSES, and the console's gauges. */
#include "engine/command/listing.h"
#include "engine/domains/coupon/commands/coupon_handlers.h"
#include "engine/domains/coupon/model/claim_limits.h"
#include "engine/domains/coupon/model/coupon_reply.h"
#include "engine/domains/coupon/model/escrow.h"

#define GAUGES_MAX 256
#define GAUGES_SEARCHED_MAX 10000

static void reply_stored(struct call *call, shm_ref ref)
{
    struct coupon_record_copies copies;
    struct coupon_record record = coupon_record_fetch(call->view, ref, &copies);
    coupon_record_reply(call->reply, &record);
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
    .route = ROUTE_CATALOG,
    PARAMS(info_params),
    .run = info,
    .help = "Replies a coupon's definition and totals.",
    .example = "COUPON.INFO dairy",
};

static hotshelf_status list_each(struct call *call, void (*reply_one)(struct call *, shm_ref))
{
    struct coupon_lists copy;
    const struct coupon_lists *lists =
        view_fetch(call->view, call->root->coupon_lists, sizeof copy, &copy);
    struct tree_key from = coupon_key(call->request->args[LISTING_FROM].text);
    struct bytes tenant = rights_confined_to(call->request, RIGHT_ADMIN);
    struct listing listing = listing_open(call, &lists->by_name, from);
    for (shm_ref ref; (ref = listing_next(&listing, call->view));) {
        if (!coupon_is_visible(call->view, ref, tenant))
            continue;
        reply_one(call, ref);
        listing.count++;
    }
    listing_close(&listing);
    return HOTSHELF_OK;
}

static hotshelf_status list(struct call *call)
{
    return list_each(call, reply_stored);
}

const struct command coupon_list = {
    .name = "COUPON.LIST",
    .opcode = 0x0514,
    .flags = COMMAND_READ,
    .route = ROUTE_CATALOG,
    PARAMS(listing_params),
    .run = list,
    .help = "Replies COUPON.INFO for every coupon, by name.",
    .example = "COUPON.LIST LIMIT 10",
};

/* For a user who is not blocked, and has never had the coupon. */
static hotshelf_status status_of_first_claim(const struct coupon_summary *summary, int64_t now_ms)
{
    if (summary->is_push)
        return HOTSHELF_NOPERM;
    hotshelf_status status = limits_of_time(summary, now_ms);
    return status ? status : limits_of_count(summary, (struct claims){0}, now_ms);
}

static void reply_claim_status(struct call *call, shm_ref ref)
{
    struct coupon copy;
    const struct coupon *coupon = view_fetch(call->view, ref, sizeof copy, &copy);
    struct coupon_summary summary_copy;
    const struct coupon_summary *summary =
        view_fetch(call->view, coupon->summary, sizeof summary_copy, &summary_copy);
    struct name_copy name;
    reply_map(call->reply, 2);
    reply_field_text(call->reply, "coupon", text_fetch_name(call->view, ref, sizeof copy, &name));
    reply_field_word(call->reply, "status",
                     limits_word(status_of_first_claim(summary, call->now_ms)));
}

static hotshelf_status statuses(struct call *call)
{
    return list_each(call, reply_claim_status);
}

const struct command coupon_statuses = {
    .name = "COUPON.STATUSES",
    .opcode = 0x051f,
    .flags = COMMAND_READ | COMMAND_TIMED,
    .route = ROUTE_CATALOG,
    PARAMS(listing_params),
    .run = statuses,
    .help = "Replies each coupon's name, and what a new user's claim of it would get now.",
    .example = "COUPON.STATUSES LIMIT 10",
};

/* Returns whether it has replied. */
static bool reply_gauge(struct call *call, shm_ref ref, const struct coupon *coupon)
{
    if (coupon->dropped ||
        !coupon_is_visible(call->view, ref, rights_confined_to(call->request, RIGHT_ADMIN)))
        return false;
    struct name_copy name;
    reply_map(call->reply, 4);
    reply_field_text(call->reply, "coupon",
                     text_fetch_name(call->view, ref, sizeof *coupon, &name));
    reply_field_integer(call->reply, "serial", coupon->serial);
    reply_field_integer(call->reply, "stock", coupon->options.stock);
    reply_field_integer(call->reply, "left",
                        coupon->options.stock - coupon_totals(call->view, coupon).issued);
    return true;
}

static bool is_asked_for(const struct request *request, int64_t serial)
{
    for (size_t i = 0; i < request->item_count; i++)
        if (request_item(request, i, 0).number == serial)
            return true;
    return false;
}

static bool is_running(const struct coupon *coupon, int64_t now_ms)
{
    const struct coupon_options *options = &coupon->options;
    return !coupon->retired && now_ms < options->end_ms &&
           (options->start_ms == UNSET || now_ms >= options->start_ms);
}

static hotshelf_status gauges(struct call *call)
{
    struct view *view = call->view;
    struct coupon_lists lists;
    const struct tree *all = &((const struct coupon_lists *)view_fetch(
                                   view, call->root->coupon_lists, sizeof lists, &lists))
                                  ->by_serial;
    size_t start = call->reply->out->size;
    size_t count = 0;
    struct coupon copy;
    struct tree_entry entry;
    for (size_t i = 0; i < call->request->item_count; i++) {
        int64_t serial = request_item(call->request, i, 0).number;
        if (tree_range(view, all, tree_rank(view, all, &(struct tree_key){serial}, 0), 1, &entry) &&
            entry.score == serial)
            count +=
                reply_gauge(call, entry.item, view_fetch(view, entry.item, sizeof copy, &copy));
    }
    for (uint32_t searched = 1;
         searched <= MIN(all->count, GAUGES_SEARCHED_MAX) && count < GAUGES_MAX &&
         tree_range(view, all, all->count - searched, 1, &entry);
         searched++) {
        const struct coupon *coupon = view_fetch(view, entry.item, sizeof copy, &copy);
        if (is_running(coupon, call->now_ms) && !is_asked_for(call->request, entry.score))
            count += reply_gauge(call, entry.item, coupon);
    }
    reply_list_at(call->reply, start, count);
    return HOTSHELF_OK;
}

static const struct param serial_column[] = {
    {.name = "serial", .type = PARAM_INTEGER, .max = UINT32_MAX},
};

static const struct param gauges_params[] = {
    {.name = "serials", .type = PARAM_LIST, COLUMNS(serial_column)},
};

const struct command coupon_gauges = {
    .name = "coupon gauges",
    .opcode = 0x0500, /* for the right that it needs */
    .flags = COMMAND_READ | COMMAND_TIMED,
    .route = ROUTE_LOCAL,
    PARAMS(gauges_params),
    .run = gauges,
};
