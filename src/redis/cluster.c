#include "redis/cluster.h"

#include "base/memory.h"
#include "base/number.h"

#include <string.h>

/* CRC-16/XMODEM, a byte at a time. */
static uint16_t crc16(const char *bytes, size_t size)
{
    uint32_t crc = 0;
    for (size_t i = 0; i < size; i++) {
        uint32_t mixed = ((crc >> 8) ^ (unsigned char)bytes[i]) & 0xff;
        mixed ^= mixed >> 4;
        crc = (crc << 8) ^ (mixed << 12) ^ (mixed << 5) ^ mixed;
    }
    return (uint16_t)crc;
}

uint16_t cluster_slot(const char *key)
{
    const char *open = strchr(key, '{');
    const char *close = open ? strchr(open, '}') : NULL;
    if (close && close > open + 1)
        return crc16(open + 1, (size_t)(close - open - 1)) % CLUSTER_SLOTS;
    return crc16(key, strlen(key)) % CLUSTER_SLOTS;
}

/* A node that does not know its own host gives "" or "?". Then the host that we asked is meant. */
static bool locate(struct address *node, const char *host, int64_t port, const struct address *from)
{
    const bool is_named = host && *host && strcmp(host, "?") != 0;
    return address_set(node, is_named ? host : from->host, port);
}

enum redirection cluster_redirection(const char *error, struct address *node)
{
    const bool moved = strncmp(error, "MOVED ", 6) == 0;
    if (!moved && strncmp(error, "ASK ", 4) != 0)
        return REDIRECTION_NONE;
    char host[ADDRESS_TEXT_SIZE];
    format_into(host, sizeof host, "%s", strrchr(error, ' ') + 1);
    /* The last colon, because IPv6 comes without brackets. */
    char *colon = strrchr(host, ':');
    int64_t port = 0;
    if (!colon || !number_parse(colon + 1, 1, UINT16_MAX, &port))
        return REDIRECTION_NONE;
    *colon = '\0';
    if (!locate(node, host, port, node))
        return REDIRECTION_NONE;
    return moved ? REDIRECTION_MOVED : REDIRECTION_ASK;
}

bool cluster_node(const redisReply *range, size_t index, const struct address *asked,
                  struct address *node)
{
    const redisReply *entry = reply_element(range, 2 + index);
    return locate(node, reply_text(reply_element(entry, 0)),
                  reply_number(reply_element(entry, 1), 0), asked);
}

const redisReply *cluster_range(const redisReply *map, uint16_t slot)
{
    for (size_t i = 0; i < reply_count(map); i++) {
        const redisReply *range = reply_element(map, i);
        if (reply_number(reply_element(range, 0), CLUSTER_SLOTS) <= slot &&
            slot <= reply_number(reply_element(range, 1), -1))
            return range;
    }
    return NULL;
}
