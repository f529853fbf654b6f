#include "net/tls/tls.h"

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <time.h>

#define ALERT_FIRST_BYTE 0x15
#define REKEYS_PER_SECOND 10
#define SERVER_IS_FULL "max number of clients"
#define ONLY_TLS "-ERR this port speaks only TLS, and the client has sent clear text\r\n"

/* The BIO. OpenSSL's own for a socket would raise SIGPIPE, and that for memory would copy. */

static int end_transfer(BIO *bio, ssize_t size, short direction)
{
    struct tls *tls = BIO_get_data(bio);
    BIO_clear_retry_flags(bio);
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) {
        tls->awaited = direction;
        BIO_set_flags(bio, BIO_FLAGS_SHOULD_RETRY |
                               (direction == POLLIN ? BIO_FLAGS_READ : BIO_FLAGS_WRITE));
    } else if (size <= 0) {
        tls->socket_error = size < 0 ? -errno : -ESHUTDOWN;
    }
    return (int)size;
}

static ssize_t take_incoming(struct tls *tls, char *data, size_t most)
{
    size_t size = MIN(most, tls->incoming.size);
    if (size == 0) {
        errno = EAGAIN;
        return -1;
    }
    memcpy(data, tls->incoming.data, size);
    tls->incoming = (struct bytes){tls->incoming.data + size, tls->incoming.size - size};
    return (ssize_t)size;
}

static int read_bio(BIO *bio, char *data, int most)
{
    struct tls *tls = BIO_get_data(bio);
    if (tls->rekeys > REKEYS_PER_SECOND)
        return -1;
    ssize_t size = tls->fd < 0 ? take_incoming(tls, data, (size_t)most)
                               : recv(tls->fd, data, (size_t)most, MSG_DONTWAIT);
    if (size > 0 && tls->peer == TLS_PEER_SILENT)
        tls->peer = data[0] == TLS_FIRST_BYTE || data[0] == ALERT_FIRST_BYTE
                        ? TLS_PEER_SPEAKS_TLS
                        : TLS_PEER_SPEAKS_CLEAR;
    return tls->peer == TLS_PEER_SPEAKS_CLEAR ? -1 : end_transfer(bio, size, POLLIN);
}

static ssize_t put_outgoing(struct tls *tls, struct bytes bytes)
{
    if (tls->rekeys > REKEYS_PER_SECOND)
        return 0;
    if (tls->fd >= 0)
        return send(tls->fd, bytes.data, bytes.size, MSG_DONTWAIT | MSG_NOSIGNAL);
    buffer_append(&tls->outgoing, bytes.data, bytes.size);
    errno = ENOMEM;
    return tls->outgoing.failed ? -1 : (ssize_t)bytes.size;
}

static int write_bio(BIO *bio, const char *data, int size)
{
    return end_transfer(bio, put_outgoing(BIO_get_data(bio), (struct bytes){data, (size_t)size}),
                        POLLOUT);
}

static long control_bio(BIO *bio, int command, long number, void *pointer)
{
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

static BIO_METHOD *bio_method; /* constant, once it has been made */

static void make_bio_method(void)
{
    bio_method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "hotshelf");
    if (!bio_method)
        return;
    BIO_meth_set_read(bio_method, read_bio);
    BIO_meth_set_write(bio_method, write_bio);
    BIO_meth_set_ctrl(bio_method, control_bio);
}

/* Making and freeing */

static struct tls *create(SSL_CTX *context, int fd)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_bio_method);
    struct tls *tls = bio_method ? calloc(1, sizeof *tls) : NULL;
    BIO *bio = tls && (tls->ssl = SSL_new(context)) ? BIO_new(bio_method) : NULL;
    if (!bio) {
        tls_free(tls);
        return NULL;
    }
    tls->fd = fd;
    BIO_set_data(bio, tls);
    BIO_set_init(bio, 1);
    SSL_set_bio(tls->ssl, bio, bio);
    return tls;
}

/*
 * A key update, or an attempt to renegotiate, costs the server far more than its few bytes cost the
 * client. It yields no input either, so no other limit would count it.
 */
