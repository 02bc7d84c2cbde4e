#include "cli/ask/prompt.h"

#include "base/clock.h"
#include "base/event.h"
#include "base/fd.h"
#include "base/text.h"
#include "cli/ask/approval_spool.h"
#include "launcher/run.h"
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#define ANSWER_TIMEOUT_MS 120000
/* How long to wait before asking, so that the command's last output arrives first, and so do the
 * terminal's replies to any queries in it. */
#define QUIET_MS 300

/* Resets the terminal state with which a command could hide or disguise the question: an unfinished
 * escape sequence, synchronized output, colours, character sets, disabled wrapping, a scrolling
 * region, and text below the cursor. */
static const char plain_screen[] = "\030\033\\\033[?2026l\033[0m\017\033(B\033[?7h"
                                   "\0337\033[r\0338\r\n\033[J\033[?25h";

static const int interrupts[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP};

enum prompt_stage {
    STAGE_IDLE,
    STAGE_POSTED,
    STAGE_QUIETING,
    STAGE_SHOWN
};

struct prompt {
    const struct ruleset *ruleset;
    const char *program;
    prompt_hold_output *hold_output;
    void *context;
    struct run *run;
    struct approval_spool spool;
    bool has_spool;
    struct event *signals[COUNT_OF(interrupts)];
    enum prompt_stage stage;
    uint64_t since;
    struct question question;
    struct posted_question posted;
    int terminal; /* the run's terminal while it is borrowed, or -1 */
    struct buffer typed;
    bool interrupted, hinted;
};

static void on_interrupt(evutil_socket_t number, short what, void *argument)
{
    struct prompt *prompt = argument;
    (void)number, (void)what;
    prompt->interrupted = true;
}

/* The spool's folder is made before the run starts, since older kernels can protect only paths that
 * exist. */
struct prompt *prompt_new(struct event_base *base, const struct ruleset *ruleset,
                          const char *program, prompt_hold_output *hold_output, void *context)
{
    struct error error;
    struct prompt *prompt = malloc(sizeof *prompt);
    if (!prompt)
        return NULL;
    *prompt =
        (struct prompt){ruleset, program, hold_output, context, .posted.fd = -1, .terminal = -1};
    prompt->has_spool = approval_spool_open(&prompt->spool, &ruleset->context, &error);
    for (size_t i = 0; i < COUNT_OF(interrupts); i++) {
        prompt->signals[i] = evsignal_new(base, interrupts[i], on_interrupt, prompt);
        if (!prompt->signals[i]) {
            prompt_free(prompt);
            return NULL;
        }
    }
    return prompt;
}

void prompt_attach(struct prompt *prompt, struct run *run)
{
    prompt->run = run;
}

void prompt_free(struct prompt *prompt)
{
    if (!prompt)
        return;
    for (size_t i = 0; i < COUNT_OF(interrupts); i++)
        event_release(&prompt->signals[i]);
    approval_spool_withdraw(&prompt->spool, &prompt->posted);
    buffer_free(&prompt->typed);
    free(prompt);
}

static int open_terminal(void)
{
    return open("/dev/tty", O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
}

static bool has_approver(const struct prompt *prompt)
{
    return prompt->has_spool && approval_spool_has_approver(&prompt->spool);
}

bool prompt_has_user(const struct prompt *prompt)
{
    AUTO_FD int terminal = open_terminal();
    return terminal >= 0 || has_approver(prompt);
}

static void write_terminal(struct prompt *prompt, const char *text)
{
    prompt->interrupted |= !fd_write_all(prompt->terminal, text, strlen(text));
}

static void set_stage(struct prompt *prompt, enum prompt_stage stage)
{
    prompt->stage = stage;
    prompt->since = clock_ms();
}

/* A program in raw mode draws its own screen, which a question would wreck. */
static bool borrow_terminal(struct prompt *prompt)
{
    if (prompt->run && !run_terminal_is_raw(prompt->run))
        prompt->terminal = run_borrow_terminal(prompt->run);
    if (prompt->terminal < 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(interrupts); i++)
        event_add(prompt->signals[i], NULL);
    prompt->hold_output(prompt->context, true);
    tcflow(prompt->terminal, TCOON);
    set_stage(prompt, STAGE_QUIETING);
    return true;
}

static void return_terminal(struct prompt *prompt)
{
    for (size_t i = 0; i < COUNT_OF(interrupts); i++)
        event_del(prompt->signals[i]);
    tcflush(prompt->terminal, TCIFLUSH);
    run_return_terminal(prompt->run);
    prompt->terminal = -1;
    prompt->hold_output(prompt->context, false);
}

/* Rings the bell for every question, but prints the hint only once, since it lands on another
 * program's screen. */
static void call_for_approver(struct prompt *prompt)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_FD int terminal = open_terminal();
    buffer_add_char(&text, '\a');
    if (!prompt->hinted) {
        buffer_add_text(&text, "\r\n");
        text_add_printable(&text, prompt->program);
        buffer_add_text(&text, ": ");
        text_add_printable(&text, prompt->question.subject);
        buffer_add_text(&text,
                        " waits for an answer; run `picket approve` in another terminal\r\n");
    }
    prompt->hinted |= write(terminal, text.data, text.size) > 0;
}

