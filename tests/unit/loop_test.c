/* What loop.h promises, asked of both kinds of loop. */
#include "net/io/loop_methods.h"
#include "net/io/time.h"
#include "support/require.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

TestSuite(loop, .timeout = 120);

#define LOOP_TEST(name)                                                                            \
    static void name(struct loop *loop);                                                           \
    Test(loop, name##_under_epoll)                                                                 \
    {                                                                                              \
        with_loop(LOOP_EPOLL, name);                                                               \
    }                                                                                              \
    Test(loop, name##_under_uring)                                                                 \
    {                                                                                              \
        with_loop(LOOP_URING, name);                                                               \
    }                                                                                              \
    static void name(struct loop *loop)

#define RUN_UNTIL(loop, condition)                                                                 \
    while (!(condition))                                                                           \
    REQUIRE(loop_run(loop, 10) == 0)

/* The test destroys the loop, since that is part of what it promises. */
static void with_loop(enum loop_kind kind, void (*test)(struct loop *loop))
{
    struct loop *loop;
    struct failure failure;
    int error = loop_create(&loop, kind, &failure);
    if (error && kind == LOOP_URING)
        cr_skip_test("%s", failure.text);
    cr_assert_eq(error, 0, "%s", failure.text);
    test(loop);
}

static bool sleeps(struct loop *loop)
{
    int turns = 0;
    for (int64_t end_ms = time_steady_ms() + 100; time_steady_ms() < end_ms; turns++)
        REQUIRE(loop_run(loop, 50) == 0);
    return turns < 10;
}

struct connection {
    struct transport *transport;
    int peer;
    size_t received;
    int sends, ends, error;
};

static void on_received(void *owner, struct bytes bytes)
{
    ((struct connection *)owner)->received += bytes.size;
}

static void on_sent(void *owner)
{
    ((struct connection *)owner)->sends++;
}

static void on_ended(void *owner, int error)
{
    struct connection *connection = owner;
    connection->ends++;
    connection->error = error;
}

static void open_connection(struct loop *loop, struct connection *connection)
{
    static const struct transport_events events = {on_received, on_sent, on_ended};
    int fds[2];
    cr_assert_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, fds), 0);
    setsockopt(fds[0], SOL_SOCKET, SO_SNDBUF, &(int){16 * KIB}, sizeof(int));
    *connection = (struct connection){transport_open(loop, fds[0], &events, connection), fds[1]};
}

LOOP_TEST(a_paused_transport_ignores_a_hang_up_until_it_reads_once_and_flows)
{
    struct connection connection;
    open_connection(loop, &connection);
    const char data[3 * TRANSPORT_READ_ONCE_SIZE] = {0};
    cr_assert_eq(write(connection.peer, data, sizeof data), sizeof data);
    close(connection.peer);
    cr_assert(sleeps(loop) && connection.received == 0);
    transport_set_flow(connection.transport, TRANSPORT_READ_ONCE);
    cr_assert(sleeps(loop) && connection.received == TRANSPORT_READ_ONCE_SIZE &&
              connection.ends == 0);
    transport_set_flow(connection.transport, TRANSPORT_FLOWING);
    RUN_UNTIL(loop, connection.ends > 0);
    cr_assert(sleeps(loop) && connection.received == sizeof data);
    cr_assert(connection.ends == 1 && connection.error == 0);
    transport_close(connection.transport);
    loop_destroy(loop);
}

LOOP_TEST(a_send_waits_for_room_and_is_reported_only_by_a_run)
{
    static const char data[200 * KIB];
    const struct bytes all = {data, sizeof data};
    struct connection connection;
    open_connection(loop, &connection);
    cr_assert_eq(transport_send(connection.transport, BYTES("a")), 1);
    loop_submit(loop);
    cr_assert(transport_sending(connection.transport) && connection.sends == 0);
    RUN_UNTIL(loop, connection.sends == 1);

    cr_assert_eq(transport_send(connection.transport, all), sizeof data);
    cr_assert(sleeps(loop) && transport_send(connection.transport, all) == 0);
    for (size_t taken = 0; taken < 1 + sizeof data;) {
        char piece[8 * KIB];
        ssize_t size = recv(connection.peer, piece, sizeof piece, MSG_DONTWAIT);
        taken += (size_t)MAX(size, 0);
        REQUIRE(loop_run(loop, 0) == 0);
    }
    cr_assert(sleeps(loop) && connection.sends == 2 && !transport_sending(connection.transport));

    cr_assert_eq(transport_send(connection.transport, all), sizeof data);
    loop_submit(loop);
    close(connection.peer);
    RUN_UNTIL(loop, connection.ends > 0);
    cr_assert(sleeps(loop) && connection.error < 0 && connection.sends == 2);
    transport_close(connection.transport);
    loop_destroy(loop);
}

LOOP_TEST(a_long_send_that_finds_room_is_over_at_once)
{
    char data[16 * KIB];
    memset(data, 1, sizeof data); /* an initializer this long takes clang-tidy minutes */
    data[sizeof data - 1] = 2;
    char received[sizeof data + 1];
    struct connection connection;
    open_connection(loop, &connection);
    setsockopt(connection.transport->fd, SOL_SOCKET, SO_SNDBUF, &(int){4 * sizeof data},
               sizeof(int));
    cr_assert_eq(transport_send(connection.transport, (struct bytes){data, sizeof data}),
                 sizeof data);
    cr_assert(!transport_sending(connection.transport) && sleeps(loop) && connection.sends == 0);
    cr_assert_eq(recv(connection.peer, received, sizeof received, MSG_DONTWAIT), sizeof data);
    cr_assert_arr_eq(received, data, sizeof data);
    transport_close(connection.transport);
    close(connection.peer);
    loop_destroy(loop);
}

