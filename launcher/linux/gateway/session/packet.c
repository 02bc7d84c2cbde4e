#include "launcher/linux/gateway/session/packet.h"

#include <unistd.h>

static bool read_exactly(int fd, size_t size, struct buffer *out)
{
    if (!buffer_reserve(out, size))
        return false;
    while (size) {
        ssize_t got = read(fd, out->data + out->size, size);
        if (got <= 0)
            return false;
        out->size += (size_t)got;
        size -= (size_t)got;
    }
    out->data[out->size] = '\0';
    return true;
}

bool packet_read(int fd, size_t most, struct buffer *packet)
{
    buffer_truncate(packet, 0);
    if (!read_exactly(fd, sizeof(uint32_t), packet))
        return false;
    struct cursor head = cursor_over(packet->data, packet->size);
    size_t length = cursor_u32(&head);
    return length <= most && read_exactly(fd, length, packet);
}

struct cursor packet_body(const struct buffer *packet)
{
    return cursor_over(packet->data + sizeof(uint32_t), packet->size - sizeof(uint32_t));
}
