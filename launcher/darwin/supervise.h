/* The supervisor: a process outside the sandbox that is the command's parent. It does for macOS
 * what the init does for Linux, and when the command ends, or picket does, it ends the rest and
 * removes the run's folders. It is a fork, so it sees its options as they were at its start. */
#pragma once

#include "launcher/darwin/scratch.h"
#include "launcher/sandbox.h"

/* The messages are those of the init on Linux, in a struct of fixed size. */
struct supervisor_message {
    enum launch_message type;
    int value, extra;
    char text[512];
};

struct supervisor_options {
    const struct sandbox_options *sandbox;
    const struct ruleset *ruleset;
    const char *profile, *tag;
    const struct strvec *environment;
    const struct scratch *scratch;
    pid_t companion; /* a process to end if picket dies; may be 0 */
};

/* Gives a blocking socket, whose end is the order to end everything. */
pid_t supervisor_start(const struct supervisor_options *options, int *channel, struct error *error);
bool supervisor_send(int channel, enum launch_message type, uint32_t first, uint32_t second);
/* Waits for a message. False at the end of the stream. */
bool supervisor_receive(int channel, struct supervisor_message *message) MUST_USE;
_Noreturn void supervisor_give_up(int channel, int status, const struct error *error);

/* In the supervisor's child. */
_Noreturn void supervisor_become_command(const struct supervisor_options *options, int channel);
