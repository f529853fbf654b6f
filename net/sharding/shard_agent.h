/* Starts and stops the threads of a shard's node. They take no signals. */
#pragma once

#include "net/node/node.h"

struct etcd_login;
struct shard_agent;

/* Sets the options' mailbox. The options must last until shard_agent_stop(). */
int shard_agent_start(struct shard_agent **result, struct node_options *options, const char *urls,
                      struct etcd_login *login, const char *cluster, const char *shard,
                      struct failure *failure);

/* After the server has closed. Null is ignored. */
void shard_agent_stop(struct shard_agent *agent);
