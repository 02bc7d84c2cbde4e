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

static bool print_text(const char *text)
{
    AUTO_BUFFER struct buffer out = {0};
    buffer_add_text(&out, text);
    return cli_print(&out) == 0;
}

/* Discards anything typed on a terminal before the question appeared. Piped answers are kept. */
static bool show_question(const struct pending_question *question)
{
    AUTO_BUFFER struct buffer out = {0};
    buffer_printf(&out, "%s\nThe run in ", isatty(STDOUT_FILENO) ? "\a" : "");
    text_add_printable(&out, question->cwd);
    buffer_printf(&out, " (process %u) ", question->pid);
    question_describe(&question->asked, &out);
    tcflush(STDIN_FILENO, TCIFLUSH);
    return cli_print(&out) == 0;
}

/* A command could withdraw its question and post another just as the user answers. So a withdrawn
 * question stays on the screen, and the next answer is discarded with it. */
static enum input_status await_choice(const struct approval_spool *spool,
                                      const struct pending_question *question, enum choice *choice)
{
    AUTO_BUFFER struct buffer typed = {0};
    for (bool gone = false;; pause_briefly()) {
        enum input_status input = choice_read(STDIN_FILENO, &typed, choice);
        if (*choice == CHOICE_ALWAYS && !question_offers_always(&question->asked))
            *choice = CHOICE_NONE;
        if (input == INPUT_CLOSED || (input == INPUT_LINE && (gone || *choice)))
            return input;
        if (input == INPUT_LINE && !print_text(question_prompt(&question->asked)))
            return INPUT_CLOSED;
        if (!gone && !approval_spool_is_waiting(spool, question)) {
            gone = true;
            if (!print_text("\nIt has stopped waiting. Press Enter for the next question. "))
                return INPUT_CLOSED;
        }
    }
}

/* Whether standard input has ended. */
static bool input_ended(void)
{
    AUTO_BUFFER struct buffer typed = {0};
    enum choice ignored;
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    if (isatty(STDIN_FILENO))
        return choice_read(STDIN_FILENO, &typed, &ignored) == INPUT_CLOSED;
    return poll(&input, 1, 0) > 0 && !(input.revents & POLLIN);
}

static int answer_questions(const struct approval_spool *spool)
{
    struct pending_question question;
    struct error error;
    for (; !input_ended(); pause_briefly()) {
        enum choice choice = CHOICE_NONE;
        if (!approval_spool_next(spool, &question))
            continue;
        if (!show_question(&question))
            return 1;
        if (await_choice(spool, &question, &choice) == INPUT_CLOSED)
            return print_text("\n") ? 0 : 1;
        if (choice && approval_spool_is_waiting(spool, &question) &&
            !approval_spool_answer(spool, &question, choice, &error))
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
    AUTO_FD int lock = approval_spool_lock_approver(&spool, &error);
    if (lock < 0)
        return cli_fail(&error);
    return print_text("Waiting for questions from runs with --ask. Ctrl-D ends.\n")
               ? answer_questions(&spool)
               : 1;
}

const struct subcommand cmd_approve = {
    .name = "approve",
    .summary = "Answer the --ask prompts of runs in other terminals",
    .run = approve,
};
