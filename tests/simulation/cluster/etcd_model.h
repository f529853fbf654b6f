/*
 * net/election/etcd.h, over a model of etcd with revisions, transactions and leases. A request or
 * its answer may be lost, and a transaction may be applied long after its sender has given up.
 * Partitions of the network apply to it too.
 */
#pragma once

#include <stdint.h>

/* Until then, calls are slow and many fail. */
void etcd_model_degrade(int64_t until_us);

/* Until then, etcd elects a leader of its own: it answers nothing, and no lease expires. */
void etcd_model_pause(int64_t until_us);

/* As a member of etcd 3.4 does after it has been frozen. */
void etcd_model_revoke_all(void);
