/* Making and closing handles. */
#include "net/client/handle.h"

#include "net/client/server_commands.h"
#include "net/tls/tls_context.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define DEFAULT_TIMEOUT_MS 30000

const char *hotshelf_version(void)
{
    return HOTSHELF_VERSION_TEXT;
}

/* Points to a copy of the text instead, if there is any text. False without memory. */
static bool copy_text(const char **text)
{
    return !*text || (*text = strdup(*text));
}

/* The host may change its directory, and the handle must still find its way back. */
static char *absolute_path(const char *path)
{
    if (path[0] == '/')
        return strdup(path);
    char *here = get_current_dir_name();
    char *joined = NULL;
    if (here && asprintf(&joined, "%s/%s", strcmp(here, "/") == 0 ? "" : here, path) < 0)
        joined = NULL;
    free(here);
    return joined;
}

/* It takes TLS out of the handle's options, since the paths are not kept. */
static int load_tls(hotshelf *handle, enum address_kind kind)
{
    hotshelf_options *options = &handle->options;
    struct tls_paths paths = {
        {options->tls_cert_file, options->tls_key_file, options->tls_ca_file}};
    if (!options->tls && !options->tls_cert_file && !options->tls_key_file && !options->tls_ca_file)
        return 0;
    options->tls = false;
    options->tls_cert_file = options->tls_key_file = options->tls_ca_file = NULL;
    if (kind == ADDRESS_DIRECTORY)
        return fail(&handle->failure, -EINVAL, "TLS is for a connection, and not for a directory");
    return tls_context_load_for_client(&handle->link.tls_context, &paths, &handle->failure);
}

int handle_create(hotshelf **result, enum address_kind kind, const char *address,
                  const hotshelf_options *options)
{
    hotshelf *handle = *result = calloc(1, sizeof *handle);
    if (!handle)
        return -ENOMEM;
    if (options)
        memcpy(&handle->options, options, MIN(options->size, sizeof *options));
    handle->options.size = sizeof handle->options;
    bool is_copied = copy_text(&handle->options.tenants_file);
    is_copied &= copy_text(&handle->options.tenant);
    is_copied &= copy_text(&handle->options.token);
    uint32_t timeout_ms = handle->options.timeout_ms;
    handle->link = (struct link){.channel.fd = -1,
                                 .timeout_ms = timeout_ms ? (int)MIN(timeout_ms, INT32_MAX)
                                                          : DEFAULT_TIMEOUT_MS};
    handle->attachment.asking_fd = -1;
    command_table_init(&handle->table);
    command_table_add(&handle->table, &server_commands);
    if (!is_copied)
        return fail_errno(&handle->failure, -ENOMEM, "cannot make a handle");
    if (options && options->size == 0)
        return fail(&handle->failure, -EINVAL, "options must start from HOTSHELF_OPTIONS_INIT");
    if (!handle->options.tenant != !handle->options.token)
        return fail(&handle->failure, -EINVAL, "a tenant and a token must be given together");
    if (!address || !*address)
        return fail(&handle->failure, -EINVAL, "no %s is given",
                    (const char *[]){"host", "node", "directory"}[kind]);
    int error = load_tls(handle, kind);
    if (error)
        return error;
    handle->address = kind == ADDRESS_DIRECTORY ? absolute_path(address) : strdup(address);
    handle->attachment.dir = handle->address;
    return handle->address ? 0 : fail_errno(&handle->failure, -errno, "cannot find %s", address);
}

void handle_forget_address(hotshelf *handle)
{
    free(handle->address);
    handle->attachment.dir = handle->address = NULL;
}

static bool link_is_current(hotshelf *handle)
{
    /* A dead server's socket takes a moment to close, but its segment shows the death at once. */
    const struct attachment *attachment = &handle->attachment;
    if (attachment->segment.base &&
        (handle->link_attachment != attachment->counters[HOTSHELF_ATTACHMENTS] ||
         !segment_owner_alive(&attachment->segment)))
        return false;
    if (handle->nodes && handle->nodes->has_moved && !handle->in_transaction &&
        !handle->is_watching)
        return false;
    return link_usable(&handle->link);
}

