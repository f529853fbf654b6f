#include "net/cli/serve_options.h"

#include "net/cli/cli.h"
#include "net/cli/restart.h"
#include "net/election/election.h"
#include "net/front/front_pool.h"
#include "net/replication/handshake.h"
#include "net/routing/shard_map.h"
#include "net/toolkit/cores.h"
#include "net/toolkit/notice_log.h"

#include <glib.h>
#include <inttypes.h>
#include <stdlib.h>

#define SIZE_FLAG_MAX (1024 * GIB)
#define CLIENT_MEMORY_MIN (64 * MIB)
#define THREADS_USUAL_MAX 16
#define THREADS_PAY_FROM_CORES 4

enum { FLAG_TLS_FILES = 256, FLAG_ETCD_FILES = FLAG_TLS_FILES + TLS_FILES }; /* plus a tls_file */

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

static void take_sources(struct replication_options *options)
{
    g_auto(GStrv) each = g_strsplit(optarg, ",", -1);
    options->source_count = g_strv_length(each);
    bool is_valid = options->source_count > 0 && options->source_count <= REPL_SOURCES_MAX;
    for (size_t i = 0; is_valid && each[i]; i++) {
        is_valid = address_parse(&options->sources[i], bytes_of(each[i]));
        for (size_t earlier = 0; earlier < i; earlier++)
            is_valid &= !address_equal(&options->sources[earlier], &options->sources[i]);
    }
    if (!is_valid)
        exit(cli_error(CLI_UNUSABLE,
                       "--follow must be HOST:PORT, or with --remote up to %d different ones with "
                       "commas between them, not %s",
                       REPL_SOURCES_MAX, QUOTE(bytes_of(optarg))));
    options->leader = options->sources[0];
}

/* Returns false for a flag that is not about replication. */
static bool take_replication_option(struct serve_options *given, int flag)
{
    struct replication_options *options = &given->node.replication;
    if (flag == 'R') {
        options->has_relay = true;
        options->relay_port = (uint16_t)cli_integer("--relay-port", 0, UINT16_MAX);
    } else if (flag == 'F') {
        take_sources(options);
    } else if (flag == 'M') {
        options->is_remote = true;
    } else if (flag == 'T') {
        options->tenant = optarg;
        options->token = cli_token("--follow-as");
    } else if (flag == 'H') {
        options->host = optarg;
    } else if (flag == 'E' || flag == 'C') {
        *(flag == 'E' ? &given->etcd : &given->cluster) = optarg;
    } else if (flag == 'S') {
        given->shard = optarg;
    } else if (flag == 'L') {
        given->lease_seconds = read_lease_seconds();
    } else if (flag == 'A') {
        given->node.server.engine.ack = (hotshelf_ack)cli_choice("--ack", server_ack_words);
        given->has_ack = true;
    }
    return strchr("RFMTHECSLA", flag) != NULL;
}

/* Returns false for a flag that is not about TLS, or logging in to etcd. */
static bool take_tls_option(struct serve_options *given, int flag)
{
    struct server_options *options = &given->node.server;
    if (flag >= FLAG_TLS_FILES && flag < FLAG_TLS_FILES + TLS_FILES)
        options->tls.each[flag - FLAG_TLS_FILES] = optarg;
    else if (flag >= FLAG_ETCD_FILES && flag < FLAG_ETCD_FILES + TLS_FILES)
        given->etcd_login.paths.each[flag - FLAG_ETCD_FILES] = optarg;
    else if (flag == 'U')
        given->etcd_login.user = optarg;
    else if (flag == 'P')
        options->plaintext = true;
    else if (flag == 'a')
        options->client_auth = (enum tls_client_auth)cli_choice(
            "--tls-auth-clients", (const char *[]){"no", "yes", "optional", NULL});
    else
        return false;
    return true;
}

static const char *check_tls_options(const struct serve_options *given)
{
    const struct server_options *server = &given->node.server;
    const char *const *own = server->tls.each;
    const struct etcd_login *login = &given->etcd_login;
    const char *const *for_etcd = login->paths.each;
    if (!own[TLS_CERT] != !own[TLS_KEY])
        return "--tls-cert-file and --tls-key-file go together";
    if (own[TLS_CERT] && server->plaintext)
        return "--plaintext cannot go with --tls-cert-file";
    if (own[TLS_CA] && !own[TLS_CERT])
        return "--tls-ca-cert-file needs --tls-cert-file";
    if (server->client_auth != TLS_CLIENT_AUTH_NO && !own[TLS_CA])
        return "--tls-auth-clients needs --tls-ca-cert-file, with those who vouch for clients";
    if (!for_etcd[TLS_CERT] != !for_etcd[TLS_KEY])
        return "--etcd-cert and --etcd-key go together";
    if (!given->etcd && (login->user || for_etcd[TLS_CERT] || for_etcd[TLS_CA]))
        return "--etcd-cacert, --etcd-cert and --etcd-user need --etcd";
    if (login->user && !(login->password && *login->password))
        return "--etcd-user needs its password in HOTSHELF_ETCD_PASSWORD";
    return NULL;
}

