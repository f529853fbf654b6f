#include "net/node/node.h"

#include "engine/wal/quarantine.h"
#include "net/node/connection_table.h"
#include "net/node/repair.h"

#include <errno.h>

static int create(struct server_node *node, const struct node_options *options, bool is_successor,
                  struct failure *failure)
{
    struct command_table table;
    connection_table_init(&table);
    struct server_options for_server = options->server;
    for_server.engine.checkpoint.keeps_log = options->replication.has_relay;
    for_server.is_successor = is_successor;
    int error = server_create(&node->server, &for_server, &table, failure);
    if (error)
        return error;
    node->replication = replication_create(node->server, &options->replication);
    if (!node->replication) {
        server_destroy(node->server);
        return fail_errno(failure, -ENOMEM, "cannot start");
    }
    if (options->mailbox)
        membership_init(&node->membership, node->server, node->replication, options->mailbox);
    return 0;
}

static int open_once(struct server_node *node, const struct node_options *options,
                     struct failure *failure)
{
    int error = create(node, options, false, failure);
    if (error)
        return error;
    if ((error = quarantine_finish(server_directory(node->server), failure)) ||
        (error = replication_start(node->replication, failure)) ||
        (error = server_listen(node->server, failure)))
        node_close(node);
    return error;
}

int node_open(struct server_node *node, const struct node_options *options, struct failure *failure)
{
    int error = open_once(node, options, failure);
    bool is_damaged = error == -EBADMSG || error == -EIO;
    return is_damaged && repair_from_peer(options, failure) ? open_once(node, options, failure)
                                                            : error;
}

void node_hand_over(struct server_node *node, struct handover *handover)
{
    server_hand_over(node->server, handover);
    if (replication_membership(node->replication))
        membership_hand_over(&node->membership, handover);
    replication_hand_over(node->replication, handover);
    server_hand_over_sessions(node->server, handover);
}

int node_take_over(struct server_node *node, const struct node_options *options,
                   struct handover *handover, struct failure *failure)
{
    int error = create(node, options, true, failure);
    if (error)
        return error;
    node_hand_over(node, handover);
    error = handover->error ? fail_errno(failure, handover->error, "cannot finish the restart")
                            : server_listen(node->server, failure);
    if (!error)
        return 0;
    directory_leave_locked(server_directory(node->server)); /* until the deputy has gone */
    node_close(node);
    return error;
}

/* The loop goes after every transport, and before the descriptors that it watches. */
void node_close(struct server_node *node)
{
    server_close_sessions(node->server);
    replication_disconnect(node->replication);
    server_close_loop(node->server);
    replication_destroy(node->replication);
    server_destroy(node->server);
}
