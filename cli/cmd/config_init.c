/* `picket config init`: a first policy, for the user or for a project. */
#include "base/path.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/policy_output.h"
#include "policy/load/discover.h"
#include "policy/project.h"
#include "policy/tools/scaffold.h"
#include "policy/trust/trust.h"

struct config_init_flags {
    const char *template_name, *output;
    bool minimal, scaffold, project, print, yes;
};

#define AT(member) offsetof(struct config_init_flags, member)

static const struct option_spec option_table[] = {
    {"template", 't', OPTION_TEXT, AT(template_name), "NAME", HINT_TEMPLATE,
     "Extend this instead of code, or with --project instead of @base"},
    {"minimal", 0, OPTION_FLAG, AT(minimal),
     .help = "Extend nothing, and put nothing under always"},
    {"scaffold", 0, OPTION_FLAG, AT(scaffold), .help = "Add empty lists to fill in"},
    {"project", 0, OPTION_FLAG, AT(project),
     .help = "Write this project's policy, for the toolchains found in it"},
    {"print", 0, OPTION_FLAG, AT(print), .help = "Print it and write nothing"},
    {"output", 'o', OPTION_TEXT, AT(output), "FILE", HINT_FILE, "Write it to this file"},
    {"force", 'y', OPTION_FLAG, AT(yes), .help = "Overwrite a file without asking"},
};

static const char *parent(const struct config_init_flags *options)
{
    if (options->minimal || options->template_name)
        return options->template_name;
    return options->project ? "@base" : "code";
}

/* Records the new policy as trusted. The user has just asked for it, so no later run need ask. */
static void accept_new_policy(const struct context *context, const char *path,
                              const struct buffer *text)
{
    struct error error;
    struct ruleset *ruleset =
        ruleset_load(&(struct policy_request){path, .draft = text->data}, context, &error);
    if (!ruleset || !trust_accept_if_risky(ruleset, &error))
        cli_warn("the policy is not recorded as trusted: %s", error.text);
    ruleset_free(ruleset);
}

static int init_project(const struct config_init_flags *options, const struct context *context)
{
    AUTO_BUFFER struct buffer text = {0};
    char folder[PATH_MAX], path[PATH_MAX];
    struct error error;
    if (!project_folder(context, folder, &error) && !options->print && !options->output)
        return cli_fail(&error);
    scaffold_project(context, folder, parent(options), &text);
    if (options->print)
        return policy_output_print(context, &text);
    if (!discover_in(folder, path) && !path_join(path, folder, POLICY_NAME))
        return cli_error("the path of the project is too long");
    if (!options->output && !project_check_link(path, &error))
        return cli_fail(&error);
    int status =
        policy_output_save(context, options->output ? options->output : path, &text, options->yes);
    if (!status && !options->output)
        accept_new_policy(context, path, &text);
    return status;
}

/* `always` counts only in the user's own policy, which --output may or may not name. */
static bool is_for_user(const struct config_init_flags *options, const struct context *context)
{
    char output[PATH_MAX], own[PATH_MAX];
    struct error ignored;
    if (!options->output)
        return true;
    if (!context_expand(context, options->output, output, &ignored) ||
        !policy_output_user_path(context, own, &ignored))
        return false;
    path_clean(output);
    return text_equal(output, own);
}

static int init_user(const struct config_init_flags *options, const struct context *context)
{
    AUTO_BUFFER struct buffer text = {0};
    char path[PATH_MAX];
    struct error error;
    struct scaffold_choice choice = {
        .extends = parent(options),
        .always = !options->minimal && is_for_user(options, context),
        .empty_lists = options->scaffold,
    };
    scaffold_user(context, &choice, &text);
    if (options->print)
        return policy_output_print(context, &text);
    if (!options->output && !policy_output_user_path(context, path, &error))
        return cli_fail(&error);
    return policy_output_save(context, options->output ? options->output : path, &text,
                              options->yes);
}

static int config_init_main(const struct invocation *invocation)
{
    const struct config_init_flags *options = invocation->options;
    struct context context;
    struct error error;
    if (options->minimal && options->template_name)
        return cli_error("--minimal and --template can't be used together");
    if (options->project && options->scaffold)
        return cli_error("--project and --scaffold can't be used together");
    if (!context_init(&context, NULL, NULL, &error))
        return cli_fail(&error);
    return options->project ? init_project(options, &context) : init_user(options, &context);
}

const struct subcommand cmd_config_init = {
    .name = "config init",
    .summary = "Write a first policy, your own or this project's",
    SUBCOMMAND_OPTIONS(option_table, struct config_init_flags),
    .run = config_init_main,
};
