#include "perf/harness/server_under_test.h"

#include "net/io/time.h"
#include "net/tls/tls_context.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glib.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE_MS 600000
#define POLL_US 2000
#define SLEEP_POLL_US 50
#define WORDS_MAX 48
#define MEMORY_GIB 16

/* As the program found them. */
static const cpu_set_t *usable_cores(void)
{
    static cpu_set_t usable;
    if (CPU_COUNT(&usable) == 0)
        sched_getaffinity(0, sizeof usable, &usable);
    return &usable;
}

size_t target_cores(void)
{
    return (size_t)CPU_COUNT(usable_cores());
}

void target_pin(pid_t thread, size_t first, size_t count)
{
    size_t cores = target_cores();
    cpu_set_t chosen;
    CPU_ZERO(&chosen);
    for (size_t number = 0, place = 0; place < cores; number++)
        if (CPU_ISSET(number, usable_cores()) && (place++ + cores - first % cores) % cores < count)
            CPU_SET(number, &chosen);
    if (sched_setaffinity(thread, sizeof chosen, &chosen) < 0 && errno != ESRCH)
        bench_fail("cannot choose a thread's core: %s", strerror(errno));
}

static void pin(pid_t thread, enum target_core core)
{
    target_pin(thread, core == LOAD_CORE ? target_cores() - 1 : 0,
               core == ANY_CORE ? target_cores() : 1);
}

void target_move_to(enum target_core core)
{
    pin(0, core);
}

void target_move(const struct target *target, enum target_core core)
{
    pin(target->pid, core);
}

uint16_t target_free_port(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
        getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}) < 0)
        bench_fail("cannot find a free port: %s", strerror(errno));
    close(fd);
    return ntohs(address.sin_port);
}

static void become_child(const struct target *target)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    target_move_to(target->core);
    int log =
        open(g_build_filename(target->dir, "output", NULL), O_WRONLY | O_CREAT | O_APPEND, 0600);
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
}

static char *certificate_path(const struct target *target, const char *name)
{
    return target->certificates ? g_build_filename(target->certificates, name, NULL) : NULL;
}

static _Noreturn void become_server(const struct target *target)
{
    become_child(target);
    char *port = g_strdup_printf("%u", target->port);
    char *cert = certificate_path(target, "cert.pem");
    const char *const peer[] = {target->peer,
                                "--bind",
                                CLI_DEFAULT_HOST,
                                "--port",
                                cert ? "0" : port,
                                "--dir",
                                target->dir,
                                "--unixsocket",
                                "peer.sock",
                                "--save",
                                "",
                                "--appendonly",
                                "yes",
                                "--appendfsync",
                                "always",
                                "--auto-aof-rewrite-percentage",
                                "0",
                                cert ? "--tls-port" : NULL,
                                port,
                                NULL};
    const char *const own[] = {g_build_filename(target->settings->build, "hotshelf", NULL),
                               "serve",
                               "--port",
                               port,
                               "--dir",
                               target->dir,
                               "--memory",
                               G_STRINGIFY(MEMORY_GIB) "G",
                               NULL};
    const char *const tls[] = {"--tls-cert-file",
                               cert,
                               "--tls-key-file",
                               certificate_path(target, "key.pem"),
                               "--tls-auth-clients",
                               "no",
                               NULL};
    const char *const *parts[] = {target->peer ? NULL : target->settings->wrapper,
                                  target->peer ? peer : own, cert ? tls : NULL,
                                  target->peer ? target->peer_flags : target->flags};
    const char *words[WORDS_MAX] = {0};
    for (size_t part = 0, count = 0; part < COUNT_OF(parts); part++)
        for (const char *const *word = parts[part]; word && *word; word++)
            words[count++] = *word;
    execvp(words[0], (char *const *)words);
    perror("exec");
    _exit(1);
}

static void load_tls(struct target *target)
{
    const struct cli_target *running = &target->settings->running;
    g_autofree char *own = certificate_path(target, "cert.pem");
    struct tls_paths paths = {
        {running->cert_file, running->key_file, own ? own : running->ca_file}};
    struct failure failure;
    if ((own || running->tls) &&
        tls_context_load_for_client(&target->link.tls_context, &paths, &failure))
        bench_fail("%s", failure.text);
}

