/* The simulation's machines. The nodes come first, so a node's index is its machine's. */
#pragma once

#include <stdint.h>

#define NODES 3

enum { MACHINE_OF_CLIENTS = NODES, MACHINE_OF_ETCD, MACHINES };

/* Machine n is at 127.0.0.(n + 1), in the simulated network. */
#define MACHINE_HOST_FORMAT "127.0.0.%u"
#define MACHINE_FIRST_ADDRESS UINT32_C(0x7f000001)
