/* The messages between the init and the command judge (judge.h). The init sends a request, in as
 * many parts as it takes, and waits for one reply. In place of a reply the judge may send
 * LAUNCH_FAILED, as its last message. */
#pragma once

#include "base/arena.h"
#include "policy/core/record.h"
#include "policy/exec/command_check.h"

/* These are clear of enum launch_message. */
enum judge_message {
    JUDGE_PART = 128, /* of a request */
    JUDGE_LAST_PART,
    JUDGE_ALLOWED,
    JUDGE_DENIED, /* judge_denial_encode */
};

struct judge_denial {
    struct record record; /* only its verdict, subject and value count */
    const char *explanation;
};

/* A request holds the exec and, of the context, `cwd`, `input`, `under_ssh` and `user_agrees`. */
void judge_request_encode(const struct command_context *context, const struct command_exec *exec,
                          struct buffer *out);
/* The results point into the cursor's bytes and the arena. */
bool judge_request_decode(struct command_context *context, struct command_exec *exec,
                          struct arena *arena, struct cursor *in) MUST_USE;

/* The result always fits in one message. */
void judge_denial_encode(const struct command_finding *finding, struct buffer *out);
/* The denial points into the cursor's bytes. Whatever they say, it is a denial of a command, and
 * suggests granting nothing but a command. */
bool judge_denial_decode(struct judge_denial *denial, struct cursor *in) MUST_USE;
