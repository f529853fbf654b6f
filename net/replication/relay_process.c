#include "net/replication/relay_process.h"

#include "net/relay/relay.h"
#include "net/server/listen.h"

#include <errno.h>
#include <glib.h>
#include <signal.h>
#include <spawn.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define HUNG_AFTER_MS 3000
#define START_EVERY_MS 250

static struct relay_process *relay_process_of(struct server *server)
{
    return &server->replication.relay_process;
}

int relay_process_bind(struct server *server, struct failure *failure)
{
    struct relay_process *relay_process = relay_process_of(server);
    relay_process->port = server->options.replication.relay_port;
    return listen_bind_port(server, &relay_process->port, &relay_process->listen_fd, failure);
}

static bool on_reports(void *context)
{
    struct server *server = context;
    struct relay_process *relay_process = relay_process_of(server);
    struct relay_report reports[8];
    struct iovec parts[COUNT_OF(reports)];
    struct mmsghdr messages[COUNT_OF(reports)];
    for (size_t i = 0; i < COUNT_OF(reports); i++) {
        parts[i] = (struct iovec){&reports[i], sizeof *reports};
        messages[i] = (struct mmsghdr){{.msg_iov = &parts[i], .msg_iovlen = 1}};
    }
    for (int count = COUNT_OF(reports); count == COUNT_OF(reports);) {
        count =
            recvmmsg(relay_process->report_fds[0], messages, COUNT_OF(reports), MSG_DONTWAIT, NULL);
        for (int i = 0; i < count; i++) {
            relay_process->silent_ms = 0;
            if (reports[i].node)
                followers_hear(server, &reports[i]);
        }
    }
    return true;
}

static void write_brief(struct relay_brief *brief, struct server *server)
{
    const struct relay_process *relay_process = relay_process_of(server);
    brief->server = getpid();
    brief->listen_fd = relay_process->listen_fd;
    brief->segment_fd = engine_segment(server->engine)->fd;
    brief->bell_fd = relay_process->bell_fd;
    brief->report_fd = relay_process->report_fds[1];
    brief->port = server->port;
    brief->relay_port = relay_process->port;
    g_strlcpy(brief->dir, server->options.dir, sizeof brief->dir);
    brief->has_tenants = server->options.tenants != NULL;
    for (size_t i = 0; i < server->tenants.count; i++) {
        const struct credential *credential = &server->tenants.each[i];
        if (!(credential->tenant.rights & RIGHT_REPLICATE))
            continue;
        struct relay_login *login = &brief->logins[brief->login_count++];
        bytes_copy(login->name, credential->tenant.name);
        memcpy(login->hash, credential->hash, sizeof login->hash);
    }
}

static int spawn_with(struct relay_process *relay_process, const struct relay_brief *brief,
                      int brief_fd)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, brief_fd, STDIN_FILENO);
    const int kept[] = {brief->listen_fd, brief->segment_fd, brief->bell_fd, brief->report_fd};
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        posix_spawn_file_actions_adddup2(&actions, kept[i], kept[i]);
    /* A terminal signals the whole group, and a server that is stopping still needs its relay. */
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGINT);
    sigaddset(&blocked, SIGHUP);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int error = posix_spawn(&relay_process->pid, "/proc/self/exe", &actions, &attributes,
                            (char *const[]){"hotshelf", "relay", NULL}, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return -error;
}

static int spawn(struct server *server, struct failure *failure)
{
    struct relay_process *relay_process = relay_process_of(server);
    relay_process->silent_ms = 0;
    relay_process->is_dismissed = false;
    relay_process->rest_until_ms = server->now_ms + START_EVERY_MS;
    struct relay_brief brief = {0};
    write_brief(&brief, server);
    int fd = memfd_create("hotshelf-brief", MFD_CLOEXEC);
    int error = fd < 0 || write(fd, &brief, sizeof brief) < 0
                    ? -errno
                    : spawn_with(relay_process, &brief, fd);
    if (fd >= 0)
        close(fd);
    if (error)
        relay_process->pid = 0;
    return error ? fail_errno(failure, error, "cannot start the relay") : 0;
}

int relay_process_start(struct server *server, struct failure *failure)
{
    struct relay_process *relay_process = relay_process_of(server);
    relay_process->bell_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (relay_process->bell_fd < 0 || fcntl(relay_process->listen_fd, F_SETFL, O_NONBLOCK) < 0 ||
        listen(relay_process->listen_fd, SOMAXCONN) < 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, relay_process->report_fds) < 0)
        return fail_errno(failure, -errno, "cannot listen on relay port %u", relay_process->port);
    loop_watch(server->loop, relay_process->report_fds[0], on_reports, server);
    return spawn(server, failure);
}

void relay_process_dismiss(struct server *server)
{
    if (relay_process_of(server)->pid > 0)
        kill(relay_process_of(server)->pid, SIGKILL);
    relay_process_of(server)->is_dismissed = true;
}

/* Returns whether it has ended. */
static bool reap(struct server *server)
{
    struct relay_process *relay_process = relay_process_of(server);
    if (waitpid(relay_process->pid, NULL, WNOHANG) == 0)
        return false;
    if (!relay_process->is_dismissed)
        server_notice(server, "the relay has ended; starting another");
    relay_process->pid = 0;
    on_reports(server); /* its last acks count, and must not be taken for its successor's */
    followers_forget(&server->replication.followers);
    return true;
}

void relay_process_tick(struct server *server, int64_t tick_ms)
{
    struct relay_process *relay_process = relay_process_of(server);
    if (relay_process->pid > 0 && !reap(server)) {
        if (!relay_process->is_dismissed && (relay_process->silent_ms += tick_ms) > HUNG_AFTER_MS) {
            server_notice(server, "the relay has hung; starting another");
            relay_process_dismiss(server);
        }
        return;
    }
    struct failure failure;
    if (relay_process->port && server->now_ms >= relay_process->rest_until_ms &&
        spawn(server, &failure))
        server_notice(server, "%s", failure.text);
}

void relay_process_ring(const struct relay_process *relay_process)
{
    eventfd_write(relay_process->bell_fd, 1);
}

void relay_process_close(struct relay_process *relay_process)
{
    if (relay_process->pid > 0) {
        kill(relay_process->pid, SIGKILL);
        waitpid(relay_process->pid, NULL, 0);
    }
    const int fds[] = {relay_process->listen_fd, relay_process->bell_fd,
                       relay_process->report_fds[0], relay_process->report_fds[1]};
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        if (fds[i] >= 0)
            close(fds[i]);
    *relay_process = RELAY_PROCESS_NONE;
}
