/* `picket config plan`: what a run would enforce, for a person to check. It changes nothing. */
#include "base/text.h"
#include "cli/cli.h"
#include "cli/grant_flags.h"
#include "launcher/environment.h"
#include "launcher/features.h"
#include "launcher/sandbox.h"
#include "launcher/seatbelt/profile.h"
#include "policy/core/field.h"
#include "policy/fs/fs_rules.h"
#include "policy/net/net_rules.h"
#include "policy/net/proxy_url.h"
#include "policy/packages/package_rules.h"
#include <string.h>

struct config_plan_flags {
    struct policy_choice policy;
    struct grant_flags grants;
    const char *platform;
};

static const struct option_spec option_table[] = {
    POLICY_OPTIONS(struct config_plan_flags, policy),
    GRANT_OPTIONS(struct config_plan_flags, grants),
    {"platform", 0, OPTION_TEXT, offsetof(struct config_plan_flags, platform), "linux|macos",
     HINT_NONE, "With macos, print the Seatbelt profile"},
};

static void add_line(struct buffer *out, const char *label, const char *text)
{
    buffer_printf(out, "  %s", label);
    text_add_line(out, "", text);
}

static void on_note(void *context, enum note_level level, const char *text)
{
    if (level == NOTE_WARNING)
        add_line(context, "", text);
}

static void describe_sources(const struct ruleset *ruleset, struct buffer *out)
{
    const struct policy *policy = ruleset->policy;
    buffer_add_text(out, "Policy\n");
    for (size_t i = 0; i < policy->source_count; i++)
        add_line(out,
                 policy->sources[i].kind == SOURCE_TEMPLATE     ? "template "
                 : policy_source_is_always(&policy->sources[i]) ? "\"always\" of "
                                                                : "file ",
                 policy->sources[i].name);
    if (!policy->source_count)
        add_line(out, "", "none was found: no network and no writes");
    add_line(out, "working directory: ", ruleset->context.cwd);
    if (!text_equal(ruleset->filesystem->project, ruleset->context.cwd))
        add_line(out, "project's root: ", ruleset->filesystem->project);
    if (!text_equal(ruleset_path_start(ruleset), ruleset->context.cwd))
        add_line(out, "", "relative paths start at the project's root");
}

/* The entries of a section's lists: the denies, then the grants. */
static void describe_lists(const struct policy *policy, const char *name, enum field_scope scope,
                           struct buffer *out)
{
    const struct field *section = field_find(name);
    char label[64];
    struct rule entry;
    for (int denies = 1; denies >= 0; denies--) {
        for (const struct field *field = NULL; (field = field_next(section, field));) {
            if (!field->label || field->scope != scope ||
                (field->managed == MANAGED_DENIES) != denies)
                continue;
            text_format(label, sizeof label, "%s: ", field->label);
            for (size_t i = 0; field_entry(field, policy, i, &entry); i++)
                add_line(out, label, entry.text);
        }
    }
}

static void describe_proxy(const char *label, const struct rule *url, struct buffer *out)
{
    AUTO_BUFFER struct buffer shown = {0};
    if (!proxy_url_is_set(url->text))
        return;
    proxy_url_redact(url->text, &shown);
    add_line(out, label, buffer_text(&shown));
}

static void describe_hosts(const struct policy *policy, struct buffer *out)
{
    const struct policy_network *network = &policy->network;
    describe_lists(policy, "network", SCOPE_ANY, out);
    add_line(out, "any other host: ",
             network->default_action.text ? network->default_action.text : "deny");
    add_line(out, "TLS server names: ", network->sni.text ? network->sni.text : "enforce");
    describe_proxy("upstream proxy: ", &network->upstream_proxy, out);
    describe_proxy("parent proxy: ", &network->parent_proxy, out);
}

/* Takes the lines over. */
static void add_section(struct buffer *out, const char *title, struct buffer *lines)
{
    buffer_printf(out, "\n%s\n", title);
    for (const char *at = buffer_text(lines); *at; at += *at == '\n') {
        int length = (int)strcspn(at, "\n");
        buffer_printf(out, "  %.*s\n", length, at);
        at += length;
    }
    out->failed |= lines->failed;
    buffer_free(lines);
}

static bool describe_sandbox(const struct ruleset *ruleset, const struct sink *sink,
                             struct buffer *out, struct error *error)
{
    struct sandbox_description parts = {0};
    bool described = sandbox_describe(ruleset, sink, &parts, error);
    add_section(out, "Network", &parts.network);
    describe_hosts(ruleset->policy, out);
    add_section(out, "Filesystem", &parts.filesystem);
    add_section(out, "Limits", &parts.limits);
    return described;
}

