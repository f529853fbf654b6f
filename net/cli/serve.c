#include "net/cli/cli.h"
#include "net/server/server.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>

#define SIZE_FLAG_MAX (1024 * GIB)
#define CLIENT_MEMORY_MIN (64 * MIB)

static void print_notice(const char *line)
{
    cli_error(CLI_OK, "%s", line);
}

static void take_option(struct server_options *options, int flag)
{
    struct engine_options *engine = &options->engine;
    if (flag == 'd')
        options->dir = optarg;
    else if (flag == 'b')
        options->bind = optarg;
    else if (flag == 't')
        options->tenants = optarg;
    else if (flag == 'o')
        options->open_to_anyone = true;
    else if (flag == 'p')
        options->port = (uint16_t)cli_integer("--port", 0, UINT16_MAX);
    else if (flag == 'm')
        engine->state.memory_bytes = cli_memory();
    else if (flag == 'k')
        engine->checkpoint.after_bytes = cli_size("--checkpoint-after", MIB, SIZE_FLAG_MAX);
    else if (flag == 'u')
        options->client_memory = cli_size("--client-memory", CLIENT_MEMORY_MIN, SIZE_FLAG_MAX);
    else if (flag == 'e')
        engine->state.events_kept = (uint64_t)cli_integer("--events", 1, EVENTS_KEPT_MAX);
    else if (flag == 'a')
        engine->ack = (hotshelf_ack)cli_choice("--ack", (const char *[]){"disk", "memory", NULL});
    else if (flag == 'c')
        engine->state.manual_clock =
            cli_choice("--clock", (const char *[]){"real", "manual", NULL});
    else if (cli_choice("--io", (const char *[]){"uring", "epoll", NULL}) == 0)
        options->loop = LOOP_URING;
    else
        options->loop = LOOP_EPOLL;
}

static struct server_options read_options(int argc, char **argv)
{
    static const struct option flags[] = {
        {"dir", required_argument, NULL, 'd'},
        {"bind", required_argument, NULL, 'b'},
        {"port", required_argument, NULL, 'p'},
        {"memory", required_argument, NULL, 'm'},
        {"ack", required_argument, NULL, 'a'},
        {"clock", required_argument, NULL, 'c'},
        {"io", required_argument, NULL, 'i'},
        {"events", required_argument, NULL, 'e'},
        {"tenants", required_argument, NULL, 't'},
        {"open-to-anyone", no_argument, NULL, 'o'},
        {"checkpoint-after", required_argument, NULL, 'k'},
        {"client-memory", required_argument, NULL, 'u'},
        {0},
    };
    struct server_options options = {.dir = CLI_DEFAULT_DIR,
                                     .bind = SERVER_LOOPBACK,
                                     .port = CLI_DEFAULT_PORT,
                                     .engine.state = {SERVER_DEFAULT_MEMORY, EVENTS_KEPT_DEFAULT},
                                     .notice = print_notice};
    for (int flag; (flag = cli_next_option(&cli_serve, argc, argv, flags)) >= 0;)
        take_option(&options, flag);
    cli_expect_end(argc, argv);
    if (options.tenants && options.open_to_anyone)
        exit(cli_error(CLI_UNUSABLE, "--open-to-anyone cannot go with --tenants"));
    return options;
}

/* Returns a descriptor on which these signals arrive from now on. */
static int catch_signals(int first, int second)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, first);
    sigaddset(&signals, second);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    int fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (fd < 0)
        exit(cli_error(CLI_FAILED, "cannot watch for signals: %s", strerror(errno)));
    return fd;
}

static int serve(int argc, char **argv)
{
    struct server_options options = read_options(argc, argv);
    cli_raise_descriptor_limit();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* the write fails instead, and is reported */

    /* During recovery a reload waits, and a stop simply kills, which does no harm. */
    int reload_fd = options.tenants ? catch_signals(SIGHUP, SIGHUP) : -1;
    struct failure failure;
    struct server *server;
    if (server_open(&server, &options, &failure))
        return cli_error(CLI_FAILED, "%s", failure.text);
    int stop_fd = catch_signals(SIGINT, SIGTERM);
    if (options.tenants)
        server_reload_on(server, reload_fd);
    cli_error(CLI_OK, "ready on %s port %u, with data in %s", options.bind, server->port,
              options.dir);
    int error = server_run(server, stop_fd, &failure);
    server_close(server);
    return error ? cli_error(CLI_FAILED, "%s", failure.text) : CLI_OK;
}

const struct subcommand cli_serve = {
    "serve",
    "Runs the server, until SIGTERM or SIGINT.",
    "hotshelf serve [OPTION]...\n"
    "  --dir DIR          the data directory, made if need be (" CLI_DEFAULT_DIR ")\n"
    "  --bind ADDR        where to listen (127.0.0.1); beyond loopback, give one of the next two\n"
    "  --tenants FILE     who may connect, and with what rights; read again on SIGHUP\n"
    "  --open-to-anyone   whoever reaches the port may read and change all data\n"
    "  --port PORT        for the binary protocol and RESP (7400); 0 takes any free one\n"
    "  --memory SIZE      the most that the shared segment grows to, 16M to 32G (1G)\n"
    "  --ack disk|memory  reply once a write is synced (disk), or at once, risking a second\n"
    "  --events N         how many each topic keeps, within --memory (1000000)\n"
    "  --checkpoint-after SIZE\n"
    "                     of new log, and no less than the last checkpoint's size (64M)\n"
    "  --client-memory SIZE\n"
    "                     for all clients' requests and replies; then the largest goes (2G)\n"
    "  --clock manual     move time only by CLOCK.SET, for tests\n"
    "  --io uring|epoll   insist on one event loop (io_uring, or epoll where that is blocked)\n",
    serve,
};