struct channel target_connect(const struct target *target, bool by_resp)
{
    const struct cli_target *running = &target->settings->running;
    const char *host = running->host ? running->host : CLI_DEFAULT_HOST;
    struct link link = {.tls_context = target->link.tls_context, .timeout_ms = PATIENCE_MS};
    struct failure failure;
    if ((by_resp ? link_connect_for_resp : link_connect_tcp)(&link, host, target->port, &failure))
        bench_fail("%s", failure.text);
    if (!by_resp && running->tenant &&
        link_log_in(&link, running->tenant, getenv("HOTSHELF_TOKEN")))
        bench_fail("cannot log in as %s", running->tenant);
    fcntl(link.channel.fd, F_SETFL, 0);
    return link.channel;
}

/* The reply may be a refusal. */
static const hotshelf_value *ask(struct target *target, const char *command,
                                 const hotshelf_value *args, size_t count)
{
    const hotshelf_value *reply = NULL;
    if (!target->peer) {
        if (hotshelf_call(target->handle, command, args, count, &reply) < 0)
            bench_fail("%s: %s", command, hotshelf_message(target->handle));
        return reply;
    }
    struct buffer out = {0};
    codec_put(&target->codec, &out, 0, command, args, count);
    for (target->replied.size = 0; !reply;) {
        int error = link_exchange(&target->link, &out, &target->replied, true);
        if (error)
            bench_fail("%s did not answer %s: %s", target->peer, command, strerror(-error));
        struct bytes input = buffer_from(&target->replied, 0);
        reply = codec_take(&target->codec, &input, 0);
    }
    buffer_free(&out);
    return reply;
}

/* A peer listens while it loads, and says so. */
static bool serves(struct target *target)
{
    if (!target->peer) {
        hotshelf_close(target->handle);
        hotshelf_options options = HOTSHELF_OPTIONS_INIT;
        g_autofree char *ca_file = certificate_path(target, "cert.pem");
        options.timeout_ms = PATIENCE_MS;
        options.tls_ca_file = ca_file;
        if (hotshelf_connect(&target->handle, CLI_DEFAULT_HOST, target->port, &options))
            return false;
    } else if (target->link.channel.fd < 0 &&
               link_connect_for_resp(&target->link, CLI_DEFAULT_HOST, target->port,
                                     &(struct failure){0})) {
        return false;
    }
    return value_is(ask(target, "PING", NULL, 0), "PONG");
}

static void launch(struct target *target)
{
    int64_t deadline_ms = time_steady_ms() + PATIENCE_MS;
    target->pid = fork();
    if (target->pid == 0)
        become_server(target);
    while (!serves(target)) {
        if (target->pid < 0 || time_steady_ms() > deadline_ms ||
            waitpid(target->pid, NULL, WNOHANG) != 0)
            bench_fail("a server did not start; see %s/output", target->dir);
        usleep(POLL_US);
    }
}

static void make_directory(struct target *target)
{
    const char *parent = target->settings->dir;
    target->dir = g_mkdtemp(g_build_filename(parent, "hotshelf-bench-XXXXXX", NULL));
    if (!target->dir)
        bench_fail("cannot make a directory in %s: %s", parent, strerror(errno));
}

void target_launch(struct target *target)
{
    const struct cli_target *running = &target->settings->running;
    target->link = (struct link){{.fd = -1}, .timeout_ms = PATIENCE_MS};
    codec_init(&target->codec, true);
    load_tls(target);
    if (!target->peer && running->port) {
        target->port = running->port;
        target->handle = cli_target_open(running);
        return;
    }
    target->port = target_free_port();
    make_directory(target);
    launch(target);
}

void target_start(struct target *target, const char *peer, const struct settings *settings,
                  const char *const *flags)
{
    *target = (struct target){settings, peer, flags};
    target_launch(target);
}

void target_start_beside_load(struct target *target, const struct settings *settings,
                              const char *const *flags)
{
    *target = (struct target){settings, .flags = flags, .port = target_free_port(),
                              .link.channel.fd = -1, .core = LOAD_CORE};
    make_directory(target);
    launch(target);
}

void target_start_program(struct target *target, const struct settings *settings,
                          const char *const *words)
{
    *target = (struct target){settings, .link.channel.fd = -1, .core = LOAD_CORE};
    make_directory(target);
    target->pid = fork();
    if (target->pid < 0)
        bench_fail("cannot start %s: %s", words[0], strerror(errno));
    if (target->pid > 0)
        return;
    become_child(target);
    if (chdir(target->dir) == 0)
        execv(words[0], (char *const *)words);
    perror("exec");
    _exit(1);
}

char *target_start_etcd(struct target *target, const struct settings *settings)
{
    g_autofree char *program = g_find_program_in_path("etcd");
    if (!program)
        bench_fail("this suite needs etcd, which Debian has as etcd-server");
    char *url = g_strdup_printf("http://127.0.0.1:%u", target_free_port());
    g_autofree char *peer_url = g_strdup_printf("http://127.0.0.1:%u", target_free_port());
    target_start_program(target, settings,
                         (const char *[]){program, "--listen-client-urls", url,
                                          "--advertise-client-urls", url, "--listen-peer-urls",
                                          peer_url, NULL});
    return url;
}

