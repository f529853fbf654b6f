#include "net/relay/relay.h"

#include "engine/core/state_config.h"
#include "net/relay/wal_sender.h"
#include "net/tls/channel.h"

#include <errno.h>
#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <sodium.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#define RELAY_HEARTBEAT_MS 200
#define ROOM_RETRY_MS 2

static void *run_sender(void *slot)
{
    wal_sender_run(slot);
    relay_free_slot(slot);
    return NULL;
}

static void start_sender(struct relay *relay, int fd, uint64_t sender)
{
    struct relay_slot *slot = relay_take_slot(relay, fd, sender);
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_sender, slot) == 0)
        pthread_detach(thread);
    else
        relay_free_slot(slot);
}

static int configure(struct relay *relay, struct failure *failure)
{
    struct relay_config *config = &relay->config;
    if (pread(STDIN_FILENO, config, sizeof *config, 0) != sizeof *config)
        return fail(failure, -EINVAL, "the relay is started by hotshelf serve --relay-port");
    prctl(PR_SET_NAME, "hotshelf-relay");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != config->server || sodium_init() < 0)
        return fail(failure, -ESRCH, "the relay cannot start");
    relay->tenants = (struct tenants){g_new0(struct credential, TENANT_LINES_MAX),
                                      MIN(config->login_count, TENANT_LINES_MAX)};
    for (size_t i = 0; i < relay->tenants.count; i++) {
        relay->tenants.each[i].tenant.name = bytes_of(config->logins[i].name);
        memcpy(relay->tenants.each[i].hash, config->logins[i].hash, TENANT_HASH_SIZE);
    }
    int error = segment_map(&relay->segment, config->segment_fd, STATE_LAYOUT);
    if (error)
        return fail_errno(failure, error, "the relay cannot attach");
    directory_allow_many_files();
    return directory_open(&relay->directory, config->dir, DIRECTORY_SHARED, failure);
}

int relay_run(struct failure *failure)
{
    struct relay relay = {.lock = PTHREAD_MUTEX_INITIALIZER};
    int error = configure(&relay, failure);
    if (error) {
        tenants_free(&relay.tenants);
        return error;
    }
    for (uint64_t sender = 1;; sender++) {
        relay_send_report(&relay, &(struct relay_report){0});
        if (channel_wait(relay.config.listen_fd, POLLIN, RELAY_HEARTBEAT_MS))
            continue;
        if (!relay_make_room(&relay)) { /* newcomers keep their turn, in the kernel's queue */
            poll(NULL, 0, ROOM_RETRY_MS);
            continue;
        }
        int fd = accept4(relay.config.listen_fd, NULL, NULL, SOCK_NONBLOCK);
        if (fd >= 0)
            start_sender(&relay, fd, sender);
        else if (errno != EAGAIN && errno != ECONNABORTED)
            poll(NULL, 0, RELAY_HEARTBEAT_MS); /* it may have run out of descriptors */
    }
}
