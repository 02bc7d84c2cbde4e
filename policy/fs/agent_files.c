#include "policy/fs/agent_files.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/fs/autorun.h"
#include <errno.h>
#include <string.h>

#define SETTINGS_LIMIT ((size_t)16 << 20)

/* The files themselves are in autorun_list. */
static const struct agent_files {
    const char *agent, *flag;
    const char *folder, *variable; /* a folder in the home folder, and a variable that moves it */
    const char *marker;            /* a variable that the agent sets for the commands it runs */
    bool moves_home;               /* the variable names the folder's parent instead */
} table[] = {
    {"claude", "--claude-pre-tool-use", ".claude", "CLAUDE_CONFIG_DIR", "CLAUDECODE"},
    {"codex", "--codex-pre-tool-use", ".codex", "CODEX_HOME", "CODEX_THREAD_ID"},
    {"cursor", "--cursor-pre-tool-use"},
    {"opencode", "--opencode-pre-tool-use"},
    {"hermes", "--hermes-pre-tool-use", ".hermes", "HERMES_HOME"},
    {"windsurf", "--windsurf-hook"},
    {"devin", "--devin-pre-tool-use"},
    {"gemini", "--gemini-pre-tool-use", ".gemini", "GEMINI_CLI_HOME", .moves_home = true},
    {"pi", NULL, ".pi/agent", "PI_CODING_AGENT_DIR"},
};

enum selection {
    HOOK_FILES,
    SETTINGS, /* with the hook files */
    SESSION_FILES
};

static const struct agent_files *row_of(const char *agent)
{
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (text_equal(table[i].agent, agent))
            return &table[i];
    return NULL;
}

const char *agent_files_flag(const char *agent)
{
    const struct agent_files *row = row_of(agent);
    return row ? row->flag : NULL;
}

static bool is_selected(const struct autorun *file, const char *agent, enum selection selection)
{
    if (!text_equal(file->agent, agent))
        return false;
    if (selection == HOOK_FILES)
        return file->takes_hook;
    return file->guard ==
           (selection == SETTINGS ? AUTORUN_IF_HOOKED : AUTORUN_FROM_HOOKED_COMMANDS);
}

static bool usual_path(const struct context *context, const char *name, char out[PATH_MAX])
{
    bool in_config = text_starts(name, ".config/");
    const char *root = in_config ? context->config_home : context->home;
    return root[0] && path_join(out, root, in_config ? name + strlen(".config/") : name);
}

static bool moved_path(const struct context *context, const struct agent_files *row,
                       const char *name, char out[PATH_MAX])
{
    const char *folder = row->variable ? context_variable(context, row->variable) : NULL;
    return folder && folder[0] == '/' && path_within(name, row->folder) &&
           path_join(out, folder, row->moves_home ? name : name + strlen(row->folder) + 1);
}

bool agent_files_default(const struct context *context, const char *agent, char out[PATH_MAX])
{
    const struct agent_files *row = row_of(agent);
    AUTORUN_EACH (file)
        if (row && file->places & AUTORUN_HOME && is_selected(file, agent, HOOK_FILES))
            return moved_path(context, row, file->path, out) ||
                   usual_path(context, file->path, out);
    return false;
}

static void add_project_files(const char *folder, const char *agent, enum selection selection,
                              struct strvec *out)
{
    char path[PATH_MAX];
    AUTORUN_EACH (file)
        if (file->places & AUTORUN_PROJECT && is_selected(file, agent, selection) &&
            path_join(path, folder, file->path))
            strvec_add(out, path);
}

static void add_files(const struct context *context, const struct agent_files *row,
                      const struct strvec *roots, enum selection selection, struct strvec *out)
{
    char path[PATH_MAX];
    AUTORUN_EACH (file) {
        if (!(file->places & AUTORUN_HOME) || !is_selected(file, row->agent, selection))
            continue;
        if (usual_path(context, file->path, path))
            strvec_add(out, path);
        if (moved_path(context, row, file->path, path))
            strvec_add(out, path);
    }
    add_project_files(context->cwd, row->agent, selection, out);
    for (size_t i = 0; roots && i < roots->count; i++)
        if (!text_equal(roots->items[i], context->cwd))
            add_project_files(roots->items[i], row->agent, selection, out);
}

void agent_files_list(const struct context *context, const char *agent, struct strvec *out)
{
    const struct agent_files *row = row_of(agent);
    if (row)
        add_files(context, row, NULL, SETTINGS, out);
}

void agent_files_with_hooks(const struct context *context, const char *agent,
                            const struct strvec *roots, struct strvec *out)
{
    const struct agent_files *row = row_of(agent);
    if (row)
        add_files(context, row, roots, HOOK_FILES, out);
}

/* A file that can't be searched counts as holding one. So does one in UTF-16, which has NULs. */
static bool holds_hook(const char *path, const char *flag)
{
    AUTO_BUFFER struct buffer text = {0};
    struct error error;
    if (!file_read(path, SETTINGS_LIMIT, &text, &error))
        return error.code != ENOENT && error.code != ENOTDIR;
    return strlen(buffer_text(&text)) != text.size || strstr(buffer_text(&text), flag);
}

void agent_files_to_protect(const struct context *context, const struct strvec *roots,
                            struct strvec *closed, struct strvec *sessions)
{
    for (const struct agent_files *row = table; row < table + COUNT_OF(table); row++) {
        AUTO_STRVEC struct strvec files = {0};
        bool named = text_equal(context_variable(context, "PICKET_AGENT"), row->agent);
        bool hooked = named;
        add_files(context, row, roots, HOOK_FILES, &files);
        closed->failed |= files.failed;
        for (size_t i = 0; !hooked && i < files.count; i++)
            hooked = holds_hook(files.items[i], row->flag);
        if (!hooked)
            continue;
        bool for_agent = named || text_equal(context->agent, row->agent) ||
                         (row->marker && context_variable(context, row->marker));
        add_files(context, row, roots, SETTINGS, closed);
        add_files(context, row, roots, SESSION_FILES, for_agent ? closed : sessions);
    }
}
