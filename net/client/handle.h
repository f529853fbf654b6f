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

struct hotshelf {
    hotshelf_options options; /* with its own copies of the text */
    char *address;          /* a host, a list of nodes, or the absolute path of a data directory */
    uint16_t port;          /* a host's */
    struct nodes *nodes;    /* null unless it is a cluster's */
    struct own_server *own; /* null unless it is embedded */
    struct attachment attachment;
    struct link link;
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
