/* `picket learn`: runs a command with the network open and the workspace writable, and writes the
 * policy that it needed. */
#include "base/path.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/confirm.h"
#include "cli/learn/changes.h"
#include "cli/learn/host_recorder.h"
#include "cli/learn/learned_policy.h"
#include "cli/learn/output.h"
#include "cli/report/report.h"
#include "launcher/preflight.h"
#include "launcher/run.h"
#include "launcher/shell.h"
#include "policy/fs/fs_rules.h"
#include "policy/net/net_rules.h"
#include "policy/project.h"
#include "policy/sensitive.h"
#include "policy/suggest.h"
#include "policy/tools/draft_trust.h"
#include "policy/tools/grant_value.h"
#include "policy/trust/trust.h"
#include "policy/trust/trust_gate.h"
#include "policy/trust/untrusted.h"
#include <event2/event.h>
#include <signal.h>
#include <unistd.h>

struct learn_flags {
    struct policy_choice policy;
    const char *output, *script;
    struct strvec writable, local_ports;
    bool monitor;
};

#define AT(member) offsetof(struct learn_flags, member)

static const struct option_spec option_table[] = {
    {"output", 'o', OPTION_TEXT, AT(output), "FILE", HINT_FILE, "Write the policy to this file"},
    {NULL, 'c', OPTION_TEXT, AT(script), "STRING", HINT_NONE,
     "Run a shell command with bash, or sh if there is no bash"},
    POLICY_OPTIONS(struct learn_flags, policy),
    {"allow-write", 0, OPTION_LIST, AT(writable), "PATH", HINT_FILE,
     "Allow writing to this path too, and put that in the policy"},
    {"allow-local", 0, OPTION_LIST, AT(local_ports), "PORT", HINT_NONE,
     "Allow a port of the host's loopback, and put that in the policy"},
    {"monitor", 'm', OPTION_FLAG, AT(monitor), .help = "Print denials as they happen"},
};

struct learn_run {
    const struct invocation *invocation;
    const struct learn_flags *options;
    struct ruleset *ruleset;      /* the existing policy */
    struct ruleset *open_ruleset; /* the same, with the grants for learning */
    bool untrusted;               /* it is a project's, and runs without being trusted */
    struct learn_output output;
    struct draft_trust trust; /* of the output, with nothing learned yet */
    struct arena grant_texts;
    struct strvec arguments;
    struct event_base *base;
    struct report *report;
    struct host_recorder recorder;
    struct timespec began;
    struct run_result result;
};

static bool load_ruleset(struct learn_run *session, struct error *error)
{
    const struct learn_flags *options = session->options;
    struct policy_request request = {options->policy.settings, options->policy.template_name};
    struct context context;
    char own[PATH_MAX];
    if (!options->script && !session->invocation->operand_count)
        return fail(error, "no command specified; use `%s learn -- COMMAND`",
                    session->invocation->program);
    if (request.settings && request.template_name)
        return fail(error, "a learned policy extends one other; give --settings or --template");
    if (!context_init(&context, NULL, NULL, error))
        return false;
    if (!path_join(own, context.cwd, "fence.jsonc") || project_is_global(&context, own))
        return fail(error, "this would make all of %s writable; run it in a project's folder",
                    context.cwd);
    const struct trust_gate gate = {cli_sink(false), .confirm = confirm_on_terminal()};
    session->ruleset = trust_gate_load(&gate, &request, &context, error);
    return session->ruleset &&
           learn_output_choose(&session->output, session->ruleset, options->output, error);
}

static void add_grant(struct buffer *grants, const char *field, const char *value)
{
    struct policy_grant grant = {field, value, "picket learn"};
    buffer_add(grants, &grant, sizeof grant);
}

static bool load_open_ruleset(struct learn_run *session, struct error *error)
{
    const struct learn_flags *options = session->options;
    AUTO_BUFFER struct buffer grants = {0};
    AUTO_BUFFER struct buffer output = {0};
    suggest_spell_path(&session->ruleset->context, session->output.path, &output);
    buffer_add_text(&output, "{," BACKUP_SUFFIX "}");
    add_grant(&grants, "network.defaultAction", "ask");
    add_grant(&grants, "filesystem.allowWrite", ".");
    add_grant(&grants, "filesystem.denyWrite", buffer_text(&output));
    for (size_t i = 0; i < options->writable.count; i++)
        add_grant(&grants, "filesystem.allowWrite", options->writable.items[i]);
    for (size_t i = 0; i < options->local_ports.count; i++)
        grant_add_local_port(&grants, &session->grant_texts, session->ruleset->policy,
                             options->local_ports.items[i], "picket learn");
    if (grants.failed || output.failed)
        return fail_memory(error);
    struct policy_request request = {options->policy.settings, options->policy.template_name,
                                     (const void *)grants.data,
                                     grants.size / sizeof(struct policy_grant)};
    session->open_ruleset = cli_load_ruleset(&request, true, error);
    return session->open_ruleset &&
           (!session->untrusted ||
            untrusted_withhold(session->open_ruleset, &(struct sink){0}, error));
}

