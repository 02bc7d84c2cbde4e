#include "policy/tools/scaffold.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/core/field.h"
#include "policy/fs/credentials.h"
#include "policy/fs/fs_glob.h"
#include "policy/load/discover.h"
#include "policy/load/rule_list.h"
#include "policy/tools/scaffold_git.h"
#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#define MAX_MARKERS 5

/* `hosts` and `caches` are comma-separated JSON strings, ready to go into a list. */
static const struct toolchain {
    const char *name;
    const char *markers[MAX_MARKERS];
    const char *hosts, *caches;
} toolchains[] = {
    {"npm", {"package.json"}, "\"*.npmjs.org\"", "\"~/.npm/**\""},
    {"Yarn",
     {"yarn.lock"},
     "\"registry.yarnpkg.com\", \"repo.yarnpkg.com\"",
     "\"~/.yarn/berry/**\", \"~/.cache/yarn/**\""},
    {"pnpm", {"pnpm-lock.yaml"}, NULL, "\"~/.local/share/pnpm/store/**\", \"~/.cache/pnpm/**\""},
    {"Bun", {"bun.lock", "bun.lockb"}, NULL, "\"~/.bun/install/cache/**\""},
    {"Python",
     {"pyproject.toml", "requirements.txt", "setup.py", "Pipfile"},
     "\"pypi.org\", \"files.pythonhosted.org\"",
     "\"~/.cache/pip/**\""},
    {"uv", {"uv.lock"}, NULL, "\"~/.cache/uv/**\""},
    {"Poetry", {"poetry.lock"}, NULL, "\"~/.cache/pypoetry/**\""},
    {"Rust",
     {"Cargo.toml"},
     "\"crates.io\", \"index.crates.io\", \"static.crates.io\"",
     "\"~/.cargo/registry/**\", \"~/.cargo/git/**\", \"~/.cargo/.package-cache*\", "
     "\"~/.cargo/.global-cache*\""},
    {"Go",
     {"go.mod", "go.work"},
     "\"proxy.golang.org\", \"sum.golang.org\"",
     "\"~/go/pkg/**\", \"~/.cache/go-build/**\""},
    {"Ruby", {"Gemfile"}, "\"rubygems.org\", \"index.rubygems.org\"", "\"~/.bundle/cache/**\""},
    {"Maven", {"pom.xml"}, "\"repo.maven.apache.org\"", "\"~/.m2/repository/**\""},
    {"Gradle",
     {"build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"},
     "\"repo.maven.apache.org\", \"*.gradle.org\"",
     "\"~/.gradle/{caches,daemon,native,notifications,workers,wrapper,.tmp}/**\""},
    {"PHP",
     {"composer.json"},
     "\"repo.packagist.org\", \"api.github.com\", \"codeload.github.com\"",
     "\"~/.cache/composer/**\""},
};

/* Starts a line for the next item of the list or object that `out` ends in. */
static void start_item(int indent, struct buffer *out)
{
    const char *text = buffer_text(out);
    bool first = text_ends(text, "[") || text_ends(text, "{");
    buffer_printf(out, "%s\n%*s", first ? "" : ",", indent, "");
}

static void add_credentials(enum credential_class class, int indent, struct buffer *out)
{
    for (const struct credential *row = credentials; row < credentials + credential_count; row++) {
        if (row->class == class) {
            start_item(indent, out);
            text_add_json(out, row->entry);
        }
    }
}

static void add_literal_path(const char *prefix, const char *path, int indent, struct buffer *out)
{
    AUTO_BUFFER struct buffer entry = {0};
    buffer_add_text(&entry, prefix);
    glob_escape(&entry, path);
    out->failed |= entry.failed;
    start_item(indent, out);
    text_add_json(out, buffer_text(&entry));
}

/* A key may have any name, but ssh-keygen leaves NAME.pub beside it. */
static void add_present_ssh_keys(const char *home, int indent, struct buffer *out)
{
    char path[PATH_MAX], name[NAME_MAX + 1];
    struct dirent **entries = NULL;
    int count =
        *home && path_join(path, home, ".ssh") ? scandir(path, &entries, NULL, alphasort) : 0;
    for (int i = 0; i < count; i++) {
        if (text_copy(name, sizeof name, entries[i]->d_name) && *name != '.' &&
            text_ends(name, ".pub") && !text_ends(name, "-cert.pub")) {
            *strrchr(name, '.') = '\0';
            add_literal_path("~/.ssh/", name, indent, out);
        }
        free(entries[i]);
    }
    free(entries);
}

/* What `code` hides. Nothing lifts a deny under `always`, so ~/.ssh can't be hidden whole, or
 * public keys and known_hosts would go with it. */
