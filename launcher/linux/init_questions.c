#include "launcher/linux/init_questions.h"

#include "launcher/linux/kernel.h"
#include "launcher/preflight.h"

/* Without it, stopping the sandbox for a question would interrupt the call that asked. */
const char *preflight_why_not_ask(void)
{
    struct kernel kernel = kernel_probe();
    if (kernel.no_listener)
        return kernel.no_listener;
    return kernel.waits_killably ? NULL : "a call can wait for an answer only from Linux 5.19";
}

/* The channel has room for an answer to every open question, so this fails only if the init has
 * gone. */
static void on_answer(void *argument, bool allowed)
{
    struct init_question *question = argument;
    question->handle = NULL;
    launch_send(question->owner->channel, LAUNCH_ANSWER, question->number, allowed);
}

void init_questions_ask(struct init_questions *questions, struct cursor *body)
{
    const struct sink *sink = questions->sink;
    struct init_question *question = questions->open, *end = question + LAUNCH_MAX_QUESTIONS;
    struct record record;
    uint32_t number = cursor_u32(body);
    while (question < end && question->handle)
        question++;
    if (question < end && sink->asks && record_decode(&record, body) &&
        (record.verdict.kind == KIND_WRITE || record.verdict.kind == KIND_COMMAND)) {
        *question = (struct init_question){questions, number};
        question->handle = sink->ask(sink->context, &record, on_answer, question);
        if (question->handle)
            return;
    }
    launch_send(questions->channel, LAUNCH_ANSWER, number, false);
}

static void withdraw_question(const struct sink *sink, struct init_question *question)
{
    if (question->handle)
        sink->withdraw(sink->context, question->handle);
    question->handle = NULL;
}

void init_questions_withdraw(struct init_questions *questions, struct cursor *body)
{
    uint32_t number = cursor_u32(body);
    for (size_t i = 0; i < LAUNCH_MAX_QUESTIONS; i++)
        if (questions->open[i].number == number)
            withdraw_question(questions->sink, &questions->open[i]);
}

void init_questions_withdraw_all(struct init_questions *questions)
{
    for (size_t i = 0; i < LAUNCH_MAX_QUESTIONS; i++)
        withdraw_question(questions->sink, &questions->open[i]);
}
