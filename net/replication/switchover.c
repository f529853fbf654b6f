#include "net/replication/switchover.h"

#include "net/server/server.h"

#define HANDING_OVER_MAX_MS 5000

static void set_stage(struct switchover *switchover, enum switchover_stage next)
{
    static const uint8_t legal_from[] = {
        [SWITCHOVER_NONE] = 1 << SWITCHOVER_DRAINING | 1 << SWITCHOVER_HANDING_OVER,
        [SWITCHOVER_DRAINING] = 1 << SWITCHOVER_NONE,
        [SWITCHOVER_HANDING_OVER] = 1 << SWITCHOVER_DRAINING,
    };
    INVARIANT(legal_from[next] & 1 << switchover->stage);
    switchover->stage = next;
}

void switchover_begin(struct switchover *switchover, const struct follower *successor,
                      int64_t until_ms, uint64_t session_id)
{
    set_stage(switchover, SWITCHOVER_DRAINING);
    *switchover = (struct switchover){switchover->stage, successor->node, successor->address,
                                      until_ms, session_id};
}

/* `problem` is null after a success. */
static void end(struct switchover *switchover, struct server *server, const char *problem)
{
    set_stage(switchover, SWITCHOVER_NONE);
    switchover->status = problem ? refusal_set(&switchover->refusal, HOTSHELF_ERR, "%s %s",
                                               address_text(&switchover->address).text, problem)
                                 : HOTSHELF_OK;
    server_wake_session(server, switchover->session_id);
}

const struct follower *switchover_drain(struct switchover *switchover, struct server *server,
                                        const struct followers *followers, bool leads,
                                        bool can_resign)
{
    const struct engine *engine = server_engine(server);
    const struct follower *successor = followers_find(followers, switchover->successor);
    if (!leads || server_is_stopping(server)) {
        end(switchover, server, "was not asked to take over, as this node has stopped leading");
    } else if (!can_resign) {
        end(switchover, server,
            "was not asked to take over, as etcd cannot store that: see cluster_error in INFO. "
            "This node goes on leading");
    } else if (successor && successor->synced == engine_log_end(engine)->last.number &&
               engine_is_settled(engine) && !engine_awaits_others(engine) &&
               !engine_owes_id_skip(engine)) {
        set_stage(switchover, SWITCHOVER_HANDING_OVER);
        switchover->until_ms = server_now_ms(server) + HANDING_OVER_MAX_MS;
        return successor;
    } else if (server_now_ms(server) >= switchover->until_ms) {
        end(switchover, server, "has not caught up in time; this node goes on leading");
    }
    return NULL;
}

void switchover_await_successor(struct switchover *switchover, struct server *server,
                                bool is_follower, bool is_streaming)
{
    if (is_streaming)
        end(switchover, server, NULL);
    else if (!is_follower)
        end(switchover, server, "has not taken over; this node leads again");
    else if (server_now_ms(server) >= switchover->until_ms)
        end(switchover, server,
            "was asked to take over, but this node cannot follow it yet: see INFO on both");
}
