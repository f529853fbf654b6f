/* As much of Redis's publish and subscribe as lets a Sentinel client follow the cluster. */
#pragma once

#include "engine/command/command.h"

#define SUBSCRIPTIONS_MAX 16
#define SUBSCRIPTION_NAME_MAX 64

struct server;

/* A session's, which is null while it has none; free() frees it. */
struct subscriptions {
    size_t count;
    struct subscription {
        bool is_pattern;
        uint8_t size;
        char name[SUBSCRIPTION_NAME_MAX];
    } each[SUBSCRIPTIONS_MAX];
};

extern const struct command subscriptions_subscribe, subscriptions_psubscribe,
    subscriptions_unsubscribe, subscriptions_punsubscribe;

/* Between turns of requests. */
void subscriptions_publish(struct server *server, const char *channel, const char *message);
