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

static struct satellite *satellite_of(struct server *server)
{
    return &server->replication.satellite;
}

int satellite_bind(struct server *server, struct failure *failure)
{
    struct satellite *satellite = satellite_of(server);
    satellite->port = server->options.replication.relay_port;
    return listen_bind_port(server, &satellite->port, &satellite->listen_fd, failure);
}

static bool on_reports(void *context)
{
    struct server *server = context;
    struct satellite *satellite = satellite_of(server);
    struct relay_report reports[8];
    struct iovec parts[COUNT_OF(reports)];
    struct mmsghdr messages[COUNT_OF(reports)];
    for (size_t i = 0; i < COUNT_OF(reports); i++) {
        parts[i] = (struct iovec){&reports[i], sizeof *reports};
        messages[i] = (struct mmsghdr){{.msg_iov = &parts[i], .msg_iovlen = 1}};
    }
    for (int count = COUNT_OF(reports); count == COUNT_OF(reports);) {
        count = recvmmsg(satellite->report_fds[0], messages, COUNT_OF(reports), MSG_DONTWAIT, NULL);
        for (int i = 0; i < count; i++) {
            satellite->silent_ms = 0;
            if (reports[i].node)
                followers_hear(server, &reports[i]);
        }
    }
    return true;
}

static void write_brief(struct relay_brief *brief, struct server *server)
{
    const struct satellite *satellite = satellite_of(server);
    brief->server = getpid();
    brief->listen_fd = satellite->listen_fd;
    brief->segment_fd = server->engine.writer.state.heap.segment.fd;
    brief->bell_fd = satellite->bell_fd;
    brief->report_fd = satellite->report_fds[1];
    brief->port = server->port;
    brief->relay_port = satellite->port;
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

static int spawn_with(struct satellite *satellite, const struct relay_brief *brief, int brief_fd)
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
    int error = posix_spawn(&satellite->pid, "/proc/self/exe", &actions, &attributes,
                            (char *const[]){"hotshelf", "relay", NULL}, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return -error;
}

static int spawn(struct server *server, struct failure *failure)
{
    struct satellite *satellite = satellite_of(server);
    satellite->silent_ms = 0;
    satellite->is_dismissed = false;
    satellite->rest_until_ms = server->engine.steady_ms + START_EVERY_MS;
    struct relay_brief brief = {0};
    write_brief(&brief, server);
    int fd = memfd_create("hotshelf-brief", MFD_CLOEXEC);
    int error =
        fd < 0 || write(fd, &brief, sizeof brief) < 0 ? -errno : spawn_with(satellite, &brief, fd);
    if (fd >= 0)
        close(fd);
    if (error)
        satellite->pid = 0;
    return error ? fail_errno(failure, error, "cannot start the relay") : 0;
}

int satellite_start(struct server *server, struct failure *failure)
{
    struct satellite *satellite = satellite_of(server);
    satellite->bell_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (satellite->bell_fd < 0 || fcntl(satellite->listen_fd, F_SETFL, O_NONBLOCK) < 0 ||
        listen(satellite->listen_fd, SOMAXCONN) < 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, satellite->report_fds) < 0)
        return fail_errno(failure, -errno, "cannot listen on relay port %u", satellite->port);
    loop_watch(server->loop, satellite->report_fds[0], on_reports, server);
    return spawn(server, failure);
}

void satellite_dismiss(struct server *server)
{
    if (satellite_of(server)->pid > 0)
        kill(satellite_of(server)->pid, SIGKILL);
    satellite_of(server)->is_dismissed = true;
}

/* Returns whether it has ended. */
static bool reap(struct server *server)
{
    struct satellite *satellite = satellite_of(server);
    if (waitpid(satellite->pid, NULL, WNOHANG) == 0)
        return false;
    if (!satellite->is_dismissed)
        server_notice(server, "the relay has ended; starting another");
    satellite->pid = 0;
    on_reports(server); /* its last acks count, and must not be taken for its successor's */
    followers_forget(&server->replication.followers);
    return true;
}

void satellite_tick(struct server *server, int64_t tick_ms)
{
    struct satellite *satellite = satellite_of(server);
    if (satellite->pid > 0 && !reap(server)) {
        if (!satellite->is_dismissed && (satellite->silent_ms += tick_ms) > HUNG_AFTER_MS) {
            server_notice(server, "the relay has hung; starting another");
            satellite_dismiss(server);
        }
        return;
    }
    struct failure failure;
    if (satellite->port && server->engine.steady_ms >= satellite->rest_until_ms &&
        spawn(server, &failure))
        server_notice(server, "%s", failure.text);
}

void satellite_ring(const struct satellite *satellite)
{
    eventfd_write(satellite->bell_fd, 1);
}

void satellite_close(struct satellite *satellite)
{
    if (satellite->pid > 0) {
        kill(satellite->pid, SIGKILL);
        waitpid(satellite->pid, NULL, 0);
    }
    const int fds[] = {satellite->listen_fd, satellite->bell_fd, satellite->report_fds[0],
                       satellite->report_fds[1]};
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        if (fds[i] >= 0)
            close(fds[i]);
    *satellite = SATELLITE_NONE;
}
