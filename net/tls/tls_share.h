/*
 * Passes the files that are in use to a child process, through a file in memory. The parent may
 * rewrite that at any time, and the child takes it only if it is whole.
 */
#pragma once

#include "net/tls/tls_context.h"

int tls_share_put(int fd, const struct tls_files *files, enum tls_client_auth auth);

/* The child's. It starts as zeros. */
struct tls_share {
    uint64_t hash;
    SSL_CTX *context; /* for a server */
};

/* Makes a new context if the file has changed. After any failure the old one stays. */
void tls_share_refresh(struct tls_share *share, int fd);
