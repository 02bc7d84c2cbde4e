#include "cli/ask/choice.h"

#include <errno.h>
#include <string.h>
#include <strings.h>
#include <sys/select.h>
#include <unistd.h>

#define SPACE " \t\r\n"
#define LINE_MAX_BYTES 64

static const char *const names[] = {[CHOICE_DENY] = "deny",
                                    [CHOICE_ONCE] = "once",
                                    [CHOICE_RUN] = "run",
                                    [CHOICE_ALWAYS] = "always"};

const char *choice_name(enum choice choice)
{
    return names[choice];
}

static bool matches_word(const char *word, size_t length, const char *name)
{
    return (length <= 1 || length == strlen(name)) && strncasecmp(word, name, length) == 0;
}

enum choice choice_parse(const char *line)
{
    const char *word = line + strspn(line, SPACE);
    size_t length = strcspn(word, SPACE);
    if (word[length + strspn(word + length, SPACE)])
        return CHOICE_NONE;
    for (enum choice choice = CHOICE_DENY; choice <= CHOICE_ALWAYS; choice++)
        if (matches_word(word, length, names[choice]))
            return choice;
    return matches_word(word, length, "no") ? CHOICE_DENY : CHOICE_NONE;
}

/* Uses select, because poll doesn't work on a terminal on macOS. */
static bool is_readable(int fd)
{
    fd_set set;
    if (fd >= FD_SETSIZE)
        return false;
    FD_ZERO(&set);
    FD_SET(fd, &set);
    return select(fd + 1, &set, NULL, NULL, &(struct timeval){0}) > 0;
}

/* Reads one byte at a time, so that the answer to a later question stays in the pipe. */
enum input_status choice_read(int fd, struct buffer *line, enum choice *choice)
{
    while (is_readable(fd)) {
        char byte;
        ssize_t size = read(fd, &byte, 1);
        if (size < 0 && (errno == EINTR || errno == EAGAIN))
            break;
        if (size <= 0)
            return INPUT_CLOSED;
        if (byte == '\n' || line->size == LINE_MAX_BYTES) {
            bool whole = byte == '\n' && strlen(buffer_text(line)) == line->size;
            *choice = whole ? choice_parse(buffer_text(line)) : CHOICE_NONE;
            buffer_truncate(line, 0);
            return INPUT_LINE;
        }
        buffer_add_char(line, byte);
    }
    return INPUT_WAITING;
}
