/* The server's hold on its relay: it starts it, hears from it, and replaces it if it dies or hangs.
 */
#pragma once

#include "shm/base/failure.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct server;

struct satellite {
    int listen_fd; /* the server's, so that followers wait for a new relay and are not refused */
    int bell_fd, report_fds[2];
    uint16_t port; /* zero without a relay */
    pid_t pid;     /* zero while there is none */
    bool is_dismissed;
    int64_t silent_ms; /* of the server's own running time */
    int64_t rest_until_ms;
};

#define SATELLITE_NONE ((struct satellite){.listen_fd = -1, .bell_fd = -1, .report_fds = {-1, -1}})

int satellite_bind(struct server *server, struct failure *failure);
int satellite_start(struct server *server, struct failure *failure);
void satellite_tick(struct server *server, int64_t tick_ms);

/* For when what it was told at its start has changed. The next tick starts another. */
void satellite_dismiss(struct server *server);

void satellite_ring(const struct satellite *satellite);
void satellite_close(struct satellite *satellite);
