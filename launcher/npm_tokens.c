#include "launcher/npm_tokens.h"

#include "base/base64.h"
#include "base/path.h"
#include "base/text.h"
#include "base/wipe.h"
#include "launcher/npmrc.h"
#include "proxy/secrets/sources.h"

struct npm_credential {
    char host[ENDPOINT_TEXT_SIZE]; /* with its port, if the line has one */
    struct endpoint target;
    bool encoded;
    char plain[SECRET_MAX_BYTES + 1];
    char *secret; /* the end of `plain`, after any user name */
};

const struct rule *npm_tokens_file(const struct policy *policy)
{
    for (size_t i = 0; i < policy->secrets.count; i++) {
        const struct rule_list *files = &policy->secrets.items[i].mask_files;
        for (const struct rule *file = files->items; file < files->items + files->count; file++)
            if (origin_is_template(&file->origin) && text_equal(path_base(file->text), ".npmrc"))
                return file;
    }
    return NULL;
}

/* `_password` is in Base64, and so is `_auth`, which is USER:PASSWORD. */
static bool read_credential(const struct npmrc_setting *setting, struct npm_credential *credential)
{
    struct error ignored;
    size_t size = setting->value_size;
    if (!text_starts(setting->key, "//") || size > SECRET_MAX_BYTES)
        return false;
    const char *host = setting->key + strlen("//");
    const char *end = memchr(host, '/', setting->key_size - strlen("//"));
    if (!end || !endpoint_parse(&credential->target, host, (size_t)(end - host), 443, &ignored) ||
        !text_format(credential->host, sizeof credential->host, "%.*s", (int)(end - host), host))
        return false;
    credential->encoded = !npmrc_key_ends(setting, "_authToken");
    if (credential->encoded)
        size = base64_decode(setting->value, size, credential->plain, SECRET_MAX_BYTES);
    else
        memcpy(credential->plain, setting->value, size);
    credential->plain[size] = '\0';
    char *colon = npmrc_key_ends(setting, "_auth") ? strchr(credential->plain, ':') : NULL;
    credential->secret = colon ? colon + 1 : credential->plain;
    return strlen(credential->plain) == size && secret_value_valid(credential->secret, &ignored);
}

static const struct secret *find_secret(const struct secret_set *set,
                                        const struct npm_credential *credential)
{
    for (size_t i = 0; i < set->count; i++)
        if (text_equal(set->items[i].value, credential->secret) &&
            secret_binding(&set->items[i], &credential->target))
            return &set->items[i];
    return NULL;
}

static bool add_secret(const struct rule *file, const struct npm_credential *credential,
                       struct secret_set *set, struct error *error)
{
    char name[32], placeholder[SECRET_MAX_BYTES + 1];
    text_format(name, sizeof name, "NPMRC_CREDENTIAL_%zu", set->count + 1);
    struct rule host = {credential->host, file->origin};
    const struct policy_secret declared = {{name, file->origin}, .hosts = {&host, 1}};
    return secret_make_placeholder(credential->secret, placeholder, error) &&
           secret_set_add(set, &declared, credential->secret, placeholder, error);
}

/* The placeholder is as long as the value, so only Base64's padding can make a difference. */
static bool write_placeholder(struct npm_credential *credential, const char *placeholder,
                              char *value, size_t size, struct error *error)
{
    AUTO_BUFFER struct buffer shown = {0};
    memcpy(credential->secret, placeholder, strlen(credential->secret));
    if (credential->encoded)
        base64_encode(&shown, credential->plain, strlen(credential->plain));
    else
        buffer_add_text(&shown, credential->plain);
    if (shown.failed)
        return fail_memory(error);
    memset(value, ' ', size);
    memcpy(value, shown.data, shown.size < size ? shown.size : size);
    return true;
}

bool npm_tokens_mask(const struct rule *file, char *text, struct secret_set *set,
                     const struct sink *sink, bool *changed, struct error *error)
{
    struct npmrc_setting setting;
    struct npm_credential credential;
    bool ok = true, warned = false;
    for (const char *at = text; ok && npmrc_next(&at, &setting);) {
        if (!npmrc_is_credential(&setting))
            continue;
        char *value = text + (setting.value - text);
        const struct secret *secret = NULL;
        *changed = true;
        if (!setting.commented && read_credential(&setting, &credential)) {
            if (!find_secret(set, &credential) && set->count < POLICY_MAX_SECRETS)
                ok = add_secret(file, &credential, set, error);
            secret = find_secret(set, &credential);
        }
        if (secret) {
            ok = write_placeholder(&credential, secret->placeholder, value, setting.value_size,
                                   error);
            continue;
        }
        memset(value, 'x', setting.value_size);
        if (ok && !setting.commented && !warned) {
            warned = true;
            sink_warn(sink,
                      "a credential in %s is hidden and won't be sent: it needs a line like "
                      "//HOST/:_authToken=TOKEN, %d to %d characters, and a place among the run's "
                      "%d secrets",
                      file->text, SECRET_MIN_BYTES, SECRET_MAX_BYTES, POLICY_MAX_SECRETS);
        }
    }
    wipe(&credential, sizeof credential);
    return ok;
}
