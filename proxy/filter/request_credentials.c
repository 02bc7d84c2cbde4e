#include "proxy/filter/request_credentials.h"

#include "base/ascii.h"
#include "base/base64.h"
#include "base/wipe.h"
#include "policy/net/request_rule.h"
#include <strings.h>

enum {
    KEY_LIKE_SIZE = 20, /* this many letters and digits in a row may be a key */
    WORD_LIMIT = KEY_LIKE_SIZE - 1,
};

/* The headers that get a secret's value. */
static const char *const credential_headers[] = {
    "authorization",   "x-api-key",
    "api-key",         "apikey",
    "x-goog-api-key",  "x-auth-token",
    "x-access-token",  "private-token",
    "job-token",       "deploy-token",
    "x-vault-token",   "x-nuget-apikey",
    "x-jfrog-art-api", "x-amz-security-token",
};

/* A header whose name ends so holds a credential too. It gets no value unless a secret lists it,
 * since a server may store and publish one such as x-amz-meta-api-key. */
static const char *const credential_endings[] = {
    "authorization", "api-key",      "apikey",        "api-token",        "auth-key",
    "auth-token",    "access-token", "session-token", "subscription-key", "client-secret",
};

static const struct {
    const char *name;
    size_t least; /* a shorter value is taken for something else */
} credential_parameters[] = {
    {"access-token", 1},     {"oauth-token", 1},
    {"auth-token", 1},       {"private-token", 1},
    {"job-token", 1},        {"api-key", 1},
    {"apikey", 1},           {"api-token", 1},
    {"client-secret", 1},    {"password", 1},
    {"subscription-key", 1}, {"x-amz-signature", 1},
    {"x-goog-signature", 1}, {"key", KEY_LIKE_SIZE},
    {"$key", KEY_LIKE_SIZE}, {"token", KEY_LIKE_SIZE},
    {"auth", KEY_LIKE_SIZE}, {"jwt", KEY_LIKE_SIZE},
    {"sig", KEY_LIKE_SIZE},  {"signature", KEY_LIKE_SIZE},
};

/* What services ask for as the password when the token is the user name. */
static const char *const dummy_passwords[] = {"", "x", "X", "x-oauth-basic", "api_token"};

/* Many servers take an underscore in a name for a hyphen. `known` is in lower case. */
static bool is_name(struct span name, const char *known)
{
    for (size_t i = 0; i < name.size; i++) {
        int c = name.at[i] >= 'A' && name.at[i] <= 'Z' ? name.at[i] | 0x20 : name.at[i];
        if (!known[i] || (c != known[i] && !(c == '_' && known[i] == '-')))
            return false;
    }
    return !known[name.size];
}

static bool is_listed(struct span name, const char *const *list, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (is_name(name, list[i]))
            return true;
    return false;
}

/* `text` may be a secret's value, so the time doesn't tell how much of it matches. */
static bool is_same_text(struct span span, const char *text)
{
    volatile int difference = 0;
    if (!text || span.size != strlen(text))
        return false;
    for (size_t i = 0; i < span.size; i++)
        difference |= span.at[i] ^ text[i];
    return !difference;
}

/* The secrets that may go to one request's host, and the header that is being read. */
struct bound_secrets {
    const struct secret *items[POLICY_MAX_SECRETS];
    size_t count;
    struct span header;
    bool secure;
    bool admits_others; /* by allowOtherCredentials */
};

static bool may_carry(struct span header, const struct secret *secret)
{
    return is_listed(header, credential_headers, COUNT_OF(credential_headers)) ||
           is_listed(header, secret->headers, secret->header_count);
}

