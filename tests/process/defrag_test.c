/* Attached reads of data that never changes, while the server moves it about and grows. */
#include "support/servers.h"

#include <pthread.h>
#include <stdatomic.h>

TestSuite(defrag, .timeout = 300);

enum { ROUNDS = 4, PIPELINE = 500, KEPT_EVERY = 10 };

struct churn {
    hotshelf *handle;
    _Atomic uint32_t kept[ROUNDS]; /* by round: every tenth number below this is stored for good */
    atomic_bool is_done;
};

/* Each round has another size class. */
static int width_of(uint32_t round)
{
    return 30 + 130 * (int)round;
}

/* Returns whether all were accepted. */
static bool receive_all(hotshelf *handle, uint32_t count)
{
    REQUIRE(hotshelf_flush(handle) == 0);
    bool fits = true;
    for (; count > 0; count--) {
        int result = hotshelf_receive(handle, NULL);
        REQUIRE(result == 0 || result == HOTSHELF_OOM);
        fits &= result == 0;
    }
    return fits;
}

static void *fill_and_thin(void *argument)
{
    struct churn *churn = argument;
    hotshelf *handle = churn->handle;
    for (uint32_t round = 0; round < ROUNDS; round++) {
        if (round == ROUNDS / 2)
            expect_ok(handle, "CONFIG SET maxmemory 28mb");
        uint32_t count = 0;
        for (bool fits = true; fits; count += PIPELINE) {
            churn->kept[round] = count;
            for (uint32_t i = count; i < count + PIPELINE; i++)
                send_line(handle, "ZADD z%u %u %0*u", round, i, width_of(round), i);
            fits = receive_all(handle, PIPELINE);
        }
        REQUIRE(churn->kept[round] > 10000);
        for (uint32_t first = 0; first < count; first += PIPELINE) {
            for (uint32_t i = first; i < first + PIPELINE; i++)
                if (i % KEPT_EVERY)
                    send_line(handle, "ZREM z%u %0*u", round, width_of(round), i);
            REQUIRE(receive_all(handle, PIPELINE - PIPELINE / KEPT_EVERY));
        }
    }
    churn->is_done = true;
    return NULL;
}

Test(defrag, attached_readers_see_every_record_while_it_moves_and_the_limit_is_raised)
{
    struct random random = RANDOM_FOR_THIS_TEST();
    struct test_server server = server_prepare("16M", "memory");
    server_start(&server);
    hotshelf *reader = server_attach(&server);
    struct churn churn = {server_connect(&server)};
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, fill_and_thin, &churn) == 0);
    while (!churn.is_done) {
        uint32_t round = random_below(&random, ROUNDS);
        uint32_t kept = churn.kept[round] / KEPT_EVERY;
        if (kept == 0)
            continue;
        uint32_t number = random_below(&random, kept) * KEPT_EVERY;
        const hotshelf_value *found =
            expect_ok(reader, "ZRANGEBYSCORE z%u %u %u", round, number, number);
        char name[512];
        snprintf(name, sizeof name, "%0*u", width_of(round), number);
        REQUIRE(found->list.count == 1 && is_text(found->list.items[0].bytes, name));
        REQUIRE(expect_ok(reader, "ZRANK z%u %s", round, name)->integer >= number / KEPT_EVERY);
    }
    pthread_join(thread, NULL);
    cr_assert_eq(hotshelf_count(reader, HOTSHELF_ATTACHMENTS), 1);
    hotshelf_close(churn.handle);
    hotshelf_close(reader);
    server_remove(&server);
}
