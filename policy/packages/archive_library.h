/* The table of libarchive's functions. It is loaded only to read a zip archive of OSV records. */
#pragma once

#include "base/dynload.h"
#include <archive.h>
#include <archive_entry.h>

#define ARCHIVE_SYMBOLS(X)                                                                         \
    X(archive_read_new)                                                                            \
    X(archive_read_support_format_zip_streamable)                                                  \
    X(archive_read_open)                                                                           \
    X(archive_read_next_header)                                                                    \
    X(archive_read_data)                                                                           \
    X(archive_read_free)                                                                           \
    X(archive_error_string)                                                                        \
    X(archive_entry_pathname)

struct archive_api {
    ARCHIVE_SYMBOLS(DYNLOAD_MEMBER)
};

bool archive_library_load(struct archive_api *api, struct error *error) MUST_USE;
