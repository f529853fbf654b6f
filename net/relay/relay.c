#include "net/relay/relay.h"

#include "engine/core/state_config.h"
#include "net/protocol/link.h"

#include <errno.h>
#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <sodium.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

void relay_report(const struct relay *relay, const struct relay_report *report)
{
    send(relay->brief.report_fd, report, sizeof *report, MSG_NOSIGNAL);
}

bool relay_join(struct relay_slot *slot, uint64_t node)
{
    struct relay *relay = slot->relay;
    size_t others = 0;
    pthread_mutex_lock(&relay->lock);
    for (struct relay_slot *other = relay->slots; other < relay->slots + RELAY_SENDERS_MAX;
         other++) {
        if (other->relay && other->node == node)
            shutdown(other->fd, SHUT_RDWR);
        else
            others += other->relay && other->node;
    }
    slot->node = others < WIRE_FOLLOWERS_MAX ? node : 0;
    pthread_mutex_unlock(&relay->lock);
    return others < WIRE_FOLLOWERS_MAX;
}

static void leave(struct relay_slot *slot)
{
    struct relay *relay = slot->relay;
    pthread_mutex_lock(&relay->lock);
    close(slot->fd);
    *slot = (struct relay_slot){0};
    pthread_mutex_unlock(&relay->lock);
}

static void *run_feed(void *slot)
{
    wal_sender_run(slot);
    leave(slot);
    return NULL;
}

static void seat_follower(struct relay *relay, int fd, uint64_t sender)
{
    struct relay_slot *slot = NULL;
    pthread_mutex_lock(&relay->lock);
    for (size_t i = 0; i < RELAY_SENDERS_MAX && !slot; i++)
        if (!relay->slots[i].relay)
            *(slot = &relay->slots[i]) = (struct relay_slot){relay, fd, sender};
    pthread_mutex_unlock(&relay->lock);
    pthread_t thread;
    if (!slot)
        close(fd);
    else if (pthread_create(&thread, NULL, run_feed, slot) == 0)
        pthread_detach(thread);
    else
        leave(slot);
}

static int take_brief(struct relay *relay, struct failure *failure)
{
    struct relay_brief *brief = &relay->brief;
    if (pread(STDIN_FILENO, brief, sizeof *brief, 0) != sizeof *brief)
        return fail(failure, -EINVAL, "the relay is started by hotshelf serve --relay-port");
    prctl(PR_SET_NAME, "hotshelf-relay");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != brief->server || sodium_init() < 0)
        return fail(failure, -ESRCH, "the relay cannot start");
    relay->tenants = (struct tenants){g_new0(struct credential, TENANT_LINES_MAX),
                                      MIN(brief->login_count, TENANT_LINES_MAX)};
    for (size_t i = 0; i < relay->tenants.count; i++) {
        relay->tenants.each[i].tenant.name = bytes_of(brief->logins[i].name);
        memcpy(relay->tenants.each[i].hash, brief->logins[i].hash, TENANT_HASH_SIZE);
    }
    int error = segment_map(&relay->segment, brief->segment_fd, STATE_LAYOUT);
    if (error)
        return fail_errno(failure, error, "the relay cannot attach");
    return directory_open(&relay->directory, brief->dir, DIRECTORY_SHARED, failure);
}

int relay_run(struct failure *failure)
{
    struct relay relay = {.lock = PTHREAD_MUTEX_INITIALIZER};
    int error = take_brief(&relay, failure);
    if (error) {
        tenants_free(&relay.tenants);
        return error;
    }
    for (uint64_t sender = 1;; sender++) {
        relay_report(&relay, &(struct relay_report){0});
        if (link_wait(relay.brief.listen_fd, POLLIN, RELAY_HEARTBEAT_MS))
            continue;
        int fd = accept4(relay.brief.listen_fd, NULL, NULL, SOCK_NONBLOCK);
        if (fd >= 0)
            seat_follower(&relay, fd, sender);
        else if (errno != EAGAIN && errno != ECONNABORTED)
            poll(NULL, 0, RELAY_HEARTBEAT_MS); /* as for want of descriptors */
    }
}
