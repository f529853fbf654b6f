/*
 * A certificate, its key and the authorities to trust, as they were read at one moment. They are
 * used from memory, so a file that is later damaged or half replaced does no harm.
 */
#pragma once

#include "shm/base/buffer.h"
#include "shm/base/failure.h"

#include <openssl/x509.h>

#define TLS_FILE_MAX (2 * MIB)

enum tls_file { TLS_CERT, TLS_KEY, TLS_CA, TLS_FILES };

/* Each may be null, but the first two go together. */
struct tls_paths {
    const char *each[TLS_FILES];
};

struct tls_files {
    struct buffer texts[TLS_FILES]; /* in PEM; empty if not given */
    STACK_OF(X509) * chain;         /* its own certificate first. These are null if not given */
    EVP_PKEY *key;
    STACK_OF(X509) * authorities;
    int64_t expires_ms; /* when the chain or the last authority does; INT64_MAX if there is none */
};

/* It refuses a key that is not the certificate's, and a certificate that is not valid now. */
int tls_files_read(struct tls_files *files, const struct tls_paths *paths, struct failure *failure);

/* The same, once `texts` have been filled in. `names` are for messages. It frees all if it fails.
 */
int tls_files_parse(struct tls_files *files, const struct tls_paths *names,
                    struct failure *failure);

void tls_files_free(struct tls_files *files);
