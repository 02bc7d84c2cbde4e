/* The keeper: a process outside the sandbox that is the command's parent. It does for macOS what
 * the init does for Linux, and when the command ends, or picket does, it ends the rest and removes
 * the run's folders. It is a fork, so it sees its options as they were at its start. */
#pragma once

#include "launcher/darwin/scratch.h"
#include "launcher/sandbox.h"

enum keeper_word {
    KEEPER_SIGNAL, /* the orders, with the argument of the sandbox_ function of that name */
    KEEPER_RESUME,
    KEEPER_FREEZE,
    KEEPER_THAW,
    KEEPER_END_ALL,
    KEEPER_STARTED, /* the reports */
    KEEPER_STOPPED, /* the signal, and how many KEEPER_RESUME had come */
    KEEPER_FROZEN,  /* whether that worked, and whether the sandbox has the terminal */
    KEEPER_FAILED,  /* the exit status, and the text */
    KEEPER_EXITED,  /* the status from waitpid */
};

struct keeper_message {
    enum keeper_word word;
    int value, extra;
    char text[512];
};

struct keeper_options {
    const struct sandbox_options *sandbox;
    const struct ruleset *ruleset;
    const char *profile, *tag;
    const struct strvec *environment;
    const struct scratch *scratch;
    pid_t companion; /* a process to end if picket dies; may be 0 */
};

/* Gives a blocking socket, whose end is the order to end everything. */
pid_t keeper_start(const struct keeper_options *options, int *channel, struct error *error);
void keeper_send(int channel, struct keeper_message message);
/* Waits for a message. False at the end of the stream. */
bool keeper_receive(int channel, struct keeper_message *message) MUST_USE;
_Noreturn void keeper_give_up(int channel, int status, const struct error *error);

/* In the keeper's child. */
_Noreturn void keeper_become_command(const struct keeper_options *options, int channel);
