/* The supervisor is the command's parent, a process outside the sandbox that does for macOS what
 * the init does for Linux. When the command or picket ends, it kills the remaining processes and
 * removes the run's folders. It is a fork, so it sees its options as they were at its start. */
#pragma once

#include "launcher/darwin/scratch.h"
#include "launcher/sandbox.h"

/* The messages are those of the init on Linux, in a struct of fixed size. */
struct supervise_message {
    enum launch_message type;
    int value, extra;
    char text[512];
};

struct supervise_options {
    const struct sandbox_options *sandbox;
    const struct ruleset *ruleset;
    const char *profile, *tag;
    const struct strvec *environment;
    const struct scratch *scratch;
    pid_t companion; /* a process to end if picket dies; may be 0 */
};

/* Sets `*channel` to a blocking socket. Closing it tells the supervisor to end everything. */
pid_t supervise_start(const struct supervise_options *options, int *channel, struct error *error);
bool supervise_send(int channel, enum launch_message type, uint32_t first, uint32_t second);
/* Waits for a message. False at the end of the stream. */
bool supervise_receive(int channel, struct supervise_message *message) MUST_USE;
_Noreturn void supervise_fail(int channel, int status, const struct error *error);

/* Runs in the supervisor's child. */
_Noreturn void supervise_exec_command(const struct supervise_options *options, int channel);
