/* Supervises the relay: starts it, reads its reports, and replaces it if it dies or hangs. */
#pragma once

#include "net/replication/relay_messages.h"

struct handover;
struct server;

struct relay_events {
    void (*reported)(void *owner, const struct relay_report *report);
    void (*exited)(void *owner); /* after its last report, and before the next relay's first */
};

struct relay_process {
    struct server *server;
    const struct relay_events *events;
    void *owner;
    int listen_fd; /* kept here, so that followers wait for a new relay and are not refused */
    int wake_fd, report_fds[2];
    uint16_t port; /* zero without a relay */
    pid_t pid;     /* zero while none is running */
    bool was_killed;
    int64_t silent_ms; /* counted in ticks, so that a frozen server does not blame its relay */
    int64_t retry_ms;  /* no new one is started before this */
};

void relay_process_init(struct relay_process *relay, struct server *server,
                        const struct relay_events *events, void *owner);

/* Before recovery, and after it. */
int relay_process_bind(struct relay_process *relay, uint16_t port, struct failure *failure);
int relay_process_start(struct relay_process *relay, struct failure *failure);

void relay_process_tick(struct relay_process *relay, int64_t tick_ms);

/* For when its struct relay_config is out of date. A later tick starts another. */
void relay_process_kill(struct relay_process *relay);

/* Has it look at the position in the segment again. */
void relay_process_wake(const struct relay_process *relay);

/* Ends the relay, and keeps its port. In the successor, this takes the place of binding. */
void relay_process_hand_over(struct relay_process *relay, struct handover *handover);

void relay_process_close(struct relay_process *relay);
