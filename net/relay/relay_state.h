/* What the relay's threads share: its configuration, and a slot for each connection. */
#pragma once

#include "engine/wal/directory.h"
#include "net/protocol/replication_protocol.h"
#include "net/replication/relay_messages.h"
#include "net/tls/tls_share.h"
#include "shm/segment/segment.h"

#define RELAY_SENDERS_MAX (4 * REPL_FOLLOWERS_MAX) /* with those that have yet to say hello */

struct relay {
    struct relay_config config;
    struct segment segment;
    struct directory directory;
    struct tenants tenants; /* only those that may replicate */

    pthread_mutex_t lock; /* over all that follows */
    struct tls_share certificate;
    int64_t audit_second;
    uint32_t audited; /* in that second */
    struct relay_slot {
        struct relay *relay; /* null while it is free */
        int fd;
        uint64_t sender; /* as in struct relay_report */
        int64_t taken_ms;
        uint64_t node; /* zero until it has been admitted */
        bool is_remote;
    } slots[RELAY_SENDERS_MAX];
};

/* Whether a slot is free. If not, it ends a connection that is slow to say hello, to free one. */
bool relay_make_room(struct relay *relay);

/* Gives a new connection a slot, of which one must be free. Freeing the slot closes the socket. */
struct relay_slot *relay_take_slot(struct relay *relay, int fd, uint64_t sender);
void relay_free_slot(struct relay_slot *slot);

/* Ends any earlier connection of that node. False if there are too many of its kind. */
bool relay_admit_follower(struct relay_slot *slot, uint64_t node, bool is_remote);

/* Gives a reference to the context of the server's current certificate, or null if it has none. */
SSL_CTX *relay_tls_context(struct relay *relay);

/* Logs that a connection has been turned away: at most a few in a second, as a follower retries. */
void relay_audit(struct relay *relay, int fd, const char *what, const char *cause);

void relay_send_report(const struct relay *relay, const struct relay_report *report);