static void add_always(const struct context *context, struct buffer *out)
{
    const int indent = 8;
    char moved[PATH_MAX];
    start_item(2, out);
    buffer_add_text(out, "\"always\": {\n    \"filesystem\": {\n      \"denyRead\": [");
    add_credentials(CREDENTIAL_KEY, indent, out);
    add_present_ssh_keys(context->home, indent, out);
    for (const struct credential *row = credentials; row < credentials + credential_count; row++) {
        if (row->class != CREDENTIAL_SECRET || text_starts(row->entry, "~/.ssh/"))
            continue;
        start_item(indent, out);
        text_add_json(out, row->entry);
        if (credential_moved_path(row, context, moved))
            add_literal_path("", moved, indent, out);
    }
    buffer_add_text(out, "\n      ]\n    }\n  }");
}

static void add_empty_lists(struct buffer *out)
{
    static const char *const sections[] = {"network", "filesystem", "command", "ssh"};
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        const struct field *section = field_find(sections[i]);
        start_item(2, out);
        buffer_printf(out, "\"%s\": {", sections[i]);
        for (const struct field *field = NULL; (field = field_next(section, field));) {
            if (field_is_list(field)) {
                start_item(4, out);
                buffer_printf(out, "\"%s\": []", field_key(field));
            }
        }
        buffer_add_text(out, "\n  }");
    }
}

static void add_extends(const char *extends, struct buffer *out)
{
    if (extends) {
        start_item(2, out);
        buffer_add_text(out, "\"extends\": ");
        text_add_json(out, extends);
    }
}

void scaffold_user(const struct context *context, const struct scaffold_choice *choice,
                   struct buffer *out)
{
    buffer_add_char(out, '{');
    add_extends(choice->extends, out);
    if (choice->empty_lists)
        add_empty_lists(out);
    if (choice->always)
        add_always(context, out);
    buffer_add_text(out, text_ends(buffer_text(out), "{") ? "}\n" : "\n}\n");
}

/* The name of the file that shows the toolchain to be in use, or NULL. */
static const char *find_marker(const struct toolchain *toolchain, const char *folder)
{
    char path[PATH_MAX];
    for (size_t i = 0; i < MAX_MARKERS && toolchain->markers[i]; i++)
        if (path_join(path, folder, toolchain->markers[i]) && discover_exists(path))
            return toolchain->markers[i];
    return NULL;
}

static void add_entries(const char *folder, bool hosts, struct buffer *out)
{
    for (size_t i = 0; i < COUNT_OF(toolchains); i++) {
        const char *marker = find_marker(&toolchains[i], folder);
        const char *entries = hosts ? toolchains[i].hosts : toolchains[i].caches;
        if (marker && entries)
            buffer_printf(out, "      // %s (%s)\n      %s,\n", toolchains[i].name, marker,
                          entries);
    }
}

static bool parent_hides_ssh(const struct context *context, const char *extends)
{
    struct error ignored;
    const struct policy_request request = {
        .template_name = text_equal(extends, "@base") ? NULL : extends, .search_from = ""};
    struct policy *parent = extends ? policy_load(&request, context, &ignored) : NULL;
    bool hides = parent && rule_list_has(&parent->filesystem.deny_read, "~/.ssh/**");
    policy_free(parent);
    return hides;
}

void scaffold_project(const struct context *context, const char *folder, const char *extends,
                      struct buffer *out)
{
    buffer_add_text(
        out, "// What picket lets a command do in this project. Add to it with `picket allow`,\n"
             "// and check it with `picket config lint`.\n{");
    add_extends(extends, out);
    start_item(2, out);
    buffer_add_text(out, "// Paths start at this folder, wherever in it picket is run.\n"
                         "  \"workspace\": \"project\",\n");
    buffer_add_text(out, "  \"network\": {\n    // Hosts that can be reached, beside inherited "
                         "ones.\n    \"allowedDomains\": [\n");
    add_entries(folder, true, out);
    buffer_add_text(out, "    ],\n  },\n  \"filesystem\": {\n    // Paths that can be written, "
                         "beside inherited ones.\n"
                         "    \"allowWrite\": [\n      \".\",\n");
    add_entries(folder, false, out);
    buffer_add_text(out, "    ],\n    // Credentials to hide.\n    \"denyRead\": [");
    /* Repeating a template's deny of ~/.ssh would outrank its exceptions for public keys. */
    bool keys_alone = parent_hides_ssh(context, extends);
    if (keys_alone)
        add_credentials(CREDENTIAL_KEY, 6, out);
    for (const struct credential *row = credentials; row < credentials + credential_count; row++) {
        if (row->class == CREDENTIAL_SECRET &&
            !(keys_alone && text_starts(row->entry, "~/.ssh/"))) {
            start_item(6, out);
            text_add_json(out, row->entry);
        }
    }
    add_credentials(CREDENTIAL_TOOL, 6, out);
    buffer_add_text(out, ",\n    ],\n  },\n");
    scaffold_git(folder, out);
    buffer_add_text(out, "}\n");
}
