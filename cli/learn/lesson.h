/* What a run showed that a command needs, as the text of a commented policy. */
#pragma once

#include "base/strvec.h"
#include "cli/report/tally.h"

/* The first words of every such policy. */
#define LESSON_MARK "// Learned by picket from one run of"

/* The paths are spelled as in a policy. */
struct lesson {
    const char *program; /* the command's first word; the rest may hold secrets */
    int status;
    const char *extends; /* may be NULL */
    struct strvec *hosts, *written;
    const struct strvec *given_writes, *given_ports; /* by flags */
    const struct tally *denied;
};

/* It sorts `hosts` and `written`. */
void lesson_describe(const struct lesson *lesson, struct buffer *out);
