#include "policy/net/git_request.h"

#include "base/ascii.h"
#include "base/text.h"
#include <string.h>

#define HEX "0123456789abcdef"
#define MAX_DECODINGS 3
#define LFS_PATH ALPHANUMERIC "/-_"

/* A NUL becomes a slash, which ends a name as well. */
static void decode_in_place(char *text)
{
    char *out = text;
    for (; *text; text++) {
        bool escaped = *text == '%' && hex_digit(text[1]) >= 0 && hex_digit(text[2]) >= 0;
        int c = escaped ? hex_digit(text[1]) * 16 + hex_digit(text[2]) : *text;
        *out++ = (char)(c ? c : '/');
        text += escaped ? 2 : 0;
    }
    *out = '\0';
}

/* The path as the most lenient server would read it: decoded again and again, in lower case, with
 * no `;parameters` and no empty or `.` segments, and a slash at the end. */
static void add_lenient_reading(char *path, struct buffer *out)
{
    char *rest = NULL;
    for (int i = 0; i < MAX_DECODINGS; i++)
        decode_in_place(path);
    for (char *c = path; *c; c++)
        *c = (char)(*c >= 'A' && *c <= 'Z' ? *c | 0x20 : *c);
    for (char *name = strtok_r(path, "/\\", &rest); name; name = strtok_r(NULL, "/\\", &rest)) {
        size_t length = strcspn(name, ";?#");
        if (length && !(length == 1 && *name == '.'))
            buffer_printf(out, "/%.*s", (int)length, name);
    }
    buffer_add_char(out, '/');
}

static bool names_loose_object(const char *path)
{
    for (const char *at = path; (at = strstr(at, "/objects/")); at++) {
        const char *name = at + strlen("/objects/");
        if (strspn(name, HEX) == 2 && name[2] == '/' && strspn(name + 3, HEX) >= 38)
            return true;
    }
    return false;
}

/* A page may have such words in its name, so a read counts only if one is a whole segment. */
static bool may_be_git(const char *path, bool reads)
{
    static const char *const segments[] = {
        "/git-upload-pack/", "/git-receive-pack/", "/git-upload-archive/", "/info/refs/",
        "/info/lfs/",        "/gitlab-lfs/",       "/objects/pack/pack-",  "/objects/info/"};
    static const char *const words[] = {"upload-pack", "receive-pack", "upload-archive", ".git/"};
    for (size_t i = 0; i < COUNT_OF(segments); i++)
        if (strstr(path, segments[i]))
            return true;
    for (size_t i = 0; !reads && i < COUNT_OF(words); i++)
        if (strstr(path, words[i]))
            return true;
    return names_loose_object(path);
}

static bool set_repository(struct git_request *request, const char *path, size_t length)
{
    AUTO_FREE char *decoded = strndup(path, length);
    if (!decoded || strcasestr(decoded, "%2f") || strstr(decoded, "%00"))
        return false;
    decode_in_place(decoded);
    return git_remote_set_path(&request->action.remote, decoded, strlen(decoded));
}

static bool read_smart_request(struct git_request *request, const char *method, const char *path)
{
    static const struct {
        const char *method, *ending;
        enum git_request_kind kind;
        bool pushes;
    } forms[] = {
        {"GET", "/info/refs?service=git-upload-pack", GIT_REQUEST_PLAIN, false},
        {"GET", "/info/refs?service=git-receive-pack", GIT_REQUEST_PLAIN, true},
        {"POST", "/git-upload-pack", GIT_REQUEST_PLAIN, false},
        {"POST", "/git-receive-pack", GIT_REQUEST_PUSH, true},
        {"POST", "/info/lfs/objects/batch", GIT_REQUEST_LFS_BATCH, false},
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (!text_equal(method, forms[i].method) || !text_ends(path, forms[i].ending))
            continue;
        request->kind = forms[i].kind;
        request->action.pushes = forms[i].pushes;
        return set_repository(request, path, strlen(path) - strlen(forms[i].ending));
    }
    return false;
}

/* The objects and locks of LFS. */
static bool read_lfs_request(struct git_request *request, bool reads, const char *path)
{
    const char *start = strstr(path, "/info/lfs/");
    if (!start)
        start = strstr(path, "/gitlab-lfs/");
    if (!start || strspn(start, LFS_PATH) != strcspn(start, "?") || strcasestr(start, "-pack"))
        return false;
    request->kind = GIT_REQUEST_PLAIN;
    request->action.pushes = !reads;
    return set_repository(request, path, (size_t)(start - path));
}

void git_request_check(const struct net_rules *rules, const struct endpoint *target,
                       const char *method, const char *path, struct git_request *request)
{
    const struct git_rules *git = net_rules_git(rules);
    *request =
        (struct git_request){.action.remote.server = *target, .verdict = {VERDICT_ALLOW, KIND_URL}};
    if (!git_rules_naming(git, &target->host, 0))
        return;
    AUTO_BUFFER struct buffer lenient = {0};
    AUTO_FREE char *copy = strndup(path, strcspn(path, "?"));
    bool reads = text_equal(method, "GET") || text_equal(method, "HEAD");
    if (copy)
        add_lenient_reading(copy, &lenient);
    if (copy && !lenient.failed && !may_be_git(lenient.data, reads)) {
        struct verdict of_host = net_check(rules, target);
        if (git_decided(&of_host))
            request->verdict = (struct verdict){.kind = KIND_URL,
                                                .rule = "network.allowedDomains",
                                                .reason = "the host is open for git alone",
                                                .grant = GRANT_DOMAIN};
        return;
    }
    if (read_smart_request(request, method, path) || read_lfs_request(request, reads, path))
        request->verdict = git_check(git, &request->action);
    else
        request->verdict = git_refusal("this is not a request of git's smart protocol or of LFS, "
                                       "with a plain path",
                                       "use the repository's usual URL");
}

void git_request_add_value(const struct git_request *request, struct buffer *out)
{
    if (request->verdict.grant == GRANT_DOMAIN)
        buffer_add_text(out, request->action.remote.server.host.text);
    else if (*request->action.remote.path)
        git_action_format(&request->action, out);
}
