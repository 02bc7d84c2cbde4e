#include "launcher/init/protocol/launch.h"

#include "netns/channel.h"
#include <arpa/inet.h>

static const size_t numbers[] = {
    offsetof(struct launch, ignored_signals),    offsetof(struct launch, blocked_signals),
    offsetof(struct launch, limits.memory),      offsetof(struct launch, limits.processes),
    offsetof(struct launch, limits.cpu_seconds), offsetof(struct launch, limits.file_size),
    offsetof(struct launch, limits.open_files),  offsetof(struct launch, limits.wall_seconds),
};

static const size_t flags[] = {
    offsetof(struct launch, foreground),       offsetof(struct launch, sink.strict),
    offsetof(struct launch, sink.debug),       offsetof(struct launch, sink.wants_allowed),
    offsetof(struct launch, sink.watch_reads), offsetof(struct launch, sink.asks),
};

void launch_encode(const struct launch *launch, struct buffer *out)
{
    const char *base = (const char *)launch;
    strvec_encode(&launch->arguments, out);
    strvec_encode(&launch->environment, out);
    strvec_encode(&launch->variables, out);
    strvec_encode(&launch->overrides, out);
    buffer_add_string(out, launch->directory);
    buffer_add_u8(out, (uint8_t)launch->session);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        buffer_add_u64(out, *(const uint64_t *)(base + numbers[i]));
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        buffer_add_u8(out, *(const bool *)(base + flags[i]));
    buffer_add_blob(out, launch->lockdown.at, launch->lockdown.left);
    buffer_add_u32(out, (uint32_t)launch->inherited_count);
    for (size_t i = 0; i < launch->inherited_count; i++) {
        buffer_add_u32(out, (uint32_t)launch->inherited[i].fd);
        buffer_add_u8(out, launch->inherited[i].for_command);
    }
}

bool launch_decode(struct launch *launch, struct cursor *in)
{
    char *base = (char *)launch;
    if (!strvec_decode(&launch->arguments, in) || !strvec_decode(&launch->environment, in) ||
        !strvec_decode(&launch->variables, in) || !strvec_decode(&launch->overrides, in))
        return false;
    launch->directory = cursor_string(in);
    launch->session = cursor_u8(in);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *(uint64_t *)(base + numbers[i]) = cursor_u64(in);
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        *(bool *)(base + flags[i]) = cursor_u8(in);
    launch->lockdown = cursor_blob(in);
    launch->inherited_count = cursor_u32(in);
    if (launch->inherited_count > LAUNCH_MAX_INHERITED)
        return false;
    for (size_t i = 0; i < launch->inherited_count; i++) {
        launch->inherited[i].fd = (int)cursor_u32(in);
        launch->inherited[i].for_command = cursor_u8(in);
    }
    return !in->failed && launch->arguments.count && launch->directory;
}

bool launch_send(int channel, enum launch_message type, uint32_t first, uint32_t second)
{
    const uint32_t body[] = {htonl(first), htonl(second)};
    struct error error;
    return channel_send(channel, (uint8_t)type, body, sizeof body, NULL, 0, &error);
}

bool launch_send_text(int channel, enum launch_message type, uint32_t number, const char *text)
{
    AUTO_BUFFER struct buffer body = {0};
    struct error error;
    buffer_add_u32(&body, number);
    buffer_add_string(&body, text);
    return !body.failed &&
           channel_send(channel, (uint8_t)type, body.data, body.size, NULL, 0, &error);
}
