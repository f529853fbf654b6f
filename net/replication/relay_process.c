#include "net/replication/relay_process.h"

#include "net/server/certificate.h"
#include "net/server/server.h"

#include <errno.h>
#include <fcntl.h>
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

void relay_process_init(struct relay_process *relay, struct server *server,
                        const struct relay_events *events, void *owner)
{
    *relay = (struct relay_process){
        .server = server,
        .events = events,
        .owner = owner,
        .listen_fd = -1,
        .wake_fd = -1,
        .report_fds = {-1, -1},
    };
}

int relay_process_bind(struct relay_process *relay, uint16_t port, struct failure *failure)
{
    relay->port = port;
    return server_bind_port(relay->server, &relay->port, &relay->listen_fd, failure);
}

static bool on_reports(void *context)
{
    struct relay_process *relay = context;
    struct relay_report reports[8];
    struct iovec parts[COUNT_OF(reports)];
    struct mmsghdr messages[COUNT_OF(reports)];
    for (size_t i = 0; i < COUNT_OF(reports); i++) {
        parts[i] = (struct iovec){&reports[i], sizeof *reports};
        messages[i] = (struct mmsghdr){{.msg_iov = &parts[i], .msg_iovlen = 1}};
    }
    for (int count = COUNT_OF(reports); count == COUNT_OF(reports);) {
        count = recvmmsg(relay->report_fds[0], messages, COUNT_OF(reports), MSG_DONTWAIT, NULL);
        for (int i = 0; i < count; i++) {
            relay->silent_ms = 0;
            if (reports[i].node)
                relay->events->reported(relay->owner, &reports[i]);
        }
    }
    return true;
}

static void fill_config(struct relay_config *config, const struct relay_process *relay)
{
    const struct server *server = relay->server;
    const struct tenants *tenants = server_tenants(server);
    config->server = getpid();
    config->listen_fd = relay->listen_fd;
    config->segment_fd = engine_segment(server_engine(server))->fd;
    config->wake_fd = relay->wake_fd;
    config->report_fd = relay->report_fds[1];
    const struct certificate *certificate = server_certificate(relay->server);
    config->certificate_fd = certificate->for_clients ? certificate->shared_fd : -1;
    config->port = server_port(server);
    config->relay_port = relay->port;
    g_strlcpy(config->dir, server_options(server)->dir, sizeof config->dir);
    config->has_tenants = server_options(server)->tenants != NULL;
    for (size_t i = 0; i < tenants->count; i++) {
        const struct credential *credential = &tenants->each[i];
        if (!(credential->tenant.rights & RIGHT_REPLICATE))
            continue;
        struct relay_login *login = &config->logins[config->login_count++];
        bytes_copy(login->name, credential->tenant.name);
        memcpy(login->hash, credential->hash, sizeof login->hash);
    }
}

static int spawn_with(struct relay_process *relay, const struct relay_config *config, int config_fd)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, config_fd, STDIN_FILENO);
    const int kept[] = {config->listen_fd, config->segment_fd, config->wake_fd, config->report_fd,
                        config->certificate_fd};
    for (size_t i = 0; i < COUNT_OF(kept) && kept[i] >= 0; i++)
        posix_spawn_file_actions_adddup2(&actions, kept[i], kept[i]);
    /* A terminal signals the whole group, and a server that is stopping still needs its relay. */
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGINT);
    sigaddset(&blocked, SIGHUP);
    sigaddset(&blocked, SIGUSR2);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int error = posix_spawn(&relay->pid, "/proc/self/exe", &actions, &attributes,
                            (char *const[]){"hotshelf", "relay", NULL}, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return -error;
}

static int spawn(struct relay_process *relay, struct failure *failure)
{
    relay->silent_ms = 0;
    relay->was_killed = false;
    relay->retry_ms = server_now_ms(relay->server) + START_EVERY_MS;
    struct relay_config config = {0};
    fill_config(&config, relay);
    int fd = memfd_create("hotshelf-relay-config", MFD_CLOEXEC);
    int error =
        fd < 0 || write(fd, &config, sizeof config) < 0 ? -errno : spawn_with(relay, &config, fd);
    if (fd >= 0)
        close(fd);
    if (error)
        relay->pid = 0;
    return error ? fail_errno(failure, error, "cannot start the relay") : 0;
}

int relay_process_start(struct relay_process *relay, struct failure *failure)
{
    relay->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (relay->wake_fd < 0 || fcntl(relay->listen_fd, F_SETFL, O_NONBLOCK) < 0 ||
        listen(relay->listen_fd, SOMAXCONN) < 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, relay->report_fds) < 0)
        return fail_errno(failure, -errno, "cannot listen on relay port %u", relay->port);
    loop_watch(server_loop(relay->server), relay->report_fds[0], on_reports, relay);
    return spawn(relay, failure);
}

void relay_process_kill(struct relay_process *relay)
{
    if (relay->pid > 0)
        kill(relay->pid, SIGKILL);
    relay->was_killed = true;
}

/* Returns whether it has ended. */
static bool reap(struct relay_process *relay)
{
    if (waitpid(relay->pid, NULL, WNOHANG) == 0)
        return false;
    if (!relay->was_killed)
        server_notice(relay->server, "the relay has ended; starting another");
    relay->pid = 0;
    on_reports(relay); /* its last acks count, and must not be taken for the next relay's */
    relay->events->exited(relay->owner);
    return true;
}

void relay_process_tick(struct relay_process *relay, int64_t tick_ms)
{
    if (relay->pid > 0 && !reap(relay)) {
        if (!relay->was_killed && (relay->silent_ms += tick_ms) > HUNG_AFTER_MS) {
            server_notice(relay->server, "the relay has hung; starting another");
            relay_process_kill(relay);
        }
        return;
    }
    struct failure failure;
    if (relay->port && server_now_ms(relay->server) >= relay->retry_ms && spawn(relay, &failure))
        server_notice(relay->server, "%s", failure.text);
}

void relay_process_wake(const struct relay_process *relay)
{
    eventfd_write(relay->wake_fd, 1);
}

static void end(struct relay_process *relay)
{
    if (relay->pid > 0) {
        kill(relay->pid, SIGKILL);
        waitpid(relay->pid, NULL, 0);
    }
    relay->pid = 0;
}

void relay_process_hand_over(struct relay_process *relay, struct handover *handover)
{
    end(relay);
    handover_fd(handover, &relay->listen_fd);
    HANDOVER(handover, relay->port);
}

void relay_process_close(struct relay_process *relay)
{
    end(relay);
    const int fds[] = {relay->listen_fd, relay->wake_fd, relay->report_fds[0],
                       relay->report_fds[1]};
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        if (fds[i] >= 0)
            close(fds[i]);
}
