/* What the wire parsers share. None does I/O or keeps a pointer beyond its result. */
#pragma once

enum parse_status {
    PARSE_DONE,
    PARSE_INCOMPLETE, /* more bytes may make it whole */
    PARSE_INVALID,    /* none can */
};
