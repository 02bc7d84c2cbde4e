/* Plays a session from a script. Its moves are separated by "|", and each starts with a letter:
 *
 *     c, s   the client or the server sends the rest    n   a new client of the listener
 *     C, S   it half-closes                             a   a new client that was redirected
 *     R, X   it goes away                               T   the host is terminated from now on
 */
#include "tests/fuzz/session_world.h"

static void play(struct cursor move)
{
    uint8_t letter = cursor_u8(&move);
    int fd = letter == 'c' || letter == 'C' ? world.client : world.server;
    if ((letter == 'c' || letter == 's') && fd >= 0)
        (void)send(fd, move.at, move.left, 0);
    else if ((letter == 'C' || letter == 'S') && fd >= 0)
        (void)shutdown(fd, SHUT_WR);
    else if (letter == 'R')
        fd_close(&world.client);
    else if (letter == 'X')
        drop_server();
    else if (letter == 'T')
        terminate_tunnels();
    else if (letter == 'n' || letter == 'a')
        new_client(letter == 'a');
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    begin_script(data, size);
    new_client(false);
    struct cursor script = cursor_over(data, size);
    for (int i = 0; i < MOVE_LIMIT && script.left; i++, cursor_u8(&script)) {
        const uint8_t *end = memchr(script.at, '|', script.left);
        play(cursor_slice(&script, end ? (size_t)(end - script.at) : script.left));
        settle();
    }
    end_script(size);
    return 0;
}
