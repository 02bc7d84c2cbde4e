#include "cli/history/linux/runs_later.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/fs/autorun.h"
#include <fnmatch.h>
#include <strings.h>

/* Beside policy/fs/autorun.c's: what a command is expected to edit, and a build, an install or a
 * push then runs. These are names in any folder, in any letter case. */
static const char *const build_files[] = {
    "package.json",
    ".npmrc",
    ".yarnrc*",
    ".pnpmfile.cjs",
    "binding.gyp",
    "composer.json",
    "makefile",
    "gnumakefile",
    "makefile.*",
    "*.mk",
    "configure",
    "configure.ac",
    "cmakelists.txt",
    "*.cmake",
    "meson.build",
    "justfile",
    ".justfile",
    "taskfile.y*ml",
    "rakefile",
    "gemfile",
    "*.gemspec",
    "setup.py",
    "pyproject.toml",
    "conftest.py",
    "tox.ini",
    "noxfile.py",
    "*.pth",
    "build.rs",
    "*.gradle",
    "*.gradle.kts",
    "gradlew",
    "mvnw",
    "pom.xml",
    "dockerfile",
    "dockerfile.*",
    "*compose.y*ml",
    "flake.nix",
    "shell.nix",
    "*mise.toml",
    "jenkinsfile",
    ".gitlab-ci.yml",
    ".travis.yml",
    "azure-pipelines.yml",
    ".pre-commit-config.yaml",
    "*lefthook.y*ml",
    ".gitattributes",
    "fence.json",
    "fence.jsonc",
};

/* Whole components, anywhere in a path. */
static const char *const build_folders[] = {
    ".github/workflows", ".github/actions", ".circleci",   ".buildkite",    ".husky",
    ".githooks",         ".git/hooks",      ".git/config", ".cargo/config", ".cargo/config.toml",
};

static bool has_components(const char *path, const char *components)
{
    size_t length = strlen(components);
    for (const char *slash = path; slash; slash = strchr(slash + 1, '/'))
        if (strncasecmp(slash + 1, components, length) == 0 &&
            (!slash[1 + length] || slash[1 + length] == '/'))
            return true;
    return false;
}

static bool is_autorun(const char *path, const char *home)
{
    char in_home[PATH_MAX];
    AUTORUN_EACH (row)
        if ((row->places & AUTORUN_PROJECT && has_components(path, row->path)) ||
            (row->places & AUTORUN_SYSTEM && path_within(path, row->path)) ||
            (row->places & AUTORUN_HOME && *home && path_join(in_home, home, row->path) &&
             path_within(path, in_home)))
            return true;
    return false;
}

bool runs_later(const char *path, const char *home)
{
    if (text_ends(path, ".sample") && has_components(path, ".git/hooks"))
        return false;
    for (size_t i = 0; i < COUNT_OF(build_files); i++)
        if (fnmatch(build_files[i], path_base(path), FNM_CASEFOLD) == 0)
            return true;
    for (size_t i = 0; i < COUNT_OF(build_folders); i++)
        if (has_components(path, build_folders[i]))
            return true;
    return is_autorun(path, home);
}
