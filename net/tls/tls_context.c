#include "net/tls/tls_context.h"

#include <errno.h>
#include <openssl/err.h>

/*
 * No session is ever resumed, so each connection's certificate is checked against the authorities
 * of the moment. Every protocol here frames its messages, so an unannounced end truncates none.
 */
#define OPTIONS (SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF)
#define MODES                                                                                      \
    (SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_RELEASE_BUFFERS)

/* For TLS 1.2: those with forward secrecy and authenticated encryption, as all of 1.3 have. */
#define CIPHERS "ECDHE+AESGCM:ECDHE+CHACHA20"

static bool use_files(SSL_CTX *context, const struct tls_files *files)
{
    bool is_well =
        !files->chain || (SSL_CTX_use_certificate(context, sk_X509_value(files->chain, 0)) == 1 &&
                          SSL_CTX_use_PrivateKey(context, files->key) == 1);
    for (int i = 1; is_well && i < sk_X509_num(files->chain); i++)
        is_well = SSL_CTX_add1_chain_cert(context, sk_X509_value(files->chain, i)) == 1;
    for (int i = 0; is_well && i < sk_X509_num(files->authorities); i++)
        is_well = X509_STORE_add_cert(SSL_CTX_get_cert_store(context),
                                      sk_X509_value(files->authorities, i)) == 1;
    return is_well;
}

static bool set_up(SSL_CTX *context, const struct tls_files *files, int verifies)
{
    SSL_CTX_set_options(context, OPTIONS);
    SSL_CTX_set_mode(context, MODES);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_verify(context, verifies, NULL);
    /* So that the CA file may have an intermediate authority, without its root. */
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
    long least = SSL_CTX_get_min_proto_version(context); /* the system's settings may be stricter */
    return SSL_CTX_set_min_proto_version(context, MAX(least, TLS1_2_VERSION)) == 1 &&
           SSL_CTX_set_cipher_list(context, CIPHERS) == 1 &&
           SSL_CTX_set_num_tickets(context, 0) == 1 && use_files(context, files);
}

static int give_up(SSL_CTX **result, struct failure *failure)
{
    const char *reason = ERR_reason_error_string(ERR_peek_last_error());
    ERR_clear_error();
    SSL_CTX_free(*result);
    *result = NULL;
    return fail(failure, -EINVAL, "cannot set up TLS: %s", reason ? reason : "out of memory");
}

int tls_context_for_server(SSL_CTX **result, const struct tls_files *files,
                           enum tls_client_auth auth, struct failure *failure)
{
    static const int verifies[] = {
        [TLS_CLIENT_AUTH_NO] = SSL_VERIFY_NONE,
        [TLS_CLIENT_AUTH_YES] = SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT,
        [TLS_CLIENT_AUTH_OPTIONAL] = SSL_VERIFY_PEER,
    };
    *result = SSL_CTX_new(TLS_server_method());
    return *result && set_up(*result, files, verifies[auth]) ? 0 : give_up(result, failure);
}

int tls_context_for_client(SSL_CTX **result, const struct tls_files *files, struct failure *failure)
{
    *result = SSL_CTX_new(TLS_client_method());
    return *result && set_up(*result, files, SSL_VERIFY_PEER) &&
                   (files->authorities || SSL_CTX_set_default_verify_paths(*result) == 1)
               ? 0
               : give_up(result, failure);
}

int tls_context_load_for_client(SSL_CTX **result, const struct tls_paths *paths,
                                struct failure *failure)
{
    struct tls_files files;
    int error = tls_files_read(&files, paths, failure);
    if (error)
        return error;
    error = tls_context_for_client(result, &files, failure);
    tls_files_free(&files);
    return error;
}
