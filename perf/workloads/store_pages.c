#include "perf/workloads/store_pages.h"

#include "perf/workloads/scripts.h"

#define PRIORITIES 10
#define USERS_PER_COUPON 10 /* so the default million users make 100,000 coupons */
#define STOCK 1000000000
#define DATA "5 off any order of 30"

enum { COUPON, TYPE, AMOUNT, PERCENT, CAP, MINSPEND, END, OFFER_DATA, LEFT, STATUS, OWNED };

uint32_t store_pages_stores(const struct settings *settings)
{
    return MAX(settings->users / USERS_PER_COUPON / PAGE_COUPONS, 1);
}

static hotshelf_value name_of(const struct settings *settings, char text[NAME_SIZE],
                              const char *kind, uint32_t number)
{
    char prefix[NAME_SIZE];
    stpcpy(stpcpy(prefix, settings->tag), kind);
    return bench_name(text, prefix, number);
}

void store_pages_name(const struct settings *settings, uint32_t store, char text[2][NAME_SIZE],
                      hotshelf_value names[2])
{
    names[0] = name_of(settings, text[0], "store:", store);
    names[1] = name_of(settings, text[1], "regular:", store);
}

static int64_t priority_of(const struct settings *settings, uint32_t coupon)
{
    return coupon / store_pages_stores(settings) * 7 % PRIORITIES;
}

/* Each coupon is defined, then each is scoped, then each is claimed. A peer does all at once. */
static void make_step(const struct side *side, uint32_t number, int step,
                      struct load_request *request)
{
    const struct settings *settings = side->settings;
    hotshelf_value names[2];
    store_pages_name(settings, number % store_pages_stores(settings), request->names, names);
    hotshelf_value coupon = name_of(settings, request->names[2], "coupon:", number);
    hotshelf_value priority = hotshelf_arg_integer(priority_of(settings, number));
    if (side->target.peer)
        LOAD_SET(request, "EVALSHA", WORD(side->script), WORD("3"), coupon, names[0], names[1],
                 priority);
    else if (step == 0)
        LOAD_SET(request, "COUPON.DEFINE", coupon, WORD("STOCK"), hotshelf_arg_integer(STOCK),
                 WORD("AMOUNT"), WORD("500"), WORD("MINSPEND"), WORD("3000"), WORD("PERUSER"),
                 WORD("3"), WORD("PERDAY"), WORD("2"), WORD("DAYSTOCK"), WORD("100000000"),
                 WORD("END"), WORD("2999-01-01T00:00:00Z"), WORD("DATA"), WORD(DATA),
                 WORD("PRIORITY"), priority);
    else if (step == 1)
        LOAD_SET(request, "COUPON.SCOPE", coupon, WORD("STORES"), WORD("1"), names[0]);
    else
        LOAD_SET(request, "COUPON.CLAIM", coupon, names[1]);
}

struct filling {
    const struct side *side;
    int step;
};

static void make_coupon(void *context, uint64_t serial, struct load_request *request)
{
    const struct filling *filling = context;
    make_step(filling->side, (uint32_t)serial, filling->step, request);
}

static void check_step(void *context, uint32_t subject, const hotshelf_value *reply)
{
    (void)context;
    (void)subject;
    VERIFY(value_is(reply, "OK") || hotshelf_field(reply, "id"));
}

/* A change of the catalog waits for every shard, so they go a page at a time, in transactions. */
static void fill_catalog(struct side *side, uint32_t coupons)
{
    hotshelf *handle = side->target.handle;
    for (uint32_t first = 0; first < coupons; first += PAGE_COUPONS) {
        VERIFY(hotshelf_send(handle, "MULTI", NULL, 0) == 0);
        for (uint32_t i = 0; i < 2 * PAGE_COUPONS; i++) {
            struct load_request request;
            make_step(side, first + i / 2, (int)(i % 2), &request);
            VERIFY(hotshelf_send(handle, request.command, request.args, request.count) == 0);
        }
        VERIFY(hotshelf_send(handle, "EXEC", NULL, 0) == 0);
        for (uint32_t i = 0; i < 2 * PAGE_COUPONS + 2; i++)
            if (hotshelf_receive(handle, &(const hotshelf_value *){NULL}))
                bench_fail("%s", hotshelf_message(handle));
    }
}

