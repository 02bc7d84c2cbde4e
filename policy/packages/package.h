/* A package's identity, and the ages and dates that rules compare. These are plain values. Names
 * and versions hold only printable ASCII, with no space or quote. */
#pragma once

#include "base/buffer.h"
#include "base/clock.h"
#include "base/error.h"

#define PACKAGE_NAME_SIZE 256
#define PACKAGE_VERSION_SIZE 128
#define PACKAGE_FILE_SIZE 256
#define PACKAGE_TEXT_SIZE (PACKAGE_NAME_SIZE + PACKAGE_VERSION_SIZE + 8)
#define PACKAGE_DATE_SIZE 32

struct package {
    const struct ecosystem *ecosystem;
    char name[PACKAGE_NAME_SIZE];
    char version[PACKAGE_VERSION_SIZE]; /* "" for the package as a whole */
};

/* Parses KIND:NAME[@VERSION]. With `wildcard`, the name may end in `*`. */
bool package_parse(struct package *package, const char *text, bool wildcard, struct error *error)
    MUST_USE;
/* These check and normalize one part, by the package's ecosystem. */
bool package_set_name(struct package *package, const char *text, size_t length) MUST_USE;
bool package_set_version(struct package *package, const char *text, size_t length) MUST_USE;
void package_format(const struct package *package, char out[PACKAGE_TEXT_SIZE]);
/* Writes KIND:NAME, the same for all spellings that the registry takes for one name. */
void package_key(const struct package *package, char out[PACKAGE_TEXT_SIZE]);
/* Appends the package URL, such as pkg:npm/%40acme/app@1.0.0. */
void package_add_purl(const struct package *package, struct buffer *out);

/* Parses an age such as "3d", "12h" or "0" into seconds. */
bool package_age_parse(const char *text, int64_t *seconds, struct error *error) MUST_USE;
/* The same for a text that is known to be valid. NULL gives 0. */
int64_t package_age_of(const char *text);
/* Appends "3 days", "1 hour" or the like, rounded down. */
void package_add_age(int64_t seconds, struct buffer *out);
/* Parses an RFC 3339 time into seconds since 1970. Returns 0 if it is malformed or no later. */
int64_t package_date_parse(const char *text);
void package_date_format(int64_t time, char out[PACKAGE_DATE_SIZE]);
