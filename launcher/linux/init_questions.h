/* The host's side of the questions that the init asks under --ask. It passes each to the sink, and
 * sends the answer back. See launcher/init/broker/questions.h for the other side. */
#pragma once

#include "launcher/init/protocol/launch.h"

struct init_question {
    struct init_questions *owner;
    uint32_t number;
    void *handle; /* the sink's; NULL in a free slot */
};

/* The caller owns the struct, sets the first two members and zeroes the rest. */
struct init_questions {
    const struct sink *sink;
    int channel;
    struct init_question open[LAUNCH_MAX_QUESTIONS];
};

/* These take the bodies of LAUNCH_ASK and LAUNCH_WITHDRAW. */
void init_questions_ask(struct init_questions *questions, struct cursor *body);
void init_questions_withdraw(struct init_questions *questions, struct cursor *body);
void init_questions_withdraw_all(struct init_questions *questions);
