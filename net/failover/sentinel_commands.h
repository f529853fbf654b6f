/*
 * Each node of a cluster answers as a Redis Sentinel would, so that stock clients find the leader.
 * Every server has these commands in its table, and one without etcd refuses them.
 */
#pragma once

#include "engine/command/command.h"

extern const struct command sentinel_command, sentinel_subscribe, sentinel_psubscribe,
    sentinel_unsubscribe, sentinel_punsubscribe;