void target_embed(struct target *target, const struct settings *settings)
{
    *target = (struct target){settings, .link.channel.fd = -1};
    make_directory(target);
    hotshelf_options options = HOTSHELF_OPTIONS_INIT;
    options.memory_bytes = MEMORY_GIB * GIB;
    target_move_to(SERVER_CORE); /* which the engine's threads inherit */
    if (hotshelf_open(&target->handle, target->dir, &options))
        bench_fail("%s", hotshelf_message(target->handle));
    target_move_to(LOAD_CORE);
}

void target_kill(struct target *target)
{
    link_close(&target->link);
    if (target->pid > 0) {
        kill(target->pid, SIGKILL);
        waitpid(target->pid, NULL, 0);
    }
    target->pid = 0;
}

void target_await_sleep(const struct target *target)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", target->pid);
    for (int64_t end_ms = time_steady_ms() + PATIENCE_MS; time_steady_ms() < end_ms;) {
        g_autofree char *status = NULL;
        if (!g_file_get_contents(path, &status, NULL, NULL) || !strstr(status, ") R "))
            return;
        usleep(SLEEP_POLL_US);
    }
    bench_fail("a server stays busy; see %s/output", target->dir);
}

void target_freeze(const struct target *target)
{
    target_await_sleep(target);
    int status;
    if (kill(target->pid, SIGSTOP) < 0 || waitpid(target->pid, &status, WUNTRACED) < 0 ||
        !WIFSTOPPED(status))
        bench_fail("a server has ended; see %s/output", target->dir);
}

void target_thaw(const struct target *target)
{
    kill(target->pid, SIGCONT);
}

int64_t target_restart(struct target *target)
{
    target_kill(target);
    int64_t start_ms = time_steady_ms();
    launch(target);
    return time_steady_ms() - start_ms;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

void target_stop(struct target *target)
{
    hotshelf_close(target->handle);
    target_kill(target);
    if (target->dir)
        nftw(target->dir, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    g_free(target->dir);
    SSL_CTX_free(target->link.tls_context);
    codec_free(&target->codec);
    buffer_free(&target->replied);
}

static const hotshelf_value *accepted(const char *command, const hotshelf_value *reply)
{
    if (reply->type == HOTSHELF_ERROR)
        bench_fail("%s: %.*s", command, (int)reply->bytes.size, reply->bytes.data);
    return reply;
}

const hotshelf_value *target_call(struct target *target, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_auto(GStrv) words = g_strsplit(line, " ", WORDS_MAX);
    hotshelf_value args[WORDS_MAX];
    size_t count = 0;
    for (; words[count + 1]; count++)
        args[count] = hotshelf_arg(hotshelf_str(words[count + 1]));
    return accepted(line, ask(target, words[0], args, count));
}

const char *target_load_script(struct target *target, const char *script)
{
    const hotshelf_value args[] = {hotshelf_arg(hotshelf_str("LOAD")),
                                   hotshelf_arg(hotshelf_str(script))};
    hotshelf_bytes id = accepted("SCRIPT LOAD", ask(target, "SCRIPT", args, 2))->bytes;
    g_autofree char *name = g_strndup(id.data, id.size);
    return g_intern_string(name);
}

int64_t target_info(struct target *target, const char *field)
{
    hotshelf_bytes info = target_call(target, "INFO")->bytes;
    g_autofree char *wanted = g_strdup_printf("\n%s:", field);
    const char *line = memmem(info.data, info.size, wanted, strlen(wanted));
    VERIFY(line != NULL);
    return strtoll(line + strlen(wanted), NULL, 10);
}

/* A peer, or an earlier release, has no such field. */
static bool is_making_image(struct target *target)
{
    hotshelf_bytes info = target_call(target, "INFO")->bytes;
    return g_strstr_len(info.data, (gssize)info.size, "\nimage_in_progress:1") != NULL;
}

void target_settle(struct target *target)
{
    const char *field = target->peer ? "aof_rewrite_in_progress" : "rdb_bgsave_in_progress";
    while (target->dir && (target_info(target, field) > 0 || is_making_image(target)))
        usleep(10 * POLL_US);
}

int64_t target_used_ns(const struct target *target)
{
    clockid_t clock;
    return target->pid > 0 && clock_getcpuclockid(target->pid, &clock) == 0 ? time_ns(clock) : 0;
}
