/* The certificate that a server shows, to clients and to other nodes. It can be reloaded. */
#pragma once

#include "net/server/server_options.h"

#define CERTIFICATE_WARNING_MS (14 * DAY_MS)

/* All zeros without one. */
struct certificate {
    struct tls_files files;
    SSL_CTX *for_clients;
    SSL_CTX *for_leader; /* made when it is first needed */
    int shared_fd;       /* for the relay: see tls_share.h */
    int64_t warned_ms;   /* on the wall clock */
};

int certificate_open(struct certificate *certificate, const struct server_options *options,
                     struct failure *failure);
void certificate_close(struct certificate *certificate);

/* If the files are not good, it says why, and the old ones stay in use. */
void certificate_reload(struct certificate *certificate, const struct server_options *options);

/* Gives a notice once a day, when it will soon expire. */
void certificate_tick(struct certificate *certificate, const struct server_options *options);

/* Gives a reference to the context for connecting to another node, or null without a certificate.
 */
int certificate_for_leader(struct certificate *certificate, SSL_CTX **result,
                           struct failure *failure);