/* Whether a relative path in the learned policy is sure to start at the working directory. */
static bool paths_start_here(const struct learn_run *session)
{
    return text_equal(ruleset_path_start(session->ruleset), session->ruleset->context.cwd);
}

static void spell_path(const struct learn_run *session, const char *path, struct buffer *out)
{
    struct context context = session->ruleset->context;
    if (!paths_start_here(session))
        text_copy(context.cwd, sizeof context.cwd, "/");
    suggest_spell_path(&context, path, out);
}

/* Formats the policy: what `learned` has, and what the flags gave. */
static bool describe_policy(const struct learn_run *session, struct learned_policy learned,
                            struct buffer *out, struct error *error)
{
    AUTO_STRVEC struct strvec writes = {0};
    AUTO_STRVEC struct strvec ports = {0};
    AUTO_STRVEC struct strvec hosts = {0};
    AUTO_BUFFER struct buffer here = {0};
    AUTO_BUFFER struct buffer parents = {0};
    const struct learn_flags *options = session->options;
    bool off = net_listed_ports_are_off(&session->ruleset->policy->network);
    spell_path(session, session->ruleset->context.cwd, &here);
    for (size_t i = 0; i < options->writable.count; i++) {
        const char *path = options->writable.items[i];
        if (paths_start_here(session) || *path == '/' || path_after_tilde(path))
            strvec_add(&writes, path);
        else
            strvec_printf(&writes, "%s/%s", buffer_text(&here), path);
    }
    for (size_t i = 0; i < options->local_ports.count; i++)
        strvec_printf(off ? &hosts : &ports, "%s%s", off ? "localhost:" : "",
                      options->local_ports.items[i]);
    if (options->policy.template_name) {
        if (!grant_add_templates(&parents, options->policy.template_name, error))
            return false;
    } else if (session->output.extends[0]) {
        text_add_json(&parents, session->output.extends);
    }
    learned.extends = parents.size ? parents.data : NULL;
    learned.given_writes = &writes;
    learned.given_ports = &ports;
    learned.given_hosts = &hosts;
    learned_policy_describe(&learned, out);
    return !(writes.failed || ports.failed || hosts.failed || here.failed || parents.failed ||
             out->failed) ||
           fail_memory(error);
}

/* The network is about to be opened, so a warning that the user's denies are gone is not enough. */
static bool check_policy_in_use(struct learn_run *session, struct error *error)
{
    AUTO_DRAFT_TRUST struct draft_trust trust = {0};
    if (!trust_pending(session->ruleset, &trust.before, error))
        return false;
    session->untrusted = trust.before.notes.count > 0;
    return draft_trust_confirm(
        &trust, NULL,
        "to keep them, add \"extends\": \"@base\" to it; to drop them, run `picket trust`", error);
}

static bool review_output(struct learn_run *session, struct error *error)
{
    static const struct denial_counts no_denials;
    AUTO_BUFFER struct buffer text = {0};
    struct strvec none = {0};
    struct learned_policy blank = {"", .hosts = &none, .requests = &none, .written = &none,
                                   .denied = &no_denials};
    if (!describe_policy(session, blank, &text, error))
        return false;
    struct draft draft = {&session->ruleset->context, session->output.path, text.data};
    return draft_trust_review(&session->trust, draft, !session->untrusted, error) &&
           draft_trust_confirm(&session->trust, confirm_on_terminal(),
                               "to keep them, leave out -t and -s; to drop them, run this on a "
                               "terminal, or name another file with -o",
                               error);
}

static bool prepare_run(struct learn_run *session, struct error *error)
{
    struct report_options report = {.program = session->invocation->program,
                                    .monitor = session->options->monitor};
    if (!load_ruleset(session, error) || !check_policy_in_use(session, error) ||
        !load_open_ruleset(session, error) || !review_output(session, error) ||
        !shell_arguments(
            &session->ruleset->context, (struct shell_choice){0}, session->options->script,
            (const char *const *)session->invocation->operands, &session->arguments, error))
        return false;
    session->base = run_new_loop(error);
    if (session->base)
        session->report = report_open(session->base, session->open_ruleset, &report, error);
    return session->report && preflight_check(session->open_ruleset, session->options->script,
                                              (const char *const *)session->invocation->operands,
                                              STDIN_FILENO, report_sink(session->report), error);
}

static bool watch_run(struct learn_run *session, struct error *error)
{
    AUTO_BUFFER struct buffer notice = {0};
    struct run_options run = {.arguments = (const char *const *)session->arguments.items,
                              .job_control = true};
    buffer_add_text(&notice, "Learning: the command can reach any host, and write in ");
    suggest_show_path(&session->ruleset->context, session->ruleset->context.cwd, &notice);
    buffer_add_text(&notice, ". Denies still hold.\n");
    cli_print_stderr(&notice);
    host_recorder_init(&session->recorder, session->base, report_sink(session->report));
    session->began = changes_mark();
    return run_command(session->base, session->open_ruleset, &run, &session->recorder.sink,
                       &session->result, error);
}

