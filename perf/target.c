/* Starting, asking and stopping the servers under test. */
#include "bench.h"

#include "net/time.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glib.h>
#include <hiredis.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define START_ATTEMPTS 60000
#define START_PAUSE_US 5000
#define WORDS_MAX 48

static cpu_set_t server_core;

void target_share_cores(void)
{
    cpu_set_t usable;
    cpu_set_t load_core;
    sched_getaffinity(0, sizeof usable, &usable);
    for (size_t core = 0; core < CPU_SETSIZE; core++) {
        if (!CPU_ISSET(core, &usable))
            continue;
        if (CPU_COUNT(&server_core) == 0)
            CPU_SET(core, &server_core);
        CPU_ZERO(&load_core);
        CPU_SET(core, &load_core);
    }
    sched_setaffinity(0, sizeof load_core, &load_core);
}

static uint16_t free_port(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
        getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}) < 0)
        bench_fail("cannot find a free port: %s", strerror(errno));
    close(fd);
    return ntohs(address.sin_port);
}

static _Noreturn void become_server(const struct target *target, const struct settings *settings)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sched_setaffinity(0, sizeof server_core, &server_core);
    int log = open(g_build_filename(target->dir, "output", NULL), O_WRONLY | O_CREAT, 0600);
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    char *port = g_strdup_printf("%u", target->port);
    if (target->is_peer) {
        /* It is spared rewriting its log, though hotshelf makes its checkpoints. */
        execlp(settings->peer, settings->peer, "--bind", "127.0.0.1", "--port", port, "--dir",
               target->dir, "--unixsocket", "peer.sock", "--save", "", "--appendonly", "yes",
               "--appendfsync", "always", "--auto-aof-rewrite-percentage", "0", (char *)NULL);
    } else {
        char *home = g_path_get_dirname(g_file_read_link("/proc/self/exe", NULL));
        const char *words[WORDS_MAX] = {g_build_filename(home, "hotshelf", NULL),
                                        "serve",
                                        "--port",
                                        port,
                                        "--dir",
                                        target->dir,
                                        "--memory",
                                        "8G"};
        for (size_t i = 0; target->flags && target->flags[i]; i++)
            words[8 + i] = target->flags[i];
        execv(words[0], (char *const *)words);
    }
    perror("exec");
    _exit(1);
}

static bool reach(struct target *target)
{
    if (target->is_peer) {
        redisFree(target->redis);
        target->redis = redisConnect("127.0.0.1", target->port);
        return target->redis && !target->redis->err;
    }
    hotshelf_close(target->handle);
    return hotshelf_connect(&target->handle, "127.0.0.1", target->port, NULL) == 0;
}

static void launch(struct target *target, const struct settings *settings)
{
    target->pid = fork();
    if (target->pid == 0)
        become_server(target, settings);
    for (int attempt = 0; !reach(target); attempt++) {
        if (target->pid < 0 || attempt == START_ATTEMPTS ||
            waitpid(target->pid, NULL, WNOHANG) != 0)
            bench_fail("a server did not start; see %s/output", target->dir);
        usleep(START_PAUSE_US);
    }
}

void target_start(struct target *target, bool is_peer, const struct settings *settings,
                  const char *const *flags)
{
    char *pattern = g_build_filename(settings->dir, "hotshelf-bench-XXXXXX", NULL);
    *target = (struct target){
        .is_peer = is_peer, .port = free_port(), .dir = g_mkdtemp(pattern), .flags = flags};
    if (!target->dir)
        bench_fail("cannot make a directory in %s: %s", settings->dir, strerror(errno));
    launch(target, settings);
}

int64_t target_restart(struct target *target, const struct settings *settings)
{
    kill(target->pid, SIGKILL);
    waitpid(target->pid, NULL, 0);
    int64_t start_ms = time_steady_ms();
    launch(target, settings);
    target_call(target, "PING");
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
    redisFree(target->redis);
    kill(target->pid, SIGKILL);
    waitpid(target->pid, NULL, 0);
    nftw(target->dir, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    g_free(target->dir);
}

const hotshelf_value *target_call(struct target *target, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    char **words = g_strsplit(line, " ", WORDS_MAX);
    hotshelf_value args[WORDS_MAX];
    size_t count = 0;
    for (; words[count + 1]; count++)
        args[count] = hotshelf_arg(hotshelf_str(words[count + 1]));
    const hotshelf_value *reply;
    if (hotshelf_call(target->handle, words[0], args, count, &reply))
        bench_fail("%s: %s", line, hotshelf_message(target->handle));
    g_strfreev(words);
    g_free(line);
    return reply;
}

redisReply *target_peer_call(struct target *target, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    redisReply *reply = redisvCommand(target->redis, format, arguments);
    va_end(arguments);
    if (!reply || reply->type == REDIS_REPLY_ERROR)
        bench_fail("the peer failed at %s: %s", format, reply ? reply->str : target->redis->errstr);
    return reply;
}

int64_t target_info(struct target *target, const char *field)
{
    hotshelf_bytes info = target_call(target, "INFO")->bytes;
    char *wanted = g_strdup_printf("\n%s:", field);
    const char *line = memmem(info.data, info.size, wanted, strlen(wanted));
    VERIFY(line != NULL);
    int64_t number = strtoll(line + strlen(wanted), NULL, 10);
    g_free(wanted);
    return number;
}
