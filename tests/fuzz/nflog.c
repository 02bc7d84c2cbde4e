/* Any message of the netfilter log is refused, or gives a packet whose target can be named. */
#include "netns/linux/nflog_message.h"

#include <netinet/in.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct packet packet;
    struct host target, again;
    struct error error;
    if (!nflog_message_parse(cursor_over(data, size), &packet))
        return 0;
    size_t length = packet.destination.family == AF_INET ? 4 : 16;
    host_from_address(&target, &packet.destination);
    if ((packet.protocol != IPPROTO_TCP && packet.protocol != IPPROTO_UDP) ||
        packet.source.family != packet.destination.family ||
        !memmem(data, size, packet.destination.bytes, length) ||
        !host_parse(&again, target.text, strlen(target.text), &error))
        abort();
    return 0;
}
