#include "cli/confirm.h"

#include "base/fd.h"
#include <fcntl.h>
#include <stdio.h>
#include <strings.h>
#include <termios.h>
#include <unistd.h>

#define MAX_LINE 4096

static bool ask_and_read(int in, int out, const char *question)
{
    char answer[8] = "", c = '\0';
    bool terminal = tcflush(in, TCIFLUSH) == 0;
    (void)dprintf(out, "%s [y/N] ", question);
    for (size_t length = 0; length < MAX_LINE && read(in, &c, 1) == 1; length++) {
        if (c == '\n' || c == '\r')
            break;
        if (length < sizeof answer - 1)
            answer[length] = c;
    }
    if (!terminal || c != '\n')
        (void)dprintf(out, "\n");
    return strcasecmp(answer, "y") == 0 || strcasecmp(answer, "yes") == 0;
}

bool confirm(const char *question)
{
    return ask_and_read(STDIN_FILENO, STDERR_FILENO, question);
}

static int open_terminal(void)
{
    return open("/dev/tty", O_RDWR | O_CLOEXEC | O_NOCTTY);
}

static bool ask_on_terminal(const char *question)
{
    AUTO_FD int terminal = open_terminal();
    return terminal >= 0 && ask_and_read(terminal, terminal, question);
}

/* A full-screen program that starts picket, such as an agent, has the terminal in raw mode and
 * reads it itself. */
confirm_function *confirm_on_terminal(void)
{
    AUTO_FD int terminal = open_terminal();
    struct termios modes;
    bool usable = terminal >= 0 && tcgetpgrp(terminal) == getpgrp() &&
                  tcgetattr(terminal, &modes) == 0 &&
                  (modes.c_lflag & ICANON || (isatty(STDIN_FILENO) && isatty(STDERR_FILENO)));
    return usable ? ask_on_terminal : NULL;
}
