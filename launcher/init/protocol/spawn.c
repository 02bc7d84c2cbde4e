#include "launcher/init/protocol/spawn.h"

#include <limits.h>

void spawn_encode(const struct spawn *spawn, struct buffer *out)
{
    strvec_encode(&spawn->arguments, out);
    strvec_encode(&spawn->environment, out);
    strvec_encode(&spawn->overrides, out);
    buffer_add_string(out, spawn->directory);
    buffer_add_u64(out, spawn->ignored_signals);
    buffer_add_u64(out, spawn->blocked_signals);
    buffer_add_u64(out, spawn->open_files);
    buffer_add_u32(out, spawn->umask);
    buffer_add_u8(out, spawn->has_terminal);
    buffer_add_u8(out, spawn->foreground);
    buffer_add_u8(out, (uint8_t)spawn->passed_count);
    for (size_t i = 0; i < spawn->passed_count; i++)
        buffer_add_u32(out, (uint32_t)spawn->passed[i]);
}

bool spawn_decode(struct spawn *spawn, struct cursor *in)
{
    *spawn = (struct spawn){0};
    if (!strvec_decode(&spawn->arguments, in) || !strvec_decode(&spawn->environment, in) ||
        !strvec_decode(&spawn->overrides, in))
        return false;
    spawn->directory = cursor_string(in);
    spawn->ignored_signals = cursor_u64(in);
    spawn->blocked_signals = cursor_u64(in);
    spawn->open_files = cursor_u64(in);
    spawn->umask = cursor_u32(in);
    spawn->has_terminal = cursor_u8(in);
    spawn->foreground = cursor_u8(in);
    spawn->passed_count = cursor_u8(in);
    if (spawn->passed_count > SPAWN_MAX_PASSED)
        return false;
    for (size_t i = 0; i < spawn->passed_count; i++)
        spawn->passed[i] = (int)(cursor_u32(in) % INT_MAX);
    return !in->failed && spawn->arguments.count && spawn->directory;
}

void spawn_free(struct spawn *spawn)
{
    strvec_free(&spawn->arguments);
    strvec_free(&spawn->environment);
    strvec_free(&spawn->overrides);
}

size_t spawn_fd_count(const struct spawn *spawn)
{
    return SPAWN_FD_PASSED + spawn->passed_count + spawn->has_terminal;
}
