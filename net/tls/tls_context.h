/* The settings that connections are made from. Free one with SSL_CTX_free(). */
#pragma once

#include "net/tls/tls_files.h"

#include <openssl/ssl.h>

/* Whether a client must show a certificate, or may. */
enum tls_client_auth { TLS_CLIENT_AUTH_NO, TLS_CLIENT_AUTH_YES, TLS_CLIENT_AUTH_OPTIONAL };

/* Only the files' own authorities vouch for a client, and never the system's. */
int tls_context_for_server(SSL_CTX **result, const struct tls_files *files,
                           enum tls_client_auth auth, struct failure *failure);

/* It trusts the files' authorities or, if there are none, the system's. */
int tls_context_for_client(SSL_CTX **result, const struct tls_files *files,
                           struct failure *failure);

/* The same, reading the files first. */
int tls_context_load_for_client(SSL_CTX **result, const struct tls_paths *paths,
                                struct failure *failure);
