#include "policy/exec/ssh/ssh_copy.h"

#include "base/ascii.h"
#include "base/strvec.h"
#include "base/text.h"
#include <string.h>

#define PLAIN ALPHANUMERIC "._-/+=,:@%"
#define WILDCARDS "~*?[]{}"

/* Not -s, with which the real arguments follow in the stream, nor -M. */
#define RSYNC_LETTERS "ACDEHIJKLNORSUWXbcdgiklmnopqrtuvxyz"

/* A name that ends in `=` takes its value in the same word. */
static const char *const rsync_options[] = {
    "--append",
    "--bwlimit=",
    "--checksum-choice=",
    "--checksum-seed=",
    "--compress-choice=",
    "--compress-level=",
    "--copy-unsafe-links",
    "--debug=",
    "--files-from=-",
    "--from0",
    "--iconv=",
    "--ignore-errors",
    "--ignore-missing-args",
    "--info=",
    "--inplace",
    "--list-only",
    "--log-format=",
    "--max-alloc=",
    "--max-size=",
    "--min-size=",
    "--modify-window=",
    "--new-compress",
    "--no-W",
    "--no-implied-dirs",
    "--no-r",
    "--no-relative",
    "--no-specials",
    "--numeric-ids",
    "--old-compress",
    "--open-noatime",
    "--safe-links",
    "--size-only",
    "--skip-compress=",
    "--specials",
    "--stats",
    "--timeout=",
    "--use-qsort",
};

static const char *const rsync_upload_options[] = {
    "--delay-updates",   "--delete",
    "--delete-after",    "--delete-before",
    "--delete-delay",    "--delete-during",
    "--delete-excluded", "--delete-missing-args",
    "--existing",        "--force",
    "--fsync",           "--groupmap=",
    "--ignore-existing", "--max-delete=",
    "--mkpath",          "--partial",
    "--preallocate",     "--remove-source-files",
    "--suffix=",         "--usermap=",
};

/* These take a value in the next word. */
static const char *const rsync_upload_folders[] = {
    "--backup-dir",  "--compare-dest", "--copy-dest", "--link-dest",
    "--partial-dir", "--temp-dir",     "--suffix",
};

static bool is_listed(const char *const *options, size_t count, const char *word)
{
    for (size_t i = 0; i < count; i++)
        if (text_ends(options[i], "=") ? text_starts(word, options[i])
                                       : text_equal(word, options[i]))
            return true;
    return false;
}

/* The words keep their backslashes. */
static void split_words(const char *text, struct strvec *words)
{
    while (*(text += strspn(text, " "))) {
        size_t length = 0;
        while (text[length] && text[length] != ' ')
            length += text[length] == '\\' && text[length + 1] ? 2 : 1;
        strvec_add_n(words, text, length);
        text += length;
    }
}

static bool is_inert(const char *word, bool may_expand)
{
    for (; *word; word++) {
        bool escaped = *word == '\\';
        unsigned char c = (unsigned char)*(word += escaped);
        if (c < ' ' || c == 0x7f)
            return false;
        if (!escaped && c < 0x80 && !strchr(PLAIN, c) && !(may_expand && strchr(WILDCARDS, c)))
            return false;
    }
    return true;
}

/* rsync's flags end in `e` and its capabilities, as in -logDtpre.iLsfxCIvu. */
static bool is_rsync_cluster(const char *word)
{
    const char *rest = word + 1 + strspn(word + 1, RSYNC_LETTERS);
    if (word[1] == 'B' || word[1] == '@')
        return word[2] && !word[2 + strspn(word + 2, "0123456789")];
    if (*rest == 'e')
        return strchr(rest, '.') && !rest[strspn(rest, ALPHANUMERIC ".")];
    return word[1] && !*rest;
}

/* Returns how many words the option takes, or 0 if it is not listed. */
static size_t read_rsync_option(char *const *words, bool uploads)
{
    if (uploads && is_listed(rsync_upload_folders, COUNT_OF(rsync_upload_folders), words[0]))
        return words[1] && is_inert(words[1], false) ? 2 : 0;
    if (text_equal(words[0], "--files-from"))
        return text_equal(words[1], "-") ? 2 : 0;
    return is_rsync_cluster(words[0]) ||
           is_listed(rsync_options, COUNT_OF(rsync_options), words[0]) ||
           (uploads && is_listed(rsync_upload_options, COUNT_OF(rsync_upload_options), words[0]));
}

static enum ssh_copy refuse_word(const char *word, struct buffer *out)
{
    buffer_truncate(out, 0);
    buffer_add_text(out, word);
    return COPY_REFUSED;
}

static enum ssh_copy add_paths(char *const *words, enum ssh_copy copy, struct buffer *out)
{
    buffer_add_text(out, " --");
    for (words += text_equal(*words, "--"); *words; words++) {
        if (!is_inert(*words, true))
            return refuse_word(*words, out);
        buffer_printf(out, " %s", *words);
    }
    return copy;
}

static bool is_option(const char *word)
{
    return word && *word == '-' && !text_equal(word, "--");
}

static enum ssh_copy read_rsync(char *const *words, struct buffer *out)
{
    bool sends = text_equal(*words, "--sender");
    buffer_add_text(out, sends ? "rsync --server --sender" : "rsync --server");
    for (words += sends; is_option(*words);) {
        size_t taken = is_inert(*words, false) ? read_rsync_option(words, !sends) : 0;
        if (!taken)
            return refuse_word(*words, out);
        for (; taken; taken--)
            buffer_printf(out, " %s", *words++);
    }
    return add_paths(words, sends ? COPY_DOWNLOAD : COPY_UPLOAD, out);
}

static enum ssh_copy read_scp(char *const *words, struct buffer *out)
{
    enum ssh_copy copy = COPY_NONE;
    buffer_add_text(out, "scp");
    for (; is_option(*words); words++) {
        const char *letters = *words + 1;
        if (!*letters || letters[strspn(letters, "dfpqrtv")])
            return refuse_word(*words, out);
        if (strchr(letters, 't'))
            copy = COPY_UPLOAD;
        else if (strchr(letters, 'f') && !copy)
            copy = COPY_DOWNLOAD;
        buffer_printf(out, " %s", *words);
    }
    return copy ? add_paths(words, copy, out) : COPY_NONE;
}

enum ssh_copy ssh_copy_read(const char *command, struct buffer *out)
{
    AUTO_STRVEC struct strvec words = {0};
    enum ssh_copy copy = COPY_NONE;
    split_words(command, &words);
    if (words.failed)
        return refuse_word("", out);
    if (words.count > 1 && text_equal(words.items[0], "scp"))
        copy = read_scp(words.items + 1, out);
    else if (words.count > 1 && text_equal(words.items[0], "rsync") &&
             text_equal(words.items[1], "--server"))
        copy = read_rsync(words.items + 2, out);
    return out->failed ? COPY_REFUSED : copy;
}
