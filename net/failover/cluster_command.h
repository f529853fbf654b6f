/* CLUSTER, by which clients find the shards, as they do Redis Cluster's. */
#pragma once

#include "engine/command/command.h"

extern const struct command cluster_command;
