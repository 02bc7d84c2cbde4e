/* `picket approve`: answers the questions of runs in other terminals, until its input ends. */
#include "base/fd.h"
#include "base/text.h"
#include "cli/ask/approval_spool.h"
#include "cli/cli.h"
#include <poll.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#define TICK_NS 50000000

static void pause_briefly(void)
{
    nanosleep(&(struct timespec){.tv_nsec = TICK_NS}, NULL);
}

static bool say(const char *text)
{
    AUTO_BUFFER struct buffer out = {0};
    buffer_add_text(&out, text);
    return cli_print(&out) == 0;
}

/* What was typed before the question appeared is no answer to it. A pipe's lines are meant to be.
 */
static bool show(const struct notice *notice)
{
    AUTO_BUFFER struct buffer out = {0};
    char endpoint[ENDPOINT_TEXT_SIZE];
    endpoint_format(&notice->target, endpoint);
    buffer_printf(&out, "%s\nThe run in ", isatty(STDOUT_FILENO) ? "\a" : "");
    text_add_printable(&out, notice->cwd);
    buffer_printf(&out, " (process %u) wants to reach\n    %s\n" CHOICE_PROMPT, notice->pid,
                  endpoint);
    tcflush(STDIN_FILENO, TCIFLUSH);
    return cli_print(&out) == 0;
}

/* A command could drop its question and put another in its place just as the user answers. So one
 * that has gone stays on the screen, and takes the answer with it. */
static enum keyboard await_choice(const struct approval_spool *spool, const struct notice *notice,
                                  enum choice *choice)
{
    AUTO_BUFFER struct buffer typed = {0};
    for (bool gone = false;; pause_briefly()) {
        enum keyboard keyboard = choice_read(STDIN_FILENO, &typed, choice);
        if (keyboard == KEYBOARD_CLOSED || (keyboard == KEYBOARD_TYPED && (gone || *choice)))
            return keyboard;
        if (keyboard == KEYBOARD_TYPED && !say(CHOICE_PROMPT))
            return KEYBOARD_CLOSED;
        if (!gone && !approval_spool_is_waiting(spool, notice)) {
            gone = true;
            if (!say("\nIt has stopped waiting. Press Enter for the next question. "))
                return KEYBOARD_CLOSED;
        }
    }
}

/* Whether no answer can come any more. */
static bool input_ended(void)
{
    AUTO_BUFFER struct buffer typed = {0};
    enum choice ignored;
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    if (isatty(STDIN_FILENO))
        return choice_read(STDIN_FILENO, &typed, &ignored) == KEYBOARD_CLOSED;
    return poll(&input, 1, 0) > 0 && !(input.revents & POLLIN);
}

static int attend(const struct approval_spool *spool)
{
    struct notice notice;
    struct error error;
    for (; !input_ended(); pause_briefly()) {
        enum choice choice = CHOICE_NONE;
        if (!approval_spool_next(spool, &notice))
            continue;
        if (!show(&notice))
            return 1;
        if (await_choice(spool, &notice, &choice) == KEYBOARD_CLOSED)
            return say("\n") ? 0 : 1;
        if (choice && approval_spool_is_waiting(spool, &notice) &&
            !approval_spool_answer(spool, &notice, choice, &error))
            return cli_fail(&error);
    }
    return 0;
}

static int approve(const struct invocation *invocation)
{
    struct context context;
    struct approval_spool spool;
    struct error error;
    (void)invocation;
    if (!context_init(&context, NULL, NULL, &error) ||
        !approval_spool_open(&spool, &context, &error))
        return cli_fail(&error);
    AUTO_FD int presence = approval_spool_attend(&spool, &error);
    if (presence < 0)
        return cli_fail(&error);
    return say("Waiting for questions from runs with --ask. Ctrl-D ends.\n") ? attend(&spool) : 1;
}

const struct subcommand cmd_approve = {
    .name = "approve",
    .summary = "Answer the questions of runs in other terminals",
    .run = approve,
};
