#include "net/election/etcd_login.h"

#include "engine/values/status.h"
#include "net/io/address.h"

#include <errno.h>
#include <glib.h>

int etcd_login_load(struct etcd_login *login, struct failure *failure)
{
    struct tls_files files;
    int error = tls_files_read(&files, &login->paths, failure);
    if (error)
        return error;
    pthread_mutex_lock(&login->lock);
    tls_files_free(&login->files);
    login->files = files;
    pthread_mutex_unlock(&login->lock);
    return 0;
}

int etcd_login_check_privacy(const struct etcd_login *login, const char *urls,
                             struct failure *failure)
{
    g_auto(GStrv) each = g_strsplit(urls, ",", -1);
    for (char **url = each; login->user && *url; url++) {
        g_autoptr(GUri) uri = g_uri_parse(g_strstrip(*url), G_URI_FLAGS_NONE, NULL);
        const char *host = uri ? g_uri_get_host(uri) : NULL;
        if (host && strcmp(g_uri_get_scheme(uri), "http") == 0 && !address_is_loopback(host))
            return fail(failure, -EINVAL,
                        "etcd at %s is beyond loopback, where the password of --etcd-user would "
                        "cross the network in clear text; use https://, or else --plaintext",
                        QUOTE(bytes_of(host)));
    }
    return 0;
}

void etcd_login_secure(struct etcd_login *login, CURL *transfer)
{
    static const CURLoption options[TLS_FILES] = {CURLOPT_SSLCERT_BLOB, CURLOPT_SSLKEY_BLOB,
                                                  CURLOPT_CAINFO_BLOB};
    curl_easy_setopt(transfer, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    if (login->paths.each[TLS_CA]) /* in place of the system's authorities, not beside them */
        curl_easy_setopt(transfer, CURLOPT_CAPATH, NULL);
    pthread_mutex_lock(&login->lock);
    for (size_t i = 0; i < TLS_FILES; i++) {
        const struct buffer *text = &login->files.texts[i];
        if (text->size > 0)
            curl_easy_setopt(transfer, options[i],
                             (&(struct curl_blob){text->data, text->size, CURL_BLOB_COPY}));
    }
    pthread_mutex_unlock(&login->lock);
}
