#include "policy/exec/command_compiled.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/exec/command_options.h"
#include "policy/exec/shell/wrappers.h"
#include "policy/exec/ssh/ssh_check.h"
#include <string.h>

/* Shell builtins run no program, so a deny of `*` doesn't apply to them. */
#define SHELL_BUILTINS                                                                             \
    ": [ alias break builtin cd command continue declare echo eval exec exit export false "        \
    "getopts hash local popd printf pushd pwd read readonly return set shift shopt test trap "     \
    "true type typeset ulimit umask unalias unset wait"

/* The rest of bash's builtins. A deny of one can only be applied before the start. */
#define OTHER_BUILTINS                                                                             \
    ". bg bind caller compgen complete compopt dirs disown enable fc fg help history jobs kill "   \
    "let logout mapfile readarray source suspend time times"

struct command_check {
    const struct command_context *context;
    struct shell_script *script;
    const struct command_exec *exec; /* NULL when checking before the command starts */
    struct command_finding *finding;
};

/* Some programs run git as an internal step of their own work. Refusing such a step would leave the
 * work half done, and a rule against `git reset` is not meant to stop `git stash` or `uv sync`. */
enum command_step {
    STEP_NONE,
    STEP_OF_GIT,
    STEP_OF_TOOL, /* another tool, working in its own clone or after saving the changes */
};

static const struct {
    const char *programs;
    const char *commands; /* NULL for all */
    const char *steps;
} callers[] = {
    {"git", "stash", "reset clean checkout"},
    {"git", "pull", "fetch merge rebase"},
    {"git", "worktree", "branch checkout reset"},
    {"git", "bisect bisect--helper", "checkout reset"},
    {"git", "cherry-pick revert", "commit reset"},
    {"git", "merge", "reset stash"},
    {"git", "rebase", "checkout commit merge reset stash"},
    {"git", "submodule--helper", "checkout clone fetch merge rebase"},
    {"uv pip# bundle bundler", NULL, "reset"},
    {"pre-commit pre_commit", NULL, "checkout"},
    {"lint-staged lint-staged.js", NULL, "checkout reset"},
};

/* Whether the caller's arguments name the git command, as in `git submodule foreach git merge` or
 * `uv run git reset`. Then the user asked for it, and it is not an internal step. */
static bool spells_out(const struct shell_command *caller, const char *step)
{
    bool after_git = false;
    for (size_t i = 1; i < caller->count; i++) {
        if (after_git && text_equal(caller->words[i].text, step))
            return true;
        after_git |= text_equal(path_base(caller->words[i].text), "git");
    }
    return false;
}

static bool takes_step(const struct command_view *caller, const char *step)
{
    const char *command = view_subcommand(caller);
    /* `bundle exec` loads the user's program into its own process. */
    if (word_listed("exec exe ex e", command))
        return false;
    for (size_t i = 0; i < COUNT_OF(callers); i++)
        if (word_listed(callers[i].programs, caller->name) && word_listed(callers[i].steps, step) &&
            (!callers[i].commands || word_listed(callers[i].commands, command)))
            return true;
    return false;
}

/* `caller` is the program that runs the command, and its arguments; it may be NULL. */
static enum command_step command_step_of(const char *const *caller, const struct command_view *view)
{
    AUTO_SHELL_SCRIPT struct shell_script script = {0};
    struct command_views views;
    if (!caller || !text_equal(view->name, "git"))
        return STEP_NONE;
    const char *step = view_subcommand(view);
    shell_script_add_words(&script, caller);
    if (!script.count || spells_out(script.commands, step))
        return STEP_NONE;
    views_of_command(&views, &script.arena, script.commands);
    for (size_t i = 0; i < views.count; i++)
        if (takes_step(&views.items[i], step))
            return !i && text_equal(views.items[i].name, "git") ? STEP_OF_GIT : STEP_OF_TOOL;
    return STEP_NONE;
}

/* Whether the command is an internal step of its caller. Only git's own steps are exempt from a
 * managed deny. */
static bool is_internal_step(const struct command_check *check, const struct command_view *view,
                             bool managed)
{
    enum command_step step = command_step_of(check->exec ? check->exec->caller : NULL, view);
    return step == STEP_OF_GIT || (step == STEP_OF_TOOL && !managed);
}

static bool is_built_in(const struct command_pattern *deny)
{
    return text_equal(deny->field, DEFAULTS_FIELD) || origin_is_template(&deny->rule.origin);
}

/* Whether the deny matches the allow's own words, so that the allow is an exception to it. */
static bool is_exception_to(const struct command_pattern *allow, const struct command_pattern *deny,
                            struct arena *arena)
{
    const struct pattern_stage *stage = allow->stages;
    struct shell_word *words = arena_alloc(arena, stage->count, sizeof *words);
    if (!words)
        return false;
    for (size_t i = 0; i < stage->count; i++)
        words[i] = (struct shell_word){stage->words[i].text};
    return stage_match(deny->stages, &(struct command_view){words->text, words, stage->count},
                       MATCH_DENY);
}

/* Whether an allow lifts `deny` for this command. `--allow-command 'git push origin'` is not meant
 * to lift a policy file's narrower deny of `git push origin main`. */
