# Seeded properties of the write broker and the masks. TEST_SEEDS raises the number of seeds.
# shellcheck disable=SC2034 # lib/files.bash reads FLAGS and KERNEL

load "$TESTS/lib/common"
load "$TESTS/lib/files"

setup_file() {
    needs_broker
    needs_landlock 2
}

# same_as_outside SEEDS [CONDITION...]: the conditions are those of tools/linux/file_calls.c.
same_as_outside() {
    local seeds=${TEST_SEEDS:-$1} loop='for seed in $(seq "$1"); do
        mkdir "$seed" && (cd "$seed" && echo "seed $seed" && "$0" "$seed" 300 "${@:2}") || exit; done'
    shift
    (cd "$OUTSIDE" && bash -c "$loop" "$TOOLS/file_calls" "$seeds" "$@" >"$ROOT/outside.txt")
    picket -t code -- bash -c "$loop" "$TOOLS/file_calls" "$seeds" "$@" >"$ROOT/inside.txt"
    diff -U3 -F '^seed' "$ROOT/outside.txt" "$ROOT/inside.txt"
}

@test "random file calls give the same results and the same tree as outside" {
    same_as_outside 25
    # Each kind of call has both worked and failed.
    local call
    for call in open openat2 tmpfile mkdir mkfifo symlink unlink rename link fd chmod times bind; do
        grep -q "^$call .* = done" "$ROOT/inside.txt"
        grep -q "^$call .* = E" "$ROOT/inside.txt"
    done
}

@test "so they do at the limit on descriptors" {
    same_as_outside 10 limits
    grep -q '^open spare 0 .* = EMFILE' "$ROOT/inside.txt"
    grep -q '^open spare 1 .* = done' "$ROOT/inside.txt"
}

@test "so they do while a timer ticks" {
    needs_restarted_calls
    same_as_outside 10 signals
}

@test "so they do in several processes, with children ending, a timer and few descriptors" {
    needs_restarted_calls
    same_as_outside 10 children signals limits
}

@test "a scoped openat2 that races with a rename elsewhere may be retried, and is never denied" {
    mkdir sub "$OUTSIDE/a"
    start perl -e 'chdir shift; rename("a", "b"), rename("b", "a") for 1 .. 2e6' "$OUTSIDE"
    picket -t code -- python3 - <<'END'
import ctypes, errno, os, struct
libc = ctypes.CDLL(None, use_errno=True)
OPENAT2, CWD, BENEATH = 437, -100, 8
how = struct.pack("QQQ", os.O_WRONLY | os.O_CREAT, 0o600, BENEATH)
for _ in range(1000):
    fd = libc.syscall(OPENAT2, CWD, b"sub/../" * 20 + b"file", how, ctypes.c_size_t(len(how)))
    assert fd >= 0 or ctypes.get_errno() == errno.EAGAIN, os.strerror(ctypes.get_errno())
    libc.close(fd)
END
}

@test "for random policies and trees, the verdict is what the kernel allows" {
    python3 "$TESTS/lib/agreement.py" "$ROOT" "${TEST_SEEDS:-25}"
}

@test "without the broker too, for what exists" {
    python3 "$TESTS/lib/agreement.py" "$ROOT" "${TEST_SEEDS:-12}" listener
}

@test "a path that another thread keeps swapping never leads to the protected file" {
    put kept/.env
    files '"allowWrite": ["."], "denyWrite": ["kept/.env"]'
    local way before
    before=$(stat -c '%a %y %z %h %i' kept/.env)
    for KERNEL in '' landlock-abi=2; do
        for way in text link folder descriptor; do
            rm -rf free
            mkdir free
            run --separate-stderr boxed --strict -- "$TOOLS/path_swap" "$way" 200 <kept/.env
            assert_success
            # Some calls were done and some refused, so the swap was seen from both sides.
            [[ $output =~ ^[1-9][0-9]*\ [1-9][0-9]*$ ]] || fail "$way: $output"
            assert_original kept/.env
            assert_equal "$way $(stat -c '%a %y %z %h %i' kept/.env)" "$way $before"
        done
    done
}