/* Fails if the command failed after being denied a write outside the workspace or a local port.
 * Learning never grants those by itself, so the error gives the flags that do. It offers none
 * for credentials or what runs later, since the command chooses what it tries. */
static bool check_outside_denials(const struct learn_run *session, struct error *error)
{
    AUTO_BUFFER struct buffer flags = {0};
    const struct denial_counts *counts = report_denials(session->report);
    if (!session->result.status || session->result.signal)
        return true;
    for (const struct denial *denial = counts->items; denial < counts->items + counts->count;
         denial++) {
        if (denial->relevance != DENIAL_UNLISTED || !denial->value[0] ||
            (denial->grant != GRANT_WRITE && denial->grant != GRANT_LOCAL))
            continue;
        if (denial->grant == GRANT_WRITE &&
            sensitive_at(&session->ruleset->context, denial->identity, FS_WRITE, true))
            continue;
        buffer_printf(&flags, " --allow-%s ", verdict_grant_name(denial->grant));
        text_add_shell(&flags, denial->value);
    }
    return !flags.size ||
           fail(error,
                "the command failed, and was denied things outside the workspace, so "
                "no policy was written. To allow them, learn again with:\n %s",
                buffer_text(&flags));
}

static void find_written(const struct learn_run *session, struct strvec *out)
{
    AUTO_STRVEC struct strvec changed = {0};
    const struct ruleset *ruleset = session->ruleset;
    changes_find(ruleset->context.cwd, session->began, &changed);
    out->failed |= changed.failed;
    for (size_t i = 0; i < changed.count; i++) {
        AUTO_BUFFER struct buffer entry = {0};
        if (fs_judge(ruleset->filesystem, FS_WRITE, changed.items[i], NULL).outcome ==
            VERDICT_ALLOW)
            continue;
        spell_path(session, changed.items[i], &entry);
        out->failed |= entry.failed;
        strvec_add(out, buffer_text(&entry));
    }
}

static void announce_policy(const struct learn_run *session, size_t hosts, size_t paths,
                            const char *policy)
{
    AUTO_BUFFER struct buffer text = {0};
    draft_trust_record(&session->trust,
                       (struct draft){&session->ruleset->context, session->output.path, policy},
                       false, &text);
    buffer_add_text(&text, "Wrote ");
    text_add_printable(&text, session->output.path);
    buffer_printf(&text, ", which adds %zu host%s and %zu writable place%s. Read it: %s.\n", hosts,
                  hosts == 1 ? "" : "s", paths, paths == 1 ? "" : "s",
                  session->output.found_by_discovery ? "runs in this folder now use it"
                                                     : "to use it, name it with -s");
    cli_print_stderr(&text);
}

static bool write_learned_policy(struct learn_run *session, struct error *error)
{
    AUTO_STRVEC struct strvec written = {0};
    AUTO_STRVEC struct strvec hosts = {0};
    AUTO_BUFFER struct buffer text = {0};
    struct learned_policy learned = {
        .program = path_base(session->arguments.items[0]),
        .status = session->result.status,
        .hosts = &hosts,
        .requests = &session->recorder.requests,
        .written = &written,
        .denied = report_denials(session->report),
    };
    if (session->recorder.overflowed)
        cli_warn("only the first %d hosts or requests were allowed and recorded",
                 MAX_RECORDED_HOSTS);
    find_written(session, &written);
    host_recorder_list(&session->recorder, &hosts);
    if (written.failed || hosts.failed)
        return fail_memory(error);
    if (!describe_policy(session, learned, &text, error) ||
        !learn_output_write(&session->output, &text, error))
        return false;
    announce_policy(session, hosts.count, written.count + session->options->writable.count,
                    text.data);
    return true;
}

static void learn_run_free(struct learn_run *session)
{
    if (session->report)
        report_close(session->report, 0);
    host_recorder_free(&session->recorder);
    if (session->base)
        event_base_free(session->base);
    draft_trust_free(&session->trust);
    arena_free(&session->grant_texts);
    strvec_free(&session->arguments);
    ruleset_free(session->open_ruleset);
    ruleset_free(session->ruleset);
}

static int learn(const struct invocation *invocation)
{
    struct learn_run session = {invocation, invocation->options};
    struct error error;
    bool learned = prepare_run(&session, &error) && watch_run(&session, &error) &&
                   check_outside_denials(&session, &error) &&
                   write_learned_policy(&session, &error);
    if (!learned)
        cli_fail(&error);
    learn_run_free(&session);
    if (session.result.interrupted)
        (void)raise(SIGINT);
    return learned || session.result.status ? session.result.status : 1;
}

const struct subcommand cmd_learn = {
    .name = "learn",
    .operands = "[--] COMMAND [ARG...]",
    .hint = HINT_COMMAND,
    .summary = "Run a command with the network open, and write the policy that it needed",
    SUBCOMMAND_OPTIONS(option_table, struct learn_flags),
    .run = learn,
};
