#include "launcher/terminal.h"

#include "base/fd.h"
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

void terminal_open(struct terminal *terminal, const int streams[3])
{
    *terminal = (struct terminal){.fd = open("/dev/tty", O_RDWR | O_NOCTTY | O_CLOEXEC)};
    terminal->interactive =
        terminal->fd >= 0 && tcgetpgrp(streams[0]) >= 0 && tcgetpgrp(streams[1]) >= 0;
    terminal->known = terminal_is_ours(terminal) && tcgetattr(terminal->fd, &terminal->modes) == 0;
}

void terminal_close(struct terminal *terminal)
{
    fd_close(&terminal->fd);
}

bool terminal_is_ours(const struct terminal *terminal)
{
    return terminal->fd >= 0 && tcgetpgrp(terminal->fd) == getpgrp();
}

void terminal_recover(const struct terminal *terminal, bool crashed)
{
    if (terminal->fd < 0)
        return;
    pid_t foreground = tcgetpgrp(terminal->fd);
    if (foreground > 0 && kill(-foreground, 0) < 0 && errno == ESRCH)
        tcsetpgrp(terminal->fd, getpgrp());
    if (!terminal->known || !terminal_is_ours(terminal))
        return;
    /* In a pipeline, the saved or the current modes may have been set by a pager. */
    if (terminal->interactive || (crashed && (terminal->modes.c_lflag & ICANON)))
        tcsetattr(terminal->fd, TCSANOW, &terminal->modes);
}

void terminal_lend(struct terminal *terminal)
{
    terminal->foreground_before_loan = tcgetpgrp(terminal->fd);
    tcsetpgrp(terminal->fd, getpgrp());
    tcgetattr(terminal->fd, &terminal->modes_before_loan);
    struct termios modes = terminal->known ? terminal->modes : terminal->modes_before_loan;
    modes.c_iflag |= ICRNL;
    modes.c_oflag |= OPOST | ONLCR;
    modes.c_lflag |= ICANON | ECHO | ISIG;
    tcsetattr(terminal->fd, TCSANOW, &modes);
    tcflush(terminal->fd, TCIFLUSH); /* input typed for the command must not answer the prompt */
}

void terminal_end_loan(const struct terminal *terminal)
{
    tcsetattr(terminal->fd, TCSANOW, &terminal->modes_before_loan);
    tcsetpgrp(terminal->fd, terminal->foreground_before_loan);
}
