#include "net/cli/cli.h"
#include "net/cli/restart.h"
#include "net/election/election.h"

#include <errno.h>
#include <glib.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <systemd/sd-daemon.h>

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
    else if (flag == 'g')
        options->image_from_bytes =
            strcmp(optarg, "never") == 0 ? 0 : cli_size("--image-from", MIB, SIZE_FLAG_MAX);
    else if (flag == 'u')
        options->client_memory = cli_size("--client-memory", CLIENT_MEMORY_MIN, SIZE_FLAG_MAX);
    else if (flag == 'e')
        engine->state.events_kept = (uint64_t)cli_integer("--events", 1, EVENTS_KEPT_MAX);
    else if (flag == 'w')
        options->rewinds_clock = true;
    else if (flag == 'c')
        engine->state.manual_clock =
            cli_choice("--clock", (const char *[]){"real", "manual", NULL});
    else if (cli_choice("--io", (const char *[]){"uring", "epoll", NULL}) == 0)
        options->loop = LOOP_URING;
    else
        options->loop = LOOP_EPOLL;
}

struct serve_options {
    struct node_options node;
    const char *etcd, *cluster;
    int64_t lease_seconds; /* zero if it is not given */
    bool has_ack;
    const char *flags_path;
    char **file_words; /* which the options may point into */
};

static int64_t read_lease_seconds(void)
{
    int64_t lease_ms = cli_duration("--lease");
    if (lease_ms % SECOND_MS != 0 || lease_ms < ELECTION_LEASE_SECONDS_MIN * SECOND_MS ||
        lease_ms > ELECTION_LEASE_SECONDS_MAX * SECOND_MS)
        exit(cli_error(CLI_UNUSABLE, "--lease must be whole seconds from %ds to %ds, not %s",
                       ELECTION_LEASE_SECONDS_MIN, ELECTION_LEASE_SECONDS_MAX,
                       QUOTE(bytes_of(optarg))));
    return lease_ms / SECOND_MS;
}

/* Returns false for a flag that is not about replication. */
static bool take_replication_option(struct serve_options *given, int flag)
{
    struct replication_options *options = &given->node.replication;
    if (flag == 'R') {
        options->has_relay = true;
        options->relay_port = (uint16_t)cli_integer("--relay-port", 0, UINT16_MAX);
    } else if (flag == 'F' && !address_parse(&options->leader, bytes_of(optarg))) {
        exit(
            cli_error(CLI_UNUSABLE, "--follow must be HOST:PORT, not %s", QUOTE(bytes_of(optarg))));
    } else if (flag == 'T') {
        options->tenant = optarg;
        options->token = cli_token("--follow-as");
    } else if (flag == 'H') {
        options->host = optarg;
    } else if (flag == 'E' || flag == 'C') {
        *(flag == 'E' ? &given->etcd : &given->cluster) = optarg;
    } else if (flag == 'L') {
        given->lease_seconds = read_lease_seconds();
    } else if (flag == 'A') {
        given->node.server.engine.ack = (hotshelf_ack)cli_choice("--ack", server_ack_words);
        given->has_ack = true;
    }
    return strchr("RFTHECLA", flag) != NULL;
}

static const char *check_replication_options(const struct serve_options *given)
{
    const struct server_options *server = &given->node.server;
    const struct replication_options *options = &given->node.replication;
    struct address host;
    if (!given->etcd != !given->cluster)
        return "--etcd and --cluster go together";
    if (given->lease_seconds && !given->etcd)
        return "--lease needs --etcd";
    if (given->etcd && options->leader.port)
        return "--follow cannot go with --etcd, which says whom to follow";
    if (given->etcd && server->tenants && !options->tenant)
        return "with --tenants, a node of a cluster needs --follow-as";
    if (options->host && (!address_set(&host, bytes_of(options->host), 0) ||
                          (strchr(host.host, ':') && !g_hostname_is_ip_address(host.host))))
        return "--advertise must be a host's name or address, with no port";
    if (given->etcd && !options->host)
        return "with that --bind, --advertise must say how other nodes and clients reach this one";
    if (server->engine.ack == HOTSHELF_ACK_REPLICA && !options->has_relay && !options->leader.port)
        return "--ack replica needs --relay-port, --follow or --etcd";
    if (options->relay_port && options->relay_port == server->port)
        return "--relay-port must differ from --port";
    return NULL;
}

static void complete_replication_options(struct serve_options *given)
{
    struct replication_options *options = &given->node.replication;
    const char *bind = given->node.server.bind;
    options->has_relay |= given->etcd != NULL;
    if (!options->host && options->has_relay && bind[strspn(bind, "0.:")])
        options->host = bind;
    if (!given->has_ack && (options->has_relay || options->leader.port))
        given->node.server.engine.ack = HOTSHELF_ACK_REPLICA;
    const char *fault = check_replication_options(given);
    if (fault)
        exit(cli_error(CLI_UNUSABLE, "%s", fault));
}

