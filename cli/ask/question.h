/* What the user is asked about: a host, a request, a write, a key of git's config or a command. Its
 * texts come from the sandbox, and are escaped only when it is shown. */
#pragma once

#include "policy/core/record.h"
#include "policy/ruleset.h"

/* What doesn't fit is not asked about, since it could push its own start off the screen. */
#define QUESTION_TEXT_SIZE 1024

enum question_kind {
    QUESTION_HOST,
    QUESTION_WRITE,
    QUESTION_NEW_FOLDER,
    QUESTION_GIT_KEY,
    QUESTION_COMMAND,
    QUESTION_REQUEST,
    QUESTION_LAST = QUESTION_REQUEST
};

/* Any text but `subject` may be empty. */
struct question {
    enum question_kind kind;
    char subject[QUESTION_TEXT_SIZE];
    char temporary[QUESTION_TEXT_SIZE]; /* the file through which the subject is saved */
    char program[QUESTION_TEXT_SIZE];
    char reason[QUESTION_TEXT_SIZE];
    char always[QUESTION_TEXT_SIZE]; /* the `picket allow` that the answer "always" stands for */
    /* The rest is not encoded. */
    enum verdict_grant grant;
    char value[QUESTION_TEXT_SIZE]; /* what "always" stores */
};

/* Returns false if the record can't be shown whole. */
bool question_of_record(struct question *question, const struct ruleset *ruleset,
                        const struct record *record) MUST_USE;
/* Appends the name under which an answer is remembered for the rest of the run. For a write, the
 * name ends in its path, and starts with the rule, so that an answer lifts no other. */
void question_add_topic(const struct question *question, const struct record *record,
                        struct buffer *out);
/* Whether an answer on one topic holds for another: the same, or a write in a new folder. */
bool question_topic_covers(const char *answered, const char *topic);
bool question_offers_always(const struct question *question);
/* Appends "wants to …", the details and the prompt, as printable text. */
void question_describe(const struct question *question, struct buffer *out);
/* The line that asks for the answer. */
const char *question_prompt(const struct question *question);

void question_encode(const struct question *question, struct buffer *out);
bool question_decode(struct question *question, struct cursor *in) MUST_USE;
