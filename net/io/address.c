#include "net/io/address.h"

#include "engine/values/ascii.h"
#include "engine/values/units.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <stdio.h>
#include <strings.h>

/* Hosts come from other nodes, and a comma or line end in one would forge INFO or a notice. */
static bool may_be_in_host(char c)
{
    return ascii_is_alnum(c) || (c != '\0' && strchr("-_.:%", c));
}

bool address_set(struct address *address, struct bytes host, uint16_t port)
{
    if (host.size == 0 || host.size >= sizeof address->host)
        return false;
    for (size_t i = 0; i < host.size; i++)
        if (!may_be_in_host(host.data[i]))
            return false;
    *address = (struct address){.port = port};
    bytes_copy(address->host, host);
    return true;
}

bool address_parse(struct address *address, struct bytes text)
{
    const char *colon = memrchr(text.data, ':', text.size);
    if (!colon)
        return false;
    struct bytes host = {text.data, (size_t)(colon - text.data)};
    int64_t port;
    if (!parse_integer((struct bytes){colon + 1, text.size - host.size - 1}, &port) || port < 1 ||
        port > UINT16_MAX)
        return false;
    if (host.size >= 2 && host.data[0] == '[' && colon[-1] == ']')
        return address_set(address, (struct bytes){host.data + 1, host.size - 2}, (uint16_t)port);
    return !memchr(host.data, ':', host.size) && address_set(address, host, (uint16_t)port);
}

bool address_is_loopback(const char *host)
{
    struct in_addr four;
    struct in6_addr six;
    if (inet_pton(AF_INET, host, &four) == 1)
        return ntohl(four.s_addr) >> 24 == IN_LOOPBACKNET;
    if (inet_pton(AF_INET6, host, &six) == 1)
        return IN6_IS_ADDR_LOOPBACK(&six) ||
               (IN6_IS_ADDR_V4MAPPED(&six) && six.s6_addr[12] == IN_LOOPBACKNET);
    return strcasecmp(host, "localhost") == 0;
}

struct address_text address_text(const struct address *address)
{
    struct address_text text;
    snprintf(text.text, sizeof text.text, strchr(address->host, ':') ? "[%s]:%u" : "%s:%u",
             address->host, address->port);
    return text;
}

struct socket_end address_of_socket(int fd, bool is_own)
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    char host[64] = "local";
    char port[8] = "0";
    if ((is_own ? getsockname(fd, (struct sockaddr *)&address, &size)
                : getpeername(fd, (struct sockaddr *)&address, &size)) == 0 &&
        address.ss_family != AF_UNIX)
        getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV);
    struct socket_end end;
    snprintf(end.text, sizeof end.text, "%s:%s", host, port);
    return end;
}