void prompt_begin(struct prompt *prompt, const struct question *question)
{
    struct error error;
    bool approver_running = has_approver(prompt);
    prompt->question = *question;
    prompt->interrupted = false;
    buffer_truncate(&prompt->typed, 0);
    if (!approver_running && borrow_terminal(prompt))
        return;
    if (!prompt->has_spool ||
        !approval_spool_post(&prompt->spool, &prompt->question, prompt->ruleset->context.cwd,
                             &prompt->posted, &error))
        return;
    if (!approver_running)
        call_for_approver(prompt);
    set_stage(prompt, STAGE_POSTED);
}

static void show_question(struct prompt *prompt)
{
    AUTO_BUFFER struct buffer text = {0};
    buffer_add_text(&text, plain_screen);
    text_add_printable(&text, prompt->program);
    buffer_add_text(&text, ": the command, now paused, ");
    question_describe(&prompt->question, &text);
    prompt->interrupted |= text.failed;
    tcflush(prompt->terminal, TCIFLUSH);
    write_terminal(prompt, buffer_text(&text));
    set_stage(prompt, STAGE_SHOWN);
}

static enum choice poll_terminal(struct prompt *prompt)
{
    enum choice choice = CHOICE_NONE;
    enum input_status input = choice_read(prompt->terminal, &prompt->typed, &choice);
    prompt->interrupted |= input == INPUT_CLOSED;
    if (choice == CHOICE_ALWAYS && !question_offers_always(&prompt->question))
        choice = CHOICE_NONE;
    if (input == INPUT_LINE && choice == CHOICE_NONE)
        write_terminal(prompt, question_prompt(&prompt->question));
    return choice;
}

static bool is_over(const struct prompt *prompt, bool wanted)
{
    if (prompt->stage == STAGE_IDLE || prompt->interrupted ||
        clock_ms() - prompt->since > ANSWER_TIMEOUT_MS)
        return true;
    return prompt->stage == STAGE_POSTED && !(wanted && prompt_has_user(prompt));
}

enum choice prompt_poll(struct prompt *prompt, bool wanted, bool *answered)
{
    /* Check this before looking for an answer, or one written just before the approver exited would
     * be missed. */
    bool over = is_over(prompt, wanted);
    enum choice choice = CHOICE_NONE;
    if (prompt->stage == STAGE_POSTED)
        choice = approval_spool_collect(&prompt->spool, &prompt->posted);
    else if (prompt->stage == STAGE_SHOWN && !over)
        choice = poll_terminal(prompt);
    else if (prompt->stage == STAGE_QUIETING && clock_ms() - prompt->since >= QUIET_MS)
        show_question(prompt);
    *answered = choice != CHOICE_NONE;
    if (!*answered && !over)
        return CHOICE_NONE;
    if (prompt->stage == STAGE_SHOWN && !*answered)
        write_terminal(prompt, "\nNo answer: denied.\n");
    if (prompt->terminal >= 0)
        return_terminal(prompt);
    approval_spool_withdraw(&prompt->spool, &prompt->posted);
    prompt->stage = STAGE_IDLE;
    return *answered ? choice : CHOICE_DENY;
}
