/*
 * As much of etcd's v3 API as an election needs. Every call blocks.
 *
 * This is all that the election knows of etcd. etcd.c implements it over the JSON gateway, and the
 * cluster simulator links a model of etcd in that file's place.
 */
#pragma once

#include "shm/base/failure.h"

#include <stdint.h>

#define ETCD_ALARM_SIZE 32
#define ETCD_TRANSACTION_KEYS 2

struct etcd;
struct etcd_login;

/* `urls` has commas between them. It does not connect yet. Even after a failure, close it. */
int etcd_open(struct etcd **result, const char *urls, struct etcd_login *login,
              struct failure *failure);

/* Null is ignored. */
void etcd_close(struct etcd *etcd);

struct etcd_lease {
    int64_t id;         /* zero for none */
    int64_t renewed_ms; /* when the request that granted or last renewed it was sent */
    int64_t seconds;    /* as etcd has granted them, which may be more than was asked */
};

/* After a failure, the lease's id is zero. */
int etcd_grant(struct etcd *etcd, int64_t seconds, struct etcd_lease *lease,
               struct failure *failure);
int etcd_revoke(struct etcd *etcd, const struct etcd_lease *lease, struct failure *failure);

/* -ENOENT if it has expired. */
int etcd_renew(struct etcd *etcd, struct etcd_lease *lease, struct failure *failure);

/* The name of an alarm that is raised, such as NOSPACE, under which etcd takes no write; or "". */
int etcd_read_alarm(struct etcd *etcd, char alarm[ETCD_ALARM_SIZE], struct failure *failure);

struct etcd_entry {
    const char *key; /* without the prefix */
    const char *value;
    int64_t revision, lease;
};

/* Visits every key under `prefix`, which ends in a slash, as of one instant after `*sent_ms`. */
int etcd_list(struct etcd *etcd, const char *prefix,
              void (*visit)(void *context, const struct etcd_entry *entry), void *context,
              int64_t *sent_ms, struct failure *failure);

/* If every condition holds, every change is made. Those with a null key are left out. */
struct etcd_transaction {
    struct etcd_condition {
        const char *key;
        int64_t revision; /* of its last change; zero if it must not exist */
    } conditions[ETCD_TRANSACTION_KEYS];
    struct etcd_change {
        const char *key;
        const char *value; /* null deletes the key */
        int64_t lease;     /* with whose end the key goes; zero for none */
    } changes[ETCD_TRANSACTION_KEYS];
};

/* 1 if it was applied, or 0 if a condition failed. After an error it may still be applied later. */
int etcd_commit(struct etcd *etcd, const struct etcd_transaction *transaction,
                struct failure *failure);
