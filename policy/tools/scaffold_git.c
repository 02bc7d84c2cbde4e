#include "policy/tools/scaffold_git.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/fs/fs_git.h"
#include "policy/fs/git_config.h"
#include "policy/net/git_rules.h"

#define MAX_REMOTES 16

static bool read_config(const char *folder, struct git_config *config)
{
    AUTO_BUFFER struct buffer text = {0};
    struct fs_repository repository;
    struct error ignored;
    char path[PATH_MAX];
    fs_repository_find(folder, &repository);
    const char *gitdir = *repository.common ? repository.common : repository.gitdir;
    return *repository.root &&
           (*gitdir ? path_join(path, gitdir, "config")
                    : path_join(path, repository.root, ".git/config")) &&
           file_read(path, GIT_CONFIG_MAX_SIZE, &text, &ignored) &&
           git_config_parse(buffer_text(&text), text.size, config);
}

/* As in git, a URL is a local path unless a colon comes before its first slash. */
static bool name_remote(const struct git_config_entry *entry, struct buffer *out)
{
    struct git_remote remote;
    struct error ignored;
    const char *url = entry->value;
    if (!text_equal(entry->section, "remote") || !text_equal(entry->name, "url") || !url ||
        url[strcspn(url, ":/")] != ':' || strchr(url, '*') ||
        !git_remote_parse(&remote, url, &ignored))
        return false;
    AUTO_BUFFER struct buffer name = {0};
    git_remote_format(&remote, &name);
    text_add_json(out, buffer_text(&name));
    return !name.failed && !out->failed;
}

void scaffold_git(const char *folder, struct buffer *out)
{
    AUTO_STRVEC struct strvec names = {0};
    struct git_config config = {0};
    size_t pushed = 0;
    bool over_ssh = false, read = read_config(folder, &config);
    for (size_t i = 0; read && i < config.count && names.count < MAX_REMOTES; i++) {
        AUTO_BUFFER struct buffer name = {0};
        if (!name_remote(&config.entries[i], &name) || strvec_has(&names, name.data))
            continue;
        if (text_equal(config.entries[i].subsection, "origin"))
            pushed = names.count;
        over_ssh |= !text_starts(config.entries[i].value, "http");
        strvec_add(&names, name.data);
    }
    git_config_free(&config);
    if (!names.count || names.failed)
        return;
    buffer_add_text(
        out, "  // To let git fetch from this repository's remotes and push to agent/* alone, "
             "uncomment this.\n  // Those hosts then serve no repository that isn't listed.\n");
    if (over_ssh)
        buffer_add_text(out, "  // \"ssh\": {\"mode\": \"gateway\"},\n");
    buffer_add_text(out, "  // \"git\": {\n  //   \"fetch\": [");
    for (size_t i = 0; i < names.count; i++)
        buffer_printf(out, "%s%s", i ? ", " : "", names.items[i]);
    buffer_printf(out, "],\n  //   \"push\": {%s: [\"refs/heads/agent/*\"]},\n  // },\n",
                  names.items[pushed]);
}
