#include "net/replication/remotes.h"

#include "net/io/time.h"

void remotes_take_report(struct remotes *remotes, const struct relay_report *report)
{
    size_t slot = 0;
    while (slot < remotes->count && remotes->each[slot].node != report->node)
        slot++;
    if (slot == REPL_REMOTES_MAX ||
        (slot < remotes->count && report->sender < remotes->each[slot].sender))
        return;
    remotes->count = MAX(remotes->count, slot + 1);
    remotes->each[slot] = (struct remote){report->node, report->sender, report->address,
                                          report->synced, time_steady_ms()};
    if (report->is_gone)
        remotes->each[slot] = remotes->each[--remotes->count];
}

const char *remote_state(const struct remote *remote, int64_t now_ms)
{
    if (remote->synced == 0)
        return "send_bulk";
    return now_ms - remote->heard_ms < REPL_TIMEOUT_MS ? "online" : "stalled";
}
