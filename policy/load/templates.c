#include "policy/load/templates.h"

#include "base/buffer.h"
#include <string.h>
#include <strings.h>

#include "templates.inc"

#define TEXT(name) (const char *)template_##name

const struct policy_template policy_templates[] = {
    {"agent", "Like code, from the project's root, with more hidden and agents' settings protected",
     TEXT(agent)},
    {"code", "For coding agents: model APIs, git hosts and registries; no pushing or publishing",
     TEXT(code)},
    {"code-relaxed", "Like code, but any host that is not denied", TEXT(code_relaxed)},
    {"code-strict", "Like code, but only the project, the system and agents' settings are readable",
     TEXT(code_strict)},
    {"disable-telemetry", "Any host except analytics and crash reporting services",
     TEXT(disable_telemetry)},
    {"git-readonly", "Edit the working tree, but not the repository; no network",
     TEXT(git_readonly)},
    {"hermes", "Like code, plus the services and folders of the Hermes agent", TEXT(hermes)},
    {"install", "For package installs: registries and caches only, secrets hidden", TEXT(install)},
    {"install-strict", "Like install, with no publishing, and no version that is new or malicious",
     TEXT(install_strict)},
    {"local-dev-server", "Listen on and connect to localhost; no other network",
     TEXT(local_dev_server)},
};
const size_t policy_template_count = COUNT_OF(policy_templates);

static bool is_named(const struct policy_template *template, const char *name)
{
    size_t length = strlen(template->name);
    if (strncasecmp(name, template->name, length) != 0)
        return false;
    const char *rest = name + length;
    return !*rest || strcmp(rest, ".json") == 0 || strcmp(rest, ".jsonc") == 0;
}

const struct policy_template *template_find(const char *name, struct error *error)
{
    for (size_t i = 0; i < policy_template_count; i++)
        if (is_named(&policy_templates[i], name))
            return &policy_templates[i];
    AUTO_BUFFER struct buffer names = {0};
    for (size_t i = 0; i < policy_template_count; i++)
        buffer_printf(&names, "%s%s", i ? ", " : "", policy_templates[i].name);
    error_set(error, "template \"%.100s\" not found; the templates are %s", name,
              buffer_text(&names));
    return NULL;
}
