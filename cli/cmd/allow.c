/* `picket allow KIND VALUE...`: stores a grant in the project's policy, and passes it on to the
 * sandboxes that are running. */
#include "policy/tools/allow.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/confirm.h"
#include "cli/live/policy_change.h"
#include "policy/tools/grant_value.h"

#define KINDS                                                                                      \
    "domain|request|package|read|write|command|local|env|socket|git-config|git|ssh|ssh-command"

struct allow_flags {
    struct policy_choice policy;
};

static const struct option_spec options[] = {
    {"settings", 's', OPTION_TEXT, offsetof(struct allow_flags, policy.settings), "FILE", HINT_FILE,
     "Edit this file instead of the project's policy"},
    {"template", 't', OPTION_TEXT, offsetof(struct allow_flags, policy.template_name), "NAME",
     HINT_TEMPLATE, "Make a new policy extend this template"},
};

static enum verdict_grant grant_named(const char *word)
{
    for (enum verdict_grant grant = GRANT_DOMAIN; grant <= GRANT_LAST; grant++)
        if (text_equal(word, verdict_grant_name(grant)))
            return grant;
    return GRANT_NONE;
}

static int conclude(const struct context *context, const struct allow_request *request,
                    struct allow_result *result)
{
    const struct policy_request *choice = &request->policy;
    struct buffer *out = &result->report;
    if (result->changed)
        text_add_line(out, result->created ? "Created " : "Updated ", result->path);
    if (choice->template_name && !choice->settings && result->changed)
        buffer_add_text(out, "To use it, run your command again without --template (-t).\n");
    const struct policy_change change = {result->path,    choice->template_name, request->grant,
                                         request->values, request->value_count,  result->changed};
    policy_change_announce(&change, context, out);
    return cli_print(out);
}

static int allow_main(const struct invocation *invocation)
{
    const struct policy_choice *choice = &((const struct allow_flags *)invocation->options)->policy;
    enum verdict_grant grant = grant_named(invocation->operands[0]);
    struct allow_result result = {0};
    struct context context;
    struct error error;
    if (grant == GRANT_NONE || invocation->operand_count < 2)
        return cli_error("write `%s allow " KINDS " VALUE`", invocation->program);
    /* `allow command git push` would allow all of git. */
    if ((grant == GRANT_COMMAND || grant == GRANT_SSH_COMMAND) && invocation->operand_count > 2)
        return cli_error("give one command, in quotes: `%s allow command 'git push'`",
                         invocation->program);
    AUTO_STRVEC struct strvec values = {0};
    for (size_t i = 1; i < invocation->operand_count; i++) {
        if (grant != GRANT_LOCAL)
            strvec_add(&values, invocation->operands[i]);
        else if (!grant_expand_ports(invocation->operands[i], &values, &error))
            return cli_fail(&error);
    }
    if (values.failed)
        return cli_error("out of memory");
    struct allow_request request = {{choice->settings, choice->template_name},
                                    grant,
                                    (const char *const *)values.items,
                                    values.count,
                                    confirm_on_terminal()};
    bool stored = context_init(&context, NULL, NULL, &error) &&
                  allow_store(&context, &request, &result, &error);
    int status = stored ? conclude(&context, &request, &result) : cli_fail(&error);
    buffer_free(&result.report);
    return status;
}

const struct subcommand cmd_allow = {
    .name = "allow",
    .operands = KINDS " VALUE...",
    .choices = KINDS,
    .hint = HINT_FILE,
    .summary = "Add a grant to the project's policy, and to its running sandboxes",
    SUBCOMMAND_OPTIONS(options, struct allow_flags),
    .run = allow_main,
};
