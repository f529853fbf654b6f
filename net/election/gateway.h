/*
 * Calls to etcd's v3 JSON gateway, by whichever of its members answers. Every call blocks.
 *
 * A member that is frozen or cut off says nothing, and while etcd elects a leader the others may
 * sit on a request that a later one overtakes. So a call that may be repeated is hedged: while
 * there is no answer it is also sent to the next member, and the first good answer counts.
 */
#pragma once

#include "shm/base/failure.h"

#include <curl/curl.h>
#include <glib.h>
#include <json.h>

#define GATEWAY_MEMBERS_MAX 9

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

struct gateway {
    CURLM *connections;
    char **urls;
    size_t count;
    size_t current;  /* the member to ask first: the last that answered */
    int64_t sent_ms; /* of the request that the last answer was to */
};

/* `urls` has commas between them. */
int gateway_open(struct gateway *gateway, const char *urls, struct failure *failure);
void gateway_close(struct gateway *gateway);

enum gateway_manner { GATEWAY_ONCE, GATEWAY_HEDGED };

/* Frees the request. Gives null if it fails, and the request may then still take effect later. */
json_object *gateway_call(struct gateway *gateway, enum gateway_manner manner, const char *route,
                          json_object *request, struct failure *failure);
