/* Store pages from an attached process, a large scope, and grants' memory. There is no peer. */
#include "net/io/time.h"
#include "perf/harness/stall_meter.h"
#include "perf/suites/suites.h"
#include "perf/workloads/store_pages.h"

#include <glib.h>
#include <inttypes.h>
#include <stdio.h>

#define SCOPE_STORES 1000
#define SCOPE_PRODUCTS 5000
#define WIDE_SCOPE_STORES 100000
#define GRANTS_EACH 5

/* Returns the mean microseconds of a page, of one of the first `stores`. */
static double run_pages(const struct side *side, hotshelf *handle, uint32_t stores, bool typed)
{
    unsigned short random[3] = {1, 2, (uint16_t)side->settings->seed};
    int64_t spent_ns = 0;
    uint64_t pages = 0;
    for (; spent_ns < side->settings->round_ms * 1000000 / 4; pages++) {
        char text[2][NAME_SIZE];
        uint32_t store = bench_random(random, stores);
        hotshelf_value args[2];
        store_pages_name(side->settings, store, text, args);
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
        store_pages_check(side->settings, store, offers);
    }
    return (double)spent_ns / 1000 / (double)pages;
}

static void measure_pages(struct side *side)
{
    uint32_t stores = store_pages_stores(side->settings);
    uint32_t coupons = stores * PAGE_COUPONS;
    hotshelf *handle;
    if (hotshelf_attach(&handle, side->target.dir, NULL))
        bench_fail("%s", hotshelf_message(handle));
    run_pages(side, handle, stores, true); /* maps the memory */
    size_t rounds = side->settings->rounds;
    double times_us[4][ROUNDS_MAX];
    for (size_t round = 0; round < rounds; round++)
        for (size_t way = 0; way < 4; way++)
            times_us[way][round] = run_pages(side, handle, way % 2 ? 1 : stores, way < 2);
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

static void measure_wide_scope(struct side *side)
{
    struct target *target = &side->target;
    uint32_t stores = MIN(side->settings->users, WIDE_SCOPE_STORES);
    target_call(target, "COUPON.DEFINE wide STOCK 9 AMOUNT 5");
    struct stall_meter meter;
    stall_meter_start(&meter, target);
    printf("scope of %u stores: %.0f ms\n", stores, publish(target, "wide", stores, 0));
    stall_meter_report(&meter, "meanwhile");
}

struct claiming {
    const struct settings *settings;
    bool with_ids;
};

static void check_claim(void *context, uint32_t subject, const hotshelf_value *reply)
{
    (void)context;
    (void)subject;
    VERIFY(hotshelf_field(reply, "id"));
}

static void make_claim(void *context, uint64_t serial, struct load_request *request)
{
    const struct claiming *claiming = context;
    uint32_t users = claiming->settings->users;
    hotshelf_value coupon = bench_name(request->names[0], "claim-of:", (uint32_t)(serial / users));
    LOAD_SET(request, "COUPON.CLAIM", coupon,
             bench_name(request->names[1], "user:", (uint32_t)(serial % users)), WORD("ID"),
             coupon);
    request->count = claiming->with_ids ? 4 : 2;
}

static void measure_grants(const struct settings *settings, bool with_ids)
{
    struct target server;
    struct target *target = &server;
    target_start(target, NULL, settings, (const char *[]){"--events", "1", NULL});
    for (uint32_t coupon = 0; coupon < GRANTS_EACH; coupon++)
        target_call(target, "COUPON.DEFINE claim-of:%06u STOCK %u AMOUNT 5 VALID 7d", coupon,
                    settings->users);
    load_run(target, settings,
             &(struct load){&(struct claiming){settings, with_ids}, make_claim, check_claim},
             (uint64_t)GRANTS_EACH * settings->users);
    VERIFY(target_call(target, "COUPON.WALLET user:000000")->list.count == GRANTS_EACH);
    printf("memory per grant, at %d a user, events aside, %s: %.1f bytes\n", GRANTS_EACH,
           with_ids ? "with IDs of 15 bytes" : "without IDs",
           (double)target_info(target, "used_memory") / GRANTS_EACH / settings->users);
    target_stop(target);
}

void coupon_bench(const struct settings *settings)
{
    struct side side = {settings};
    target_start(&side.target, NULL, settings, NULL);
    store_pages_fill(&side);
    measure_pages(&side);
    measure_scope(&side.target, "brand", "among those coupons");
    measure_wide_scope(&side);
    target_stop(&side.target);

    target_start(&side.target, NULL, settings, NULL);
    measure_scope(&side.target, "brand", "on a new server");
    target_stop(&side.target);
    measure_grants(settings, false);
    measure_grants(settings, true);
}