static void describe_commands(const struct policy *policy, struct buffer *out)
{
    const struct policy_command *command = &policy->command;
    const struct policy_ssh *ssh = &policy->ssh;
    buffer_add_text(out, "\nCommands\n");
    add_line(out, "built-in denies: ",
             !command->use_defaults.set || command->use_defaults.on ? "on" : "off");
    add_line(out, "rules bind: ",
             text_equal(command->runtime_exec_policy.text, "path") ? "the command as given"
                                                                   : "every descendant");
    describe_lists(policy, "command", SCOPE_ANY, out);
    if (!ssh->allowed_hosts.count && !ssh->denied_hosts.count)
        return;
    describe_lists(policy, "ssh", SCOPE_ANY, out);
    if (ssh->inherit_deny.on)
        add_line(out, "deny over SSH: ", "what is denied here");
    describe_lists(policy, "ssh", SCOPE_REMOTE_COMMAND, out);
    if (ssh->allow_all_commands.on)
        add_line(out, "allow over SSH: ", "any other command");
}

static void describe_packages(const struct ruleset *ruleset, struct buffer *out)
{
    const struct policy_packages *packages = &ruleset->policy->packages;
    if (!net_rules_packages(ruleset->network)->field)
        return;
    buffer_add_text(out, "\nPackages\n");
    add_line(out, "registries: ", packages->read_only.on ? "read-only" : "writable");
    add_line(out, "minimum age: ", packages->minimum_age.text ? packages->minimum_age.text : "0");
    add_line(out, "malware list: ", packages->block_malware.on ? "on" : "off");
    add_line(out, "caches: ", packages->private_caches.on ? "private" : "the user's own");
    describe_lists(ruleset->policy, "packages", SCOPE_ANY, out);
}

static void describe_terminal(const struct policy *policy, struct buffer *out)
{
    buffer_add_text(out, "\nTerminal\n");
    if (!policy->force_new_session.on)
        add_line(out, "", "shared with the caller; typing into it is refused");
    else if (policy->allow_pty.on)
        add_line(out, "", "a new session, with a pseudo-terminal that picket relays");
    else
        add_line(out, "", "a new session, with no controlling terminal");
}

static bool describe_environment(const struct ruleset *ruleset, struct buffer *out,
                                 struct error *error)
{
    struct environment environment = {0};
    bool built = environment_build(ruleset, &environment, error);
    buffer_add_text(out, "\nEnvironment\n");
    environment_describe(&environment, out);
    environment_free(&environment);
    return built;
}

/* All that a run on this host would enforce, in sections for a person. */
static bool plan_print(const struct ruleset *ruleset, struct buffer *out, struct error *error)
{
    AUTO_BUFFER struct buffer warnings = {0};
    const struct sink sink = {.note = on_note, .context = &warnings};
    describe_sources(ruleset, out);
    if (!describe_sandbox(ruleset, &sink, out, error) || !describe_environment(ruleset, out, error))
        return false;
    describe_packages(ruleset, out);
    describe_commands(ruleset->policy, out);
    describe_terminal(ruleset->policy, out);
    if (warnings.size)
        buffer_printf(out, "\nWarnings\n%s", warnings.data);
    return (!out->failed && !warnings.failed) || fail_memory(error);
}

static int config_plan(const struct invocation *invocation)
{
    const struct config_plan_flags *options = invocation->options;
    AUTO_FLAGGED_REQUEST struct flagged_request flagged = {
        .request = {options->policy.settings, options->policy.template_name}};
    AUTO_BUFFER struct buffer out = {0};
    struct error error;
    bool profile = text_equal(options->platform, "macos");
    if (options->platform && !profile && !text_equal(options->platform, features_platform))
        return cli_error("a plan for Linux depends on its kernel, so it can be made only there");
    if (!grant_flags_apply(&options->grants, &flagged, &error))
        return cli_fail(&error);
    struct ruleset *ruleset = ruleset_load(&flagged.request, &flagged.context, &error);
    if (!ruleset)
        return cli_fail(&error);
    sink_warn_each(cli_sink(false), &ruleset->policy->warnings);
    bool described = grant_flags_verify(&options->grants, ruleset, &error) &&
                     (profile ? seatbelt_preview : plan_print)(ruleset, &out, &error);
    ruleset_free(ruleset);
    return described ? cli_print(&out) : cli_fail(&error);
}

const struct subcommand cmd_config_plan = {
    .name = "config plan",
    .summary = "Print what a run would enforce",
    SUBCOMMAND_OPTIONS(option_table, struct config_plan_flags),
    .run = config_plan,
};
