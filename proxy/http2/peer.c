#include "proxy/http2/peer.h"

enum {
    WRITE_SIZE = 128 << 10,
    /* A peer for which this many frames are waiting is not read, so it can't provoke more. */
    QUEUED_FRAME_LIMIT = 10 * HTTP2_STREAM_LIMIT,
    /* A block that was within its limit may have grown in the filters. */
    SENT_BLOCK_LIMIT = 16 * HTTP_HEAD_LIMIT,
    /* A filter may replace a held body with a far larger one. */
    QUEUE_CEILING = 1 << 30,
};

struct cursor http2_queue_left(const struct http2_queue *queue)
{
    return cursor_over(buffer_text(&queue->bytes) + queue->used, queue->bytes.size - queue->used);
}

void http2_queue_add(struct http2_queue *queue, struct cursor piece)
{
    struct cursor left = http2_queue_left(queue);
    if (queue->used > left.left) {
        memcpy(queue->bytes.data, left.at, left.left);
        buffer_truncate(&queue->bytes, left.left);
        queue->used = 0;
    }
    queue->bytes.limit = QUEUE_CEILING;
    if (piece.left)
        buffer_add(&queue->bytes, piece.at, piece.left);
}

/* A queue that has lost bytes stays failed. */
void http2_queue_consume(struct http2_queue *queue, size_t size)
{
    queue->used += size;
    if (queue->used < queue->bytes.size || queue->bytes.failed)
        return;
    buffer_free(&queue->bytes);
    queue->used = 0;
}

/* The library can outlive a half, so it is given no pointer to one. */
static struct http2_half *find_half(const struct http2_peer *peer, int32_t id)
{
    struct http2_half *half = LIST_FIRST(&peer->halves);
    while (half && half->id != id)
        half = LIST_NEXT(half, link);
    return half;
}

static void attach_half(struct http2_half *half, struct http2_peer *peer, int32_t id)
{
    half->peer = peer;
    half->id = id;
    LIST_INSERT_HEAD(&peer->halves, half, link);
}

static void detach_half(struct http2_half *half)
{
    LIST_REMOVE(half, link);
    half->peer = NULL;
    half->closed = true;
}

static int on_begin_headers(nghttp2_session *session, const nghttp2_frame *frame, void *argument)
{
    (void)session;
    struct http2_peer *peer = argument;
    if (frame->hd.type != NGHTTP2_HEADERS || frame->headers.cat != NGHTTP2_HCAT_REQUEST)
        return 0;
    struct http2_half *half = peer->accept ? peer->accept(peer->owner) : NULL;
    if (!half)
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    attach_half(half, peer, frame->hd.stream_id);
    return 0;
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_size, const uint8_t *value, size_t value_size, uint8_t flags,
                     void *argument)
{
    (void)session, (void)flags;
    struct http2_half *half = find_half(argument, frame->hd.stream_id);
    if (half && frame->hd.type == NGHTTP2_HEADERS)
        http2_block_add(half->has_head ? &half->trailers : &half->head,
                        (struct span){(const char *)name, name_size},
                        (struct span){(const char *)value, value_size});
    return 0;
}

static void take_head(struct http2_half *half, bool ends)
{
    const char *status = http_fields_get(&half->head.pseudo, "status");
    if (status && *status == '1') {
        half->invited |= strcmp(status, "100") == 0;
        http2_block_free(&half->head);
        return;
    }
    half->has_head = true;
    half->ends_at_head = ends;
}

static int on_frame_received(nghttp2_session *session, const nghttp2_frame *frame, void *argument)
{
    (void)session;
    struct http2_peer *peer = argument;
    struct http2_half *half = find_half(peer, frame->hd.stream_id);
    bool ends = frame->hd.flags & NGHTTP2_FLAG_END_STREAM;
    peer->going_away |= frame->hd.type == NGHTTP2_GOAWAY;
    if (!half)
        return 0;
    half->was_reset |= frame->hd.type == NGHTTP2_RST_STREAM;
    if (frame->hd.type == NGHTTP2_HEADERS && !half->has_head)
        take_head(half, ends);
    if (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA)
        half->ended |= ends;
    return 0;
}

