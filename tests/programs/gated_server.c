/*
 * The real server, with a gate in front of its disk:
 *
 *     gated-server DIR PORT disk|memory [manual [TENANTS]]
 *
 * Each connection to DIR/gate/hotshelf.sock gives one order, and is answered once it is in force:
 * h halts file jobs, r resumes them, and f fails those that are delayed. The answer is how many
 * jobs are delayed that would write (for w) or open a file (for o); those two change nothing.
 */
#include "engine/wal/directory.h"
#include "net/node/node.h"
#include "net/protocol/local.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_halted;
static struct file_job *delayed[8];
static size_t delayed_count;

static void start_job(struct server *server, struct file_job *job)
{
    if (is_halted)
        delayed[delayed_count++] = job;
    else
        loop_start_job(server_loop(server), server_directory(server)->fd, job);
}

static void obey(struct server *server, char order)
{
    is_halted = order == 'h';
    while (!is_halted && delayed_count > 0) {
        struct file_job *job = delayed[--delayed_count];
        if (order == 'f')
            job->done(job, -EIO);
        else
            start_job(server, job);
    }
}

static void take_order(void *server, int fd)
{
    char order = 0;
    INVARIANT(read(fd, &order, 1) == 1);
    if (order != 'w' && order != 'o')
        obey(server, order);
    size_t count = 0;
    for (size_t i = 0; i < delayed_count; i++)
        count += delayed[i]->kind == (order == 'o' ? FILE_JOB_OPEN : FILE_JOB_WRITE);
    INVARIANT(write(fd, &(uint8_t){(uint8_t)count}, 1) == 1);
    close(fd);
}

static void print_notice(const char *line)
{
    fprintf(stderr, "%s\n", line);
}

static int catch_signal(int number)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, number);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, 0);
}

int main(int argc, char **argv)
{
    INVARIANT(argc >= 4);
    const char *threads = getenv("HOTSHELF_THREADS");
    struct server_options options = {
        .front_threads = threads ? (uint32_t)strtoul(threads, NULL, 10) - 1 : 0,
        .dir = argv[1],
        .bind = SERVER_LOOPBACK,
        .port = (uint16_t)strtoul(argv[2], NULL, 10),
        .engine = {{64 * MIB, EVENTS_KEPT_DEFAULT, argc > 4},
                   strcmp(argv[3], "disk") == 0 ? HOTSHELF_ACK_DISK : HOTSHELF_ACK_MEMORY},
        .tenants = argc > 5 ? argv[5] : NULL,
        .notice = print_notice,
        .start_job = start_job,
    };
    int stop_fd = catch_signal(SIGTERM);
    struct server_node node;
    struct failure failure;
    int error = node_open(&node, &(struct node_options){options, {.is_possible = true}}, &failure);
    if (!error) {
        struct server *server = node.server;
        char gate[512];
        snprintf(gate, sizeof gate, "%s/gate", options.dir);
        mkdir(gate, 0700);
        loop_accept(server_loop(server), local_listen(gate), take_order, server);
        if (options.tenants)
            server_reload_on(server, catch_signal(SIGHUP));
        fprintf(stderr, "ready on loopback port %u,\n", server_port(server));
        error = server_run(server, stop_fd, &failure);
        node_close(&node);
    }
    if (error)
        fprintf(stderr, "%s\n", failure.text);
    return error != 0;
}
