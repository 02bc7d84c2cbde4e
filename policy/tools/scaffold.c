#include "policy/tools/scaffold.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/core/field.h"
#include "policy/fs/credentials.h"
#include "policy/load/discover.h"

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
     "\"~/.gradle/{caches,daemon,native,wrapper,.tmp}/**\""},
    {"PHP",
     {"composer.json"},
     "\"repo.packagist.org\", \"api.github.com\", \"codeload.github.com\"",
     "\"~/.cache/composer/**\""},
};

static void add_extends(const char *extends, struct buffer *out)
{
    if (extends) {
        buffer_add_text(out, "  \"extends\": ");
        text_add_json(out, extends);
        buffer_add_text(out, ",\n");
    }
}

/* Adds the credentials of one class to a JSON list, one on each line. */
static void add_credentials(enum credential_class class, const char *indent, struct buffer *out)
{
    for (const struct credential *row = credentials; row < credentials + credential_count; row++) {
        if (row->class != class)
            continue;
        buffer_printf(out, "%s\n%s", text_ends(buffer_text(out), "[") ? "" : ",", indent);
        text_add_json(out, row->entry);
    }
}

void scaffold_empty(const char *extends, struct buffer *out)
{
    static const char *const sections[] = {"network", "filesystem", "command", "ssh"};
    buffer_add_text(out, "{\n");
    add_extends(extends, out);
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        const struct field *section = field_find(sections[i]);
        const char *separator = "";
        buffer_printf(out, "%s  \"%s\": {", i ? ",\n" : "", sections[i]);
        for (const struct field *field = NULL; (field = field_next(section, field));) {
            if (field_is_list(field)) {
                buffer_printf(out, "%s\n    \"%s\": []", separator, field_key(field));
                separator = ",";
            }
        }
        buffer_add_text(out, "\n  }");
    }
    buffer_add_text(out, "\n}\n");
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

void scaffold_project(const char *folder, const char *extends, struct buffer *out)
{
    buffer_add_text(
        out, "// What picket lets a command do in this project. Add to it with `picket allow`,\n"
             "// and check it with `picket config lint`.\n{\n");
    add_extends(extends, out);
    buffer_add_text(out, "  // Paths start at this folder, wherever in it picket is run.\n"
                         "  \"workspace\": \"project\",\n");
    buffer_add_text(
        out, "  \"network\": {\n    // No other host can be reached.\n    \"allowedDomains\": [\n");
    add_entries(folder, true, out);
    buffer_add_text(out, "    ],\n  },\n  \"filesystem\": {\n    // Nothing else can be written.\n"
                         "    \"allowWrite\": [\n      \".\",\n");
    add_entries(folder, false, out);
    buffer_add_text(out, "    ],\n    // Everything else can be read.\n    \"denyRead\": [");
    add_credentials(CREDENTIAL_SECRET, "      ", out);
    add_credentials(CREDENTIAL_TOOL, "      ", out);
    buffer_add_text(out, ",\n    ],\n  },\n}\n");
}