static void complete_tls_options(struct serve_options *given)
{
    struct etcd_login *login = &given->etcd_login;
    const struct tls_paths *own = &given->node.server.tls;
    login->password = getenv("HOTSHELF_ETCD_PASSWORD");
    const char *fault = check_tls_options(given);
    if (fault)
        exit(cli_error(CLI_UNUSABLE, "%s", fault));
    if (!login->paths.each[TLS_CA])
        login->paths.each[TLS_CA] = own->each[TLS_CA];
    login->prefers_tls = own->each[TLS_CERT] || login->user || login->paths.each[TLS_CERT] ||
                         login->paths.each[TLS_CA];
}

/* What this node dials is held to the same rule as what it listens on. */
static void check_privacy(const struct serve_options *given)
{
    const struct server_options *server = &given->node.server;
    const struct replication_options *replication = &given->node.replication;
    struct failure failure;
    for (size_t i = 0; i < replication->source_count; i++)
        if (handshake_check_privacy(server, &replication->sources[i], &failure))
            exit(cli_error(CLI_UNUSABLE, "--follow %s", failure.text));
    if (given->etcd && !server->plaintext &&
        etcd_login_check_privacy(&given->etcd_login, given->etcd, &failure))
        exit(cli_error(CLI_UNUSABLE, "%s", failure.text));
}

/* A quarter of the cores are left for the kernel's work, the relay and attached readers. */
static uint32_t front_threads_for(const struct serve_options *given)
{
    uint32_t threads = given->threads;
    if (threads == 0) {
        uint32_t cores = cores_usable();
        threads = cores < THREADS_PAY_FROM_CORES ? 1 : MIN(cores * 3 / 4, THREADS_USUAL_MAX);
    }
    return MAX(threads - 1, given->node.server.tls.each[TLS_CERT] ? 1U : 0U);
}