static bool is_allowed(const struct command_check *check, const struct command_pattern *deny,
                       const struct command_view *view)
{
    const struct pattern_list *allows = &check->context->commands->allow;
    if (check->context->user_agrees &&
        (check->exec || !(word_listed(SHELL_BUILTINS, view->words->text) ||
                          word_listed(OTHER_BUILTINS, view->words->text))))
        return true;
    for (size_t i = 0; i < allows->count; i++) {
        const struct command_pattern *allow = &allows->items[i];
        if (allow->everything)
            return true;
        if (allow->stage_count != 1 || !stage_match(allow->stages, view, MATCH_ALLOW))
            continue;
        if (!origin_is_flag(&allow->rule.origin) || is_built_in(deny) ||
            is_exception_to(allow, deny, &check->script->arena))
            return true;
    }
    return false;
}

/* The defaults and the templates' denies spare some harmless uses. A user's own deny does not. */
static bool is_spared(const struct command_check *check, const struct command_pattern *deny,
                      const struct command_view *view)
{
    if (text_equal(deny->field, DEFAULTS_FIELD))
        return check->exec && text_equal(deny->rule.text, DEFAULT_DD) &&
               !options_dd_writes_disk(view, check->context->cwd);
    bool judged_later = check->context->commands->spares_git_push && !check->context->unsandboxed &&
                        text_equal(deny->rule.text, "git push");
    return origin_is_template(&deny->rule.origin) && !deny->rule.origin.managed &&
           (judged_later || options_make_harmless(deny->stages, view));
}

/* Fills in a denial. The suggested grant is the command itself, unless a rule with that text would
 * not match the command. */
static bool deny_command(const struct command_check *check, const struct command_pattern *pattern,
                         const struct command_view *view)
{
    struct command_finding *finding = check->finding;
    bool whole = view_format(view, finding->subject) && !strchr(finding->subject, '\n');
    for (size_t i = 0; i < view->count; i++)
        whole &= !view->words[i].unknown;
    const char *instead = pattern->everything ? view->name : pattern->rule.text;
    text_copy(finding->value, sizeof finding->value, whole ? finding->subject : instead);
    return finding_deny(finding, pattern, GRANT_COMMAND);
}

/* If python3 is a symlink to python3.12, an allow of `python3 x` lifts a deny of `python*` under
 * both names. */
static bool is_lifted(const struct command_check *check, const struct command_pattern *pattern,
                      const struct command_views *views, const struct command_view *view)
{
    const struct command_view *called = views->items;
    return is_allowed(check, pattern, view) ||
           (view->words == called->words && stage_match(pattern->stages, called, MATCH_DENY) &&
            is_allowed(check, pattern, called));
}

static bool check_denies(const struct command_check *check, const struct command_views *views,
                         const struct command_view *view)
{
    const struct command_rules *rules = check->context->commands;
    for (struct pattern_list rest = rules->deny; rest.count;) {
        const struct command_pattern *pattern = patterns_find(&rest, view, MATCH_DENY);
        if (!pattern)
            break;
        bool managed = pattern->rule.origin.managed;
        if ((managed || !is_lifted(check, pattern, views, view)) &&
            !is_spared(check, pattern, view) && !is_internal_step(check, view, managed))
            return deny_command(check, pattern, view);
        rest.count -= (size_t)(pattern + 1 - rest.items);
        rest.items += pattern + 1 - rest.items;
    }
    return true;
}

/* Whether a command passes a deny of `*` without an allow. `sh -c` does, since the commands in its
 * string are checked one by one. Before the start, a name may also be a shell function, or not be
 * known yet. */
static bool needs_no_allow(const struct command_check *check, const struct command_view *view)
{
    struct run_target target = wrapper_target(view->name, view->words, view->count);
    if (target.kind == RUNS_STRING && target.flags & WRAPPER_SHELL)
        return true;
    if (check->exec)
        return is_internal_step(check, view, true);
    return word_listed(SHELL_BUILTINS, view->words->text) ||
           (!check->context->final &&
            (view->words->unknown || check->script->traits & SHELL_OBSCURE));
}

static bool check_everything(const struct command_check *check, const struct command_views *views)
{
    const struct command_rules *rules = check->context->commands;
    const struct command_pattern *everything = patterns_everything(&rules->deny);
    for (size_t i = 0; everything && i < views->count; i++) {
        const struct command_view *view = &views->items[i];
        if (view->vouches &&
            ((!everything->rule.origin.managed && is_allowed(check, everything, view)) ||
             (!view->offset && needs_no_allow(check, view))))
            return true;
    }
    return !everything || deny_command(check, everything, views->items);
}

static bool deny_too_large(struct command_finding *finding)
{
    return finding_refuse(finding, "command.deny",
                          "it is too long or too deeply nested to be checked",
                          "put the commands in a file, and run that");
}

