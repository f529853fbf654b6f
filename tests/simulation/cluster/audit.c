#include "simulation/cluster/audit.h"

#include "simulation/cluster/fibers.h"
#include "simulation/cluster/ledger.h"
#include "simulation/cluster/machines.h"
#include "simulation/cluster/requests.h"
#include "simulation/cluster/run.h"

#define PATIENCE_US (10 * SECOND_US)
#define READS_AT_ONCE 100

/* Empty if the node does not answer. */
static char *read_info(uint32_t node)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    struct connection connection;
    connection_dial(&connection, node);
    connection_add(&connection, "INFO replication");
    int error = connection_await(&connection, now_us() + SECOND_US, words);
    connection_hang_up(&connection);
    return g_strdup(error ? "" : words->pdata[0]);
}

static bool nodes_agree(void)
{
    uint32_t leaders = 0;
    uint64_t checksums[NODES];
    for (uint32_t node = 0; node < NODES; node++) {
        g_autofree char *info = read_info(node);
        const char *checksum = strstr(info, "position_checksum:");
        bool leads = strstr(info, "role:master");
        if (!checksum || !strstr(info, "stale:0") ||
            !(leads || strstr(info, "master_link_status:up")))
            return false;
        leaders += leads;
        checksums[node] = strtoull(strchr(checksum, ':') + 1, NULL, 16);
        if (checksums[node] != checksums[0])
            return false;
    }
    return leaders == 1;
}

static void audit_node(uint32_t node)
{
    struct connection connection;
    connection_dial(&connection, node);
    for (uint32_t first = 0; first < ledger_size(); first += READS_AT_ONCE) {
        struct step steps[READS_AT_ONCE];
        uint32_t count = MIN(READS_AT_ONCE, ledger_size() - first);
        for (uint32_t i = 0; i < count; i++) {
            steps[i] = (struct step){STEP_FINAL_READ, first + i};
            step_send(&connection, &steps[i]);
        }
        for (uint32_t i = 0; i < count; i++)
            EXPECT(step_await(&connection, &steps[i], now_us() + PATIENCE_US) > 0,
                   "a request gets no reply from node %u, or a refusal, in the audit", node);
    }
    EXPECT(requests_check_totals(&connection, now_us() + PATIENCE_US) > 0,
           "a request gets no reply from node %u, or a refusal, in the audit", node);
    connection_hang_up(&connection);
}

void audit_cluster(int64_t until_us)
{
    while (!nodes_agree()) {
        EXPECT(now_us() < until_us, "the nodes do not agree, long after the last fault");
        fiber_sleep(200 * MS_US);
    }
    for (uint32_t node = 0; node < NODES; node++)
        audit_node(node);
}
