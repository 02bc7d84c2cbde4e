/* The calls that wait for the user's answer under --ask, and what the user has agreed to.
 *
 * A call that is put to the user holds no thread, lock or descriptor: its handler returns, and only
 * the notification is kept. When the answer comes, the init's main thread handles the call again
 * from the start. A yes is a consent to the subject that was shown, and the second handling goes
 * through only if it arrives at that same subject. So a path, a symlink or an argument that changes
 * meanwhile leads to a new question, never to a different act (TOCTOU).
 *
 * Consents are short-lived. The host remembers an answer for the whole run, and gives it again when
 * it is asked again. Safe to use from any thread, except where noted. */
#pragma once

#include "launcher/init/broker/seccomp_notify.h"
#include "policy/core/record.h"

enum consent_kind {
    CONSENT_CALL,       /* this one call: an exec, or a key of git's config */
    CONSENT_FILE,       /* one save of a file, by the caller's process */
    CONSENT_TEMPORARY,  /* the temporary file of such a save */
    CONSENT_FOLDER,     /* removing a folder, or changing its attributes */
    CONSENT_NEW_FOLDER, /* making a folder, and writing what the same rule denies in it */
};

struct consent {
    enum consent_kind kind;
    const char *subject;
    const char *pattern; /* of the deny that it sets aside, or NULL; belongs to the rules */
};

/* What a call does with a consent to a file. */
enum consent_use {
    CONSENT_TO_PREPARE, /* removes the file, or moves it away */
    CONSENT_TO_FILL,    /* gives it new contents, which ends the save */
    CONSENT_TO_ADJUST,  /* changes its attributes, which may follow the end */
};

struct questions;

/* Gives the broker its `questions`, unless calls can't wait on this kernel. They last as long as
 * the init. `channel` leads to the host. */
bool questions_start(struct broker *broker, int channel, struct error *error) MUST_USE;

/* Whether the user has agreed to this. A consent to fill a file is used up. */
bool questions_use_consent(const struct notification *call, const struct consent *wanted,
                           enum consent_use use);
/* Adds a consent that follows from another. */
void questions_add_consent(const struct notification *call, const struct consent *consent);
/* Puts a denial to the user. Returns true if the call now waits, and its handler must return
 * NOTIFY_ANSWERED. Returns false if the denial stands. */
bool questions_ask(const struct notification *call, const struct record *denial,
                   const struct consent *wanted) MUST_USE;
/* Both of these, for a CONSENT_CALL to `subject`. Returns 0 if the user has agreed,
 * NOTIFY_ANSWERED if the call now waits, or else EACCES. */
int questions_ask_for_call(const struct notification *call, const struct record *denial,
                           const char *subject) MUST_USE;

/* These two are for the main thread, and accept NULL. */
void questions_answer(struct questions *questions, uint32_t number, bool allowed);
/* Withdraws the questions of callers that have died, or that a signal should interrupt. Returns the
 * milliseconds until the next call, or -1 if nothing waits. */
int questions_tick(struct questions *questions);
