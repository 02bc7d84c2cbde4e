/* Decides one tool call, for any agent. The caller owns a decision, and the rest outlives it. */
#pragma once

#include "cli/agents/call.h"
#include "cli/cli.h"
#include "policy/audit/audit_writer.h"

/* In rising order of weight. */
enum decision_kind {
    DECISION_PASS,
    DECISION_ASK,
    DECISION_DENY,
};

struct decision {
    enum decision_kind kind;
    struct buffer reason; /* for the model */
    struct buffer input;  /* empty, or the call's new input as JSON */
};

struct evaluation {
    const struct tool_call *call;
    struct policy_choice choice; /* the file's path is absolute */
    bool wrap;
    struct ruleset *ruleset;
    struct audit_writer audit_writer;
    struct decision *decision;
};

void decision_free(struct decision *decision);
/* False if there is no telling, which the caller must take for a denial. */
bool evaluate_call(const struct tool_call *call, struct policy_choice choice, bool wrap,
                   struct decision *decision, struct error *error) MUST_USE;

/* The rest is for the files that judge each use of a tool. They too return false for an error, not
 * for a denial. */
bool evaluate_ask(struct evaluation *evaluation, enum verdict_kind kind, const char *subject,
                  const char *cwd, struct error *error) MUST_USE;
/* Keeps the first of the weightiest. */
void evaluate_rule(struct evaluation *evaluation, enum decision_kind kind, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* A path from the agent made absolute, with links and `..` left in. */
bool evaluate_locate(const struct evaluation *evaluation, const char *path, char out[PATH_MAX],
                     struct error *error) MUST_USE;
bool evaluate_path(struct evaluation *evaluation, enum verdict_kind kind, const char *path,
                   struct error *error) MUST_USE;

typedef bool evaluate_use(struct evaluation *evaluation, const struct agent_tool *tool,
                          const char *subject, struct error *error);
evaluate_use evaluate_shell, evaluate_patch, evaluate_search, evaluate_list;
