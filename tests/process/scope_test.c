/* An attached reader against a writer that replaces scopes as fast as it can. */
#include "support/servers.h"

#include <pthread.h>
#include <stdatomic.h>

TestSuite(scope, .timeout = 300);

enum { COUPONS = 3, SIDE = 400, PROBES = 40, SWAPS = 300 };

struct publisher {
    hotshelf *handle;
    char names[2 * SIDE][8];
    atomic_bool finished;
};

/* The even scope has the first half of the names, as stores and as products; the odd, the rest. */
static void publish(struct publisher *publisher, uint32_t coupon, uint32_t parity)
{
    char name[] = {(char)('a' + coupon), 0};
    hotshelf_value args[2 * SIDE + 6] = {
        hotshelf_arg(hotshelf_str(name)), hotshelf_arg(hotshelf_str("STORES")),
        hotshelf_arg_integer(SIDE + 1), hotshelf_arg(hotshelf_str("both"))};
    args[SIDE + 4] = hotshelf_arg(hotshelf_str("PRODUCTS"));
    args[SIDE + 5] = hotshelf_arg_integer(SIDE);
    for (uint32_t i = 0; i < SIDE; i++)
        args[4 + i] = args[SIDE + 6 + i] =
            hotshelf_arg(hotshelf_str(publisher->names[parity * SIDE + i]));
    REQUIRE(hotshelf_call(publisher->handle, "COUPON.SCOPE", args, 2 * SIDE + 6, NULL) == 0);
}

static void *keep_publishing(void *argument)
{
    struct publisher *publisher = argument;
    for (uint32_t swap = COUPONS; swap < SWAPS; swap++)
        publish(publisher, swap % COUPONS, swap / COUPONS % 2);
    publisher->finished = true;
    return NULL;
}

/* Returns a bit for each coupon that covers the even products there, then the same for the odd. */
static uint32_t read_badges(hotshelf *reader, const struct publisher *publisher, const char *store,
                            struct random *random)
{
    hotshelf_value args[2 + PROBES] = {hotshelf_arg(hotshelf_str(store)),
                                       hotshelf_arg(hotshelf_str("PRODUCTS"))};
    for (uint32_t i = 0; i < PROBES; i++)
        args[2 + i] =
            hotshelf_arg(hotshelf_str(publisher->names[i % 2 * SIDE + random_below(random, SIDE)]));
    const hotshelf_value *reply;
    REQUIRE(hotshelf_call(reader, "COUPON.FOR", args, 2 + PROBES, &reply) == 0);
    uint32_t covering[2];
    for (uint32_t i = 0; i < PROBES; i++) {
        uint32_t coupons = 0;
        for (size_t j = 0; j < reply->list.items[i].list.count; j++)
            coupons += 1U << (reply->list.items[i].list.items[j].bytes.data[0] - 'a');
        REQUIRE(i < 2 || coupons == covering[i % 2]);
        covering[i % 2] = coupons;
    }
    return covering[0] | covering[1] << COUPONS;
}

Test(scope, a_reader_never_sees_a_mixture)
{
    struct random random = RANDOM_FOR_THIS_TEST();
    struct test_server server = server_prepare("16M", "memory");
    server_start(&server);
    struct publisher publisher = {server_connect(&server)};
    for (uint32_t i = 0; i < 2 * SIDE; i++)
        snprintf(publisher.names[i], sizeof publisher.names[i], "n%u", i);
    for (uint32_t coupon = 0; coupon < COUPONS; coupon++) {
        expect_ok(publisher.handle, "COUPON.DEFINE %c STOCK 1 AMOUNT 5", 'a' + coupon);
        publish(&publisher, coupon, 0);
    }
    hotshelf *reader = server_attach(&server);
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, keep_publishing, &publisher), 0);

    const uint32_t all = (1U << COUPONS) - 1;
    uint32_t seen = 0;
    while (!publisher.finished) {
        uint32_t both = read_badges(reader, &publisher, "both", &random);
        REQUIRE(((both & all) ^ both >> COUPONS) == all);
        seen |= both;
        uint32_t store = random_below(&random, 2 * SIDE);
        uint32_t foreign = store < SIDE ? all << COUPONS : all;
        REQUIRE((read_badges(reader, &publisher, publisher.names[store], &random) & foreign) == 0);
    }
    pthread_join(thread, NULL);
    cr_assert_eq(seen, all | all << COUPONS, "it saw both scopes of each coupon");
    hotshelf_close(reader);
    hotshelf_close(publisher.handle);
    server_remove(&server);
}
