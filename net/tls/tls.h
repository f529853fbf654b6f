/*
 * One end of a TLS connection. No call blocks or raises SIGPIPE. Each gives -EAGAIN where it would
 * have had to wait, and TLS_FAILED for a fault that tls_problem() then names.
 */
#pragma once

#include "shm/base/buffer.h"

#include <errno.h>
#include <openssl/types.h>

#define TLS_FAILED (-EKEYREJECTED)
#define TLS_RECORD_MAX (16 * KIB)
#define TLS_FIRST_BYTE 0x16 /* of a handshake. No other protocol here starts with it */

struct tls {
    SSL *ssl;
    /* Its bytes go through that socket. If it is -1, they come from and go to the next two. */
    int fd;
    struct bytes incoming;
    struct buffer outgoing;

    short awaited;    /* POLLIN or POLLOUT, after -EAGAIN */
    int socket_error; /* of the call that is running */
    enum { TLS_PEER_SILENT, TLS_PEER_SPEAKS_TLS, TLS_PEER_SPEAKS_CLEAR } peer;
    int64_t rekey_second;
    uint32_t rekeys; /* that the client has asked for in that second */
    char problem[200];
};

/* Null without memory. A client verifies that the server's certificate is for `host`. */
struct tls *tls_new_server(SSL_CTX *context, int fd);
struct tls *tls_new_client(SSL_CTX *context, int fd, const char *host);

/* Sends nothing, and leaves the socket open. Null is ignored. */
void tls_free(struct tls *tls);

/* Goes on with the handshake. A server tells a client that speaks no TLS so, in clear text. */
int tls_handshake(struct tls *tls);

/* As recv() and send(), with a negative errno. A write that gave -EAGAIN must be repeated. */
int64_t tls_read(struct tls *tls, void *data, size_t size);
int64_t tls_write(struct tls *tls, struct bytes bytes);

/* Saves a system call for each record. The second tells whether input is then held. */
void tls_read_ahead(struct tls *tls);
bool tls_holds_input(const struct tls *tls);

/* Tells the peer that nothing more will be written. */
void tls_finish(struct tls *tls);

/* The cause of an error that one of the calls above has returned. `tls` may be null. */
const char *tls_problem(const struct tls *tls, int error);

/* The common name in the peer's verified certificate. Empty if it has none, or several. */
struct bytes tls_peer_name(const struct tls *tls);
