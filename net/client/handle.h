/* What is behind the library's handle. */
#pragma once

#include "engine/command/command_table.h"
#include "net/client/attachment.h"
#include "net/client/nodes.h"

/* The server that hotshelf_open() has started in this process: see net/embedded. */
struct own_server {
    /* Why it has stopped by itself, or null if it has not. */
    const char *(*failure)(const struct own_server *own);
    /* Lets accepted writes finish, and frees it. */
    void (*stop)(struct own_server *own);
};

/* The arguments of hotshelf_events_follow(). */
struct event_following {
    hotshelf *handle;
    const char *topic;
    hotshelf_bytes consumer;
    int64_t *position; /* may be null */
    uint32_t idle_ms;
    hotshelf_event_handler *handler;
    void *context;
};

/* What takes the place of a handle's link, once it has found a sharded cluster: see shards/. */
struct routing {
    /* Copies a request. Once that is 0, a reply is owed. */
    int (*queue)(struct routing *routing, const struct command *command, const char *name,
                 const hotshelf_value *args, size_t count);
    /* Transmits. With `await`, appends the next reply's frame to `in`, or gives its errno. */
    int (*exchange)(struct routing *routing, bool await);
    int (*follow)(struct routing *routing, const struct event_following *following);
    bool (*is_live)(struct routing *routing);
    void (*close)(struct routing *routing);
    bool has_spoiled_transaction; /* a request after MULTI could not be queued */
};

struct hotshelf {
    hotshelf_options options; /* with its own copies of the text */
    char *address;           /* a host, a list of nodes, or the absolute path of a data directory */
    uint16_t port;           /* a host's */
    struct nodes *nodes;     /* null unless it is a cluster's */
    struct own_server *own;  /* null unless it is embedded */
    struct routing *routing; /* null unless it routes among shards */
    int (*start_routing)(hotshelf *handle); /* for when its nodes turn out to be sharded */
    struct attachment attachment;
    struct link link;
    uint64_t links_closed;    /* so a change means that it is on another connection */
    uint64_t link_attachment; /* which of the handle's attachments the link was opened under */
    struct command_table table;

    /*
     * Replies are frames in `in`, whoever made them. A read runs locally only while the server
     * owes nothing, so the local ones always come first.
     */
    struct buffer out, in, local;
    size_t in_used;
    uint32_t last_sent, last_received; /* request ids */
    uint32_t last_remote;
    bool remote_owed;
    int link_error;      /* the fate of every reply that is still owed and has not come */
    bool has_sent_login; /* an AUTH or a HELLO of the caller's own */
    bool in_transaction; /* between MULTI and EXEC, when all goes to the server */
    bool is_watching;    /* a new connection would not have its watches */
    bool has_written;
    bool has_relinked; /* since its last write, which a WAIT would therefore not cover */

    struct buffer arguments, values;       /* arrays of hotshelf_value */
    struct buffer kept;                    /* a call's arguments and their text, to send again */
    struct buffer replies, replies_before; /* of the last two hotshelf_read_many() */
    hotshelf_value refused;                /* the reply to a request that was never sent */
    struct failure failure;
};

enum address_kind { ADDRESS_HOST, ADDRESS_NODES, ADDRESS_DIRECTORY };

/*
 * Makes a handle that is not yet connected. Even after a failure it gives one, to hold the message.
 */
int handle_create(hotshelf **result, enum address_kind kind, const char *address,
                  const hotshelf_options *options);

/*
 * The same for another handle with the options and certificates of `model`: to a host or, if `port`
 * is zero, to the leader of a list of nodes. Those are taken for one shard's, and never routed by.
 */
int handle_create_like(hotshelf **result, const hotshelf *model, const char *address,
                       uint16_t port);

/* Makes a handle from handle_create() follow the leader of the nodes in its address. */
int handle_use_nodes(hotshelf *handle);

/* Maps the segment of the server on the handle's directory. */
int handle_attach(hotshelf *handle);

/* After a failed start: every later call then fails, rather than connect. */
void handle_forget_address(hotshelf *handle);

/* Makes sure of a usable link, while the server owes nothing. */
int handle_link(hotshelf *handle);

/* Refuses a request without sending it, and returns `status`. */
int handle_refuse(hotshelf *handle, hotshelf_status status, const char *problem);

/* hotshelf_call() of a command that is known already. */
int handle_call(hotshelf *handle, const struct command *command, const hotshelf_value *args,
                size_t count, const hotshelf_value **reply);
