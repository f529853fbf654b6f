#include "net/server/certificate.h"

#include "net/io/time.h"
#include "net/tls/tls_share.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

static void forget(struct certificate *certificate)
{
    tls_files_free(&certificate->files);
    SSL_CTX_free(certificate->for_clients);
    SSL_CTX_free(certificate->for_leader);
}

/* It changes nothing if it fails. */
static int load(struct certificate *certificate, int shared_fd,
                const struct server_options *options, struct failure *failure)
{
    struct certificate next = {.shared_fd = shared_fd};
    int error = tls_files_read(&next.files, &options->tls, failure);
    if (!error)
        error =
            tls_context_for_server(&next.for_clients, &next.files, options->client_auth, failure);
    if (!error && (error = tls_share_put(shared_fd, &next.files, options->client_auth)))
        fail_errno(failure, error, "cannot keep the certificate");
    forget(error ? &next : certificate);
    if (!error)
        *certificate = next;
    return error;
}

int certificate_open(struct certificate *certificate, const struct server_options *options,
                     struct failure *failure)
{
    if (!options->tls.each[TLS_CERT])
        return 0;
    int fd = memfd_create("hotshelf-certificate", MFD_CLOEXEC);
    if (fd < 0)
        return fail_errno(failure, -errno, "cannot keep the certificate");
    int error = load(certificate, fd, options, failure);
    if (error)
        close(fd);
    return error;
}

void certificate_close(struct certificate *certificate)
{
    if (certificate->for_clients)
        close(certificate->shared_fd);
    forget(certificate);
    *certificate = (struct certificate){0};
}

void certificate_reload(struct certificate *certificate, const struct server_options *options)
{
    struct failure cause;
    if (!certificate->for_clients)
        return;
    if (load(certificate, certificate->shared_fd, options, &cause))
        notice_printf(options->notice, "keeping the certificate as it was: %s", cause.text);
    else
        notice_printf(options->notice, "reloaded the certificate, which is good until %s",
                      date_text(certificate->files.expires_ms).text);
}

void certificate_tick(struct certificate *certificate, const struct server_options *options)
{
    int64_t now_ms = time_wall_ms();
    int64_t expires_ms = certificate->files.expires_ms;
    if (!certificate->for_clients || expires_ms - now_ms > CERTIFICATE_WARNING_MS ||
        now_ms - certificate->warned_ms < DAY_MS)
        return;
    certificate->warned_ms = now_ms;
    notice_printf(options->notice,
                  "the certificate or its authority %s at %s; replace the files, and send SIGHUP",
                  now_ms < expires_ms ? "expires" : "expired", date_text(expires_ms).text);
}

int certificate_for_leader(struct certificate *certificate, SSL_CTX **result,
                           struct failure *failure)
{
    int error = certificate->for_clients && !certificate->for_leader
                    ? tls_context_for_client(&certificate->for_leader, &certificate->files, failure)
                    : 0;
    *result = certificate->for_leader;
    if (*result)
        SSL_CTX_up_ref(*result);
    return error;
}
