/* The server's hold on its relay: it starts it, hears from it, and replaces it if it dies or hangs.
 */
#pragma once

#include "shm/base/failure.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct server;

struct relay_process {
    int listen_fd; /* the server's, so that followers wait for a new relay and are not refused */
    int bell_fd, report_fds[2];
    uint16_t port; /* zero without a relay */
    pid_t pid;     /* zero while there is none */
    bool is_dismissed;
    int64_t silent_ms; /* of the server's own running time */
    int64_t rest_until_ms;
};

#define RELAY_PROCESS_NONE                                                                         \
    ((struct relay_process){.listen_fd = -1, .bell_fd = -1, .report_fds = {-1, -1}})

int relay_process_bind(struct server *server, struct failure *failure);
int relay_process_start(struct server *server, struct failure *failure);
void relay_process_tick(struct server *server, int64_t tick_ms);

/* For when what it was told at its start has changed. The next tick starts another. */
void relay_process_dismiss(struct server *server);

void relay_process_ring(const struct relay_process *relay_process);
void relay_process_close(struct relay_process *relay_process);
