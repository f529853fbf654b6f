/* As much of Redis's publish and subscribe as lets a Sentinel client follow the cluster. */
#pragma once

#include "engine/command/command.h"

struct handover;
struct server;
struct session;

enum subscription_kind { SUBSCRIPTION_CHANNEL, SUBSCRIPTION_PATTERN };

/* The handlers of [P]SUBSCRIBE and [P]UNSUBSCRIBE, whose only parameter is WORDS. */
hotshelf_status pubsub_subscribe(struct call *call, enum subscription_kind kind);
hotshelf_status pubsub_unsubscribe(struct call *call, enum subscription_kind kind);

size_t pubsub_count(const struct session *session, enum subscription_kind kind);

/* Not from within a command, whose reply the message would land in. */
void pubsub_publish(struct server *server, const char *channel, const char *message);

void pubsub_hand_over(struct session *session, struct handover *handover);
