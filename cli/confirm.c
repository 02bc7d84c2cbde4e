#include "cli/confirm.h"

#include <stdio.h>
#include <strings.h>
#include <termios.h>
#include <unistd.h>

#define MAX_LINE 4096

bool confirm_has_terminal(void)
{
    return isatty(STDERR_FILENO) && tcgetpgrp(STDIN_FILENO) == getpgrp();
}

bool confirm(const char *question)
{
    char answer[8] = "", c = '\0';
    bool terminal = tcflush(STDIN_FILENO, TCIFLUSH) == 0;
    (void)fprintf(stderr, "%s [y/N] ", question);
    for (size_t length = 0; length < MAX_LINE && read(STDIN_FILENO, &c, 1) == 1; length++) {
        if (c == '\n' || c == '\r')
            break;
        if (length < sizeof answer - 1)
            answer[length] = c;
    }
    if (!terminal || c != '\n')
        (void)fputc('\n', stderr);
    return strcasecmp(answer, "y") == 0 || strcasecmp(answer, "yes") == 0;
}
