#include "net/election/etcd_login.h"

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
