#include "net/cli/cli.h"
#include "net/console/web_listener.h"
#include "net/io/time.h"
#include "net/server/listen.h"
#include "net/tls/tls_context.h"

#include <errno.h>
#include <netdb.h>
#include <stdlib.h>

#define CONSOLE_PORT 7410
#define POLL_MS 250
#define CLIENT_LIFE_MS (60 * SECOND_MS) /* so renewed certificates are soon read */

struct console {
    const char *dir, *bind, *key_file;
    uint16_t port;
    struct tls_paths tls;
    bool plaintext;
    struct web_server web;
};

static void read_options(int argc, char **argv, struct console *console)
{
    static const struct option flags[] = {{"attach", required_argument, NULL, 'd'},
                                          {"bind", required_argument, NULL, 'b'},
                                          {"port", required_argument, NULL, 'p'},
                                          {"allow-host", required_argument, NULL, 'h'},
                                          {"key-file", required_argument, NULL, 'k'},
                                          {"metrics-only", no_argument, NULL, 'm'},
                                          {"open-to-anyone", no_argument, NULL, 'o'},
                                          {"plaintext", no_argument, NULL, 'P'},
                                          {"tls-cert-file", required_argument, NULL, 'C'},
                                          {"tls-key-file", required_argument, NULL, 'K'},
                                          {"nodes", required_argument, NULL, CLI_FLAG_NODES},
                                          CLI_TLS_FLAGS,
                                          {0}};
    for (int flag; (flag = cli_next_option(&cli_console, argc, argv, flags)) >= 0;) {
        if (cli_target_option(&console->web.jobs.target, flag))
            continue;
        if (flag == 'p')
            console->port = (uint16_t)cli_integer("--port", 0, UINT16_MAX);
        else if (flag == 'h')
            g_ptr_array_add(console->web.hosts, optarg);
        else if (flag == 'm')
            console->web.metrics_only = true;
        else if (flag == 'o')
            console->web.rules.open_to_anyone = true;
        else if (flag == 'P')
            console->plaintext = true;
        else if (flag == 'C' || flag == 'K')
            console->tls.each[flag == 'C' ? TLS_CERT : TLS_KEY] = optarg;
        else if (flag == 'k')
            console->key_file = optarg;
        else
            *(flag == 'd' ? &console->dir : &console->bind) = optarg;
    }
    cli_expect_end(argc, argv);
}

static int check_target(const struct cli_target *target, struct failure *failure)
{
    struct nodes nodes = {0};
    struct tls_paths paths = {{target->cert_file, target->key_file, target->ca_file}};
    SSL_CTX *context = NULL;
    int error = target->nodes ? nodes_parse(&nodes, target->nodes, failure) : 0;
    if (!error && target->tls)
        error = tls_context_load_for_client(&context, &paths, failure);
    SSL_CTX_free(context);
    return error;
}

static void check_options(struct console *console)
{
    if (!g_file_test(console->dir, G_FILE_TEST_IS_DIR))
        exit(cli_error(CLI_UNUSABLE, "there is no directory %s; give --attach the server's --dir",
                       QUOTE(bytes_of(console->dir))));
    if (console->key_file && console->web.rules.open_to_anyone)
        exit(cli_error(CLI_UNUSABLE, "--open-to-anyone cannot go with --key-file"));
    if (!console->tls.each[TLS_CERT] != !console->tls.each[TLS_KEY])
        exit(cli_error(CLI_UNUSABLE, "--tls-cert-file and --tls-key-file go together"));
    if (console->tls.each[TLS_CERT] && console->plaintext)
        exit(cli_error(CLI_UNUSABLE, "--plaintext cannot go with --tls-cert-file"));
    struct failure failure;
    if ((console->key_file && login_load_key(&console->web.rules, console->key_file, &failure)) ||
        check_target(&console->web.jobs.target, &failure))
        exit(cli_error(CLI_UNUSABLE, "%s", failure.text));
}

