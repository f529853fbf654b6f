/* COUPON.INFO and COUPON.LIST. */
#include "engine/command/listing.h"
#include "engine/domains/coupon/commands/coupon_handlers.h"
#include "engine/domains/coupon/model/coupon_reply.h"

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

static hotshelf_status list(struct call *call)
{
    struct coupon_lists copy;
    const struct coupon_lists *lists =
        view_fetch(call->view, call->root->coupon_lists, sizeof copy, &copy);
    struct tree_key from = coupon_key(call->request->args[LISTING_FROM].text);
    struct bytes tenant = rights_confined_to(call->request, RIGHT_ADMIN);
    const struct tree *all = &lists->by_name;
    uint32_t first = from.name.data ? tree_rank(call->view, all, &from, 0) : 0;
    struct listing listing = {all, first, all->count, call->reply};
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
    .route = ROUTE_CATALOG,
    PARAMS(listing_params),
    .run = list,
    .help = "Replies COUPON.INFO for every coupon, by name.",
    .example = "COUPON.LIST LIMIT 10",
};