static int refuse_login(hotshelf *handle, int status)
{
    return handle_refuse(handle, (hotshelf_status)status,
                         handle->options.tenant
                             ? "the server does not know that tenant with that token"
                             : "the server needs a tenant and a token");
}

static int log_in(hotshelf *handle)
{
    int result = link_log_in(&handle->link, handle->options.tenant, handle->options.token);
    if (result == 0)
        return 0;
    link_close(&handle->link);
    return result < 0 ? fail_errno(&handle->failure, result, "cannot log in to %s", handle->address)
                      : refuse_login(handle, result);
}

static int link_to_leader(hotshelf *handle)
{
    int result = nodes_link(handle->nodes, &handle->link, &handle->options, &handle->failure);
    if (result > 0)
        return refuse_login(handle, result);
    if (result || !handle->nodes->has_found_shards)
        return result;
    link_close(&handle->link);
    return handle->start_routing(handle);
}

static int open_link(hotshelf *handle)
{
    if (handle->nodes)
        return link_to_leader(handle);
    int error =
        handle->port
            ? link_connect_tcp(&handle->link, handle->address, handle->port, &handle->failure)
            : attachment_link(&handle->attachment, &handle->link, &handle->failure);
    handle->link_attachment = handle->attachment.counters[HOTSHELF_ATTACHMENTS];
    return error || !handle->options.tenant ? error : log_in(handle);
}

/* For the reads that the server answers. */
static int send_staleness_bound(hotshelf *handle)
{
    uint32_t bound_ms = handle->options.max_staleness_ms;
    char bound[sizeof "4294967295ms"] = "none";
    if (bound_ms != HOTSHELF_ANY_STALENESS)
        snprintf(bound, sizeof bound, "%" PRIu32 "ms", bound_ms);
    int result = link_ask(&handle->link, (const char *[]){"MAXSTALENESS", bound, NULL}, NULL);
    if (result == 0)
        return 0;
    link_close(&handle->link);
    return fail_errno(&handle->failure, result < 0 ? result : -ENOTSUP,
                      "cannot tell %s how stale a read may be", handle->address);
}

int handle_link(hotshelf *handle)
{
    if (link_is_current(handle))
        return 0;
    link_close(&handle->link);
    handle->links_closed++;
    handle->has_relinked = handle->has_written;
    if (!handle->address)
        return fail(&handle->failure, -ENOTCONN, "this handle was never opened");
    if (handle->in_transaction)
        return fail(&handle->failure, -ECONNRESET, "the connection was lost after MULTI");
    if (handle->is_watching)
        return fail(&handle->failure, -ECONNRESET,
                    "the connection was lost after WATCH; send UNWATCH");
    const char *failure = handle->own ? handle->own->failure(handle->own) : NULL;
    if (failure)
        return fail(&handle->failure, -EIO, "the engine has stopped: %s", failure);
    int result = open_link(handle);
    if (result || handle->routing || !handle->options.max_staleness_ms)
        return result;
    return send_staleness_bound(handle);
}

int handle_attach(hotshelf *handle)
{
    int error = attachment_open(&handle->attachment, handle->address, handle->link.timeout_ms,
                                &handle->failure);
    /* A wrong token should show now, not at the first write. */
    return error || !handle->options.tenant ? error : handle_link(handle);
}

int hotshelf_connect(hotshelf **handle, const char *host, uint16_t port,
                     const hotshelf_options *options)
{
    int error = handle_create(handle, ADDRESS_HOST, port ? host : NULL, options);
    if (!*handle)
        return error;
    (*handle)->port = port;
    if (port == 0)
        return fail(&(*handle)->failure, -EINVAL, "the port must not be 0");
    return error ? error : handle_link(*handle);
}

static bool has_new_leader(struct link *link)
{
    hotshelf *handle = OWNER_OF(link, hotshelf, link);
    return nodes_have_new_leader(handle->nodes, &handle->options);
}