static int on_frame_sent(nghttp2_session *session, const nghttp2_frame *frame, void *argument)
{
    (void)session;
    struct http2_half *half = find_half(argument, frame->hd.stream_id);
    if (half && (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA))
        half->out_ended |= (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t id, const uint8_t *bytes,
                   size_t size, void *argument)
{
    (void)flags;
    const struct http2_peer *peer = argument;
    struct http2_half *half = find_half(peer, id);
    if (half) {
        http2_queue_add(&half->in, cursor_over(bytes, size));
        half->owed += size;
        half->received += size;
    }
    bool lost = half && half->in.bytes.failed;
    return lost || peer->api->nghttp2_session_consume_connection(session, size) != 0
               ? NGHTTP2_ERR_CALLBACK_FAILURE
               : 0;
}

static int on_stream_closed(nghttp2_session *session, int32_t id, uint32_t code, void *argument)
{
    (void)session;
    struct http2_half *half = find_half(argument, id);
    if (half) {
        half->error_code = code;
        detach_half(half);
    }
    return 0;
}

static bool make_session(struct http2_peer *peer, nghttp2_session_callbacks *callbacks,
                         nghttp2_option *options)
{
    const struct nghttp2 *api = peer->api;
    api->nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
    api->nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    api->nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame_received);
    api->nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
    api->nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    api->nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_closed);
    api->nghttp2_option_set_no_auto_window_update(options, 1);
    api->nghttp2_option_set_no_closed_streams(options, 1);
    api->nghttp2_option_set_max_send_header_block_length(options, SENT_BLOCK_LIMIT);
    nghttp2_session *made;
    if ((peer->accept ? api->nghttp2_session_server_new2
                      : api->nghttp2_session_client_new2)(&made, callbacks, peer, options) != 0)
        return false;
    peer->session = made;
    return true;
}

bool http2_peer_open(struct http2_peer *peer)
{
    static const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, HTTP2_STREAM_LIMIT},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, HTTP2_WINDOW},
        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, HTTP_HEAD_LIMIT},
        {NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
    };
    const struct nghttp2 *api = peer->api;
    nghttp2_session_callbacks *callbacks = NULL;
    nghttp2_option *options = NULL;
    bool made = api->nghttp2_session_callbacks_new(&callbacks) == 0 &&
                api->nghttp2_option_new(&options) == 0 && make_session(peer, callbacks, options);
    api->nghttp2_session_callbacks_del(callbacks);
    api->nghttp2_option_del(options);
    size_t count = COUNT_OF(settings) - (peer->accept != NULL); /* the last is a client's to send */
    return made && api->nghttp2_submit_settings(peer->session, 0, settings, count) == 0 &&
           api->nghttp2_session_set_local_window_size(peer->session, 0, 0,
                                                      HTTP2_STREAM_LIMIT * HTTP2_WINDOW) == 0;
}

void http2_peer_close(struct http2_peer *peer)
{
    while (!LIST_EMPTY(&peer->halves))
        detach_half(LIST_FIRST(&peer->halves));
    if (peer->session)
        peer->api->nghttp2_session_del(peer->session);
    peer->session = NULL;
    peer->going_away = false;
}

static size_t count_queued(const struct http2_peer *peer)
{
    return peer->api->nghttp2_session_get_outbound_queue_size(peer->session);
}

bool http2_peer_has_room(const struct http2_peer *peer)
{
    return count_queued(peer) < QUEUED_FRAME_LIMIT / 2;
}

bool http2_peer_receive(struct http2_peer *peer)
{
    while (count_queued(peer) < QUEUED_FRAME_LIMIT) {
        struct cursor in = stream_borrow(peer->stream);
        if (!in.left)
            break;
        ssize_t used = peer->api->nghttp2_session_mem_recv(peer->session, in.at, in.left);
        cursor_bytes(&in, in.left);
        stream_give_back(peer->stream, in);
        if (used < 0)
            return false;
    }
    return !stream_exhausted(peer->stream);
}

bool http2_peer_send(struct http2_peer *peer, struct buffer *spare, bool *moved)
{
    const struct nghttp2 *api = peer->api;
    for (ssize_t size = 1; size && !stream_blocked(peer->stream);) {
        const uint8_t *frame;
        if (spare->failed)
            buffer_free(spare);
        buffer_truncate(spare, 0);
        while (spare->size < WRITE_SIZE &&
               (size = api->nghttp2_session_mem_send(peer->session, &frame)) > 0)
            buffer_add(spare, frame, (size_t)size);
        if (size < 0 || spare->failed)
            return false;
        stream_write(peer->stream, spare->data, spare->size);
        *moved |= spare->size > 0;
    }
    /* After a failed write the peer's last frames may still be unread, so reading finds the end. */
    return api->nghttp2_session_want_read(peer->session) ||
           api->nghttp2_session_want_write(peer->session);
}

void http2_peer_go_away(struct http2_peer *peer)
{
    const struct nghttp2 *api = peer->api;
    if (peer->going_away)
        return;
    int32_t last = api->nghttp2_session_get_last_proc_stream_id(peer->session);
    peer->going_away =
        api->nghttp2_submit_goaway(peer->session, 0, last, NGHTTP2_NO_ERROR, NULL, 0) == 0;
}

/* The library copies each name and value, and puts names in lower case. */
static nghttp2_nv make_pair(const char *name, const char *value)
{
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value)};
}

