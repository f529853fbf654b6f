/* Store pages from an attached process, a large scope, and grants' memory. There is no peer. */
#include "bystanders.h"
#include "load.h"
#include "net/time.h"

#include <glib.h>
#include <inttypes.h>
#include <stdio.h>

#define PAGE_COUPONS 200
#define PRIORITIES 10
#define USERS_PER_COUPON 10 /* so the default million users make 100,000 coupons */
#define SCOPE_STORES 1000
#define SCOPE_PRODUCTS 5000
#define WIDE_SCOPE_STORES 100000
#define GRANTS_EACH 5

struct market {
    const struct settings *settings;
    struct target target;
    uint32_t stores; /* coupon n is in store n % stores, whose one regular has claimed it */
    bool with_ids;
};

static void check_ok(void *context, uint32_t subject, const hotshelf_value *reply)
{
    (void)context;
    (void)subject;
    VERIFY(reply->type == HOTSHELF_BYTES || hotshelf_field(reply, "id"));
}

static int64_t priority_of(const struct market *market, uint32_t coupon)
{
    return coupon / market->stores * 7 % PRIORITIES;
}

static void make_define(void *context, uint64_t serial, struct load_request *request)
{
    const struct market *market = context;
    LOAD_SET(request, "COUPON.DEFINE", bench_name(request->names[0], "coupon:", (uint32_t)serial),
             WORD("STOCK"), WORD("1000000000"), WORD("AMOUNT"), WORD("500"), WORD("MINSPEND"),
             WORD("3000"), WORD("PERUSER"), WORD("3"), WORD("PERDAY"), WORD("2"), WORD("DAYSTOCK"),
             WORD("100000000"), WORD("END"), WORD("2999-01-01T00:00:00Z"), WORD("DATA"),
             WORD("5 off any order of 30"), WORD("PRIORITY"),
             hotshelf_arg_integer(priority_of(market, (uint32_t)serial)));
}

static void make_scope(void *context, uint64_t serial, struct load_request *request)
{
    const struct market *market = context;
    LOAD_SET(request, "COUPON.SCOPE", bench_name(request->names[0], "coupon:", (uint32_t)serial),
             WORD("STORES"), WORD("1"),
             bench_name(request->names[1], "store:", (uint32_t)serial % market->stores));
}

static void make_regulars_claim(void *context, uint64_t serial, struct load_request *request)
{
    const struct market *market = context;
    LOAD_SET(request, "COUPON.CLAIM", bench_name(request->names[0], "coupon:", (uint32_t)serial),
             bench_name(request->names[1], "regular:", (uint32_t)serial % market->stores));
}

static void run_load(struct market *market, uint64_t count,
                     void (*make)(void *context, uint64_t serial, struct load_request *request))
{
    load_run(&market->target, market->settings, &(struct load){market, make, check_ok}, count);
}

static void verify_page(const struct market *market, uint32_t store, const hotshelf_offer *offers)
{
    int64_t last = -1;
    for (const hotshelf_offer *offer = offers; offer < offers + PAGE_COUPONS; offer++) {
        uint32_t coupon = bench_number(offer->coupon, "coupon:", market->stores * PAGE_COUPONS);
        int64_t place = (PRIORITIES - priority_of(market, coupon)) << 32 | coupon;
        VERIFY(coupon % market->stores == store && place > last);
        VERIFY(offer->status == HOTSHELF_OK && offer->owned == 1 && offer->left == 999999999);
        VERIFY(offer->amount == 500 && offer->data.size == 21);
        last = place;
    }
}

/* Returns the mean microseconds of a page, of one of the first `stores`. */
static double run_pages(const struct market *market, hotshelf *handle, uint32_t stores, bool typed)
{
    unsigned short random[3] = {1, 2, (uint16_t)market->settings->seed};
    int64_t spent_ns = 0;
    uint64_t pages = 0;
    for (; spent_ns < market->settings->round_ms * 1000000 / 4; pages++) {
        char text[2][NAME_SIZE];
        uint32_t store = bench_random(random, stores);
        hotshelf_value args[] = {bench_name(text[0], "store:", store),
                                 bench_name(text[1], "regular:", store)};
        hotshelf_offer offers[PAGE_COUPONS];
        const hotshelf_value *reply = NULL;
        size_t count = 0;
        int64_t start_ns = time_ns(CLOCK_MONOTONIC);
        int result = typed ? hotshelf_coupon_page(handle, args[0].bytes, args[1].bytes, offers,
                                                  PAGE_COUPONS, &count)
                           : hotshelf_call(handle, "COUPON.PAGE", args, 2, &reply);
        spent_ns += time_ns(CLOCK_MONOTONIC) - start_ns;
        VERIFY(result == 0 && (typed ? count : reply->list.count) == PAGE_COUPONS);
        for (size_t i = 0; !typed && i < PAGE_COUPONS; i++)
            hotshelf_offer_of(&reply->list.items[i], &offers[i]);
        verify_page(market, store, offers);
    }
    return (double)spent_ns / 1000 / (double)pages;
}

