# For tests of the filesystem rules. Load it after common.

# files JSON: writes a policy whose filesystem section has these members.
files() {
    policy "{\"filesystem\": {$1}}"
}

# Runs picket as if the kernel lacked the features in $KERNEL, as tools/linux/refuse.c names them.
boxed() {
    if [[ -z ${KERNEL:-} ]]; then
        picket "$@"
    else
        # shellcheck disable=SC2086
        "$TOOLS/refuse" $KERNEL -- picket "$@"
    fi
}

# attempt WANTED COMMAND...: runs each shell command in one sandbox, in order, and wants all of them
# to be "done" or all "refused". $FLAGS are for picket.
attempt() {
    local wanted=$1 command expected=''
    shift
    for command; do expected+="$wanted: $command"$'\n'; done
    # shellcheck disable=SC2016,SC2086
    run --separate-stderr boxed ${FLAGS:-} -- bash -c \
        'for c; do if (eval "$c") >&2; then echo "done: $c"; else echo "refused: $c"; fi; done' - "$@"
    assert_output "${expected%$'\n'}"
}

allowed() {
    attempt 'done' "$@"
}

refused() {
    attempt refused "$@"
}

# calls EXPECTED WORD...: runs try_call in a sandbox; EXPECTED is its results, with spaces between.
calls() {
    local expected=$1
    shift
    # shellcheck disable=SC2086
    run --separate-stderr boxed ${FLAGS:-} -- "$TOOLS/try_call" "$@"
    [[ $(cut -d' ' -f2 <<<"$output" | paste -sd' ') == "$expected" ]] ||
        fail_with_output "expected: $expected"
}

# put PATH...: makes each file, and its folders, holding "original".
put() {
    local path
    for path; do
        [[ $path != */* ]] || mkdir -p "${path%/*}"
        echo original >"$path"
    done
}

assert_original() {
    local path
    for path; do assert_equal "$path: $(<"$path")" "$path: original" || return; done
}

assert_missing() {
    local path
    for path; do [[ ! -e $path && ! -L $path ]] || fail "expected no $path" || return; done
}

# repository [FOLDER]: makes it a git repository with one commit.
repository() {
    export GIT_AUTHOR_NAME=Test GIT_AUTHOR_EMAIL=test@example.test
    export GIT_COMMITTER_NAME=Test GIT_COMMITTER_EMAIL=test@example.test
    git init -q -b main "${1:-.}"
    git -C "${1:-.}" add -A
    git -C "${1:-.}" commit -q --allow-empty -m first
}

# host_socket PATH: a socket outside the sandbox that takes connections until the test ends.
host_socket() {
    local log
    log=$(mktemp "$ROOT/socket.XXXXXX")
    start "$TOOLS/try_call" listen "$1" stay - >"$log" 2>&1
    eventually grep -q 'listen done' "$log"
}

# needs_kernel REASON FEATURE...: skips the test if the kernel lacks the feature. If the tool that
# asks is missing or broken, the test fails instead.
needs_kernel() {
    local status=0
    "$TOOLS/kernel_has" "${@:2}" || status=$?
    ((status != 1)) || skip "$1"
    return "$status"
}

# needs_landlock ABI
needs_landlock() {
    needs_kernel "this kernel's Landlock is older than ABI $1" landlock "$1"
}

needs_broker() {
    needs_kernel 'this kernel has no seccomp listener that the broker can use' broker
}

# Before Linux 7.4 it takes the init's tracer to restart an interrupted call.
needs_restarted_calls() {
    [[ $(uname -m) == x86_64 ]] || printf '7.4\n%s\n' "$(uname -r)" | sort -CV ||
        skip "the tracer works only on x86-64"
}