/* Returns a list that the caller frees, or NULL. `pseudo` may be NULL. */
static nghttp2_nv *list_pairs(const struct http_fields *pseudo, const struct http_fields *fields,
                              size_t *count)
{
    static const char *const names[] = {":method", ":scheme", ":authority", ":path", ":status"};
    if (fields->failed || (pseudo && pseudo->failed))
        return NULL;
    nghttp2_nv *pairs = calloc(COUNT_OF(names) + fields->count, sizeof *pairs);
    *count = 0;
    for (size_t i = 0; pairs && pseudo && i < COUNT_OF(names); i++) {
        const char *value = http_fields_get(pseudo, names[i] + 1);
        if (value)
            pairs[(*count)++] = make_pair(names[i], value);
    }
    for (size_t i = 0; pairs && i < fields->count; i++)
        pairs[(*count)++] = make_pair(fields->items[i].name, fields->items[i].value);
    return pairs;
}

static bool send_trailers(const struct http2_half *half)
{
    size_t count;
    nghttp2_nv *pairs = list_pairs(NULL, half->out_trailers, &count);
    bool sent = pairs && half->peer->api->nghttp2_submit_trailer(half->peer->session, half->id,
                                                                 pairs, count) == 0;
    free(pairs);
    return sent;
}

static ssize_t supply_data(nghttp2_session *session, int32_t id, uint8_t *bytes, size_t room,
                           uint32_t *flags, nghttp2_data_source *source, void *argument)
{
    (void)session, (void)source;
    struct http2_half *half = find_half(argument, id);
    if (!half || half->resetting)
        return NGHTTP2_ERR_DEFERRED; /* its reset is on the way */
    if (half->out->bytes.failed)
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    struct cursor left = http2_queue_left(half->out);
    size_t size = left.left < room ? left.left : room;
    half->deferred = !left.left && !half->out_complete;
    if (half->deferred)
        return NGHTTP2_ERR_DEFERRED;
    memcpy(bytes, left.at, size);
    http2_queue_consume(half->out, size);
    half->sent += size;
    if (size < left.left || !half->out_complete)
        return (ssize_t)size;
    *flags |= NGHTTP2_DATA_FLAG_EOF;
    if (!half->out_trailers || !(half->out_trailers->count || half->out_trailers->failed))
        return (ssize_t)size;
    *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
    return send_trailers(half) ? (ssize_t)size : NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
}

static const nghttp2_data_provider body_source = {.read_callback = supply_data};

bool http2_half_request(struct http2_half *half, struct http2_peer *peer,
                        const struct http2_block *block)
{
    size_t count;
    nghttp2_nv *pairs = list_pairs(&block->pseudo, &block->fields, &count);
    int32_t id = pairs ? peer->api->nghttp2_submit_request(peer->session, NULL, pairs, count,
                                                           half->out ? &body_source : NULL, NULL)
                       : -1;
    free(pairs);
    if (id > 0)
        attach_half(half, peer, id);
    return id > 0;
}

bool http2_half_respond(struct http2_half *half, const struct http2_block *block)
{
    const struct http2_peer *peer = half->peer;
    size_t count;
    nghttp2_nv *pairs = peer ? list_pairs(&block->pseudo, &block->fields, &count) : NULL;
    bool sent = pairs && peer->api->nghttp2_submit_response(peer->session, half->id, pairs, count,
                                                            half->out ? &body_source : NULL) == 0;
    free(pairs);
    return sent;
}

/* Below, a call into the library can fail only for lack of memory. The connection is then given up,
 * since a lost frame would leave a stream waiting for ever. */
static void check_queued(const struct http2_peer *peer, int result)
{
    if (result == NGHTTP2_ERR_NOMEM)
        peer->stream->ended = peer->stream->reset = true;
}

void http2_half_invite(struct http2_half *half)
{
    const struct http2_peer *peer = half->peer;
    const nghttp2_nv status = make_pair(":status", "100");
    if (peer)
        check_queued(peer, peer->api->nghttp2_submit_headers(peer->session, 0, half->id, NULL,
                                                             &status, 1, NULL));
}

void http2_half_update(struct http2_half *half, bool holding)
{
    const struct http2_peer *peer = half->peer;
    if (!peer)
        return;
    if (half->owed && (holding || http2_queue_left(&half->in).left < HTTP2_WINDOW / 2)) {
        check_queued(
            peer, peer->api->nghttp2_session_consume_stream(peer->session, half->id, half->owed));
        half->owed = 0;
    }
    if (half->deferred && (half->out_complete || http2_queue_left(half->out).left)) {
        check_queued(peer, peer->api->nghttp2_session_resume_data(peer->session, half->id));
        half->deferred = false;
    }
}

void http2_half_reset(struct http2_half *half, uint32_t error_code)
{
    const struct http2_peer *peer = half->peer;
    if (peer && !half->resetting)
        check_queued(peer,
                     peer->api->nghttp2_submit_rst_stream(peer->session, 0, half->id, error_code));
    half->resetting = true;
}

void http2_half_free(struct http2_half *half)
{
    http2_half_reset(half, NGHTTP2_CANCEL);
    if (half->peer)
        detach_half(half);
    http2_block_free(&half->head);
    http2_block_free(&half->trailers);
    buffer_free(&half->in.bytes);
}
