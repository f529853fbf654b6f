#include "net/failover/topology.h"

const struct member *topology_find(const struct topology *topology, const struct address *address)
{
    for (size_t i = 0; i < topology->member_count; i++)
        if (address_equal(&topology->members[i].address, address))
            return &topology->members[i];
    return NULL;
}

/* A node's entry in etcd outlives it by a lease, so its replacement may share its address. */
void topology_add_members(struct topology *topology, const struct cluster_news *from_etcd)
{
    for (size_t i = 0; i < from_etcd->member_count; i++) {
        const struct member *member = &from_etcd->members[i];
        const struct member *twin = topology_find(topology, &member->address);
        if (twin)
            topology->members[twin - topology->members].is_healthy &= member->is_healthy;
        else
            topology->members[topology->member_count++] = *member;
    }
}