static void count_rekey(int is_sent, int version, int type, const void *data, size_t size, SSL *ssl,
                        void *context)
{
    (void)version, (void)data, (void)size, (void)ssl;
    struct tls *tls = context;
    if (is_sent || type != SSL3_RT_HANDSHAKE || tls->rekeys > REKEYS_PER_SECOND)
        return;
    int64_t second = time(NULL);
    tls->rekeys = second == tls->rekey_second ? tls->rekeys + 1 : 1;
    tls->rekey_second = second;
}

struct tls *tls_new_server(SSL_CTX *context, int fd)
{
    struct tls *tls = create(context, fd);
    if (tls)
        SSL_set_accept_state(tls->ssl);
    return tls;
}

static bool is_address(const char *host)
{
    struct in6_addr address;
    return inet_pton(AF_INET, host, &address) == 1 || inet_pton(AF_INET6, host, &address) == 1;
}

struct tls *tls_new_client(SSL_CTX *context, int fd, const char *host)
{
    struct tls *tls = create(context, fd);
    if (!tls)
        return NULL;
    SSL_set_connect_state(tls->ssl);
    /* A common name may be a tenant's, whose certificate must not pass for a host's. */
    SSL_set_hostflags(tls->ssl,
                      X509_CHECK_FLAG_NEVER_CHECK_SUBJECT | X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    if (*host && SSL_set1_host(tls->ssl, host) == 1 &&
        (is_address(host) || SSL_set_tlsext_host_name(tls->ssl, host) == 1))
        return tls;
    tls_free(tls);
    return NULL;
}

void tls_free(struct tls *tls)
{
    if (!tls)
        return;
    SSL_free(tls->ssl);
    buffer_free(&tls->outgoing);
    free(tls);
}

/* Failures */

static const char *alert_in_words(int reason)
{
    switch (reason) {
    case SSL_R_TLSV13_ALERT_CERTIFICATE_REQUIRED:
        return "needs a client certificate";
    case SSL_R_TLSV1_ALERT_UNKNOWN_CA:
        return "does not trust the authority of this side's certificate";
    case SSL_R_SSLV3_ALERT_CERTIFICATE_EXPIRED:
        return "says that this side's certificate has expired";
    case SSL_R_SSLV3_ALERT_BAD_CERTIFICATE:
    case SSL_R_SSLV3_ALERT_CERTIFICATE_UNKNOWN:
        return "refuses this side's certificate, which may be for another host name";
    case SSL_R_SSLV3_ALERT_UNSUPPORTED_CERTIFICATE:
        return "says that this side's certificate is not meant for this use";
    case SSL_R_PEER_DID_NOT_RETURN_A_CERTIFICATE:
        return "has shown no certificate";
    case SSL_R_UNSUPPORTED_PROTOCOL:
        return "speaks only a version of TLS before 1.2";
    default:
        return NULL;
    }
}

static void describe(struct tls *tls, unsigned long code)
{
    const char *peer = SSL_is_server(tls->ssl) ? "the client" : "the server";
    long verdict = SSL_get_verify_result(tls->ssl);
    const char *words = tls->peer == TLS_PEER_SPEAKS_CLEAR ? "speaks clear text, and not TLS"
                                                           : alert_in_words(ERR_GET_REASON(code));
    const char *reason = ERR_reason_error_string(code);
    if (verdict != X509_V_OK)
        snprintf(tls->problem, sizeof tls->problem, "%s's certificate is refused: %s", peer,
                 X509_verify_cert_error_string(verdict));
    else if (words)
        snprintf(tls->problem, sizeof tls->problem, "%s %s", peer, words);
    else
        snprintf(tls->problem, sizeof tls->problem, "TLS has failed: %s",
                 reason ? reason : "the connection is broken");
}

static void begin_call(struct tls *tls)
{
    tls->awaited = 0;
    tls->socket_error = 0;
}

/*
 * The BIO says why a call has failed. SSL_get_error() would need the thread's queue of errors to be
 * cleared before every call, which is slow.
 */
static int error_of_call(struct tls *tls)
{
    if (tls->awaited)
        return -EAGAIN;
    bool is_refused = SSL_get_verify_result(tls->ssl) != X509_V_OK;
    int error = tls->socket_error && !is_refused ? tls->socket_error : TLS_FAILED;
    if (error == TLS_FAILED && !tls->problem[0])
        describe(tls, ERR_peek_last_error());
    ERR_clear_error();
    return error;
}

const char *tls_problem(const struct tls *tls, int error)
{
    return tls && tls->problem[0] ? tls->problem : strerror(-error);
}

/* Using it */

/* A full server spends no handshake on its refusal. OpenSSL has taken the "-ERR " of that. */
static bool says_it_is_full(const struct tls *tls)
{
    char rest[sizeof SERVER_IS_FULL] = "";
    recv(tls->fd, rest, sizeof rest - 1, MSG_DONTWAIT);
    return strcmp(rest, SERVER_IS_FULL) == 0;
}

int tls_handshake(struct tls *tls)
{
    begin_call(tls);
    if (SSL_do_handshake(tls->ssl) == 1) {
        SSL_set_msg_callback(tls->ssl, SSL_is_server(tls->ssl) ? count_rekey : NULL);
        SSL_set_msg_callback_arg(tls->ssl, tls);
        return 0;
    }
    int error = error_of_call(tls);
    if (tls->peer == TLS_PEER_SPEAKS_CLEAR && SSL_is_server(tls->ssl))
        put_outgoing(tls, BYTES(ONLY_TLS));
    else if (tls->peer == TLS_PEER_SPEAKS_CLEAR && says_it_is_full(tls))
        snprintf(tls->problem, sizeof tls->problem, "the server has its " SERVER_IS_FULL);
    if (error != -ESHUTDOWN && error != -ECONNRESET)
        return error;
    if (tls->peer == TLS_PEER_SILENT && !SSL_is_server(tls->ssl))
        snprintf(tls->problem, sizeof tls->problem,
                 "the server closed the connection, and may not speak TLS");
    return -ECONNRESET;
}

int64_t tls_read(struct tls *tls, void *data, size_t size)
{
    begin_call(tls);
    size_t got;
    if (SSL_read_ex(tls->ssl, data, size, &got) == 1)
        return (int64_t)got;
    if (SSL_get_error(tls->ssl, 0) == SSL_ERROR_ZERO_RETURN)
        return 0;
    int error = error_of_call(tls);
    return error == -ESHUTDOWN ? 0 : error;
}

int64_t tls_write(struct tls *tls, struct bytes bytes)
{
    begin_call(tls);
    size_t taken;
    return SSL_write_ex(tls->ssl, bytes.data, bytes.size, &taken) == 1 ? (int64_t)taken
                                                                       : error_of_call(tls);
}

void tls_read_ahead(struct tls *tls)
{
    SSL_set_read_ahead(tls->ssl, 1);
}

bool tls_holds_input(const struct tls *tls)
{
    return tls && SSL_has_pending(tls->ssl);
}

void tls_finish(struct tls *tls)
{
    if (!tls->problem[0] && SSL_is_init_finished(tls->ssl) && SSL_shutdown(tls->ssl) < 0)
        ERR_clear_error();
}

struct bytes tls_peer_name(const struct tls *tls)
{
    const X509 *certificate = SSL_get0_peer_certificate(tls->ssl);
    if (!certificate || SSL_get_verify_result(tls->ssl) != X509_V_OK)
        return BYTES("");
    const X509_NAME *subject = X509_get_subject_name(certificate);
    int place = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
    if (place < 0 || X509_NAME_get_index_by_NID(subject, NID_commonName, place) >= 0)
        return BYTES("");
    const ASN1_STRING *name = X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, place));
    int type = ASN1_STRING_type(name); /* in any other, the same bytes are another name */
    return type == V_ASN1_UTF8STRING || type == V_ASN1_PRINTABLESTRING || type == V_ASN1_IA5STRING
               ? (struct bytes){(const char *)ASN1_STRING_get0_data(name),
                                (size_t)ASN1_STRING_length(name)}
               : BYTES("");
}
