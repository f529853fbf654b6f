#include "support/servers.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

TestSuite(library, .timeout = 300);

#define S hotshelf_str

static void check_long_pipeline(hotshelf *handle)
{
    /* Far more than the rings, the sockets and the server's output limit hold, either way. */
    enum { PAIRS = 120000 };
    expect_ok(handle, "BOARD.DEFINE b SCALE 0");
    expect_ok(handle, "BOARD.RECORD b m METRICS score 0");
    for (int i = 0; i < PAIRS; i++) {
        REQUIRE(send_line(handle, "BOARD.RANK b m") == 0);
        REQUIRE(send_line(handle, "BOARD.RECORD b m METRICS score 1") == 0);
    }
    cr_assert_eq(hotshelf_call(handle, "PING", NULL, 0, NULL), -EBUSY);
    for (int i = 0; i < PAIRS; i++) {
        const hotshelf_value *reply;
        REQUIRE(hotshelf_receive(handle, &reply) == 0 &&
                hotshelf_field(reply, "score")->decimal.units == i);
        REQUIRE(hotshelf_receive(handle, &reply) == 0 && reply->decimal.units == i + 1);
    }
    cr_assert_eq(hotshelf_receive(handle, NULL), -EINVAL);
}

Test(library, a_pipelined_read_sees_the_writes_before_it_and_none_after)
{
    on_each_way(check_long_pipeline);
}

static void check_sizes(hotshelf *handle)
{
    enum { LIMIT = 4 << 20 };
    char *big = memset(malloc(LIMIT), 'x', LIMIT);
    const hotshelf_value *reply;
    hotshelf_value argument = hotshelf_arg((hotshelf_bytes){big, LIMIT - 15});
    cr_assert_eq(hotshelf_call(handle, "ECHO", &argument, 1, &reply), 0);
    cr_assert(reply->bytes.size == LIMIT - 15 && memcmp(reply->bytes.data, big, LIMIT - 15) == 0);
    argument.bytes.size++;
    cr_assert_eq(hotshelf_call(handle, "ECHO", &argument, 1, &reply), HOTSHELF_TOO_LARGE);
    cr_assert_eq(reply->type, HOTSHELF_ERROR);
    cr_assert_eq(hotshelf_call(handle, "ECHO", &(hotshelf_value){HOTSHELF_LIST}, 1, NULL),
                 HOTSHELF_INVALID);
    cr_assert_eq(hotshelf_call(handle, "NO.SUCH", NULL, 0, NULL), HOTSHELF_ERR);
    cr_assert(is_text(expect_ok(handle, "PING")->bytes, "PONG"));
    free(big);
}

Test(library, the_largest_request_passes_and_a_larger_one_is_refused)
{
    on_each_way(check_sizes);
}

static void *claim_until_sold_out(void *original)
{
    hotshelf *handle;
    REQUIRE(hotshelf_clone(&handle, original) == 0);
    intptr_t granted = 0;
    int result;
    while ((result = hotshelf_coupon_claim(handle, S("c"), S("u"), (hotshelf_bytes){0}, NULL)) == 0)
        granted++;
    REQUIRE(result == HOTSHELF_SOLD_OUT);
    hotshelf_close(handle);
    return (void *)granted; // NOLINT(performance-no-int-to-ptr)
}

static void check_threads(hotshelf *handle)
{
    expect_ok(handle, "COUPON.DEFINE c STOCK 500 AMOUNT 5 PERUSER 1000");
    pthread_t threads[8];
    for (size_t i = 0; i < 8; i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, claim_until_sold_out, handle), 0);
    intptr_t total = 0;
    for (size_t i = 0; i < 8; i++) {
        void *granted;
        pthread_join(threads[i], &granted);
        total += (intptr_t)granted;
    }
    cr_assert_eq(total, 500);
    cr_assert_eq(expect_ok(handle, "COUPON.WALLET u")->list.count, 500);
}

Test(library, each_thread_writes_through_its_own_clone)
{
    on_each_way(check_threads);
}