static bool is_credential_header(const struct bound_secrets *bound)
{
    struct span name = bound->header;
    for (size_t i = 0; i < bound->count; i++)
        if (may_carry(name, bound->items[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(credential_endings); i++) {
        size_t size = strlen(credential_endings[i]);
        if (name.size >= size &&
            is_name((struct span){name.at + name.size - size, size}, credential_endings[i]))
            return true;
    }
    return false;
}

/* The value for which `text` stands in this header, or NULL. A client may have the value itself, in
 * a login that it has stored, and that is no foreign credential. */
static const char *value_for(const struct bound_secrets *bound, struct span text)
{
    for (size_t i = 0; bound->secure && i < bound->count; i++)
        if ((is_same_text(text, bound->items[i]->placeholder) ||
             is_same_text(text, bound->items[i]->value)) &&
            may_carry(bound->header, bound->items[i]))
            return bound->items[i]->value;
    return NULL;
}

/* Returns false if the field is not Basic authentication. */
static bool decode_basic(const char *field, struct buffer *pair)
{
    if (strncasecmp(field, "Basic ", strlen("Basic ")) != 0)
        return false;
    const char *digits = field + strlen("Basic ");
    digits += strspn(digits, " ");
    size_t size = strlen(digits);
    if (!buffer_reserve(pair, size))
        return false;
    pair->size = base64_decode(digits, size, pair->data, size);
    pair->data[pair->size] = '\0';
    return pair->size > 0;
}

/* Skips a word that is too short for a key, and the mark that must follow it. */
static const char *skip_word(const char *at, char mark)
{
    size_t size = strspn(at, LETTERS "-_");
    return size && size <= WORD_LIMIT && at[size] == mark ? at + size + 1 : at;
}

/* The shapes are PLACEHOLDER, `Bearer PLACEHOLDER` and `Token token="PLACEHOLDER"`. */
static bool substitute_token(const struct bound_secrets *bound, const char *field,
                             struct buffer *out)
{
    const char *token = skip_word(field, ' ');
    token += strspn(token, " ");
    const char *starts[] = {field, token, skip_word(token, '=')};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        struct span text = span_of(starts[i]);
        bool quoted = text.size > 2 && *text.at == '"' && text.at[text.size - 1] == '"';
        if (quoted)
            text = (struct span){text.at + 1, text.size - 2};
        const char *value = value_for(bound, text);
        if (!value)
            continue;
        buffer_add(out, field, (size_t)(text.at - field));
        buffer_add_text(out, value);
        buffer_add_text(out, text.at + text.size);
        return true;
    }
    return false;
}

/* Some services take a key as the user name, and ignore the password. */
static bool is_plain_user(struct span user)
{
    size_t run = 0;
    for (size_t i = 0; i < user.size && run < KEY_LIKE_SIZE; i++)
        run = user.at[i] && strchr(LETTERS "0123456789_", user.at[i]) ? run + 1 : 0;
    return run < KEY_LIKE_SIZE;
}

static bool is_dummy_password(struct span password)
{
    for (size_t i = 0; i < COUNT_OF(dummy_passwords); i++)
        if (is_same_text(password, dummy_passwords[i]))
            return true;
    return false;
}

static void add_value_or(struct buffer *out, const char *value, struct span otherwise)
{
    struct span text = value ? span_of(value) : otherwise;
    buffer_add(out, text.at, text.size);
}

static bool substitute_basic(const struct bound_secrets *bound, const char *field,
                             struct buffer *out)
{
    AUTO_BUFFER struct buffer pair = {0};
    AUTO_WIPED_BUFFER struct buffer real = {0};
    if (!decode_basic(field, &pair))
        return false;
    const char *colon = memchr(pair.data, ':', pair.size), *end = pair.data + pair.size;
    struct span user = {pair.data, (size_t)((colon ? colon : end) - pair.data)};
    struct span password = {colon ? colon + 1 : end, colon ? (size_t)(end - colon - 1) : 0};
    const char *user_value = value_for(bound, user), *password_value = value_for(bound, password);
    if (password_value ? !user_value && !is_plain_user(user)
                       : !user_value || !is_dummy_password(password))
        return false;
    add_value_or(&real, user_value, user);
    /* A value may be a whole pair, to which `curl -u` has added a colon. */
    if (colon && (password.size || !strchr(user_value, ':')))
        buffer_add_char(&real, ':');
    add_value_or(&real, password_value, password);
    buffer_add_text(out, "Basic ");
    base64_encode(out, real.data, real.size);
    out->failed |= real.failed;
    return true;
}

/* Keeps only the cookies whose value is a placeholder that may go there. Servers set cookies that
 * clients return unasked, so refusing the others would break ordinary work. */
static void substitute_cookies(const struct bound_secrets *bound, const char *field,
                               struct buffer *out)
{
    for (const char *at = field; *(at += strspn(at, "; ")); at += strcspn(at, ";")) {
        size_t name = strcspn(at, "=;");
        if (at[name] != '=' || !http_is_token((struct span){at, name}))
            continue;
        const char *text = at + name + 1;
        const char *value = value_for(bound, (struct span){text, strcspn(text, ";")});
        if (value)
            buffer_printf(out, "%s%.*s=%s", out->size ? "; " : "", (int)name, at, value);
    }
}

/* A client whose variable is unset sends an empty field, or a scheme alone. */
static bool is_blank(const char *field)
{
    return !*field || strcasecmp(field, "Bearer") == 0 || strcasecmp(field, "token") == 0;
}

/* Returns false if the field holds a foreign credential. It may remove the field. */
static bool apply_to_field(struct bound_secrets *bound, struct http_fields *fields, size_t index)
{
    AUTO_WIPED_BUFFER struct buffer out = {0};
    const char *field = fields->items[index].value;
    bound->header = span_of(fields->items[index].name);
    if (is_name(bound->header, "cookie"))
        substitute_cookies(bound, field, &out);
    else if (is_name(bound->header, "sec-websocket-protocol")) /* how browsers send a key */
        return bound->admits_others ||
               (!strcasestr(field, "api-key") && !strcasestr(field, "bearer"));
    else if (!is_credential_header(bound) || is_blank(field))
        return true;
    else if (!substitute_token(bound, field, &out) && !substitute_basic(bound, field, &out))
        return bound->admits_others;
    fields->failed |= out.failed;
    if (out.size)
        http_fields_replace_at(fields, index, (struct span){out.data, out.size});
    else if (!bound->admits_others)
        http_fields_remove_at(fields, index);
    return true;
}

/* A name that doesn't fit is cut short, and is then longer than any known one. */
static struct span decode_parameter_name(struct span name, char *out, size_t most)
{
    size_t size = 0;
    for (size_t i = 0; i < name.size && size < most; i++) {
        out[size] = name.at[i];
        if (name.at[i] == '%' && i + 2 < name.size) {
            out[size] = (char)strtoul((char[]){name.at[i + 1], name.at[i + 2], '\0'}, NULL, 16);
            i += 2;
        }
        if (out[size] == '[') /* PHP and Rails read `name[]` as a list called `name` */
            break;
        size++;
    }
    return (struct span){out, size};
}

static bool has_query_credential(const char *path)
{
    for (const char *at = path + strcspn(path, "?;"); *at++; at += strcspn(at, "?&;")) {
        char decoded[32];
        size_t name_size = strcspn(at, "=?&;");
        if (at[name_size] != '=')
            continue;
        struct span name =
            decode_parameter_name((struct span){at, name_size}, decoded, sizeof decoded);
        for (size_t i = 0; i < COUNT_OF(credential_parameters); i++) {
            size_t least = credential_parameters[i].least;
            const char *value = at + name_size + 1;
            if (is_name(name, credential_parameters[i].name) && strnlen(value, least) == least &&
                !memchr(value, '&', least))
                return true;
        }
    }
    return false;
}

static bool carries_placeholder(const struct http_request *request, const struct buffer *pairs,
                                const char *placeholder)
{
    for (size_t i = 0; i < request->fields.count; i++)
        if (strstr(request->fields.items[i].value, placeholder))
            return true;
    return strstr(request->path, placeholder) ||
           (pairs->size && memmem(pairs->data, pairs->size, placeholder, strlen(placeholder)));
}

/* Collects the secrets that may be sent, and fails on the placeholder of any other. */
static bool sort_secrets(struct http_request *request, const struct secret_set *secrets,
                         struct bound_secrets *bound, struct verdict *denial)
{
    AUTO_BUFFER struct buffer pairs = {0};
    for (size_t i = 0; i < request->fields.count; i++) {
        AUTO_BUFFER struct buffer pair = {0};
        if (decode_basic(request->fields.items[i].value, &pair))
            buffer_add(&pairs, pair.data, pair.size + 1);
    }
    for (size_t i = 0; i < secrets->count; i++) {
        const struct secret *secret = &secrets->items[i];
        bool is_bound = secret_binding(secret, &request->target) != NULL;
        if ((!is_bound || !request->secure) &&
            carries_placeholder(request, &pairs, secret->placeholder)) {
            *denial = secret_denial(secret, is_bound ? SECRET_PLAIN_HTTP : SECRET_OTHER_HOST);
            return false;
        }
        if (is_bound && bound->count < COUNT_OF(bound->items))
            bound->items[bound->count++] = secret;
    }
    request->fields.failed |= pairs.failed;
    return true;
}

static struct verdict deny_query(const struct secret *secret)
{
    struct verdict denial = secret_denial(secret, SECRET_FOREIGN);
    denial.reason = "its URL carries a credential, and this host has a secret";
    denial.advice = "send the secret's variable in a header, such as Authorization";
    return denial;
}

static struct verdict deny_field(const struct bound_secrets *bound, const char *field)
{
    for (size_t i = 0; i < bound->count; i++) {
        const struct secret *secret = bound->items[i];
        if (!strstr(field, secret->placeholder) || may_carry(bound->header, secret))
            continue;
        struct verdict denial = secret_denial(secret, SECRET_FOREIGN);
        denial.reason = "it carries a secret's placeholder in a header that is not listed for it";
        denial.advice = "add the header's name to the secret's \"headers\"";
        return denial;
    }
    return secret_denial(bound->items[0], SECRET_FOREIGN);
}

bool request_credentials_apply(struct http_request *request, const struct secret_set *secrets,
                               struct verdict *denial)
{
    struct bound_secrets bound = {.secure = request->secure};
    if (!sort_secrets(request, secrets, &bound, denial))
        return false;
    if (!bound.count)
        return true;
    const struct request_line line = {request->method, strlen(request->method), request->path,
                                      strlen(request->path), request->upgrade};
    bound.admits_others = secret_set_admits_others(secrets, &request->target, &line);
    if (!bound.admits_others && has_query_credential(request->path)) {
        *denial = deny_query(bound.items[0]);
        return false;
    }
    for (size_t i = request->fields.count; i-- > 0;) {
        if (!apply_to_field(&bound, &request->fields, i)) {
            *denial = deny_field(&bound, request->fields.items[i].value);
            return false;
        }
    }
    return true;
}
