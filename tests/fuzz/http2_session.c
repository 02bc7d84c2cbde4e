/* Plays HTTP/2, without TLS, in a terminated tunnel. Each move of the script is a letter, a frame's
 * type, flags, stream and length as one byte each, and then its payload:
 *
 *     c, s   the client or the server sends the frame
 *     C, S   likewise, and the proxy then gets its turn
 *     X      the server goes away
 */
#include "tests/fuzz/session_world.h"

static void send_frame(int fd, struct cursor *script)
{
    uint8_t type = cursor_u8(script), flags = cursor_u8(script), stream = cursor_u8(script);
    struct cursor payload = cursor_slice(script, cursor_u8(script));
    AUTO_BUFFER struct buffer frame = {0};
    buffer_add_u32(&frame, (uint32_t)payload.left << 8 | type);
    buffer_add_u8(&frame, flags);
    buffer_add_u32(&frame, stream);
    buffer_add(&frame, payload.at, payload.left);
    if (fd >= 0)
        (void)send(fd, frame.data, frame.size, 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char preface[] = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0";
    begin_script(data, size);
    terminate_tunnels();
    new_client(true);
    (void)send(world.client, preface, sizeof preface - 1, 0);
    struct cursor script = cursor_over(data, size);
    for (int i = 0; i < MOVE_LIMIT && script.left; i++) {
        uint8_t letter = cursor_u8(&script);
        if (letter == 'X')
            drop_server();
        else
            send_frame(letter == 'c' || letter == 'C' ? world.client : world.server, &script);
        if (letter != 'c' && letter != 's')
            settle();
    }
    end_script(size);
    return 0;
}