static void measure_pages(struct market *market)
{
    uint32_t coupons = market->stores * PAGE_COUPONS;
    bench_progress("loading %u coupons in %u stores", coupons, market->stores);
    run_load(market, coupons, make_define);
    run_load(market, coupons, make_scope);
    run_load(market, coupons, make_regulars_claim);
    hotshelf *handle;
    if (hotshelf_attach(&handle, market->target.dir, NULL))
        bench_fail("%s", hotshelf_message(handle));
    run_pages(market, handle, market->stores, true); /* maps the memory */
    size_t rounds = market->settings->rounds;
    double times_us[4][ROUNDS_MAX];
    for (size_t round = 0; round < rounds; round++)
        for (size_t way = 0; way < 4; way++)
            times_us[way][round] = run_pages(market, handle, way % 2 ? 1 : market->stores, way < 2);
    printf("\n");
    for (size_t way = 0; way < 4; way += 2)
        printf("page of %d among %u coupons, attached, by %s: %.1f us of any store, %.1f of one\n",
               PAGE_COUPONS, coupons, way ? "hotshelf_call" : "hotshelf_coupon_page",
               bench_quantile(times_us[way], rounds, 0.5),
               bench_quantile(times_us[way + 1], rounds, 0.5));
    hotshelf_close(handle);
}

/* Returns the milliseconds until it is acknowledged. */
static double publish(struct target *target, const char *coupon, uint32_t stores, uint32_t products)
{
    hotshelf_value *args = g_new(hotshelf_value, stores + products + 5);
    char(*text)[NAME_SIZE] = g_malloc_n(stores + products, NAME_SIZE);
    size_t count = 0;
    args[count++] = hotshelf_arg(hotshelf_str(coupon));
    args[count++] = WORD("STORES");
    args[count++] = hotshelf_arg_integer(stores);
    for (uint32_t i = 0; i < stores; i++)
        args[count++] = bench_name(text[i], "store:", i);
    args[count++] = WORD("PRODUCTS");
    args[count++] = products ? hotshelf_arg_integer(products) : WORD("ALL");
    for (uint32_t i = 0; i < products; i++)
        args[count++] = bench_name(text[stores + i], "product:", i);
    int64_t start_ns = time_ns(CLOCK_MONOTONIC);
    if (hotshelf_call(target->handle, "COUPON.SCOPE", args, count, NULL))
        bench_fail("%s", hotshelf_message(target->handle));
    double elapsed_ms = (double)(time_ns(CLOCK_MONOTONIC) - start_ns) / 1000000;
    g_free(args);
    g_free(text);
    return elapsed_ms;
}

static size_t badges_at(struct target *target, uint32_t store, uint32_t product)
{
    return target_call(target, "COUPON.FOR store:%06u PRODUCTS product:%06u", store, product)
        ->list.items[0]
        .list.count;
}

static void measure_scope(struct target *target, const char *coupon, const char *where)
{
    target_call(target, "COUPON.DEFINE %s STOCK 9 AMOUNT 5", coupon);
    size_t badges = badges_at(target, SCOPE_STORES - 1, 0);
    int64_t used = target_info(target, "used_memory");
    double elapsed_ms = publish(target, coupon, SCOPE_STORES, SCOPE_PRODUCTS);
    printf("scope of %d stores by %d products, %s: %.1f ms, %" PRId64 " KB\n", SCOPE_STORES,
           SCOPE_PRODUCTS, where, elapsed_ms, (target_info(target, "used_memory") - used) / 1000);
    VERIFY(badges_at(target, SCOPE_STORES - 1, SCOPE_PRODUCTS - 1) == badges + 1);
    VERIFY(badges_at(target, SCOPE_STORES - 1, SCOPE_PRODUCTS) < badges + 1);
}

static void measure_wide_scope(struct market *market)
{
    struct target *target = &market->target;
    uint32_t stores = MIN(market->settings->users, WIDE_SCOPE_STORES);
    target_call(target, "COUPON.DEFINE wide STOCK 9 AMOUNT 5");
    struct bystanders bystanders;
    bystanders_start(&bystanders, target);
    printf("scope of %u stores: %.0f ms\n", stores, publish(target, "wide", stores, 0));
    bystanders_report(&bystanders, "meanwhile");
}

static void make_claim(void *context, uint64_t serial, struct load_request *request)
{
    const struct market *market = context;
    uint32_t users = market->settings->users;
    hotshelf_value coupon = bench_name(request->names[0], "claim-of:", (uint32_t)(serial / users));
    LOAD_SET(request, "COUPON.CLAIM", coupon,
             bench_name(request->names[1], "user:", (uint32_t)(serial % users)), WORD("ID"),
             coupon);
    request->count = market->with_ids ? 4 : 2;
}

static void measure_grants(const struct settings *settings, bool with_ids)
{
    struct market market = {settings, .with_ids = with_ids};
    struct target *target = &market.target;
    target_start(target, false, settings, (const char *[]){"--events", "1", NULL});
    for (uint32_t coupon = 0; coupon < GRANTS_EACH; coupon++)
        target_call(target, "COUPON.DEFINE claim-of:%06u STOCK %u AMOUNT 5 VALID 7d", coupon,
                    settings->users);
    run_load(&market, (uint64_t)GRANTS_EACH * settings->users, make_claim);
    VERIFY(target_call(target, "COUPON.WALLET user:000000")->list.count == GRANTS_EACH);
    printf("memory per grant, at %d a user, events aside, %s: %.1f bytes\n", GRANTS_EACH,
           with_ids ? "with IDs of 15 bytes" : "without IDs",
           (double)target_info(target, "used_memory") / GRANTS_EACH / settings->users);
    target_stop(target);
}

void coupon_bench(const struct settings *settings)
{
    struct market market = {settings,
                            .stores = MAX(settings->users / USERS_PER_COUPON / PAGE_COUPONS, 1)};
    target_start(&market.target, false, settings, NULL);
    measure_pages(&market);
    measure_scope(&market.target, "brand", "among those coupons");
    measure_wide_scope(&market);
    target_stop(&market.target);

    target_start(&market.target, false, settings, NULL);
    measure_scope(&market.target, "brand", "on a new server");
    target_stop(&market.target);
    measure_grants(settings, false);
    measure_grants(settings, true);
}
