/* Private to evaluate.c and its parts: the state of one tool call's evaluation. Every evaluate_
 * function adds its verdict to the decision. It returns false for an error, and true for a denial.
 */
#pragma once

#include "cli/agents/evaluate.h"
#include "policy/audit/audit_writer.h"

struct evaluation {
    const struct tool_call *call;
    struct policy_choice choice; /* the file's path is absolute */
    bool wrap;
    struct ruleset *ruleset;
    struct audit_writer audit_writer;
    struct decision *decision;
};

/* Asks the ruleset about one subject. */
bool evaluate_query(struct evaluation *evaluation, enum verdict_kind kind, const char *subject,
                    const char *cwd, struct error *error) MUST_USE;
/* Makes a path from the agent absolute. Symlinks and `..` stay in it. */
bool evaluation_absolute_path(const struct evaluation *evaluation, const char *path,
                              char out[PATH_MAX], struct error *error) MUST_USE;
/* Some agents resolve `symlink/..` lexically and some leave it to the kernel, so both are
 * checked. */
bool evaluate_path(struct evaluation *evaluation, enum verdict_kind kind, const char *path,
                   struct error *error) MUST_USE;

/* Evaluates one subject of a tool. There is one such function for each use. */
typedef bool evaluate_use(struct evaluation *evaluation, const struct agent_tool *tool,
                          const char *subject, struct error *error);
evaluate_use evaluate_prompt, evaluate_patch;               /* in evaluate_text.c */
evaluate_use evaluate_search, evaluate_glob, evaluate_list; /* in evaluate_search.c */
evaluate_use evaluate_shell;                                /* in evaluate_shell.c */
