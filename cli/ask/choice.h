/* The answers that a person can give to a question. */
#pragma once

#include "base/buffer.h"

enum choice {
    CHOICE_NONE, /* not yet, or not understood */
    CHOICE_DENY,
    CHOICE_ONCE,
    CHOICE_RUN,
    CHOICE_ALWAYS
};

/* Accepts a choice's name or its first letter, in any case and with space around it. An empty line
 * means deny. */
enum choice choice_parse(const char *line);
const char *choice_name(enum choice choice);

enum input_status {
    INPUT_WAITING,
    INPUT_LINE,
    INPUT_CLOSED
};

/* Reads what has been typed, without waiting. `line` keeps an unfinished line between calls. */
enum input_status choice_read(int fd, struct buffer *line, enum choice *choice);
