#include "app/serve/listener.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    in_addr_t number = ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr);
    return number >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

static void name_address(struct listener *listener, const struct sockaddr *address, socklen_t size)
{
    char host[96] = "", port[8] = "";
    getnameinfo(address, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    bool brackets = address->sa_family == AF_INET6;
    snprintf(listener->address, sizeof listener->address, "%s%s%s:%s", brackets ? "[" : "", host,
             brackets ? "]" : "", port);
}

static bool fail(const struct listener *listener, struct error *error)
{
    return FAIL(error, "cannot listen on %s: %s%s", listener->address, strerror(errno),
                errno == EADDRINUSE ? "; choose another --port" : "");
}

static bool bind_to(struct listener *listener, const struct addrinfo *target, struct error *error)
{
    listener->is_loopback = is_loopback(target->ai_addr);
    name_address(listener, target->ai_addr, target->ai_addrlen);
    int descriptor = socket(target->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (descriptor < 0)
        return fail(listener, error);
    struct sockaddr_storage bound = {0};
    socklen_t size = sizeof bound;
    if (setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(descriptor, target->ai_addr, target->ai_addrlen) != 0 ||
        getsockname(descriptor, (struct sockaddr *)&bound, &size) != 0) {
        fail(listener, error);
        close(descriptor);
        return false;
    }
    name_address(listener, (struct sockaddr *)&bound, size);
    listener->descriptor = descriptor;
    return true;
}

bool listener_bind(struct listener *listener, const char *host, size_t port, struct error *error)
{
    char service[24];
    snprintf(service, sizeof service, "%zu", port);
    struct addrinfo *found = NULL;
    int failure =
        getaddrinfo(host, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (failure != 0)
        return FAIL(error, "--host %s: %s", host, gai_strerror(failure));
    const struct addrinfo *target = found;
    while (target->ai_family != AF_INET && target->ai_next)
        target = target->ai_next;
    bool bound = bind_to(listener, target, error);
    freeaddrinfo(found);
    return bound;
}

bool listener_listen(const struct listener *listener, struct error *error)
{
    return listen(listener->descriptor, SOMAXCONN) == 0 || fail(listener, error);
}
