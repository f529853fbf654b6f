#include "net/toolkit/metrics_endpoint.h"

#include "engine/values/units.h"
#include "net/toolkit/errors.h"
#include "net/toolkit/options.h"
#include "net/toolkit/target.h"

#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>

#define CONNECTIONS_MAX 32
#define IDLE_SECONDS 10

void metrics_endpoint_take_option(struct metrics_endpoint *endpoint)
{
    if (!strchr(optarg, ':'))
        address_set(&endpoint->address, BYTES(CLI_DEFAULT_HOST),
                    (uint16_t)cli_integer("--metrics", 1, UINT16_MAX));
    else if (!address_parse(&endpoint->address, bytes_of(optarg)))
        exit(cli_error(CLI_UNUSABLE, "--metrics takes PORT or HOST:PORT"));
}

/* NOLINTBEGIN(readability-non-const-parameter): the signature is libmicrohttpd's */
static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **request)
/* NOLINTEND(readability-non-const-parameter) */
{
    (void)version, (void)upload, (void)upload_size, (void)request;
    struct metrics_endpoint *endpoint = context;
    bool is_known = strcmp(path, "/metrics") == 0 && strcmp(method, MHD_HTTP_METHOD_GET) == 0;
    g_autoptr(GString) text = g_string_new(is_known ? "" : "There is only GET /metrics.\n");
    if (is_known)
        endpoint->put(&(struct exposition){text}, endpoint->context);
    struct MHD_Response *response =
        MHD_create_response_from_buffer(text->len, text->str, MHD_RESPMEM_MUST_COPY);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, EXPOSITION_TYPE);
    enum MHD_Result result =
        MHD_queue_response(connection, is_known ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND, response);
    MHD_destroy_response(response);
    return result;
}

void metrics_endpoint_open(struct metrics_endpoint *endpoint)
{
    const struct address *address = &endpoint->address;
    if (!address->port)
        return;
    struct addrinfo *found;
    int error = getaddrinfo(address->host, decimal_text((hotshelf_decimal){address->port}).text,
                            &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (!error) {
        endpoint->daemon = MHD_start_daemon(
            MHD_USE_EPOLL_INTERNAL_THREAD | (found->ai_family == AF_INET6 ? MHD_USE_IPv6 : 0), 0,
            NULL, NULL, answer, endpoint, MHD_OPTION_SOCK_ADDR, found->ai_addr,
            MHD_OPTION_CONNECTION_LIMIT, CONNECTIONS_MAX, MHD_OPTION_CONNECTION_TIMEOUT,
            IDLE_SECONDS, MHD_OPTION_END);
        freeaddrinfo(found);
    }
    if (!endpoint->daemon)
        exit(cli_error(CLI_UNUSABLE, "cannot listen on %s: %s", address_text(address).text,
                       error ? gai_strerror(error) : strerror(errno)));
}

void metrics_endpoint_close(struct metrics_endpoint *endpoint)
{
    g_clear_pointer(&endpoint->daemon, MHD_stop_daemon);
}