static void warn_of_possible_loss(const struct node_options *options)
{
    const struct replication_options *replication = &options->replication;
    hotshelf_ack ack = options->server.engine.ack;
    if (ack == HOTSHELF_ACK_MEMORY)
        cli_error(CLI_OK, "under --ack memory, a crash can lose the last second of acknowledged "
                          "writes, and stock that they claimed can be claimed again");
    if (ack != HOTSHELF_ACK_REPLICA && (replication->has_relay || replication->leader.port))
        cli_error(CLI_OK,
                  "under --ack %s, a failover can lose any acknowledged writes that the follower "
                  "lacks, and stock that they claimed can be claimed again%s",
                  server_ack_words[ack],
                  options->mailbox ? ""
                                   : "; a leader that has been replaced goes on answering "
                                     "until it is told");
}

static void take_flags(struct serve_options *given, int argc, char **argv)
{
    static const struct option flags[] = {
        {"dir", required_argument, NULL, 'd'},
        {"bind", required_argument, NULL, 'b'},
        {"port", required_argument, NULL, 'p'},
        {"memory", required_argument, NULL, 'm'},
        {"ack", required_argument, NULL, 'A'},
        {"clock", required_argument, NULL, 'c'},
        {"io", required_argument, NULL, 'i'},
        {"events", required_argument, NULL, 'e'},
        {"tenants", required_argument, NULL, 't'},
        {"open-to-anyone", no_argument, NULL, 'o'},
        {"checkpoint-after", required_argument, NULL, 'k'},
        {"image-from", required_argument, NULL, 'g'},
        {"client-memory", required_argument, NULL, 'u'},
        {"relay-port", required_argument, NULL, 'R'},
        {"follow", required_argument, NULL, 'F'},
        {"follow-as", required_argument, NULL, 'T'},
        {"advertise", required_argument, NULL, 'H'},
        {"etcd", required_argument, NULL, 'E'},
        {"cluster", required_argument, NULL, 'C'},
        {"lease", required_argument, NULL, 'L'},
        {"flags-file", required_argument, NULL, 'f'},
        {"rewind-clock", no_argument, NULL, 'w'},
        {0},
    };
    for (int flag; (flag = cli_next_option(&cli_serve, argc, argv, flags)) >= 0;) {
        if (flag == 'f' && given->file_words)
            exit(cli_error(CLI_UNUSABLE, "a --flags-file cannot name another"));
        else if (flag == 'f')
            given->flags_path = optarg;
        else if (!take_replication_option(given, flag))
            take_option(&given->node.server, flag);
    }
    cli_expect_end(argc, argv);
}

static void take_flags_file(struct serve_options *given)
{
    g_autofree char *text = restart_read_flags(given->flags_path);
    if (!text)
        exit(CLI_UNUSABLE);
    g_autofree char *line = g_strconcat("serve\n", text, "\n", NULL);
    int count;
    if (!g_shell_parse_argv(line, &count, &given->file_words, NULL))
        exit(cli_error(CLI_UNUSABLE, "--flags-file %s has an unfinished quote", given->flags_path));
    optind = 1;
    take_flags(given, count, given->file_words);
}