static int exit_status_of(pid_t child)
{
    int status;
    cr_assert_eq(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

static bool read_everything(hotshelf *handle)
{
    hotshelf_standing standing;
    size_t blocking;
    return hotshelf_board_rank(handle, S("b"), S("m"), &standing) == 0 && standing.rank == 1 &&
           hotshelf_todo_gate(handle, S("d"), S("grab"), NULL, 0, &blocking) == 0 && blocking == 1;
}

Test(library, attached_reads_make_no_system_call)
{
    struct test_server server;
    hotshelf *handle = open_way(ATTACHED, &server);
    expect_ok(handle, "BOARD.DEFINE b");
    expect_ok(handle, "BOARD.RECORD b m METRICS score 1");
    expect_ok(handle, "TODO.DEFINE k LEVEL blocking");
    expect_ok(handle, "TODO.ADD d k r");
    cr_assert(read_everything(handle));
    pid_t child = fork();
    if (child == 0) {
        struct sock_filter only_exit[] = {
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        };
        bool right =
            prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, only_exit}) == 0;
        for (int i = 0; i < 10000; i++)
            right &= read_everything(handle);
        syscall(SYS_exit_group, !right);
    }
    cr_assert_eq(exit_status_of(child), 0);
    hotshelf_close(handle);
    server_remove(&server);
}

Test(library, a_reader_chooses_between_an_error_and_the_last_state)
{
    struct test_server server;
    hotshelf *lenient = open_way(ATTACHED, &server);
    expect_ok(lenient, "BOARD.DEFINE b");
    hotshelf_options options = HOTSHELF_OPTIONS_INIT;
    options.require_live = true;
    hotshelf *strict;
    cr_assert_eq(hotshelf_attach(&strict, server.dir, &options), 0);
    cr_assert_eq(hotshelf_board_top(strict, S("b"), NULL, 0, NULL), 0);

    server_freeze(&server);
    while (hotshelf_server_liveness(strict) == HOTSHELF_LIVE)
        usleep(50000);
    cr_assert_eq(hotshelf_server_liveness(lenient), HOTSHELF_SILENT);
    cr_assert_eq(hotshelf_board_top(strict, S("b"), NULL, 0, NULL), -ESTALE);
    cr_assert_eq(hotshelf_board_top(lenient, S("b"), NULL, 0, NULL), 0);

    server_kill(&server);
    cr_assert_eq(hotshelf_server_liveness(lenient), HOTSHELF_GONE);
    cr_assert_eq(hotshelf_board_top(strict, S("b"), NULL, 0, NULL), -ESTALE);
    cr_assert_eq(hotshelf_board_top(lenient, S("b"), NULL, 0, NULL), 0);
    cr_assert_lt(send_line(lenient, "BOARD.DEFINE lost"), 0);

    server_start(&server);
    expect_ok(lenient, "BOARD.DEFINE later");
    cr_assert_eq(hotshelf_board_top(strict, S("later"), NULL, 0, NULL), 0);
    cr_assert_eq(hotshelf_server_liveness(strict), HOTSHELF_LIVE);
    hotshelf_close(strict);
    hotshelf_close(lenient);
    server_remove(&server);
}

Test(library, a_lost_server_fails_what_was_owed_and_the_rest_of_a_transaction)
{
    for (enum way way = CONNECTED; way <= ATTACHED; way++) {
        struct test_server server;
        hotshelf *handle = open_way(way, &server);
        expect_ok(handle, "MULTI");
        server_freeze(&server);
        cr_assert(!send_line(handle, "ZADD z 1 a") && !send_line(handle, "ZADD z 1 b") &&
                  !hotshelf_flush(handle));
        server_kill(&server);
        cr_assert_lt(hotshelf_receive(handle, NULL), 0);
        cr_assert_lt(send_line(handle, "EXEC"), 0);
        cr_assert_lt(hotshelf_receive(handle, NULL), 0);
        server_start(&server);

        expect_ok(handle, "MULTI");
        expect_ok(handle, "ZADD z 1 a");
        cr_assert_eq(hotshelf_send(handle, "ZADD", &(hotshelf_value){HOTSHELF_LIST}, 1),
                     HOTSHELF_INVALID);
        cr_assert_eq(send_line(handle, "EXEC"), -ECONNRESET);

        expect_ok(handle, "MULTI");
        server_kill(&server);
        server_start(&server);
        cr_assert_eq(send_line(handle, "ZADD z 1 c"), -ECONNRESET);
        cr_assert_eq(send_line(handle, "EXEC"), -ECONNRESET);
        cr_assert_eq(expect_ok(handle, "ZREVRANGE z 0 -1")->list.count, 0);
        cr_assert_eq(expect_ok(handle, "ZADD z 1 d")->integer, 1);
        hotshelf_close(handle);
        server_remove(&server);
    }
}

