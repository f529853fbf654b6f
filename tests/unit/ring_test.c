#include "shm/ring/ring.h"
#include "support/heaps.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

TestSuite(ring, .timeout = 120);

static int open_ends(struct ring_pair *server, struct ring_pair *client)
{
    int fd = ring_pair_create(server);
    cr_assert_geq(fd, 0);
    cr_assert_eq(ring_pair_join(client, fd), 0);
    return fd;
}

Test(ring, carries_a_stream_in_pieces_of_any_size)
{
    enum { TOTAL = 4 << 20 };
    struct random random = RANDOM_FOR_THIS_TEST();
    struct ring_pair server;
    struct ring_pair client;
    close(open_ends(&server, &client));
    char *stream = malloc(TOTAL);
    for (size_t i = 0; i < TOTAL; i++)
        stream[i] = (char)random_below(&random, 256);
    struct buffer received = {0};
    for (size_t sent = 0; received.size < TOTAL;) {
        size_t piece = random_below(&random, random_below(&random, 20) ? 200 : 300000);
        int64_t taken =
            ring_pair_write(&client, (struct bytes){stream + sent, MIN(piece, TOTAL - sent)});
        REQUIRE(taken >= 0);
        sent += (size_t)taken;
        REQUIRE(random_below(&random, 3) || ring_pair_read(&server, &received) >= 0);
    }
    cr_assert(bytes_equal(buffer_from(&received, 0), (struct bytes){stream, TOTAL}));
    free(stream);
    buffer_free(&received);
    ring_pair_close(&server);
    ring_pair_close(&client);
}

Test(ring, a_sleeper_is_woken_once_and_never_sleeps_on_waiting_bytes)
{
    struct ring_pair server;
    struct ring_pair client;
    close(open_ends(&server, &client));
    cr_assert_not(ring_pair_should_wake(&client, RING_BYTES));
    cr_assert(ring_pair_sleep(&server, RING_BYTES));
    cr_assert_eq(ring_pair_write(&client, BYTES("x")), 1);
    cr_assert_not(ring_pair_should_wake(&client, RING_ROOM));
    cr_assert(ring_pair_should_wake(&client, RING_BYTES));
    cr_assert_not(ring_pair_should_wake(&client, RING_BYTES));
    cr_assert_not(ring_pair_sleep(&server, RING_BYTES));
    cr_assert_not(ring_pair_sleep(&server, RING_ROOM));
    ring_pair_close(&server);
    ring_pair_close(&client);
}

Test(ring, rubbish_in_the_shared_pages_is_an_error_and_nothing_worse)
{
    struct random random = RANDOM_FOR_THIS_TEST();
    struct ring_pair server;
    struct ring_pair client;
    int fd = open_ends(&server, &client);
    cr_assert_eq(ftruncate(fd, 0), -1);
    struct stat status;
    cr_assert_eq(fstat(fd, &status), 0);
    size_t words = (size_t)status.st_size / sizeof(uint32_t);
    uint32_t *shared = mmap(NULL, (size_t)status.st_size, PROT_WRITE, MAP_SHARED, fd, 0);
    cr_assert_neq(shared, MAP_FAILED);

    uint32_t errors = 0;
    struct buffer received = {0};
    for (uint32_t round = 0; round < 20000; round++) {
        /* The positions lie at the start of each half. */
        size_t word = random_below(&random, 2) * (words / 2) + random_below(&random, 128);
        shared[word] = random_below(&random, random_below(&random, 2) ? 4096 : UINT32_MAX);
        received.size = 0;
        bool no_bytes = ring_pair_sleep(&server, RING_BYTES);
        bool no_room = ring_pair_sleep(&server, RING_ROOM);
        int64_t read = ring_pair_read(&server, &received);
        int64_t written = ring_pair_write(&server, BYTES("a reply"));
        REQUIRE(read == -EPROTO || (read >= 0 && read <= status.st_size));
        REQUIRE(written == -EPROTO || written == 0 || written == 7);
        REQUIRE(no_bytes == (read == 0) && no_room == (written == 0)); /* or it would spin */
        errors += read < 0 || written < 0;
    }
    cr_assert_gt(errors, 0);
    buffer_free(&received);
    munmap(shared, (size_t)status.st_size);
    close(fd);
    ring_pair_close(&server);
    ring_pair_close(&client);
}
