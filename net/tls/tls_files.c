#include "net/tls/tls_files.h"

#include "engine/values/units.h"
#include "net/io/time.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const nouns[TLS_FILES] = {"certificate", "key", "CA certificate"};

/* A pipe or a device could keep a server waiting at a reload, so only a plain file will do. */
static int read_open_file(int fd, struct buffer *text)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return -errno;
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? -EISDIR : -ENOTSUP;
    if ((size_t)status.st_size > TLS_FILE_MAX)
        return -EFBIG;
    if (!buffer_reserve(text, (size_t)status.st_size))
        return -ENOMEM;
    ssize_t size = read(fd, text->data, (size_t)status.st_size);
    text->size = (size_t)MAX(size, 0);
    return size < 0 ? -errno : size == 0 ? -ENODATA : 0;
}

static int read_file(const char *path, struct buffer *text)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return -errno;
    int error = read_open_file(fd, text);
    close(fd);
    return error;
}

int tls_files_read(struct tls_files *files, const struct tls_paths *paths, struct failure *failure)
{
    *files = (struct tls_files){0};
    if (!paths->each[TLS_CERT] != !paths->each[TLS_KEY])
        return fail(failure, -EINVAL, "a certificate and its key must be given together");
    for (size_t i = 0; i < TLS_FILES; i++) {
        int error = paths->each[i] ? read_file(paths->each[i], &files->texts[i]) : 0;
        if (error) {
            tls_files_free(files);
            return fail_errno(failure, error, "cannot read the %s %s", nouns[i], paths->each[i]);
        }
    }
    return tls_files_parse(files, paths, failure);
}

/* OpenSSL would otherwise ask at the terminal. */
static int refuse_passphrase(char *into, int size, int writes, void *was_asked)
{
    (void)into, (void)size, (void)writes;
    *(bool *)was_asked = true;
    return -1;
}

/* Null unless it has a certificate, and no damaged one. */
static STACK_OF(X509) * parse_certificates(const struct buffer *text)
{
    BIO *source = BIO_new_mem_buf(text->data, (int)text->size);
    STACK_OF(X509) *all = sk_X509_new_null();
    X509 *next = NULL;
    while (source && (next = PEM_read_bio_X509(source, NULL, refuse_passphrase, &(bool){0})) &&
           sk_X509_push(all, next) > 0)
        continue;
    X509_free(next);
    BIO_free(source);
    if (sk_X509_num(all) > 0 && ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE)
        return all;
    sk_X509_pop_free(all, X509_free);
    return NULL;
}

static int64_t time_of(const ASN1_TIME *time)
{
    struct tm parts;
    int64_t time_ms = ASN1_TIME_to_tm(time, &parts) ? timegm(&parts) * SECOND_MS : 0;
    return MIN(MAX(time_ms, 0), TIME_MAX_MS);
}

static int check_dates(struct tls_files *files, const char *name, struct failure *failure)
{
    int64_t now_ms = time_wall_ms();
    for (int i = 0; i < sk_X509_num(files->chain); i++) {
        int64_t starts_ms = time_of(X509_get0_notBefore(sk_X509_value(files->chain, i)));
        int64_t ends_ms = time_of(X509_get0_notAfter(sk_X509_value(files->chain, i)));
        const char *which = i == 0 ? "the certificate" : "an issuer's certificate";
        if (now_ms >= ends_ms)
            return fail(failure, -EKEYEXPIRED, "%s in %s expired at %s", which, name,
                        date_text(ends_ms).text);
        if (now_ms < starts_ms)
            return fail(failure, -EKEYREJECTED, "%s in %s is not valid until %s", which, name,
                        date_text(starts_ms).text);
        files->expires_ms = MIN(files->expires_ms, ends_ms);
    }
    return 0;
}

static int parse_identity(struct tls_files *files, const struct tls_paths *names,
                          struct failure *failure)
{
    const char *cert = names->each[TLS_CERT];
    const char *key = names->each[TLS_KEY];
    if (!(files->chain = parse_certificates(&files->texts[TLS_CERT])))
        return fail(failure, -EINVAL, "%s has no certificate in PEM, or a damaged one", cert);
    bool has_passphrase = false;
    BIO *source = BIO_new_mem_buf(files->texts[TLS_KEY].data, (int)files->texts[TLS_KEY].size);
    files->key =
        source ? PEM_read_bio_PrivateKey(source, NULL, refuse_passphrase, &has_passphrase) : NULL;
    BIO_free(source);
    if (!files->key && has_passphrase)
        return fail(failure, -EINVAL, "the key in %s has a passphrase; `openssl pkey` removes it",
                    key);
    if (!files->key)
        return fail(failure, -EINVAL, "%s has no private key in PEM", key);
    if (!X509_check_private_key(sk_X509_value(files->chain, 0), files->key))
        return fail(failure, -EKEYREJECTED, "the key in %s does not match the certificate in %s",
                    key, cert);
    return check_dates(files, cert, failure);
}

/* A bundle may well have some that have expired. */
static int parse_authorities(struct tls_files *files, const char *name, struct failure *failure)
{
    if (!(files->authorities = parse_certificates(&files->texts[TLS_CA])))
        return fail(failure, -EINVAL, "%s has no certificate in PEM, or a damaged one", name);
    int64_t last_ms = 0;
    for (int i = 0; i < sk_X509_num(files->authorities); i++) {
        int64_t ends_ms = time_of(X509_get0_notAfter(sk_X509_value(files->authorities, i)));
        last_ms = MAX(last_ms, ends_ms);
    }
    if (time_wall_ms() >= last_ms)
        return fail(failure, -EKEYEXPIRED, "the CA certificate in %s expired at %s", name,
                    date_text(last_ms).text);
    files->expires_ms = MIN(files->expires_ms, last_ms);
    return 0;
}

int tls_files_parse(struct tls_files *files, const struct tls_paths *names, struct failure *failure)
{
    files->expires_ms = INT64_MAX;
    int error = files->texts[TLS_CERT].size > 0 ? parse_identity(files, names, failure) : 0;
    if (!error && files->texts[TLS_CA].size > 0)
        error = parse_authorities(files, names->each[TLS_CA], failure);
    ERR_clear_error();
    if (error)
        tls_files_free(files);
    return error;
}

void tls_files_free(struct tls_files *files)
{
    for (size_t i = 0; i < TLS_FILES; i++) {
        if (files->texts[i].data) /* the key may be in any of them */
            explicit_bzero(files->texts[i].data, files->texts[i].size);
        buffer_free(&files->texts[i]);
    }
    sk_X509_pop_free(files->chain, X509_free);
    sk_X509_pop_free(files->authorities, X509_free);
    EVP_PKEY_free(files->key);
    *files = (struct tls_files){0};
}
