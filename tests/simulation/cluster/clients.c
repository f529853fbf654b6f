#include "simulation/cluster/clients.h"

#include "simulation/cluster/ledger.h"
#include "simulation/cluster/machines.h"
#include "simulation/cluster/processes.h"
#include "simulation/cluster/requests.h"
#include "simulation/cluster/run.h"

#define WRITERS 3
#define CLIENTS (WRITERS + 1)
#define STEPS_MAX 48
#define PATIENCE_US (8 * SECOND_US) /* longer than a server keeps any request waiting */

struct client {
    struct connection connection;
    uint64_t fiber;
    bool is_writer;
    int64_t wrote_us; /* when its last write that was done was sent */
    struct step steps[STEPS_MAX];
    uint32_t step_count;
};

static struct {
    struct client each[CLIENTS];
    uint32_t stock, checkpoint_one_in;
    bool has_coupon, wants_handover, is_stopping;
    int64_t calm_us; /* since when there has been no fault */
} clients;

static void add_step(struct client *client, enum step_kind kind, uint32_t number)
{
    struct step *step = &client->steps[client->step_count++];
    *step = (struct step){kind, number};
    step_send(&client->connection, step);
}

/* Most are for a write that is still on its way; the rest go back far enough to find staleness. */
static void add_read(struct client *client)
{
    uint32_t reach = run_one_in(3) ? 400 : 4;
    add_step(client, STEP_READ, ledger_size() - 1 - run_below(MIN(reach, ledger_size())));
}

static void plan_pipeline(struct client *client)
{
    client->step_count = 0;
    if (client->is_writer && !clients.has_coupon)
        add_step(client, STEP_DEFINE, clients.stock);
    for (uint32_t left = 1 + run_below(run_one_in(20) ? STEPS_MAX - 2 : 5); left > 0; left--) {
        uint32_t choice = run_below(100);
        if (choice < 15)
            add_step(client, STEP_ECHO, 1 + run_below(run_one_in(8) ? 12 * KIB : 30));
        else if (run_one_in(clients.checkpoint_one_in))
            add_step(client, STEP_CHECKPOINT, 0);
        else if (choice < 60 && client->is_writer)
            add_step(client, STEP_WRITE,
                     ledger_add(run_below(clients.has_coupon ? WRITE_KINDS : WRITE_CLAIM)));
        else if (ledger_size() > 0)
            add_read(client);
    }
    if (client->is_writer && clients.wants_handover) {
        clients.wants_handover = false;
        add_step(client, STEP_HANDOVER, 0);
    }
}

static void note_done(struct client *client, const struct step *step)
{
    clients.has_coupon |= step->kind == STEP_DEFINE;
    if (step->kind == STEP_WRITE)
        client->wrote_us = step->asked_us;
    else if (step->kind == STEP_READ && client->wrote_us == step->asked_us)
        run_count(COUNT_HELD_READS);
    else if (step->kind == STEP_HANDOVER)
        run_count(COUNT_HANDOVERS);
}

/* Returns whether all was done. A client that is impatient leaves with replies still to come. */
static bool run_pipeline(struct client *client)
{
    plan_pipeline(client);
    bool is_impatient = run_one_in(40);
    bool is_calm = now_us() >= clients.calm_us;
    int64_t until_us = now_us() + (is_impatient ? run_between(0, 20 * MS_US) : PATIENCE_US);
    bool is_all_done = true;
    for (const struct step *step = client->steps; step < client->steps + client->step_count;
         step++) {
        int result = step_await(&client->connection, step, until_us);
        EXPECT(result != -ETIMEDOUT || is_impatient || !is_calm,
               "a request gets no reply from node %u, with no fault to blame",
               client->connection.node);
        if (result < 0)
            return false;
        if (result > 0)
            note_done(client, step);
        is_all_done &= result > 0;
    }
    return is_all_done;
}

static void *run_client(void *argument)
{
    struct client *client = argument;
    struct connection *connection = &client->connection;
    connection_dial(connection, run_below(NODES));
    while (!clients.is_stopping) {
        connection->ends_input = run_one_in(30);
        bool is_done = run_pipeline(client);
        if (!is_done || connection->ends_input) {
            bool moves = !client->is_writer || (!is_done && !run_one_in(4));
            connection_hang_up(connection);
            connection_dial(connection, moves ? run_below(NODES) : connection->node);
        }
        fiber_sleep(run_between(0, is_done && run_one_in(2) ? 2 * MS_US : 400 * MS_US));
    }
    connection_hang_up(connection);
    return NULL;
}

void clients_start(uint32_t stock)
{
    clients.stock = stock;
    clients.checkpoint_one_in = 100U << run_below(7);
    clients.calm_us = NEVER;
    for (uint32_t i = 0; i < CLIENTS; i++) {
        clients.each[i].is_writer = i < WRITERS;
        clients.each[i].fiber = fiber_start(fiber_process(), run_client, &clients.each[i]);
    }
}

void clients_ask_for_handover(void)
{
    clients.wants_handover = true;
}

void clients_finish(int64_t until_us)
{
    clients.calm_us = now_us();
    for (uint32_t i = 0; i < WRITERS; i++) {
        while (clients.each[i].wrote_us < clients.calm_us || !clients.has_coupon) {
            EXPECT(now_us() < until_us, "the cluster takes no writes, long after the last fault");
            fiber_sleep(100 * MS_US);
        }
    }
    clients.is_stopping = true;
    for (uint32_t i = 0; i < CLIENTS; i++)
        fiber_join(clients.each[i].fiber);
}
