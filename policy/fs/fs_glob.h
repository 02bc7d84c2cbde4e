/* Globs over paths, matched one component at a time, so that a walk can carry its progress down a
 * tree and stop where nothing can match. Nothing here touches the filesystem or the locale. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/strvec.h"

#define GLOB_MAX_PARTS 62
#define GLOB_MAX_ALTERNATIVES 256

/* A part is `**`, for any number of components, or a pattern for one: `*`, `?`, `[a-z]`, `[!a]`,
 * `[[:digit:]]`, and `\` before a character that stands for itself. Wildcards match a leading dot.
 */
struct fs_glob {
    const char *const *parts;
    size_t count;
};

/* The state of a match, as a set of positions. Bit n means that part n may match next, and bit
 * `count` that the whole glob has matched. A state of 0 can never match. */
typedef uint64_t glob_state;

/* Adds each alternative of `{a,b}` groups, which may nest. Other braces stand for themselves. */
bool glob_expand_braces(const char *text, struct strvec *out, struct error *error) MUST_USE;
/* The length of the leading components that hold no wildcard. */
size_t glob_literal_length(const char *text);
/* Appends text, escaped so that a glob matches it literally. */
void glob_escape(struct buffer *out, const char *text);
/* Removes the escapes from literal components, in place. */
void glob_unescape(char *text);
/* A final `**` is dropped, since a rule on a folder covers what is in it. */
bool glob_compile(const char *text, struct arena *arena, struct fs_glob *glob, struct error *error)
    MUST_USE;

/* Returns the `]` that closes the character class at `open`, or NULL if this component has none. */
const char *glob_class_end(const char *open);
bool glob_part_is_deep(const char *part);
/* `fold` ignores the case of ASCII letters. */
bool glob_part_matches(const char *part, const char *name, size_t length, bool fold);
glob_state glob_start(const struct fs_glob *glob);
/* `advanced`, unless NULL, gets the states reached by a part other than `**`. */
glob_state glob_step(const struct fs_glob *glob, glob_state state, const char *name, size_t length,
                     bool fold, glob_state *advanced);

static inline bool glob_matched(const struct fs_glob *glob, glob_state state)
{
    return state >> glob->count & 1;
}
