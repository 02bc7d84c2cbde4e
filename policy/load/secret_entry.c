#include "policy/load/secret_entry.h"

#include "base/ascii.h"
#include "base/text.h"
#include "policy/core/secret.h"
#include "policy/net/domain_set.h"
#include <string.h>

#define NAME_MAX_BYTES 255
#define LIST_MAX_ENTRIES 64
#define PATTERN_MAX_BYTES 256

/* The text is not quoted, since it may be a value that was pasted in the wrong place. */
static bool check_secret_name(const char *name, struct error *error)
{
    size_t length = strspn(name, ALPHANUMERIC "_");
    return (length && !name[length] && length <= NAME_MAX_BYTES) ||
           fail(error, "a secret's key is the name of a variable, like \"GH_TOKEN\"");
}

static bool check_secret_hosts(const struct rule_list *hosts, struct error *error)
{
    struct domain_pattern pattern;
    if (!hosts->count)
        return fail(error, "it has no \"hosts\"; list those that may get it");
    for (size_t i = 0; i < hosts->count; i++) {
        if (!domain_pattern_parse(&pattern, hosts->items[i].text, error))
            return false;
        if (pattern.reach == DOMAIN_ANY)
            return fail(error, "with \"*\" the command could send it to anybody; name its hosts");
    }
    return true;
}

/* It is not compiled here: a policy is loaded before it is trusted, and regcomp can be made to take
 * any time and memory. */
static bool check_secret_pattern(const struct policy_secret *secret, struct error *error)
{
    if (!secret->pattern.text)
        return true;
    if (!secret->mask_files.count)
        return fail(error, "\"pattern\" is looked for in \"maskFiles\"; list the files");
    if (strlen(secret->pattern.text) > PATTERN_MAX_BYTES)
        return fail(error, "\"pattern\" is longer than %d bytes", PATTERN_MAX_BYTES);
    return true;
}

static bool check_secret(const struct policy_secret *secret, struct error *error)
{
    if (secret->hosts.count > LIST_MAX_ENTRIES || secret->headers.count > LIST_MAX_ENTRIES ||
        secret->mask_files.count > LIST_MAX_ENTRIES ||
        secret->unless_set.count > LIST_MAX_ENTRIES ||
        secret->other_credentials.count > LIST_MAX_ENTRIES)
        return fail(error, "it has more than %d hosts, headers, files, variables or requests",
                    LIST_MAX_ENTRIES);
    if (secret->unless_set.count &&
        (secret->file.text || secret->command.count || secret->mask_files.count))
        return fail(error,
                    "\"unlessSet\" is for a value that comes from a variable alone; take it out");
    if (!!secret->file.text + !!secret->command.count + !!secret->pattern.text > 1)
        return fail(error, "it has one source; keep one of \"file\", \"command\" and \"pattern\"");
    if (secret->ttl_seconds.value && !secret->command.count)
        return fail(error, "\"ttlSeconds\" says when to run \"command\" again, and there is none");
    return check_secret_hosts(&secret->hosts, error) && check_secret_pattern(secret, error);
}

bool secret_entry_remove(struct policy *policy, const char *name)
{
    struct policy_secrets *secrets = &policy->secrets;
    const struct policy_secret *found = policy_find_secret(policy, name);
    if (!found)
        return false;
    size_t index = (size_t)(found - secrets->items);
    secrets->count--;
    memmove(&secrets->items[index], found + 1, (secrets->count - index) * sizeof *found);
    return true;
}

bool secret_entry_add(struct policy *policy, struct policy_secret secret, struct error *error)
{
    struct policy_secrets *secrets = &policy->secrets;
    if (!check_secret_name(secret.name.text, error))
        return false;
    if (!check_secret(&secret, error))
        return fail_within(error, "%s", secret.name.text);
    secret_entry_remove(policy, secret.name.text);
    if (secrets->count == POLICY_MAX_SECRETS)
        return fail(error, "this exceeds the limit of %d secrets", POLICY_MAX_SECRETS);
    struct policy_secret *items =
        arena_grow(&policy->arena, secrets->items, secrets->count, sizeof secret);
    secret.name.text = arena_text(&policy->arena, secret.name.text);
    if (!items || !secret.name.text)
        return fail_memory(error);
    secrets->items = items;
    items[secrets->count++] = secret;
    return true;
}