int handle_use_nodes(hotshelf *handle)
{
    struct nodes *parsed = calloc(1, sizeof *parsed);
    int error = parsed ? nodes_parse(parsed, handle->address, &handle->failure)
                       : fail_errno(&handle->failure, -ENOMEM, "cannot connect");
    if (error || !parsed) {
        free(parsed);
        handle_forget_address(handle);
        return error;
    }
    parsed->tls_context = handle->link.tls_context;
    parsed->looks_for_shards = handle->start_routing != NULL;
    handle->nodes = parsed;
    handle->link.is_forsaken = has_new_leader;
    return 0;
}

int handle_create_like(hotshelf **result, const hotshelf *model, const char *address, uint16_t port)
{
    int error =
        handle_create(result, port ? ADDRESS_HOST : ADDRESS_NODES, address, &model->options);
    if (error)
        return error;
    /* The certificates are shared, as their files may have changed or gone since. */
    if (model->link.tls_context && SSL_CTX_up_ref(model->link.tls_context))
        (*result)->link.tls_context = model->link.tls_context;
    (*result)->port = port;
    return port ? 0 : handle_use_nodes(*result);
}

int hotshelf_attach(hotshelf **handle, const char *dir, const hotshelf_options *options)
{
    int error = handle_create(handle, ADDRESS_DIRECTORY, dir, options);
    return error ? error : handle_attach(*handle);
}

/* It logs in at its first write, since the original has shown that the token is good. */
static int clone_attached(hotshelf **handle, const hotshelf *original)
{
    int error = handle_create(handle, ADDRESS_DIRECTORY, original->address, &original->options);
    return error
               ? error
               : attachment_clone(&(*handle)->attachment, (*handle)->address, &original->attachment,
                                  (*handle)->link.timeout_ms, &(*handle)->failure);
}

int hotshelf_clone(hotshelf **handle, const hotshelf *original)
{
    if (!original->nodes && !original->port)
        return clone_attached(handle, original);
    int error = handle_create_like(handle, original, original->address, original->port);
    if (error)
        return error;
    if (original->nodes) {
        (*handle)->start_routing = original->start_routing;
        (*handle)->nodes->looks_for_shards = original->nodes->looks_for_shards;
    }
    return handle_link(*handle);
}

void hotshelf_close(hotshelf *handle)
{
    if (!handle)
        return;
    if (handle->routing)
        handle->routing->close(handle->routing);
    link_close(&handle->link);
    SSL_CTX_free(handle->link.tls_context);
    attachment_close(&handle->attachment);
    if (handle->own)
        handle->own->stop(handle->own);
    buffer_free(&handle->out);
    buffer_free(&handle->in);
    buffer_free(&handle->local);
    buffer_free(&handle->arguments);
    buffer_free(&handle->values);
    buffer_free(&handle->kept);
    buffer_free(&handle->replies);
    buffer_free(&handle->replies_before);
    free(handle->nodes);
    free(handle->address);
    if (handle->options.token)
        explicit_bzero((char *)handle->options.token, strlen(handle->options.token));
    free((char *)handle->options.token);
    free((char *)handle->options.tenant);
    free((char *)handle->options.tenants_file);
    free(handle);
}

const char *hotshelf_message(const hotshelf *handle)
{
    return handle ? handle->failure.text : "out of memory";
}

hotshelf_liveness hotshelf_server_liveness(hotshelf *handle)
{
    struct attachment *attachment = &handle->attachment;
    if (attachment->segment.base && !attachment_refresh(attachment))
        return HOTSHELF_GONE;
    if (attachment->segment.base)
        return attachment_silent(attachment) ? HOTSHELF_SILENT : HOTSHELF_LIVE;
    bool linked = handle->routing       ? handle->routing->is_live(handle->routing)
                  : handle->remote_owed ? link_usable(&handle->link)
                                        : handle_link(handle) == 0;
    return linked ? HOTSHELF_LIVE : HOTSHELF_GONE;
}

uint64_t hotshelf_count(const hotshelf *handle, hotshelf_counter counter)
{
    const struct attachment *attachment = &handle->attachment;
    return (size_t)counter < COUNT_OF(attachment->counters) ? attachment->counters[counter] : 0;
}
