#include "policy/packages/cache_ledger.h"

#include "base/digest.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/path_resolve.h"
#include "base/text.h"
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

void packages_project_key(const char *project, char out[PROJECT_KEY_SIZE])
{
    char digest[DIGEST_SIZE];
    digest_text(project, digest);
    text_copy(out, PROJECT_KEY_SIZE, digest);
}

/* It is not under ~/.cache, which other sandboxes may write. */
bool private_caches_folder(const struct context *context, const char *project, char out[PATH_MAX],
                           struct error *error)
{
    char parent[PATH_MAX], key[PROJECT_KEY_SIZE];
    if (!context->home[0] || !path_join(parent, context->home, ".local/share/picket/caches"))
        return fail(error, "packages.privateCaches needs a home folder; set HOME");
    path_resolve(parent, NULL, out);
    packages_project_key(project, key);
    return path_join(out, out, key) || fail(error, "the path of the private caches is too long");
}

static int open_project_file(const struct context *context, const char *project, const char *suffix,
                             int flags, struct error *error)
{
    char folder[PATH_MAX], path[PATH_MAX], key[PROJECT_KEY_SIZE];
    packages_project_key(project, key);
    if (!packages_state_path(context, "caches", folder, error) ||
        !file_make_folders(folder, 0700, error))
        return -1;
    int fd = text_format(path, sizeof path, "%s/%s%s", folder, key, suffix)
                 ? open(path, flags | O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600)
                 : -1;
    if (fd < 0)
        error_set_errno(error, "can't open %s", path);
    return fd;
}

int cache_ledger_open(const struct context *context, const char *project, struct error *error)
{
    return open_project_file(context, project, "", O_APPEND, error);
}

bool cache_ledger_add(int ledger, const struct package *package, int64_t published)
{
    char text[PACKAGE_TEXT_SIZE], line[PACKAGE_TEXT_SIZE + 32];
    package_format(package, text);
    return text_format(line, sizeof line, "%s %" PRId64 "\n", text,
                       published > 0 ? published : 0) &&
           fd_write_all(ledger, line, strlen(line));
}

static void add_rule_texts(const struct rule_list *list, struct buffer *out)
{
    for (size_t i = 0; i < list->count; i++)
        buffer_printf(out, " %s", list->items[i].text);
    buffer_add_char(out, '\n');
}

/* Time is not among what a verdict depends on, since a version only gets older. */
static bool digest_rules(const struct cache_check *check, char out[DIGEST_SIZE])
{
    AUTO_BUFFER struct buffer text = {0};
    const struct policy_packages *section = check->rules->section;
    buffer_printf(&text, "%" PRId64 " %d %d %d %" PRId64 " %" PRIu64 " %zu\n",
                  check->rules->minimum_age, section->minimum_age.origin.managed,
                  section->block_malware.on, section->block_malware.origin.managed,
                  check->malware->compiled, check->malware->inode, check->malware->size);
    add_rule_texts(&section->deny, &text);
    add_rule_texts(&section->except, &text);
    digest_text(buffer_text(&text), out);
    return !text.failed;
}

static void check_line(const struct cache_check *check, char *line, struct buffer *why)
{
    struct package_case judged;
    struct package package;
    struct error ignored;
    uint64_t published;
    char *date = strchr(line, ' ');
    if (date)
        *date++ = '\0';
    if (!date || !text_number(date, strlen(date), INT64_MAX, &published) ||
        !package_parse(&package, line, false, &ignored)) {
        buffer_add_text(why, "the record of what they hold is damaged");
        return;
    }
    package_case_open(&judged, check->rules, check->malware, &package);
    struct verdict verdict = package_case_judge(
        &judged, package.version, published ? (int64_t)published : PACKAGE_DATE_PENDING);
    if (verdict.outcome == VERDICT_ASK)
        buffer_printf(why, "they hold %s, whose age was not checked", line);
    else if (!verdict_allows(&verdict))
        buffer_printf(why, "they hold %s, and %s. It may be installed in this project", line,
                      verdict.reason);
}

/* The stamp is the rules' digest and a size. One that doesn't read so counts for nothing. */
static size_t read_stamp(int stamp, const char *digest)
{
    char text[DIGEST_SIZE + TEXT_DIGITS_MOST];
    uint64_t size;
    bool valid = pread(stamp, text, sizeof text, 0) == (ssize_t)sizeof text &&
                 memcmp(text, digest, DIGEST_SIZE - 1) == 0 &&
                 text_number(text + DIGEST_SIZE, TEXT_DIGITS_MOST, CACHE_LEDGER_MAX_BYTES, &size);
    return valid ? (size_t)size : 0;
}

static bool write_stamp(int stamp, const char *digest, size_t size, struct error *error)
{
    char text[DIGEST_SIZE + TEXT_DIGITS_MOST + 1];
    text_format(text, sizeof text, "%s %0*zu", digest, TEXT_DIGITS_MOST, size);
    return pwrite(stamp, text, sizeof text - 1, 0) == (ssize_t)sizeof text - 1 ||
           fail_errno(error, "can't note that the private caches were checked");
}

bool cache_ledger_check(int ledger, const struct cache_check *check, struct buffer *why,
                        struct error *error)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_FD int stamp = open_project_file(check->context, check->project, ".checked", 0, error);
    char digest[DIGEST_SIZE];
    struct stat status;
    if (stamp < 0 || !(digest_rules(check, digest) || fail_memory(error)))
        return false;
    if (fstat(ledger, &status) != 0)
        return fail_errno(error, "can't read the record of the private caches");
    size_t checked = read_stamp(stamp, digest);
    if (checked && checked == (size_t)status.st_size)
        return true;
    if (checked > (size_t)status.st_size)
        checked = 0;
    if ((size_t)status.st_size > CACHE_LEDGER_MAX_BYTES)
        buffer_add_text(why, "the record of what they hold is full");
    else if (lseek(ledger, (off_t)checked, SEEK_SET) < 0)
        return fail_errno(error, "can't read the record of the private caches");
    else if (!file_read_fd(ledger, 2 * CACHE_LEDGER_MAX_BYTES, &text, error))
        return false;
    for (char *line = text.data, *end; line && !why->size && (end = strchr(line, '\n'));
         line = end + 1) {
        *end = '\0';
        check_line(check, line, why);
        checked += (size_t)(end + 1 - line);
    }
    return (!why->failed || fail_memory(error)) &&
           write_stamp(stamp, digest, why->size ? 0 : checked, error);
}
