#include "net/relay/relay_state.h"

#include "net/io/time.h"

#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#define AUDITED_PER_SECOND 10
#define HELLO_USUAL_MS 300

SSL_CTX *relay_tls_context(struct relay *relay)
{
    pthread_mutex_lock(&relay->lock);
    tls_share_refresh(&relay->certificate, relay->config.certificate_fd);
    SSL_CTX *context = relay->certificate.context;
    if (context)
        SSL_CTX_up_ref(context);
    pthread_mutex_unlock(&relay->lock);
    return context;
}

void relay_audit(struct relay *relay, int fd, const char *what, const char *cause)
{
    int64_t second = time_steady_ms() / SECOND_MS;
    pthread_mutex_lock(&relay->lock);
    relay->audited = second == relay->audit_second ? relay->audited + 1 : 1;
    relay->audit_second = second;
    bool is_logged = relay->audited <= AUDITED_PER_SECOND;
    pthread_mutex_unlock(&relay->lock);
    /* A log that nobody reads must not use up the slots. */
    if (is_logged && poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, 0) > 0)
        dprintf(STDERR_FILENO, "hotshelf: audit: failed %s from %s, on the relay's port: %s\n",
                what, address_of_socket(fd, false).text, cause);
}

void relay_send_report(const struct relay *relay, const struct relay_report *report)
{
    send(relay->config.report_fd, report, sizeof *report, MSG_NOSIGNAL);
}

bool relay_admit_follower(struct relay_slot *slot, uint64_t node, bool is_remote)
{
    struct relay *relay = slot->relay;
    size_t others = 0;
    size_t most = is_remote ? REPL_REMOTES_MAX : REPL_FOLLOWERS_MAX;
    pthread_mutex_lock(&relay->lock);
    for (struct relay_slot *other = relay->slots; other < relay->slots + RELAY_SENDERS_MAX;
         other++) {
        if (other->relay && other->node == node)
            shutdown(other->fd, SHUT_RDWR);
        else
            others += other->relay && other->node && other->is_remote == is_remote;
    }
    slot->node = others < most ? node : 0;
    slot->is_remote = is_remote;
    pthread_mutex_unlock(&relay->lock);
    return others < most;
}

void relay_free_slot(struct relay_slot *slot)
{
    struct relay *relay = slot->relay;
    pthread_mutex_lock(&relay->lock);
    close(slot->fd);
    *slot = (struct relay_slot){0};
    pthread_mutex_unlock(&relay->lock);
}

bool relay_make_room(struct relay *relay)
{
    const struct relay_slot *oldest = NULL;
    bool has_room = false;
    pthread_mutex_lock(&relay->lock);
    for (struct relay_slot *slot = relay->slots; slot < relay->slots + RELAY_SENDERS_MAX; slot++) {
        has_room |= !slot->relay;
        if (slot->relay && !slot->node && (!oldest || slot->sender < oldest->sender))
            oldest = slot;
    }
    if (!has_room && oldest && time_steady_ms() - oldest->taken_ms >= HELLO_USUAL_MS)
        shutdown(oldest->fd, SHUT_RDWR);
    pthread_mutex_unlock(&relay->lock);
    return has_room;
}

struct relay_slot *relay_take_slot(struct relay *relay, int fd, uint64_t sender)
{
    struct relay_slot *slot = relay->slots;
    pthread_mutex_lock(&relay->lock);
    while (slot->relay)
        INVARIANT(++slot < relay->slots + RELAY_SENDERS_MAX);
    *slot = (struct relay_slot){relay, fd, sender, time_steady_ms()};
    pthread_mutex_unlock(&relay->lock);
    return slot;
}
