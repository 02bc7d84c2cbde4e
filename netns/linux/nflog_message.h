/* Parses a message of the netfilter log, whose packet the command has made. It does no I/O. */
#pragma once

#include "base/cursor.h"
#include "policy/net/host.h"

struct packet {
    uint8_t protocol;
    struct address source, destination;
    uint16_t source_port, destination_port;
};

/* Returns false if the message holds no TCP or UDP packet that reaches as far as its ports. */
bool nflog_message_parse(struct cursor in, struct packet *packet) MUST_USE;
