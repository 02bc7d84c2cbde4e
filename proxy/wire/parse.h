/* What the wire parsers share. None does I/O or keeps a pointer beyond its result. */
#pragma once

enum parse_status {
    PARSE_DONE,
    PARSE_INCOMPLETE, /* valid so far, but more bytes are needed */
    PARSE_INVALID,    /* no further bytes can make it valid */
};
