/* The dates of the downloads that earlier runs have judged, so that an install from a lockfile need
 * not fetch any metadata again. They are lines in a file of picket's state, which runs append to:
 *
 *     PACKAGE <tab> FILE <tab> the URL that gave the date <tab> PUBLISHED <tab> NOTED
 *
 * A line counts for KNOWN_DATES_DAYS, since a private registry may let a version be replaced. The
 * file is only a cache: when it is full it starts anew, and without it nothing is wrong. */
#pragma once

#include "base/table.h"
#include "policy/core/context.h"
#include "policy/packages/ecosystem.h"

#define KNOWN_DATES_DAYS 30
#define KNOWN_DATES_MAX_BYTES ((size_t)4 << 20)

struct known_dates {
    int fd; /* -1 if there is no file */
    bool loaded;
    size_t written;
    struct buffer text;
    struct table table;
    struct arena arena;
};

/* Opens the file, which is read only when first needed. */
void known_dates_open(struct known_dates *dates, const struct context *context, bool writable);
void known_dates_close(struct known_dates *dates);
/* These return 0 if the date is not known. The second takes the latest from any file or registry.
 */
int64_t known_dates_find(struct known_dates *dates, const struct package_request *request,
                         const char *source);
int64_t known_dates_find_any(struct known_dates *dates, const struct package *package);
void known_dates_add(struct known_dates *dates, const struct package_request *request,
                     const char *source, int64_t published);