static bool check_views(const struct command_check *check, const struct command_views *views,
                        bool fed)
{
    struct command_context context = *check->context;
    if (views->failed)
        return deny_too_large(check->finding);
    for (size_t i = 0; i < views->count; i++)
        if (!check_denies(check, views, &views->items[i]))
            return false;
    if (!check_everything(check, views))
        return false;
    if (fed)
        context.input = INPUT_OTHER;
    for (size_t i = 0; ssh_rules_in_force(context.ssh) && i < views->count; i++) {
        if (!ssh_check_view(&context, &views->items[i], check->exec != NULL, check->finding)) {
            view_format(&views->items[i], check->finding->subject);
            return false;
        }
    }
    return true;
}

/* Only an identical entry in command.allow lifts the deny of a pipeline. */
static bool check_pipelines(const struct command_check *check, const char *text)
{
    const struct command_rules *rules = check->context->commands;
    struct command_finding *finding = check->finding;
    for (size_t i = 0; i < rules->deny.count; i++) {
        const struct command_pattern *pattern = &rules->deny.items[i];
        bool lifted = false;
        if (pattern_find_in_script(pattern, check->script, text) == SHELL_NO_PARENT)
            continue;
        for (size_t j = 0; !pattern->rule.origin.managed && j < rules->allow.count; j++)
            lifted |= text_equal(rules->allow.items[j].rule.text, pattern->rule.text);
        if (lifted)
            continue;
        const struct shell_command *first = check->script->commands;
        if (text)
            text_copy(finding->subject, sizeof finding->subject, text);
        else
            view_format(
                &(struct command_view){path_base(first->words->text), first->words, first->count},
                finding->subject);
        text_copy(finding->value, sizeof finding->value, pattern->rule.text);
        return finding_deny(finding, pattern, GRANT_COMMAND);
    }
    return true;
}

/* Resets the finding to "allowed". Returns whether there is any rule that could deny. */
static bool begin_check(const struct command_context *context, struct command_finding *finding)
{
    finding->verdict = (struct verdict){.outcome = VERDICT_ALLOW, .kind = KIND_COMMAND};
    finding->subject[0] = finding->value[0] = finding->host[0] = finding->remote[0] = '\0';
    return command_rules_deny_any(context->commands) || ssh_rules_in_force(context->ssh);
}

static bool check_script(const struct command_check *check, const char *text)
{
    struct shell_script *script = check->script;
    struct command_views views;
    shell_script_unwrap(script);
    if (script->traits & SHELL_TOO_LARGE)
        return deny_too_large(check->finding);
    for (size_t i = 0; i < script->count; i++) {
        views_of_command(&views, &script->arena, &script->commands[i]);
        if (!check_views(check, &views, script->commands[i].fed))
            return false;
    }
    return check_pipelines(check, text);
}

bool command_check_script(const struct command_context *context, const char *text,
                          struct command_finding *finding)
{
    AUTO_SHELL_SCRIPT struct shell_script script = {0};
    if (!begin_check(context, finding))
        return true;
    shell_script_read(&script, text);
    return check_script(&(struct command_check){context, &script, NULL, finding}, text);
}

bool command_check_words(const struct command_context *context, const char *const *arguments,
                         struct command_finding *finding)
{
    AUTO_SHELL_SCRIPT struct shell_script script = {0};
    if (!begin_check(context, finding))
        return true;
    shell_script_add_words(&script, arguments);
    return check_script(&(struct command_check){context, &script, NULL, finding}, NULL);
}

bool command_check_exec(const struct command_context *context, const struct command_exec *exec,
                        struct command_finding *finding)
{
    AUTO_SHELL_SCRIPT struct shell_script script = {0};
    struct command_views views;
    if (!begin_check(context, finding))
        return true;
    shell_script_add_words(&script,
                           exec->arguments[0] ? exec->arguments : (const char *const[]){"", NULL});
    if (!script.count)
        return deny_too_large(finding);
    views_of_exec(&views, &script.arena, script.commands, exec);
    return check_views(&(struct command_check){context, &script, exec, finding}, &views, false);
}

static void explain_ssh(const struct command_finding *finding, struct buffer *out)
{
    const struct verdict *verdict = &finding->verdict;
    buffer_add_text(out, *finding->remote ? "SSH command blocked: " : "SSH blocked: ");
    if (verdict->pattern)
        buffer_printf(out, "%s matches %s \"%s\"",
                      text_ends(verdict->rule, "Hosts") ? "host" : "command",
                      text_starts(verdict->rule, "ssh.") ? verdict->rule + 4 : verdict->rule,
                      verdict->pattern);
    else
        buffer_add_text(out, verdict->reason);
    buffer_printf(out, " (host: %s%s%s)", finding->host, *finding->remote ? ", command: " : "",
                  finding->remote);
}

void command_explain(const struct command_finding *finding, struct buffer *out)
{
    const struct verdict *verdict = &finding->verdict;
    if (*finding->host)
        explain_ssh(finding, out);
    else if (!verdict->pattern)
        buffer_printf(out, "command blocked by sandbox command policy: %s", verdict->reason);
    else
        buffer_printf(out, "command blocked by %ssandbox command policy: \"%s\" matches \"%s\"",
                      text_equal(verdict->rule, DEFAULTS_FIELD) ? "default " : "", finding->subject,
                      verdict->pattern);
}
