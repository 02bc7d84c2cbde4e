/* Decides one tool call, for any agent. The caller owns a ruling, and the rest outlives it. */
#pragma once

#include "cli/agents/call.h"
#include "cli/cli.h"
#include "policy/audit/auditor.h"

/* In rising order of weight. */
enum ruling_kind {
    RULING_PASS,
    RULING_ASK,
    RULING_DENY,
};

struct ruling {
    enum ruling_kind kind;
    struct buffer reason; /* for the model */
    struct buffer input;  /* empty, or the call's new input as JSON */
};

struct judge {
    const struct tool_call *call;
    struct policy_choice choice; /* the file's path is absolute */
    bool wrap;
    struct ruleset *ruleset;
    struct auditor auditor;
    struct ruling *ruling;
};

void ruling_free(struct ruling *ruling);
/* False if there is no telling, which the caller must take for a denial. */
bool judge_call(const struct tool_call *call, struct policy_choice choice, bool wrap,
                struct ruling *ruling, struct error *error) MUST_USE;

/* The rest is for the files that judge each use of a tool. They too return false for an error, not
 * for a denial. */
bool judge_ask(struct judge *judge, enum verdict_kind kind, const char *subject, const char *cwd,
               struct error *error) MUST_USE;
/* Keeps the first of the weightiest. */
void judge_rule(struct judge *judge, enum ruling_kind kind, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* A path from the agent made absolute, with links and `..` left in. */
bool judge_locate(const struct judge *judge, const char *path, char out[PATH_MAX],
                  struct error *error) MUST_USE;
bool judge_path(struct judge *judge, enum verdict_kind kind, const char *path, struct error *error)
    MUST_USE;

typedef bool judge_use(struct judge *judge, const struct tool *tool, const char *subject,
                       struct error *error);
judge_use judge_shell, judge_patch, judge_search, judge_list;
