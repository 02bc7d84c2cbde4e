/* The table of libnghttp2's functions. It is loaded only by a proxy that terminates TLS. */
#pragma once

#include "base/dynload.h"
#include <nghttp2/nghttp2.h>

// clang-format off
#define NGHTTP2_SYMBOLS(X) \
    X(nghttp2_session_callbacks_new) X(nghttp2_session_callbacks_del) \
    X(nghttp2_session_callbacks_set_on_begin_headers_callback) \
    X(nghttp2_session_callbacks_set_on_header_callback) \
    X(nghttp2_session_callbacks_set_on_frame_recv_callback) \
    X(nghttp2_session_callbacks_set_on_frame_send_callback) \
    X(nghttp2_session_callbacks_set_on_data_chunk_recv_callback) \
    X(nghttp2_session_callbacks_set_on_stream_close_callback) \
    X(nghttp2_option_new) X(nghttp2_option_del) X(nghttp2_option_set_no_auto_window_update) \
    X(nghttp2_option_set_no_closed_streams) X(nghttp2_option_set_max_send_header_block_length) \
    X(nghttp2_session_server_new2) X(nghttp2_session_client_new2) X(nghttp2_session_del) \
    X(nghttp2_session_mem_recv) X(nghttp2_session_mem_send) \
    X(nghttp2_session_want_read) X(nghttp2_session_want_write) \
    X(nghttp2_session_consume_connection) X(nghttp2_session_consume_stream) \
    X(nghttp2_session_set_local_window_size) X(nghttp2_session_resume_data) \
    X(nghttp2_session_get_outbound_queue_size) X(nghttp2_session_get_last_proc_stream_id) \
    X(nghttp2_submit_settings) X(nghttp2_submit_request) X(nghttp2_submit_response) \
    X(nghttp2_submit_headers) X(nghttp2_submit_trailer) X(nghttp2_submit_rst_stream) \
    X(nghttp2_submit_goaway)
// clang-format on

struct nghttp2 {
    NGHTTP2_SYMBOLS(DYNLOAD_MEMBER)
};

/* The caller frees the result. */
struct nghttp2 *http2_library_load(struct error *error);