static void on_accepted(void *count, int fd)
{
    ++*(int *)count;
    close(fd);
}

LOOP_TEST(accepting_pauses_for_want_of_descriptors)
{
    /* Binding to no name makes up an abstract one. */
    struct sockaddr_storage storage = {AF_UNIX};
    struct sockaddr *address = (struct sockaddr *)&storage;
    socklen_t size = sizeof storage;
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    int client = socket(AF_UNIX, SOCK_STREAM, 0);
    cr_assert(!bind(listener, address, sizeof(sa_family_t)) && !listen(listener, 1));
    cr_assert(!getsockname(listener, address, &size) && !connect(client, address, size));

    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)client, limit.rlim_max});
    int accepted = 0;
    loop_accept(loop, listener, on_accepted, &accepted);
    bool slept = sleeps(loop);
    setrlimit(RLIMIT_NOFILE, &limit);
    cr_assert(slept && sleeps(loop) && accepted == 0);
    loop_resume_accepting(loop);
    RUN_UNTIL(loop, accepted == 1);
    loop_destroy(loop);
}

static bool count_to_three(void *count)
{
    return ++*(int *)count < 3;
}

LOOP_TEST(a_watch_lasts_until_its_callback_declines)
{
    int calls = 0;
    loop_watch(loop, eventfd(1, 0), count_to_three, &calls);
    RUN_UNTIL(loop, calls == 3);
    cr_assert(sleeps(loop) && calls == 3);
    loop_destroy(loop);
}

/* Jobs that each start the next, and write to the file that was last created. */
struct chain {
    struct file_job job;
    struct loop *loop;
    const struct file_job *const *steps;
    size_t count, done;
    int directory_fd;
    int file;
    int results[8];
};

static void on_step(struct file_job *job, int result);

static void start_step(struct chain *chain)
{
    chain->job = *chain->steps[chain->done];
    chain->job.file = chain->file;
    chain->job.done = on_step;
    loop_start_job(chain->loop, chain->directory_fd, &chain->job);
}

static void on_step(struct file_job *job, int result)
{
    struct chain *chain = OWNER_OF(job, struct chain, job);
    if (job->kind == FILE_JOB_CREATE)
        chain->file = result;
    chain->results[chain->done++] = MIN(result, 0);
    if (chain->done < chain->count)
        start_step(chain);
}

LOOP_TEST(destroying_finishes_a_chain_of_every_kind_of_job)
{
    static _Alignas(FILES_ALIGNMENT) const char block[FILES_ALIGNMENT] = "data";
    const struct file_job *steps[] = {
        &(struct file_job){FILE_JOB_CREATE, "kept"},
        &(struct file_job){FILE_JOB_CREATE, "removed"},
        &(struct file_job){FILE_JOB_CREATE, "new"},
        &(struct file_job){FILE_JOB_WRITE, .data = {block, sizeof block}, .offset = sizeof block},
        &(struct file_job){FILE_JOB_RENAME, "new", "kept"},
        &(struct file_job){FILE_JOB_REMOVE, "removed"},
        &(struct file_job){FILE_JOB_SYNC_DIRECTORY},
        &(struct file_job){FILE_JOB_REMOVE, "new"},
    };
    char path[] = "/tmp/hotshelf-test-XXXXXX";
    cr_assert(mkdtemp(path));
    struct chain chain = {{0}, loop, steps, COUNT_OF(steps), 0, open(path, O_DIRECTORY)};
    start_step(&chain);
    loop_destroy(loop);
    cr_assert_arr_eq(chain.results, ((int[8]){[7] = -ENOENT}), sizeof chain.results);
    struct stat status;
    cr_assert(!fstatat(chain.directory_fd, "kept", &status, 0));
    cr_assert_eq(status.st_size, 2 * sizeof block);
    cr_assert(!unlinkat(chain.directory_fd, "kept", 0) && !rmdir(path));
}

/* Opening a FIFO holds a thread until there is a reader. */
Test(loop, a_job_passes_others_that_are_stuck_under_epoll)
{
    struct loop *loop;
    struct failure failure;
    cr_assert_eq(loop_create(&loop, LOOP_EPOLL, &failure), 0);
    char path[] = "/tmp/hotshelf-test-XXXXXX";
    cr_assert(mkdtemp(path));
    int fd = open(path, O_DIRECTORY);
    cr_assert_eq(mkfifoat(fd, "fifo", 0600), 0);
    const struct file_job *stuck = &(struct file_job){FILE_JOB_CREATE, "fifo"};
    const struct file_job *quick = &(struct file_job){FILE_JOB_SYNC_DIRECTORY};
    struct chain chains[LOOP_JOBS_MAX];
    for (size_t i = 0; i < LOOP_JOBS_MAX; i++) {
        chains[i] = (struct chain){{0}, loop, i < LOOP_JOBS_MAX - 1 ? &stuck : &quick, 1, 0, fd};
        start_step(&chains[i]);
    }
    RUN_UNTIL(loop, chains[LOOP_JOBS_MAX - 1].done == 1);
    cr_assert(sleeps(loop) && chains[0].done == 0);
    cr_assert_geq(openat(fd, "fifo", O_RDONLY), 0);
    loop_destroy(loop);
    for (size_t i = 0; i < LOOP_JOBS_MAX; i++)
        cr_assert(chains[i].done == 1 && chains[i].results[0] == 0);
    cr_assert(!unlinkat(fd, "fifo", 0) && !rmdir(path));
}