static const char *check_replication_options(const struct serve_options *given)
{
    const struct server_options *server = &given->node.server;
    const struct replication_options *options = &given->node.replication;
    struct address host;
    if (!given->etcd != !given->cluster)
        return "--etcd and --cluster go together";
    if (given->shard && !given->etcd)
        return "--shard needs --etcd and --cluster";
    if (given->shard && !shard_name_is_valid(given->shard))
        return "a shard's name must be 1 to 64 letters, digits, '_', '-' and '.'";
    if (given->shard && server->engine.ack == HOTSHELF_ACK_MEMORY)
        return "--shard cannot go with --ack memory, as a crash could then lose a whole move";
    if (given->lease_seconds && !given->etcd)
        return "--lease needs --etcd";
    if (options->is_remote && ((given->etcd && !given->shard) || !options->leader.port))
        return "--remote needs --follow, and cannot go with --etcd unless it has --shard too";
    if (options->source_count > 1 && !options->is_remote)
        return "--follow can name several nodes only with --remote";
    if (given->etcd && options->leader.port && !options->is_remote)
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
    /* It takes no client's write, and its promotion must not wait for a follower. */
    if (given->shard && options->is_remote)
        given->node.server.engine.ack = HOTSHELF_ACK_DISK;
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
        {"remote", no_argument, NULL, 'M'},
        {"follow-as", required_argument, NULL, 'T'},
        {"advertise", required_argument, NULL, 'H'},
        {"etcd", required_argument, NULL, 'E'},
        {"cluster", required_argument, NULL, 'C'},
        {"shard", required_argument, NULL, 'S'},
        {"lease", required_argument, NULL, 'L'},
        {"flags-file", required_argument, NULL, 'f'},
        {"rewind-clock", no_argument, NULL, 'w'},
        {"threads", required_argument, NULL, 'n'},
        {"plaintext", no_argument, NULL, 'P'},
        {"tls-cert-file", required_argument, NULL, FLAG_TLS_FILES + TLS_CERT},
        {"tls-key-file", required_argument, NULL, FLAG_TLS_FILES + TLS_KEY},
        {"tls-ca-cert-file", required_argument, NULL, FLAG_TLS_FILES + TLS_CA},
        {"tls-auth-clients", required_argument, NULL, 'a'},
        {"etcd-cert", required_argument, NULL, FLAG_ETCD_FILES + TLS_CERT},
        {"etcd-key", required_argument, NULL, FLAG_ETCD_FILES + TLS_KEY},
        {"etcd-cacert", required_argument, NULL, FLAG_ETCD_FILES + TLS_CA},
        {"etcd-user", required_argument, NULL, 'U'},
        {0},
    };
    for (int flag; (flag = cli_next_option(&cli_serve, argc, argv, flags)) >= 0;) {
        if (flag == 'f' && given->file_words)
            exit(cli_error(CLI_UNUSABLE, "a --flags-file cannot name another"));
        else if (flag == 'f')
            given->flags_path = optarg;
        else if (flag == 'n')
            given->threads = (uint32_t)cli_integer("--threads", 1, 1 + FRONT_POOL_MAX);
        else if (!take_tls_option(given, flag) && !take_replication_option(given, flag))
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

void serve_options_read(struct serve_options *given, int argc, char **argv)
{
    *given = (struct serve_options){
        .node.server = {.dir = CLI_DEFAULT_DIR,
                        .bind = SERVER_LOOPBACK,
                        .port = CLI_DEFAULT_PORT,
                        .engine.state = {SERVER_DEFAULT_MEMORY, EVENTS_KEPT_DEFAULT,
                                         .is_to_be_kept = true},
                        .image_from_bytes = SERVER_DEFAULT_IMAGE_FROM,
                        .notice = notice_log_add},
        .node.replication.is_possible = true,
        .etcd_login.lock = PTHREAD_MUTEX_INITIALIZER,
    };
    take_flags(given, argc, argv);
    if (given->flags_path)
        take_flags_file(given);
    if (given->node.server.tenants && given->node.server.open_to_anyone)
        exit(cli_error(CLI_UNUSABLE, "--open-to-anyone cannot go with --tenants"));
    if (given->node.server.rewinds_clock && given->node.server.engine.state.manual_clock)
        exit(cli_error(CLI_UNUSABLE, "--rewind-clock cannot go with --clock manual"));
    complete_replication_options(given);
    complete_tls_options(given);
    check_privacy(given);
    given->node.server.front_threads = front_threads_for(given);
    if (given->lease_seconds == 0)
        given->lease_seconds = ELECTION_LEASE_SECONDS;
}

void serve_options_free(struct serve_options *given)
{
    tls_files_free(&given->etcd_login.files);
    g_strfreev(given->file_words);
}

static const char *or_none(const char *text)
{
    return text ? text : "(none)";
}

char *serve_options_fixed(const struct serve_options *given)
{
    const struct server_options *server = &given->node.server;
    const struct replication_options *replication = &given->node.replication;
    g_autofree char *relay_port = g_strdup_printf("%u", replication->relay_port);
    g_autoptr(GString) sources = g_string_new(replication->source_count > 0 ? "" : "(none)");
    for (size_t i = 0; i < replication->source_count; i++)
        g_string_append_printf(sources, "%s%s", i > 0 ? "," : "",
                               address_text(&replication->sources[i]).text);
    g_string_append(sources, replication->is_remote ? " --remote" : "");
    return g_strdup_printf(
        "--dir %s\n--bind %s\n--port %u\n%s\n%s\n--clock %s\n--relay-port %s\n--follow %s\n"
        "--follow-as %s\n--etcd %s\n--cluster %s\n--shard %s\n--advertise %s\n--lease %" PRId64
        "s\n--ack %s\n--threads %" PRIu32 "\n%s",
        server->dir, server->bind, server->port, server->tenants ? "--tenants" : "no --tenants",
        server->open_to_anyone ? "--open-to-anyone" : "no --open-to-anyone",
        server->engine.state.manual_clock ? "manual" : "real",
        or_none(replication->has_relay ? relay_port : NULL), sources->str,
        or_none(replication->tenant), or_none(given->etcd), or_none(given->cluster),
        or_none(given->shard), or_none(replication->host), given->lease_seconds,
        server_ack_words[server->engine.ack], server->front_threads + 1,
        server->tls.each[TLS_CERT] ? "--tls-cert-file"
        : server->plaintext        ? "--plaintext"
                                   : "no --tls-cert-file");
}
