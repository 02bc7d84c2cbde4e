#include "base/base64.h"
#include "proxy/wire/masked_body.h"
#include "tests/support/unit.h"

#define VALUE "ghp_Zq8vL2mXw9RtK4nB7cY1"
#define PLACEHOLDER "ghp_00000000000000000000"
#define BYTES(text) cursor_over(text, sizeof(text) - 1)

struct masking {
    struct masker masker;
    struct masked_body body;
};

static int set_up(void **state)
{
    struct masking *masking = *state = calloc(1, sizeof *masking);
    masker_add(&masking->masker, VALUE, PLACEHOLDER);
    return 0;
}

static int tear_down(void **state)
{
    struct masking *masking = *state;
    masker_free(&masking->masker);
    masked_body_free(&masking->body);
    free(masking);
    return 0;
}

static void assert_gives(struct masking *masking, struct cursor piece, struct cursor expected)
{
    AUTO_BUFFER struct buffer out = {0};
    assert_true(masked_body_feed(&masking->body, &masking->masker, piece, false, &out));
    assert_int_equal(out.size, expected.left);
    assert_memory_equal(buffer_text(&out), expected.at, out.size);
}

static void a_value_is_masked_wherever_it_lies_and_is_cut(void **state)
{
    struct masking *masking = *state;
    for (int place = 0; place < 140; place++) {
        AUTO_BUFFER struct buffer text = {0};
        AUTO_BUFFER struct buffer expected = {0};
        buffer_printf(&text, "%*s%s%*s", place, "", VALUE, 139 - place, "");
        buffer_printf(&expected, "%*s%s%*s", place, "", PLACEHOLDER, 139 - place, "");
        for (size_t cut = 0; cut <= text.size; cut++) {
            AUTO_BUFFER struct buffer out = {0};
            struct cursor rest = cursor_over(text.data, text.size);
            struct cursor first = cursor_slice(&rest, cut);
            masker_feed(&masking->masker, &masking->body.held, first, false, &out);
            masker_feed(&masking->masker, &masking->body.held, rest, true, &out);
            assert_string_equal(out.data, expected.data);
        }
    }
}

static void only_what_may_begin_a_value_is_held_back(void **state)
{
    assert_gives(*state, BYTES("data: ghp_Zq8\n\n"), BYTES("data: ghp_Zq8\n\n"));
    assert_gives(*state, BYTES("a ghost"), BYTES("a ghost"));
    assert_gives(*state, BYTES("so ghp_Zq"), BYTES("so "));
    assert_gives(*state, BYTES("8 no"), BYTES("ghp_Zq8 no"));
}

static void what_is_held_back_does_not_tell_a_right_guess_from_a_wrong_one(void **state)
{
    assert_gives(*state, BYTES(" ghp_Z"), BYTES(" "));
    assert_gives(*state, BYTES(" ghp_Y"), BYTES("ghp_Z "));
}

static void base64_is_masked_at_every_offset(void **state)
{
    struct masking *masking = *state;
    static const char *const pairs[] = {VALUE ":", "a:" VALUE, "abc:" VALUE,
                                        "x-access-token:" VALUE};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        AUTO_BUFFER struct buffer digits = {0};
        char decoded[80] = "";
        base64_encode(&digits, pairs[i], strlen(pairs[i]));
        assert_true(masker_overwrite(&masking->masker, digits.data, digits.size));
        assert_int_equal(base64_decode(digits.data, digits.size, decoded, 79), strlen(pairs[i]));
        assert_non_null(strstr(decoded, "ghp_0000000000000000000"));
    }
}

static void escaped_values_are_masked_and_the_placeholder_is_made_to_fit(void **state)
{
    struct masking *masking = *state;
    char text[] = "k/e+y=\"12 k/e+y=\\\"12 k\\/e+y=\\\"12 k%2Fe%2By%3D%2212";
    masker_add(&masking->masker, "k/e+y=\"12", "PLACEHOLDER");
    assert_true(masker_overwrite(&masking->masker, text, strlen(text)));
    assert_string_equal(text, "PLACEHOLD PLACEHOLDE PLACEHOLDER PLACEHOLDER******");
}

static void a_grpc_message_is_never_held_past_its_end(void **state)
{
    struct masking *masking = *state;
    AUTO_BUFFER struct buffer out = {0};
    masking->body.format = BODY_FORMAT_ENVELOPES;
    assert_gives(masking, BYTES("\0\0\0\0\4ping"), BYTES("\0\0\0\0\4ping"));
    assert_gives(masking, BYTES("\0\0\0\0\x18ghp_Zq8vL2"), BYTES("\0\0\0\0\x18"));
    assert_gives(masking, BYTES("mXw9RtK4nB7cY1"), BYTES(PLACEHOLDER));
    assert_false(
        masked_body_feed(&masking->body, &masking->masker, BYTES("\1\0\0\0\1x"), false, &out));
    assert_int_equal(out.size, 0);
}

static void a_websocket_message_is_masked_across_fragments_and_ends_at_once(void **state)
{
    struct masking *masking = *state;
    masking->body.format = BODY_FORMAT_WEBSOCKET;
    assert_gives(masking, BYTES("\x81\4ping"), BYTES("\x81\4ping"));
    assert_gives(masking, BYTES("\x01\x0b ghp_Zq8vL2"), BYTES("\x01\1 "));
    assert_gives(masking, BYTES("\x89\x18" VALUE), BYTES("\x89\x18" PLACEHOLDER));
    assert_gives(masking, BYTES("\x80\x0emXw9RtK4nB7cY1"), BYTES("\x80\x18" PLACEHOLDER));
}

static void a_compressed_or_scrambled_frame_is_not_passed_on(void **state)
{
    struct masking *masking = *state;
    static const char *const frames[] = {"\xc1\1x", "\x81\x81keysx", "\x09\1x"};
    for (size_t i = 0; i < COUNT_OF(frames); i++) {
        AUTO_BUFFER struct buffer out = {0};
        struct masked_body body = {BODY_FORMAT_WEBSOCKET};
        struct cursor frame = cursor_over(frames[i], strlen(frames[i]));
        assert_false(masked_body_feed(&body, &masking->masker, frame, false, &out));
        assert_int_equal(out.size, 0);
    }
}

#define MASKING_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        MASKING_TEST(a_value_is_masked_wherever_it_lies_and_is_cut),
        MASKING_TEST(only_what_may_begin_a_value_is_held_back),
        MASKING_TEST(what_is_held_back_does_not_tell_a_right_guess_from_a_wrong_one),
        MASKING_TEST(base64_is_masked_at_every_offset),
        MASKING_TEST(escaped_values_are_masked_and_the_placeholder_is_made_to_fit),
        MASKING_TEST(a_grpc_message_is_never_held_past_its_end),
        MASKING_TEST(a_websocket_message_is_masked_across_fragments_and_ends_at_once),
        MASKING_TEST(a_compressed_or_scrambled_frame_is_not_passed_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
