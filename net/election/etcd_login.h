/* How this node and etcd know each other: certificates, which can be reloaded, and a password. */
#pragma once

#include "net/tls/tls_files.h"

#include <curl/curl.h>
#include <pthread.h>

struct etcd_login {
    struct tls_paths paths;
    const char *user, *password; /* both or neither */
    bool prefers_tls;            /* for a URL that has no scheme */
    pthread_mutex_t lock;        /* over the files, which another thread may reload */
    struct tls_files files;
};

/* Reads the files, at the start or again. If that fails, nothing changes. */
int etcd_login_load(struct etcd_login *login, struct failure *failure);

/* Fails if one of `urls`, which has commas between them, would get the password in clear text. */
int etcd_login_check_privacy(const struct etcd_login *login, const char *urls,
                             struct failure *failure);

/* Has a transfer verify etcd, and show this node's certificate if there is one. */
void etcd_login_secure(struct etcd_login *login, CURL *transfer);
