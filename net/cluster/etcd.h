/* As much of etcd's v3 JSON gateway as an election needs. Every call blocks. */
#pragma once

#include "shm/bytes.h"
#include "shm/failure.h"

#include <curl/curl.h>
#include <glib.h>
#include <json.h>

#define ETCD_URLS_MAX 9

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

struct etcd {
    CURL *curl;
    char **urls;
    size_t current; /* a failure moves on to the next */
};

/* `urls` has commas between them. */
int etcd_open(struct etcd *etcd, const char *urls, struct failure *failure);
void etcd_close(struct etcd *etcd);

int etcd_grant(struct etcd *etcd, int64_t seconds, int64_t *lease, struct failure *failure);
int etcd_revoke(struct etcd *etcd, int64_t lease, struct failure *failure);

/* -ENOENT if it has expired. */
int etcd_renew(struct etcd *etcd, int64_t lease, struct failure *failure);

struct etcd_entry {
    const char *key;    /* after the prefix */
    json_object *value; /* null unless it is JSON */
    int64_t revision, lease;
};

/* Shows every key under the prefix, which ends in a slash, as of one instant after the call began.
 */
int etcd_list(struct etcd *etcd, const char *prefix,
              void (*visit)(void *context, const struct etcd_entry *entry), void *context,
              struct failure *failure);

/* A transaction: if every key has the revision expected, which is zero for none, all is changed. */
json_object *etcd_begin(void);
void etcd_expect(json_object *transaction, const char *key, int64_t revision);
void etcd_put(json_object *transaction, const char *key, json_object *value, int64_t lease);
void etcd_delete(json_object *transaction, const char *key);

/* Frees it. Returns 1 if it was done, or 0 if not. After an error it may yet be, even later. */
int etcd_commit(struct etcd *etcd, json_object *transaction, struct failure *failure);

/* Zero, or empty, if it is not there. */
int64_t etcd_number(json_object *object, const char *key);
const char *etcd_text(json_object *object, const char *key);
