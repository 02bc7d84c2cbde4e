/* What differs between kinds of registry: names, versions, the shapes of URLs and the format of
 * metadata. Each kind is one file that fills in a `struct ecosystem`. The functions do no I/O and
 * share no state, so any thread may call them. */
#pragma once

#include "base/arena.h"
#include "base/ascii.h"
#include "policy/packages/package.h"

#define METADATA_MAX_BYTES ((size_t)128 << 20)
#define METADATA_TOO_LARGE "it is larger than 128 MiB"
#define METADATA_MAX_RELEASES 200000

enum request_shape {
    SHAPE_UNKNOWN,
    SHAPE_READ,     /* carries no code: a ping, a signature, a checksum */
    SHAPE_AUDIT,    /* a POST that changes nothing */
    SHAPE_METADATA, /* the versions of a package */
    SHAPE_DOWNLOAD,
};

struct package_request {
    struct package package;       /* of metadata or a download */
    char file[PACKAGE_FILE_SIZE]; /* where each file has a date of its own; otherwise "" */
    bool preview;                 /* the download is only the file's list of dependencies */
};

/* A version, or one of its files, as metadata lists it. */
struct release {
    const char *version, *file; /* `file` as in package_request */
    int64_t published;          /* 0 if unknown */
    size_t start, end;          /* of its entry in the document */
    bool hidden;
};

/* What a scan finds. It owns its strings; `{0}` is an empty one. */
struct releases {
    struct release *items; /* in the document's order */
    size_t count;
    size_t tags_start, tags_end; /* of npm's dist-tags */
    struct arena arena;
};

struct ecosystem {
    const char *name, *purl_type, *osv_name;
    const char *accept; /* the media type of the metadata that has dates, or NULL for any */
    bool yanks;         /* a hidden version stays in the metadata, marked */

    /* These check a string and rewrite it in place. It has the room that struct package gives. */
    bool (*normalize_name)(char *name);
    bool (*normalize_version)(char *version);
    /* Merges the spellings that the registry keeps apart but treats as one. May be NULL. */
    void (*fold_name)(char *name);
    /* These take normalized versions. */
    int (*compare)(const char *a, const char *b);
    bool (*is_prerelease)(const char *version);

    /* Classifies a decoded path, without the registry's prefix or the slash after it. */
    enum request_shape (*classify)(const char *path, struct package_request *request);
    /* Recognizes a download by the end of its path, where a registry may keep its files outside
     * its prefix. May be NULL. */
    bool (*is_file)(const char *path, struct package_request *request);
    /* Appends the path, below the prefix, of the document that dates this version. */
    void (*add_dates_path)(const struct package *package, struct buffer *out);
    bool dates_apart; /* that document is one for each version, and the metadata has no dates */

    /* Returns NULL, or what is wrong with the document. */
    const char *(*scan)(const char *text, size_t size, const struct package *package,
                        struct releases *releases);
    /* Appends the scanned document without its hidden releases. */
    void (*rewrite)(const char *text, size_t size, const struct releases *releases,
                    struct buffer *out);
};

extern const struct ecosystem ecosystem_npm, ecosystem_pypi, ecosystem_cargo, ecosystem_go;
#define ECOSYSTEM_COUNT 4
extern const struct ecosystem *const ecosystems[ECOSYSTEM_COUNT];

/* Ignores letter case. Returns NULL if there is none. */
const struct ecosystem *ecosystem_named(const char *text, size_t length);

void releases_free(struct releases *releases);
/* The release that a download asks for, or NULL. */
const struct release *releases_find(const struct releases *releases,
                                    const struct package_request *request);

/* The rest is for the kinds' own files. */

#define METADATA_MALFORMED "it is malformed"

/* Copies the release and its strings. Returns NULL, or why it can't. */
const char *releases_add(struct releases *releases, struct release release);
/* Appends text[from, to), which holds every release, leaving out the hidden ones. */
void releases_add_shown(const struct releases *releases, const char *text, size_t from, size_t to,
                        char separator, struct buffer *out);
bool only_of(const char *text, const char *characters);
void lower_case(char *text);
/* What follows `prefix`, or NULL if the text doesn't start with it. */
const char *after_prefix(const char *text, const char *prefix);

/* Semantic versions, with the looseness of npm's early years: `1.0.0beta` is a pre-release. */
bool semver_normalize(char *version);
int semver_compare(const char *a, const char *b);
bool semver_is_prerelease(const char *version);
/* Compares two runs of digits of any length, and moves past them. No digits count as 0. */
int compare_digits(const char **a, const char **b);