static struct serve_options read_options(int argc, char **argv)
{
    struct serve_options given = {
        .node.server = {.dir = CLI_DEFAULT_DIR,
                        .bind = SERVER_LOOPBACK,
                        .port = CLI_DEFAULT_PORT,
                        .engine.state = {SERVER_DEFAULT_MEMORY, EVENTS_KEPT_DEFAULT,
                                         .is_to_be_kept = true},
                        .image_from_bytes = SERVER_DEFAULT_IMAGE_FROM,
                        .notice = print_notice},
        .node.replication.is_possible = true,
    };
    take_flags(&given, argc, argv);
    if (given.flags_path)
        take_flags_file(&given);
    if (given.node.server.tenants && given.node.server.open_to_anyone)
        exit(cli_error(CLI_UNUSABLE, "--open-to-anyone cannot go with --tenants"));
    if (given.node.server.rewinds_clock && given.node.server.engine.state.manual_clock)
        exit(cli_error(CLI_UNUSABLE, "--rewind-clock cannot go with --clock manual"));
    complete_replication_options(&given);
    return given;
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

static int64_t lease_seconds_of(const struct serve_options *given)
{
    return given->lease_seconds ? given->lease_seconds : ELECTION_LEASE_SECONDS;
}

static const char *or_none(const char *text)
{
    return text ? text : "(none)";
}

/* Other nodes, clients or the stored data depend on these. The caller frees the text. */
static char *list_fixed_flags(const struct serve_options *given)
{
    const struct server_options *server = &given->node.server;
    const struct replication_options *replication = &given->node.replication;
    g_autofree char *relay_port = g_strdup_printf("%u", replication->relay_port);
    return g_strdup_printf(
        "--dir %s\n--bind %s\n--port %u\n%s\n%s\n--clock %s\n--relay-port %s\n--follow %s\n"
        "--follow-as %s\n--etcd %s\n--cluster %s\n--advertise %s\n--lease %" PRId64 "s\n--ack %s",
        server->dir, server->bind, server->port, server->tenants ? "--tenants" : "no --tenants",
        server->open_to_anyone ? "--open-to-anyone" : "no --open-to-anyone",
        server->engine.state.manual_clock ? "manual" : "real",
        or_none(replication->has_relay ? relay_port : NULL),
        or_none(replication->leader.port ? address_text(&replication->leader).text : NULL),
        or_none(replication->tenant), or_none(given->etcd), or_none(given->cluster),
        or_none(replication->host), lease_seconds_of(given), server_ack_words[server->engine.ack]);
}

static int run(const struct node_options *options, struct restart *restart)
{
    /* During recovery a reload or a restart waits, and a stop simply kills, which does no harm. */
    int reload_fd = catch_signals(SIGHUP, SIGHUP); /* without tenants, it is never read */
    int restart_fd = catch_signals(SIGUSR2, SIGCHLD);
    struct failure failure;
    struct server_node node;
    warn_of_possible_loss(options);
    if (restart_open_node(restart, &node, options, &failure))
        return cli_error(CLI_FAILED, "%s", failure.text);
    int stop_fd = catch_signals(SIGINT, SIGTERM);
    if (options->server.tenants)
        server_reload_on(node.server, reload_fd);
    restart_watch(restart, node.server, restart_fd);
    cli_error(CLI_OK, "ready on %s port %u, with data in %s", options->server.bind,
              server_port(node.server), options->server.dir);
    if (options->replication.has_relay)
        cli_error(CLI_OK, "followers connect to port %u",
                  replication_summary(node.replication).relay_port);
    sd_notify(0, "READY=1");
    int error = server_run(node.server, stop_fd, &failure);
    if (!error && server_is_paused(node.server))
        error = restart_execute(restart, &node, &failure);
    node_close(&node);
    return error ? cli_error(CLI_FAILED, "%s", failure.text) : CLI_OK;
}

static int run_in_cluster(struct serve_options *given, struct restart *restart)
{
    struct election *election;
    struct failure failure;
    if (election_start(&election, given->etcd, given->cluster, lease_seconds_of(given), &failure))
        return cli_error(CLI_UNUSABLE, "%s", failure.text);
    given->node.mailbox = election_mailbox(election);
    int status = run(&given->node, restart);
    election_stop(election);
    return status;
}

static int serve(int argc, char **argv)
{
    struct serve_options given = read_options(argc, argv);
    struct restart restart = {argv, given.flags_path, list_fixed_flags(&given)};
    cli_raise_descriptor_limit();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* the write fails instead, and is reported */
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, no child's status could be had */
    int status = restart_is_trial() ? restart_try(&restart, &given.node.server)
                 : given.etcd       ? run_in_cluster(&given, &restart)
                                    : run(&given.node, &restart);
    restart_destroy(&restart);
    g_strfreev(given.file_words);
    return status;
}

const struct subcommand cli_serve = {
    "serve",
    "Runs the server, until SIGTERM or SIGINT. SIGUSR2 restarts it in place.",
    "hotshelf serve [OPTION]...\n"
    "  --dir DIR          the data directory, made if need be (" CLI_DEFAULT_DIR ")\n"
    "  --bind ADDR        where to listen (127.0.0.1); beyond loopback, give one of the next two\n"
    "  --tenants FILE     who may connect, and with what rights; read again on SIGHUP\n"
    "  --open-to-anyone   whoever reaches the port may read and change all data\n"
    "  --port PORT        for the binary protocol and RESP (7400); 0 takes any free one\n"
    "  --memory SIZE      the most that the shared segment grows to, 16M to 32G (1G)\n"
    "  --ack LEVEL        reply once a write is synced (disk), or on a follower too (replica),\n"
    "                     or at once, risking a second (memory). The default is replica with\n"
    "                     --relay-port, --follow or --etcd, and otherwise disk\n"
    "  --events N         how many each topic keeps that no consumer needs (1000000)\n"
    "  --checkpoint-after SIZE\n"
    "                     of new log, and no less than the last checkpoint's size (64M)\n"
    "  --image-from SIZE|never\n"
    "                     the least checkpoint that gets an image, for a quicker start (16M)\n"
    "  --client-memory SIZE\n"
    "                     for all clients' requests and replies; then the largest goes (2G)\n"
    "  --flags-file FILE  has further flags, quoted as in sh; read again on SIGUSR2\n"
    "  --clock manual     move time only by CLOCK.SET, for tests\n"
    "  --rewind-clock     if the stored time is ahead of the clock, bring it back\n"
    "  --io uring|epoll   insist on one event loop (io_uring, or epoll where that is blocked)\n"
    "  --relay-port PORT  let followers connect there; 0 takes any free one\n"
    "  --follow HOST:PORT follow the leader with that relay port, or that port\n"
    "  --follow-as NAME   the tenant to log in to a leader as, with HOTSHELF_TOKEN\n"
    "  --etcd URL,...     elect a leader there, among the nodes of\n"
    "  --cluster NAME     which is also the name for Sentinel clients\n"
    "  --lease DURATION   how long after a leader is lost a follower takes over, 2s to 60s (3s)\n"
    "  --advertise HOST   how other nodes and clients reach this one (as --bind)\n",
    serve,
};
