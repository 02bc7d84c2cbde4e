#include "policy/fs/agent_files.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include <errno.h>
#include <string.h>

#define SETTINGS_LIMIT ((size_t)16 << 20)

/* The first file in `user` is where a hook is installed by default. A name that starts with ! never
 * holds a hook. It is listed because it affects whether hooks run, or names code that the agent
 * runs without calling them. */
static const struct agent_files {
    const char *agent, *flag;
    const char *folder;   /* in the home folder */
    bool in_config;       /* `folder` is in $XDG_CONFIG_HOME instead */
    const char *variable; /* a variable that overrides the folder, or NULL */
    const char *user[9], *project[9];
} table[] = {
    {"claude", "--claude-pre-tool-use", ".claude", .variable = "CLAUDE_CONFIG_DIR",
     .user = {"settings.json"},
     .project = {".claude/settings.json", ".claude/settings.local.json"}},
    {"codex", "--codex-pre-tool-use", ".codex", .variable = "CODEX_HOME",
     .user = {"hooks.json", "!config.toml"},
     .project = {".codex/hooks.json", "!.codex/config.toml"}},
    {"cursor", "--cursor-pre-tool-use", ".cursor", .user = {"hooks.json", "!mcp.json"},
     .project = {".cursor/hooks.json", "!.cursor/mcp.json"}},
    {"opencode", "--opencode-pre-tool-use", "opencode", .in_config = true,
     .user = {"plugins/picket.js", "!plugins", "!plugin", "!opencode.json", "!opencode.jsonc",
              "!config.json", "!tools", "!tool"},
     .project = {".opencode/plugins/picket.js", "!.opencode/plugins", "!.opencode/plugin",
                 "!opencode.json", "!opencode.jsonc", "!.opencode/opencode.json",
                 "!.opencode/opencode.jsonc", "!.opencode/tools", "!.opencode/tool"}},
    {"hermes", "--hermes-pre-tool-use", ".hermes", .variable = "HERMES_HOME",
     .user = {"config.yaml", "!shell-hooks-allowlist.json", "!.env", "!hooks", "!plugins"}},
    {"windsurf", "--windsurf-hook", ".codeium/windsurf", .user = {"hooks.json", "!mcp_config.json"},
     .project = {".windsurf/hooks.json"}},
    {"pi", NULL, ".pi/agent", .variable = "PI_CODING_AGENT_DIR",
     .user = {"!extensions", "!skills", "!prompts", "!settings.json", "!git", "!bin", "!SYSTEM.md",
              "!APPEND_SYSTEM.md"},
     .project = {"!.pi", "!.agents/skills"}},
    {"pi", NULL, ".agents", .user = {"!skills"}},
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

static bool usual_folder(const struct context *context, const struct agent_files *row,
                         char out[PATH_MAX])
{
    const char *root = row->in_config ? context->config_home : context->home;
    return root[0] && path_join(out, root, row->folder);
}

static const char *moved_folder(const struct context *context, const struct agent_files *row)
{
    const char *folder = row->variable ? context_variable(context, row->variable) : NULL;
    return folder && folder[0] == '/' ? folder : NULL;
}

bool agent_files_default(const struct context *context, const char *agent, char out[PATH_MAX])
{
    const struct agent_files *row = row_of(agent);
    const char *moved = row ? moved_folder(context, row) : NULL;
    return row && (moved || usual_folder(context, row, out)) &&
           path_join(out, moved ? moved : out, row->user[0]);
}

static void add_names(const char *folder, const char *const *names, size_t count, bool all,
                      struct strvec *out)
{
    char path[PATH_MAX];
    for (size_t i = 0; folder && folder[0] && i < count && names[i]; i++) {
        bool marked = names[i][0] == '!';
        if ((all || !marked) && path_join(path, folder, names[i] + marked))
            strvec_add(out, path);
    }
}

static void add_files(const struct context *context, const struct agent_files *row,
                      const char *repository, bool all, struct strvec *out)
{
    char usual[PATH_MAX];
    add_names(usual_folder(context, row, usual) ? usual : NULL, row->user, COUNT_OF(row->user), all,
              out);
    add_names(moved_folder(context, row), row->user, COUNT_OF(row->user), all, out);
    add_names(context->cwd, row->project, COUNT_OF(row->project), all, out);
    if (!text_equal(repository, context->cwd))
        add_names(repository, row->project, COUNT_OF(row->project), all, out);
}

void agent_files_list(const struct context *context, const char *agent, const char *repository,
                      struct strvec *out)
{
    const struct agent_files *row = row_of(agent);
    if (row)
        add_files(context, row, repository, true, out);
}

static bool holds_hook(const char *path, const char *flag)
{
    AUTO_BUFFER struct buffer text = {0};
    struct error error;
    if (!file_read(path, SETTINGS_LIMIT, &text, &error))
        return error.code != ENOENT && error.code != ENOTDIR;
    return memmem(buffer_text(&text), text.size, flag, strlen(flag)) != NULL;
}

void agent_files_to_protect(const struct context *context, const char *repository,
                            struct strvec *out)
{
    for (const struct agent_files *row = table; row < table + COUNT_OF(table); row++) {
        AUTO_STRVEC struct strvec files = {0};
        bool hooked = text_equal(context_variable(context, "PICKET_AGENT"), row->agent);
        add_files(context, row, repository, false, &files);
        for (size_t i = 0; !hooked && i < files.count; i++)
            hooked = holds_hook(files.items[i], row->flag);
        if (hooked)
            add_files(context, row, repository, true, out);
        out->failed |= files.failed;
    }
}
