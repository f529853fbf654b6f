/* As much of etcd's v3 API as an election needs. Every call blocks. */
#pragma once

#include "net/election/gateway.h"

#define ETCD_ALARM_SIZE 32

struct etcd_lease {
    int64_t id;         /* zero for none */
    int64_t renewed_ms; /* when its grant or its last renewal was asked for */
    int64_t seconds;    /* as etcd has granted them, which may be more than was asked */
};

int etcd_grant(struct gateway *etcd, int64_t seconds, struct etcd_lease *lease,
               struct failure *failure);
int etcd_revoke(struct gateway *etcd, const struct etcd_lease *lease, struct failure *failure);

/* -ENOENT if it has expired. */
int etcd_renew(struct gateway *etcd, struct etcd_lease *lease, struct failure *failure);

/* The name of an alarm that is raised, such as NOSPACE, under which etcd takes no write; or "". */
int etcd_read_alarm(struct gateway *etcd, char alarm[ETCD_ALARM_SIZE], struct failure *failure);

struct etcd_entry {
    const char *key;    /* after the prefix */
    json_object *value; /* null unless it is JSON */
    int64_t revision, lease;
};

/* Shows every key under the prefix, which ends in a slash, as of one instant after the call began.
 */
int etcd_list(struct gateway *etcd, const char *prefix,
              void (*visit)(void *context, const struct etcd_entry *entry), void *context,
              struct failure *failure);

/* A transaction: if every key has the revision expected, which is zero for none, all is changed. */
json_object *etcd_begin(void);
void etcd_expect(json_object *transaction, const char *key, int64_t revision);
void etcd_put(json_object *transaction, const char *key, json_object *value, int64_t lease);
void etcd_delete(json_object *transaction, const char *key);

/* Frees it. Returns 1 if it was done, or 0 if not. After an error it may yet be, even later. */
int etcd_commit(struct gateway *etcd, json_object *transaction, struct failure *failure);

/* Zero, or empty, if it is not there. */
int64_t etcd_number(json_object *object, const char *key);
const char *etcd_text(json_object *object, const char *key);
