/* Alternative spellings of programs, subcommands and options. A deny matches all of them, but an
 * allow matches only the spelling that it gives. Uses libc alone. */
#pragma once

#include <stdbool.h>

/* Whether a program's name is `wanted` with a version, as `pip3.12` is `pip`. */
bool spelling_is_version(const char *wanted, const char *name);
/* Whether `word` is another name for the subcommand or option, as `i` is for npm's `install`, or
 * holds the option, as `--force=true` and git's `-uf` hold `-f`. */
bool spelling_gives(const char *program, const char *wanted, const char *word);
/* Whether the word is one-letter options written together, as rm's `-rf` is. */
bool spelling_is_cluster(const char *program, const char *word);
/* Whether the word may stand before a subcommand without changing it: `docker container run`. */
bool spelling_is_filler(const char *program, const char *word);