static int check_exposure(struct console *console, const struct sockaddr *address,
                          struct failure *failure)
{
    struct web_server *web = &console->web;
    web->is_on_loopback = listen_is_loopback(address);
    if (web->is_on_loopback)
        return 0;
    if (!web->metrics_only && !web->rules.open_to_anyone && !web->rules.key)
        return fail(failure, -EINVAL,
                    "beyond loopback, make sure of a login with --key-file, or give "
                    "--metrics-only or --open-to-anyone");
    if (!console->tls.each[TLS_CERT] && !console->plaintext)
        return fail(failure, -EINVAL, "%s " LISTEN_NEEDS_TLS, console->bind);
    return 0;
}

static int start_listening(struct console *console, struct web_listener *listener,
                           struct failure *failure)
{
    struct addrinfo *found;
    int error = getaddrinfo(console->bind, decimal_text((hotshelf_decimal){console->port}).text,
                            &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (error)
        return fail(failure, -EINVAL, "cannot bind to %s: %s", QUOTE(bytes_of(console->bind)),
                    gai_strerror(error));
    if (!(error = check_exposure(console, found->ai_addr, failure)))
        error = web_listener_open(listener, &console->web, found, &console->tls, failure);
    freeaddrinfo(found);
    return error;
}

static void reload_if_asked(struct web_listener *listener, const sigset_t *hang_up)
{
    struct failure cause;
    if (sigtimedwait(hang_up, NULL, &(struct timespec){0}) < 0)
        return;
    if (web_listener_reload(listener, &cause))
        cli_error(CLI_OK, "keeping the certificate as it was: %s", cause.text);
    else
        cli_error(CLI_OK, "reloaded the certificate, which is good until %s",
                  date_text(listener->web->certificate_expires_ms).text);
}

static void serve(struct console *console, struct web_listener *listener)
{
    const volatile sig_atomic_t *stopping = cli_catch_stop();
    bool has_tls = console->tls.each[TLS_CERT] != NULL;
    sigset_t hang_up;
    sigemptyset(&hang_up);
    if (has_tls)
        sigaddset(&hang_up, SIGHUP);
    sigprocmask(SIG_BLOCK, &hang_up, NULL);
    struct server_monitor *monitor = &console->web.monitor;
    struct address address = {0};
    address_set(&address, bytes_of(console->bind), listener->port);
    cli_error(CLI_OK, "console ready on %s://%s/", has_tls ? "https" : "http",
              address_text(&address).text);
    enum monitored_state told = MONITOR_UP;
    for (int64_t poll_ms = 0; !*stopping; web_listener_run(listener, POLL_MS)) {
        reload_if_asked(listener, &hang_up);
        if (time_steady_ms() >= poll_ms) {
            server_monitor_poll(monitor);
            shard_jobs_close_clients(&console->web.jobs, time_steady_ms() - CLIENT_LIFE_MS);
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
    check_options(console);
    g_ptr_array_add(console->web.hosts, (char *)console->bind);
    signal(SIGPIPE, SIG_IGN);
    struct web_listener listener = {0};
    struct failure failure;
    int error = web_server_open(&console->web, console->dir, &failure);
    if (!error)
        error = start_listening(console, &listener, &failure);
    if (!error) {
        serve(console, &listener);
        web_listener_close(&listener);
    }
    web_server_close(&console->web);
    return error ? cli_error(CLI_UNUSABLE, "%s", failure.text) : CLI_OK;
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
    "  --tls-cert-file FILE --tls-key-file FILE\n"
    "                     speak only HTTPS; read again on SIGHUP. Beyond loopback, give these or\n"
    "  --plaintext        let tokens and data cross the network in clear text\n"
    "  --allow-host NAME  a further name that requests may have as their Host; may be repeated\n"
    "On a sharded cluster, the page also reads from the other nodes, by TLS if this one has it:\n"
    "  --cacert FILE      trust those authorities, in place of the system's\n"
    "  --cert FILE --key FILE\n"
    "                     show the nodes that certificate\n"
    "  --nodes LIST       find the cluster at HOST:PORT,..., as a remote follower has no map\n"
    "  --tls              use TLS even though this node does not\n"
    "If the server has tenants, the page and /metrics ask for a token, and go by its rights.\n",
    run_console,
};
