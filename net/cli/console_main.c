#include "net/cli/cli.h"
#include "net/console/web_server.h"
#include "net/io/time.h"
#include "net/server/listen.h"

#include <errno.h>
#include <netdb.h>
#include <stdlib.h>

#define CONSOLE_PORT 7410
#define CONNECTIONS_MAX 256
#define IDLE_SECONDS 10
#define POLL_MS 250

struct console {
    const char *dir, *bind, *key_file;
    uint16_t port;
    struct web_server web;
};

static void read_options(int argc, char **argv, struct console *console)
{
    static const struct option flags[] = {
        {"attach", required_argument, NULL, 'd'},   {"bind", required_argument, NULL, 'b'},
        {"port", required_argument, NULL, 'p'},     {"allow-host", required_argument, NULL, 'h'},
        {"key-file", required_argument, NULL, 'k'}, {"metrics-only", no_argument, NULL, 'm'},
        {"open-to-anyone", no_argument, NULL, 'o'}, {0}};
    for (int flag; (flag = cli_next_option(&cli_console, argc, argv, flags)) >= 0;) {
        if (flag == 'p')
            console->port = (uint16_t)cli_integer("--port", 0, UINT16_MAX);
        else if (flag == 'h')
            g_ptr_array_add(console->web.hosts, optarg);
        else if (flag == 'm')
            console->web.metrics_only = true;
        else if (flag == 'o')
            console->web.rules.open_to_anyone = true;
        else if (flag == 'k')
            console->key_file = optarg;
        else
            *(flag == 'd' ? &console->dir : &console->bind) = optarg;
    }
    cli_expect_end(argc, argv);
    if (!g_file_test(console->dir, G_FILE_TEST_IS_DIR))
        exit(cli_error(CLI_UNUSABLE, "there is no directory %s; give --attach the server's --dir",
                       QUOTE(bytes_of(console->dir))));
    if (console->key_file && console->web.rules.open_to_anyone)
        exit(cli_error(CLI_UNUSABLE, "--open-to-anyone cannot go with --key-file"));
    struct failure failure;
    if (console->key_file && login_load_key(&console->web.rules, console->key_file, &failure))
        exit(cli_error(CLI_UNUSABLE, "%s", failure.text));
}

/* Prints why it fails, and returns null. */
static struct MHD_Daemon *listen_on(struct console *console, const struct sockaddr *address)
{
    struct web_server *web = &console->web;
    web->is_on_loopback = listen_is_loopback(address);
    if (!web->is_on_loopback && !web->metrics_only && !web->rules.open_to_anyone &&
        !web->rules.key) {
        cli_error(CLI_UNUSABLE, "beyond loopback, make sure of a login with --key-file, or give "
                                "--metrics-only or --open-to-anyone");
        return NULL;
    }
    struct MHD_Daemon *daemon = MHD_start_daemon(
        MHD_USE_EPOLL | (address->sa_family == AF_INET6 ? MHD_USE_IPv6 : 0), 0, NULL, NULL,
        web_server_answer, web, MHD_OPTION_SOCK_ADDR, address, MHD_OPTION_CONNECTION_LIMIT,
        CONNECTIONS_MAX, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);
    if (!daemon)
        cli_error(CLI_UNUSABLE, "cannot listen on %s port %u: %s", console->bind, console->port,
                  strerror(errno));
    return daemon;
}

static struct MHD_Daemon *start_daemon(struct console *console)
{
    struct addrinfo *found;
    int error = getaddrinfo(console->bind, decimal_text((hotshelf_decimal){console->port}).text,
                            &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (error) {
        cli_error(CLI_UNUSABLE, "cannot bind to %s: %s", QUOTE(bytes_of(console->bind)),
                  gai_strerror(error));
        return NULL;
    }
    struct MHD_Daemon *daemon = listen_on(console, found->ai_addr);
    freeaddrinfo(found);
    return daemon;
}

static void serve(struct console *console, struct MHD_Daemon *daemon)
{
    const volatile sig_atomic_t *stopping = cli_catch_stop();
    struct server_monitor *monitor = &console->web.monitor;
    struct address address = {0};
    address_set(&address, bytes_of(console->bind),
                MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_BIND_PORT)->port);
    cli_error(CLI_OK, "console ready on http://%s/", address_text(&address).text);
    enum monitored_state told = MONITOR_UP;
    for (int64_t poll_ms = 0; !*stopping; MHD_run_wait(daemon, POLL_MS)) {
        if (time_steady_ms() >= poll_ms) {
            server_monitor_poll(monitor);
            poll_ms = time_steady_ms() + POLL_MS;
        }
        if (monitor->state != told)
            cli_error(CLI_OK, "%s", server_monitor_describe(monitor));
        told = monitor->state;
    }
}

static int run_console(int argc, char **argv)
{
    g_autofree struct console *console = g_new0(struct console, 1);
    console->dir = CLI_DEFAULT_DIR;
    console->bind = CLI_DEFAULT_HOST;
    console->port = CONSOLE_PORT;
    console->web.hosts = g_ptr_array_new();
    read_options(argc, argv, console);
    g_ptr_array_add(console->web.hosts, (char *)console->bind);
    signal(SIGPIPE, SIG_IGN);
    web_server_open(&console->web, console->dir);
    struct MHD_Daemon *daemon = start_daemon(console);
    if (daemon) {
        serve(console, daemon);
        MHD_stop_daemon(daemon);
    }
    web_server_close(&console->web);
    return daemon ? CLI_OK : CLI_UNUSABLE;
}

const struct subcommand cli_console = {
    "console",
    "Serves a live page, /metrics and /health, by reading a server's shared memory.",
    "hotshelf console [OPTION]...\n"
    "  --attach DIR       the server's data directory (" CLI_DEFAULT_DIR ")\n"
    "  --port PORT        (7410); 0 takes any free one\n"
    "  --bind ADDR        where to listen (127.0.0.1); beyond loopback, give one of the next "
    "three\n"
    "  --key-file FILE    always ask for a login; the word in that file is a token that shows all\n"
    "  --metrics-only     no page, and so no users' data\n"
    "  --open-to-anyone   whoever reaches the port may read all data, if the server has no "
    "tenants\n"
    "  --allow-host NAME  a further name that requests may have as their Host; may be repeated\n"
    "If the server has tenants, the page and /metrics ask for a token, and go by its rights.\n",
    run_console,
};
