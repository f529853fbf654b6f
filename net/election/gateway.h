/*
 * Calls to etcd's v3 JSON gateway, by whichever of its members answers. Every call blocks.
 *
 * A member that is frozen or cut off says nothing, and while etcd elects a leader the others may
 * stall a request and yet answer a later one. So a call that may be repeated is hedged: while
 * there is no answer it is also sent to the next member, and the first good answer counts.
 */
#pragma once

#include "net/election/etcd_login.h"
#include "net/election/json_fields.h"
#include "shm/base/failure.h"

#include <curl/curl.h>

#define GATEWAY_MEMBERS_MAX 9

struct gateway {
    CURLM *connections;
    char **urls;
    size_t count;
    size_t current;  /* the member to ask first: the last that answered */
    int64_t sent_ms; /* when the request that was last answered was sent */
    struct etcd_login *login;
    struct curl_slist *authorization; /* the header with etcd's token, once it has logged in */
    bool was_turned_away;             /* the last call was refused for want of a good token */
};

/* `urls` has commas between them. */
int gateway_open(struct gateway *gateway, const char *urls, struct etcd_login *login,
                 struct failure *failure);
void gateway_close(struct gateway *gateway);

enum gateway_mode { GATEWAY_ONCE, GATEWAY_HEDGED };

/* Frees the request. Gives null if it fails, and the request may then still take effect later. */
json_object *gateway_call(struct gateway *gateway, enum gateway_mode mode, const char *route,
                          json_object *request, struct failure *failure);
