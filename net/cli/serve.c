#include "net/cli/cli.h"
#include "net/cli/restart.h"
#include "net/cli/serve_options.h"
#include "net/election/election.h"
#include "net/sharding/shard_agent.h"
#include "net/toolkit/notice_log.h"

#include <errno.h>
#include <glib.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <systemd/sd-daemon.h>

static void warn_of_possible_loss(const struct node_options *options)
{
    const struct replication_options *replication = &options->replication;
    hotshelf_ack ack = options->server.engine.ack;
    if (ack == HOTSHELF_ACK_MEMORY)
        cli_error(CLI_OK, "under --ack memory, a crash can lose the last second of acknowledged "
                          "writes, and stock that they claimed can be claimed again");
    bool is_remote_shard = replication->is_remote && options->server.shard;
    if (ack != HOTSHELF_ACK_REPLICA && !is_remote_shard &&
        (replication->has_relay || replication->leader.port))
        cli_error(CLI_OK,
                  "under --ack %s, a failover can lose any acknowledged writes that the follower "
                  "lacks, and stock that they claimed can be claimed again%s",
                  server_ack_words[ack],
                  options->mailbox ? ""
                                   : "; a leader that has been replaced goes on answering "
                                     "until it is told");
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

static int run(const struct node_options *options, struct restart *restart)
{
    /* During recovery a reload or a restart waits, and a stop simply kills, which does no harm. */
    int reload_fd = catch_signals(SIGHUP, SIGHUP);
    int restart_fd = catch_signals(SIGUSR2, SIGCHLD);
    struct failure failure;
    struct server_node node;
    warn_of_possible_loss(options);
    if (restart_open_node(restart, &node, options, &failure))
        return cli_error(CLI_FAILED, "%s", failure.text);
    int stop_fd = catch_signals(SIGINT, SIGTERM);
    server_reload_on(node.server, reload_fd);
    restart_watch(restart, node.server, restart_fd);
    cli_error(CLI_OK, "ready on %s port %u, with data in %s", options->server.bind,
              server_port(node.server), options->server.dir);
    if (options->replication.has_relay)
        cli_error(CLI_OK, "followers connect to port %u",
                  replication_summary(node.replication).relay_port);
    sd_notify(0, "READY=1");
    int error = server_run(node.server, stop_fd, &failure);
    notice_log_drain();
    if (!error && server_is_paused(node.server))
        error = restart_execute(restart, &node, &failure);
    node_close(&node);
    return error ? cli_error(CLI_FAILED, "%s", failure.text) : CLI_OK;
}

static void reload_etcd_login(void *login)
{
    struct failure cause;
    if (etcd_login_load(login, &cause))
        notice_printf(notice_log_add, "keeping the certificates for etcd as they were: %s",
                      cause.text);
}

static int run_in_cluster(struct serve_options *given, struct restart *restart)
{
    struct election *election = NULL;
    struct failure failure;
    if (!given->node.replication.is_remote &&
        election_start(&election, given->etcd, &given->etcd_login, given->cluster, given->shard,
                       given->lease_seconds, &failure))
        return cli_error(CLI_UNUSABLE, "%s", failure.text);
    given->node.server.reloaded = reload_etcd_login;
    given->node.server.reloaded_context = &given->etcd_login;
    given->node.mailbox = election ? election_mailbox(election) : NULL;
    struct shard_agent *agent = NULL;
    int status =
        given->shard && shard_agent_start(&agent, &given->node, given->etcd, &given->etcd_login,
                                          given->cluster, given->shard, &failure)
            ? cli_error(CLI_FAILED, "%s", failure.text)
            : run(&given->node, restart);
    if (election)
        election_stop(election);
    shard_agent_stop(agent);
    return status;
}

static int serve(int argc, char **argv)
{
    struct serve_options given;
    serve_options_read(&given, argc, argv);
    struct failure failure;
    if (given.etcd && etcd_login_load(&given.etcd_login, &failure)) {
        serve_options_free(&given);
        return cli_error(CLI_FAILED, "%s", failure.text);
    }
    struct restart restart = {argv, given.flags_path, serve_options_fixed(&given)};
    cli_raise_descriptor_limit();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* the write fails instead, and is reported */
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, no child's status could be had */
    int status = restart_is_trial() ? restart_try(&restart, &given.node.server)
                 : given.etcd       ? run_in_cluster(&given, &restart)
                                    : run(&given.node, &restart);
    restart_destroy(&restart);
    serve_options_free(&given);
    return status;
}

const struct subcommand cli_serve = {
    "serve",
    "Runs the server, until SIGTERM or SIGINT. SIGHUP reloads tenants and certificates. SIGUSR2 "
    "restarts it in place.",
    "hotshelf serve [OPTION]...\n"
    "  --dir DIR          the data directory, made if need be (" CLI_DEFAULT_DIR ")\n"
    "  --bind ADDR        where to listen (127.0.0.1); beyond loopback, give one of the next\n"
    "                     two, and one of the two after those\n"
    "  --tenants FILE     who may connect, and with what rights\n"
    "  --open-to-anyone   whoever reaches the port may read and change all data\n"
    "  --tls-cert-file FILE --tls-key-file FILE\n"
    "                     speak only TLS, to clients and to other nodes\n"
    "  --plaintext        let tokens and data cross the network in clear text\n"
    "  --tls-ca-cert-file FILE\n"
    "                     who vouches for other nodes, etcd and clients' certificates\n"
    "  --tls-auth-clients yes|no|optional\n"
    "                     ask for a certificate, whose common name logs in as that tenant (no)\n"
    "  --threads N        the writer, and N - 1 that serve connections, 1 to 64 (by the cores)\n"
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
    "  --remote           follow from another region: never waited for, and promoted only by\n"
    "                     REGION.PROMOTE. --follow may then list several nodes, with commas.\n"
    "                     On a shard, give it the --etcd and --cluster of its own region\n"
    "  --follow-as NAME   the tenant to log in to a leader as, with HOTSHELF_TOKEN\n"
    "  --etcd URL,...     elect a leader there, among the nodes of\n"
    "  --cluster NAME     which is also the name for Sentinel clients\n"
    "  --shard NAME       be a node of that shard of the cluster; the first has all slots\n"
    "  --etcd-cacert FILE who vouches for etcd (as --tls-ca-cert-file)\n"
    "  --etcd-cert FILE --etcd-key FILE\n"
    "                     the certificate to show etcd\n"
    "  --etcd-user NAME   the user to log in to etcd as, with HOTSHELF_ETCD_PASSWORD\n"
    "  --lease DURATION   how long after a leader is lost a follower takes over, 2s to 60s (3s)\n"
    "  --advertise HOST   how other nodes and clients reach this one (as --bind)\n",
    serve,
};
