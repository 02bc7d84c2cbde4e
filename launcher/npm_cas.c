#include "launcher/npm_cas.h"

#include "base/path.h"
#include "base/path_resolve.h"
#include "base/text.h"
#include "base/wipe.h"
#include "launcher/npmrc.h"
#include "policy/fs/fs_rules.h"
#include "policy/packages/ecosystem.h"
#include <strings.h>
#include <unistd.h>

struct ca_search {
    struct secret_host_view view;
    struct trusted_roots *roots;
    /* Where the last setting that was read puts the global ones. */
    char prefix[PATH_MAX], global[PATH_MAX];
    bool found;
};

static void note_setting(struct ca_search *search, const struct npmrc_setting *setting)
{
    char value[PATH_MAX];
    text_format(value, sizeof value, "%.*s", (int)setting->value_size, setting->value);
    if (npmrc_key_is(setting, "prefix"))
        text_copy(search->prefix, PATH_MAX, value);
    if (npmrc_key_is(setting, "globalconfig"))
        text_copy(search->global, PATH_MAX, value);
    if (npmrc_key_is(setting, "cafile"))
        trusted_roots_add_file(search->roots, value, search->view);
    search->found |= npmrc_key_is(setting, "cafile") || npmrc_key_is(setting, "ca") ||
                     npmrc_key_is(setting, "ca[]");
}

/* A file that is there but can't be read here may hold anything. */
static void search_file(struct ca_search *search, const char *folder, const char *name)
{
    AUTO_WIPED_BUFFER struct buffer text = {0};
    char path[PATH_MAX], real[PATH_MAX];
    struct npmrc_setting setting;
    struct error error;
    if (!*folder || !*name || !path_join(path, folder, name) ||
        !context_expand(search->view.context, *name == '~' ? name : path, real, &error) ||
        access(real, F_OK) != 0)
        return;
    text_copy(path, sizeof path, real);
    if (!host_path_read(search->view, &(struct rule){path}, NPMRC_MAX_BYTES, real, &text, &error)) {
        search->found = true;
        return;
    }
    for (const char *at = text.data; npmrc_next(&at, &setting);)
        if (!setting.commented)
            note_setting(search, &setting);
}

/* npm reads its variables in any letter case. */
static void search_variable(struct ca_search *search, const char *variable)
{
    static const char start[] = "npm_config_";
    char key[16];
    const char *equals = strchr(variable, '=');
    if (!equals || !equals[1] || strncasecmp(variable, start, strlen(start)) != 0)
        return;
    variable += strlen(start);
    text_format(key, sizeof key, "%.*s", (int)(equals - variable), variable);
    lower_case(key);
    if (text_equal(key, "userconfig"))
        search_file(search, search->view.context->cwd, equals + 1);
    note_setting(search, &(struct npmrc_setting){key, equals + 1, strlen(key), strlen(equals + 1)});
}

static void search_global_files(struct ca_search *search)
{
    search_file(search, search->view.context->cwd, search->global);
    search_file(search, search->prefix, "etc/npmrc");
}

/* For each such program on PATH, reads a file in the folder above the program's own, and the global
 * settings where that file puts them. */
static void search_installations(struct ca_search *search, const char *program, const char *name)
{
    const char *folders = context_variable(search->view.context, "PATH");
    char path[PATH_MAX], top[PATH_MAX];
    while (path_list_next_absolute(&folders, program, path)) {
        if (access(path, X_OK) != 0)
            continue;
        path_resolve(path, NULL, top);
        path_up(top);
        if (path_up(top))
            search_file(search, top, name);
        search_global_files(search);
    }
}

/* The global settings are under PREFIX or beside node, unless npm's built-in ones move them, as
 * Debian's and Homebrew's do. */
static void search_defaults(struct ca_search *search)
{
    const char *prefix = context_variable(search->view.context, "PREFIX");
    if (prefix)
        search_file(search, prefix, "etc/npmrc");
    else
        search_installations(search, "node", "etc/npmrc");
    search_installations(search, "npm", "npmrc");
}

static void search_folder(struct ca_search *search, const char *folder)
{
    search_file(search, folder, ".npmrc");
    search_file(search, folder, ".yarnrc");
}

bool npm_cas_find(const struct ruleset *ruleset, struct trusted_roots *roots)
{
    const struct context *context = &ruleset->context;
    const struct rule_list *set = &ruleset->policy->env.set;
    struct ca_search search = {{context, ruleset->filesystem}, roots};
    char folder[PATH_MAX];
    search_defaults(&search);
    text_copy(folder, sizeof folder, context->caller_cwd[0] ? context->caller_cwd : context->cwd);
    do
        search_folder(&search, folder);
    while (path_up(folder));
    search_folder(&search, ruleset->filesystem->project);
    search_folder(&search, context->home);
    search_file(&search, context->config_home, "pnpm/rc");
    for (const char *const *variable = context->environment; *variable; variable++)
        search_variable(&search, *variable);
    for (size_t i = 0; i < set->count; i++)
        search_variable(&search, set->items[i].text);
    search_global_files(&search);
    return search.found;
}
