/*
 * The three nodes. Each runs `hotshelf serve --etcd`, from its command line on, and is started
 * again whenever it ends. This is the only part of the simulator that calls the program's code.
 */
#pragma once

#include "simulation/cluster/processes.h"

#define NODE_PORT 7400

void nodes_start(void);

/* Its server, which may have ended. */
struct process *node_server(uint32_t node);

enum node_end { NODE_KILL, NODE_POWER_CUT, NODE_TERMINATE };

/* It starts again so long after it has ended. */
void node_stop(uint32_t node, enum node_end how, int64_t down_us);

/* The node that has said that it leads, in the highest epoch so far. */
uint32_t nodes_last_leader(void);

/* Waits until any node changes its role or reloads its data, or until then. Returns that node. */
uint32_t nodes_await_change(int64_t until_us);
