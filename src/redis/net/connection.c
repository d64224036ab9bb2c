#include "redis/net/connection.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A whole TLS record, so that OpenSSL holds nothing back that poll would not see. */
enum {
    READ_SIZE = 16 << 10
};

static void fail(struct connection *connection, int error)
{
    fault_set(&connection->fault, FAULT_TRANSIENT, "%s", strerror(error));
}

static void secure(struct connection *connection)
{
    connection->state = CONNECTION_SECURING;
    if (connection->uses_tls && !connection->tls)
        connection->tls = tls_start(connection->fd, &connection->address, &connection->policy);
    if (!connection->tls || tls_handshake(connection->tls, &connection->fault))
        connection->state = CONNECTION_OPEN;
}

/* Starts connecting to the current endpoint, or sees how that is going. Returns an errno. */
static int dial(struct connection *connection)
{
    const struct resolution *resolution = connection->resolution;
    struct endpoint *endpoint = &connection->peer;
    if (connection->fd < 0) {
        *endpoint = resolution->endpoints[connection->endpoint % resolution->count];
        const int type = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC;
        connection->fd = socket(endpoint->address.ss_family, type, 0);
        if (connection->fd < 0)
            return errno;
        setsockopt(connection->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    }
    /* Called again, connect() reports the result of the first call. */
    const struct sockaddr *address = (const struct sockaddr *)&endpoint->address;
    return connect(connection->fd, address, endpoint->length) == 0 ? 0 : errno;
}

static void connect_to_any(struct connection *connection)
{
    connection->state = CONNECTION_CONNECTING;
    for (;;) {
        const int error = dial(connection);
        if (!error) {
            secure(connection);
            return;
        }
        if (error == EINPROGRESS || error == EALREADY)
            return;
        if (--connection->endpoints_left == 0) {
            fail(connection, error);
            return;
        }
        if (connection->fd >= 0)
            close(connection->fd);
        connection->fd = -1;
        connection->endpoint++;
    }
}

static void resolve(struct connection *connection)
{
    struct resolution *resolution = connection->resolution;
    connection->state = CONNECTION_RESOLVING;
    resolver_collect(resolution);
    if (resolution->is_pending && (!resolution->count || connection->wants_fresh_lookup))
        return;
    connection->endpoints_left = resolution->count;
    if (resolution->count)
        connect_to_any(connection);
    else
        fault_set(&connection->fault, FAULT_TRANSIENT, "cannot resolve the name: %s",
                  gai_strerror(resolution->error));
}

void connection_open(struct connection *connection, const struct address *address,
                     const struct tls_policy *policy)
{
    connection->fd = -1;
    connection->address = *address;
    connection->uses_tls = policy != NULL;
    if (policy)
        connection->policy = *policy;
    connection->resolution = resolver_start(address);
    resolve(connection);
}

static size_t plain_progress(struct connection *connection, ssize_t result)
{
    if (result > 0)
        return (size_t)result;
    if (result == 0 || (errno != EAGAIN && errno != EINTR))
        fault_hang_up(&connection->fault, "", result ? errno : 0);
    return 0;
}

static void receive(struct connection *connection)
{
    size_t got = READ_SIZE;
    while (got == READ_SIZE && buffer_size(&connection->in) < CONNECTION_MAX_INPUT) {
        char *room = buffer_reserve(&connection->in, READ_SIZE);
        got = connection->tls ? tls_read(connection->tls, room, READ_SIZE, &connection->fault)
                              : plain_progress(connection, read(connection->fd, room, READ_SIZE));
        connection->in.end += got;
    }
}

void connection_write(struct connection *connection, const char *bytes, size_t size)
{
    buffer_add(&connection->out, bytes, size);
}

void connection_flush(struct connection *connection)
{
    struct buffer *out = &connection->out;
    if (connection->fault.kind)
        return;
    for (size_t sent = 1; sent && buffer_size(out); out->start += sent) {
        const char *bytes = out->bytes + out->start;
        const size_t size = buffer_size(out);
        sent = connection->tls
                   ? tls_write(connection->tls, bytes, size, &connection->fault)
                   : plain_progress(connection, send(connection->fd, bytes, size, MSG_NOSIGNAL));
    }
    if (!buffer_size(out)) {
        free(out->bytes);
        *out = (struct buffer){0};
    }
    /* A server often sends an error before it hangs up, so that is read first. */
    if (connection->fault.kind == FAULT_TRANSIENT)
        receive(connection);
}

struct pollfd connection_interest(const struct connection *connection)
{
    switch (connection->state) {
    case CONNECTION_RESOLVING:
        return (struct pollfd){.fd = connection->resolution->done_fd, .events = POLLIN};
    case CONNECTION_CONNECTING:
        return (struct pollfd){.fd = connection->fd, .events = POLLOUT};
    case CONNECTION_SECURING:
        return (struct pollfd){.fd = connection->fd, .events = tls_events(connection->tls)};
    case CONNECTION_OPEN:
        return (struct pollfd){.fd = connection->fd,
                               .events = buffer_size(&connection->out) ? POLLIN | POLLOUT : POLLIN};
    default:
        return (struct pollfd){.fd = -1};
    }
}

void connection_advance(struct connection *connection)
{
    if (connection->fault.kind)
        return;
    switch (connection->state) {
    case CONNECTION_RESOLVING:
        resolve(connection);
        break;
    case CONNECTION_CONNECTING:
        connect_to_any(connection);
        break;
    case CONNECTION_SECURING:
        secure(connection);
        break;
    case CONNECTION_OPEN:
        receive(connection);
        connection_flush(connection);
        break;
    case CONNECTION_CLOSED:
        break;
    }
}

void connection_peer(const struct connection *connection, char text[ADDRESS_TEXT_SIZE])
{
    *text = '\0';
    if (connection->state != CONNECTION_OPEN)
        return;
    struct address peer = connection->address;
    if (peer.port)
        getnameinfo((const struct sockaddr *)&connection->peer.address, connection->peer.length,
                    peer.host, sizeof peer.host, NULL, 0, NI_NUMERICHOST);
    address_format(&peer, text);
}

void connection_close(struct connection *connection)
{
    tls_free(connection->tls);
    if (connection->state != CONNECTION_CLOSED && connection->fd >= 0)
        close(connection->fd);
    free(connection->in.bytes);
    free(connection->out.bytes);
    /* A lookup that timed out says nothing against the address. */
    const bool was_bad_address =
        connection->fault.kind >= FAULT_TRANSIENT && connection->state != CONNECTION_RESOLVING;
    *connection = (struct connection){.address = connection->address,
                                      .endpoint = connection->endpoint + was_bad_address};
}