Test(library, a_late_answer_from_an_earlier_server_never_replaces_a_later_state)
{
    struct test_server server;
    hotshelf *handle = open_way(ATTACHED, &server);
    server_kill(&server);
    server_start(&server);
    server_freeze(&server);
    cr_assert_eq(hotshelf_server_liveness(handle), HOTSHELF_GONE);
    server_thaw(&server);
    expect_ok(handle, "ZADD z 1 a");
    server_kill(&server);
    server_start(&server);
    expect_ok(handle, "ZADD z 1 b");
    server_kill(&server);
    cr_assert_eq(expect_ok(handle, "ZREVRANGE z 0 -1")->list.count, 2);
    hotshelf_close(handle);
    server_remove(&server);
}

Test(library, clones_need_no_server_and_read_the_last_state_that_any_has_seen)
{
    struct test_server server;
    hotshelf *original = open_way(ATTACHED, &server);
    hotshelf *idle;
    cr_assert_eq(hotshelf_clone(&idle, original), 0);
    server_kill(&server);
    server_start(&server);
    server_freeze(&server);
    cr_assert_eq(hotshelf_server_liveness(idle), HOTSHELF_GONE); /* its answer will come late */
    server_thaw(&server);
    expect_ok(original, "ZADD z 1 a");
    server_kill(&server);
    server_start(&server);
    expect_ok(original, "ZADD z 1 b");
    server_kill(&server);
    hotshelf_close(original);
    hotshelf *late;
    cr_assert_eq(hotshelf_clone(&late, idle), 0);
    cr_assert_eq(expect_ok(late, "ZCARD z")->integer, 2);
    cr_assert_eq(expect_ok(idle, "ZCARD z")->integer, 2);
    hotshelf_close(idle);
    hotshelf_close(late);
    server_remove(&server);
}

Test(library, clients_killed_in_mid_write_leave_the_server_whole)
{
    struct random random = RANDOM_FOR_THIS_TEST();
    struct test_server server;
    hotshelf *handle = open_way(ATTACHED, &server);
    expect_ok(handle, "ZADD z 0 a 0 b");
    for (int round = 0; round < 60; round++) {
        pid_t child = fork();
        while (child == 0) {
            /* It inherits a handle whose rings are its parent's, and must get its own. */
            for (int i = 0; i < 300; i++)
                if (send_line(handle, "MULTI") || send_line(handle, "ZINCRBY z 1 a") ||
                    send_line(handle, "ZINCRBY z 1 b") || send_line(handle, "EXEC"))
                    _exit(1);
            for (int i = 0; i < 1200; i++)
                if (hotshelf_receive(handle, NULL))
                    _exit(1);
        }
        usleep(random_below(&random, 10000));
        kill(child, SIGKILL);
        cr_assert_eq(exit_status_of(child), -SIGKILL);
        cr_assert_eq(expect_ok(handle, "ZADD other 1 %d", round)->integer, 1);
        const hotshelf_value *rows = expect_ok(handle, "ZREVRANGE z 0 1 WITHSCORES")->list.items;
        cr_assert(rows[0].list.items[1].real == rows[1].list.items[1].real);
    }
    cr_assert_gt(expect_ok(handle, "ZINCRBY z 0 a")->real, 0);
    hotshelf_close(handle);
    server_remove(&server);
}

Test(library, two_engines_live_in_one_process_and_each_locks_its_directory)
{
    struct test_server places[2];
    hotshelf *engines[] = {open_way(EMBEDDED, &places[0]), open_way(EMBEDDED, &places[1])};
    expect_ok(engines[0], "ZADD z 1 first");
    expect_ok(engines[1], "ZADD z 1 second");
    hotshelf *intruder;
    cr_assert_eq(hotshelf_open(&intruder, places[0].dir, NULL), -EBUSY);
    cr_assert(strstr(hotshelf_message(intruder), "in use"));
    cr_assert_eq(send_line(intruder, "ZADD z 1 third"), -ENOTCONN);
    hotshelf_close(intruder);

    hotshelf_close(engines[0]);
    server_start(&places[0]);
    engines[0] = server_attach(&places[0]);
    for (size_t i = 0; i < 2; i++) {
        hotshelf_items members = expect_ok(engines[i], "ZREVRANGE z 0 -1")->list;
        cr_assert(members.count == 1 && is_text(members.items[0].bytes, i ? "second" : "first"));
        hotshelf_close(engines[i]);
        server_remove(&places[i]);
    }
}