void store_pages_fill(struct side *side)
{
    struct target *target = &side->target;
    uint32_t coupons = store_pages_stores(side->settings) * PAGE_COUPONS;
    bench_progress("loading %u coupons in %u stores", coupons, coupons / PAGE_COUPONS);
    if (target->peer) {
        /* Or finding each of a user's counts would be a search through all of them. */
        target_call(target, "CONFIG SET hash-max-listpack-entries 64");
        side->script = target_load_script(target, offer_lua);
    }
    struct filling filling = {side};
    if (side->settings->shards) {
        fill_catalog(side, coupons);
        filling.step = 2;
    }
    for (; filling.step < (target->peer ? 1 : 3); filling.step++)
        load_run(target, side->settings, &(struct load){&filling, make_coupon, check_step},
                 coupons);
    target_settle(target);
}

void store_pages_check(const struct settings *settings, uint32_t store,
                       const hotshelf_offer offers[PAGE_COUPONS])
{
    uint32_t stores = store_pages_stores(settings);
    const char *prefix = bench_tagged(settings, "coupon:");
    int64_t last = -1;
    for (const hotshelf_offer *offer = offers; offer < offers + PAGE_COUPONS; offer++) {
        uint32_t coupon = bench_number(offer->coupon, prefix, stores * PAGE_COUPONS);
        int64_t place = (PRIORITIES - priority_of(settings, coupon)) << 32 | coupon;
        VERIFY(coupon % stores == store && place > last);
        VERIFY(offer->status == HOTSHELF_OK && offer->owned == 1 && offer->left == STOCK - 1);
        VERIFY(offer->amount == 500 && offer->data.size == strlen(DATA));
        last = place;
    }
}

static void make_page(void *context, uint64_t serial, struct load_request *request)
{
    (void)serial;
    struct side *side = context;
    request->subject = bench_key(side->settings, side->random, store_pages_stores(side->settings));
    hotshelf_value names[2];
    store_pages_name(side->settings, request->subject, request->names, names);
    if (side->target.peer)
        LOAD_SET(request, "EVALSHA", WORD(side->script), WORD("2"), names[0], names[1]);
    else
        LOAD_SET(request, "COUPON.PAGE", names[0], names[1]);
}

static void check_page(void *context, uint32_t store, const hotshelf_value *reply)
{
    VERIFY(reply->list.count == PAGE_COUPONS);
    hotshelf_offer offers[PAGE_COUPONS];
    for (size_t i = 0; i < PAGE_COUPONS; i++) {
        const hotshelf_value *row = value_field(reply, i);
        VERIFY(value_is(value_field(row, TYPE), "store") &&
               value_is(value_field(row, STATUS), "ok"));
        VERIFY(value_field(row, PERCENT)->type == HOTSHELF_NULL &&
               value_field(row, CAP)->type == HOTSHELF_NULL);
        VERIFY(value_whole(value_field(row, MINSPEND)) == 3000 &&
               value_whole(value_field(row, END)) == 32472144000000);
        offers[i] = (hotshelf_offer){.coupon = value_field(row, COUPON)->bytes,
                                     .amount = value_whole(value_field(row, AMOUNT)),
                                     .data = value_field(row, OFFER_DATA)->bytes,
                                     .left = value_whole(value_field(row, LEFT)),
                                     .owned = value_whole(value_field(row, OWNED))};
    }
    store_pages_check(((const struct side *)context)->settings, store, offers);
}

struct load store_pages_load(const struct settings *settings)
{
    return (struct load){
        .make = make_page, .check = check_page, .unchanging = store_pages_stores(settings)};
}
