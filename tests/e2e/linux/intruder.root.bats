# What code that has taken over a run's proxy, or a worker of the service, can do. Each process
# makes the attempts itself: tests/fakes/intruder.c is loaded into it by this suite's own /etc.

load "$TESTS/lib/common"
load "$TESTS/lib/service"

PORT=1011 # these two are as in intruder.c
OWN_FILE=/tmp/own
REPORT="cat </dev/tcp/127.0.0.1/$PORT"

setup_file() {
    export API_TOKEN=secret-in-the-environment
    touch "$OWN_FILE"
    cc -shared -fPIC -D_GNU_SOURCE -Wall -Werror -o /etc/intruder.so "$TESTS/fakes/intruder.c"
}

setup() {
    [[ -z $SANITIZED ]] || skip 'the sanitizers need a wider filter, and must be loaded first'
    common_setup
    chown root "$OWN_FILE" /etc/hosts
    echo /etc/intruder.so >/etc/ld.so.preload
}

teardown() {
    rm -f /etc/ld.so.preload
    common_teardown
}

need_landlock() {
    "$TOOLS/kernel_has" landlock 1 || skip 'this kernel has no Landlock'
}

# as_user COMMAND...: runs it as an ordinary user, who owns the files that the intruder tries.
as_user() {
    chown -R tester "$ROOT" "$OWN_FILE" /etc/hosts
    setpriv --reuid tester --regid tester --clear-groups "$@"
}

need_other_user() {
    setpriv --reuid tester true 2>/dev/null || skip 'root is only mapped here, and has no other user'
}

# assert_only ATTEMPT...: these worked, and no other.
assert_only() {
    assert_equal "$(grep -cE '^[a-z-]+ (yes|no)$' <<<"$output")" 22
    assert_equal "$(sed -n 's/ yes$//p' <<<"$output" | xargs)" "$*"
}

@test "in a server that is not confined, every attempt works" {
    start python3 -S -c "import socket
server = socket.create_server(('127.0.0.1', $PORT))
server.accept()" 77<"$OWN_FILE"
    eventually listening "$PORT"
    run bash -c "$REPORT"
    assert_equal "$(grep -c ' yes$' <<<"$output")" 22
}

@test "a run's proxy keeps the network and the resolver's files, and nothing else" {
    need_landlock
    need_other_user
    run as_user picket -- bash -c "$REPORT" 77<"$OWN_FILE"
    assert_only read-hosts tcp-socket
}

@test "the same holds for root" {
    need_landlock
    run picket -- bash -c "$REPORT" 77<"$OWN_FILE"
    assert_only read-hosts tcp-socket
}

@test "the same holds when a low port has to be opened first" {
    need_landlock
    run picket -p 8080:80 -- bash -c "$REPORT"
    assert_only read-hosts tcp-socket
}

@test "the same holds on the host's network" {
    need_landlock
    policy "{\"network\": {\"httpProxyPort\": $PORT, \"mode\": \"host\"}}"
    run picket -- bash -c "$REPORT"
    assert_only read-hosts tcp-socket
}

@test "a resolver's file that is a symlink doesn't open the files beside its target" {
    need_landlock
    mv /etc/hosts "$OWN_FILE.hosts"
    ln -s "$OWN_FILE.hosts" /etc/hosts
    run picket -- bash -c "$REPORT"
    mv "$OWN_FILE.hosts" /etc/hosts
    assert_only read-hosts tcp-socket
}

@test "the same holds under libpicket" {
    need_landlock
    sed -n '/^```c$/,/^```$/{/^```/!p}' "$SOURCE/docs/reference/library.md" >example.c
    cc -o example example.c -I "$SOURCE/lib" -L "$BUILD" -lpicket "-Wl,-rpath,$BUILD"
    run ./example "bash -c '$REPORT'" 77<"$OWN_FILE"
    assert_only read-hosts tcp-socket
}

@test "without Landlock the proxy can read files but change none, and picket warns" {
    need_other_user
    run as_user "$TOOLS/refuse" landlock -- picket -- bash -c "$REPORT"
    assert_contains 'the proxy can use any file that the user can read'
    assert_only read-hosts tcp-socket read-file parents-environment parents-memory
}

@test "a worker of the service is confined alike, but has the service's environment" {
    need_landlock
    policy '{"proxy": {"user": "root"}}'
    PROXY=127.0.0.1:$PORT serve 77<"$OWN_FILE"
    run bash -c "$REPORT"
    assert_only read-hosts tcp-socket secret-in-memory
    stop_service
}
