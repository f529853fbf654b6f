/* How a server is configured. */
#pragma once

#include "engine/runtime/engine.h"
#include "engine/values/topic.h"
#include "net/io/loop.h"
#include "net/server/notice.h"
#include "net/tls/tls_context.h"

#define SERVER_DEFAULT_MEMORY GIB
#define SERVER_DEFAULT_IMAGE_FROM (16 * MIB)
#define SERVER_LOOPBACK "127.0.0.1"

extern const char *const server_ack_words[]; /* by hotshelf_ack, ending with null */

struct server;
struct shard_mailbox;

struct server_options {
    const char *dir;
    const char *bind; /* null for no TCP */
    uint16_t port;    /* zero lets the system choose */
    enum loop_kind loop;
    uint32_t front_threads; /* beside the writer. TLS needs at least one */
    struct tls_paths tls;   /* with a certificate, its TCP ports speak only TLS */
    enum tls_client_auth client_auth;
    bool plaintext; /* it may bind or dial beyond loopback even without a certificate */
    struct engine_options engine;
    size_t client_memory; /* for the buffers of all sessions; zero for the default */
    /* The least checkpoint that gets an image; zero for none. Only the program can make them. */
    uint64_t image_from_bytes;
    const char *tenants; /* a file; without one, whoever connects may do anything */
    bool open_to_anyone; /* it may bind beyond loopback even without tenants */
    bool rewinds_clock;  /* stored time that is ahead of the clock is brought back */
    bool is_successor;   /* it will be handed its lock and sockets: see restart/server_handover.h */
    struct shard_mailbox *shard;     /* null unless it is a node of a sharded cluster */
    notice_sink *notice;             /* optional */
    void (*reloaded)(void *context); /* optional: called after each reload of its files */
    void *reloaded_context;
    /* Optional: stands between the engine and the loop, so that a test can delay or fail a job. */
    void (*start_job)(struct server *server, struct file_job *job);
};
