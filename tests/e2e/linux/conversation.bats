# The commands of one conversation with an agent share a sandbox.
load "$TESTS/lib/common"
load "$TESTS/lib/agents"
load "$TESTS/lib/files"
load "$TESTS/lib/network"

setup() {
    common_setup
    export CLAUDE_PROJECT_DIR=$PROJECT
    policy '{"filesystem": {"allowWrite": ["."]}, "network": {"allowLocalBinding": true}}'
    SESSION=one
}

teardown() {
    (cd "$PROJECT" && picket sandbox stop --all) >/dev/null
    common_teardown
}

# agent_runs COMMAND: as Claude Code does, with a shell whose last folder holds for the next call.
agent_runs() {
    local event
    event=$(jq -n --arg command "$1" --arg cwd "$PWD" --arg session_id "$SESSION" \
        '{tool_name: "Bash", tool_input: {$command}, $cwd, $session_id}')
    run picket --claude-pre-tool-use <<<"$event"
    pwd >"$ROOT/cwd"
    status=0
    bash -c 'eval "$1" && pwd >"$2"' _ "$(wrapped)" "$ROOT/cwd" >"$ROOT/said" 2>&1 </dev/null 3>&- || status=$?
    output=$(<"$ROOT/said")
    cd "$(<"$ROOT/cwd")" || return
}

@test "a server and a file in /tmp are there for the next command, and not for another conversation" {
    echo served >index.html
    agent_runs 'busybox httpd -p 127.0.0.1:5173 && echo kept >/tmp/note'
    assert_success
    agent_runs 'curl -s --noproxy "*" 127.0.0.1:5173 && cat /tmp/note'
    assert_output $'served\nkept'
    [[ ! -e /tmp/note ]]
    SESSION=two agent_runs 'curl -s --noproxy "*" 127.0.0.1:5173 || cat /tmp/note'
    assert_status 1
}

@test "cd holds, and changes neither the sandbox nor what is writable" {
    mkdir "it's here"
    agent_runs "echo kept >/tmp/note; cd \"it's here\" # why"
    assert_success
    assert_equal "$PWD" "$PROJECT/it's here"
    agent_runs "cat /tmp/note && cd $OUTSIDE"
    assert_output kept
    agent_runs "touch out $PROJECT/in"
    [[ $PWD == "$OUTSIDE" && ! -e out && -e $PROJECT/in ]]
    agent_runs "cd $PROJECT; exit 3"
    assert_status 3
    agent_runs 'mkdir /tmp/private && cd /tmp/private'
    assert_success
    assert_equal "$PWD" "$OUTSIDE"
}

@test "commands share the host's /tmp only if file tools may write there" {
    needs_landlock 9
    echo written >/tmp/by-tool
    agent_runs 'cat /tmp/by-tool'
    assert_status 1
    policy '{"filesystem": {"allowWrite": [".", "/tmp"]}}'
    agent_runs 'cp /tmp/by-tool /tmp/by-command'
    assert_equal "$(</tmp/by-command)" written
    policy '{"filesystem": {"allowWrite": [".", "/tmp"], "shareTmp": false}}'
    agent_runs 'cat /tmp/by-tool'
    assert_status 1
    rm /tmp/by-*
}

# serve_at PATH: the host listens on a Unix socket.
serve_at() {
    start python3 -ISc 'import signal, socket, sys
server = socket.socket(socket.AF_UNIX)
server.bind(sys.argv[1]); server.listen(); signal.pause()' "$1"
    eventually test -S "$1"
}

@test "a socket that the host makes in /tmp later is closed, on old kernels and with nesting too" {
    local connect='import socket, sys; print(socket.socket(socket.AF_UNIX).connect_ex(sys.argv[1]))'
    for case in false: false:landlock true:; do
        export KERNEL=${case#*:}
        echo '{"filesystem": {"allowWrite": ["/tmp"]}, "allowNestedSandboxes": '"${case%:*}}" >own.json
        boxed -s own.json --conversation one true
        serve_at /tmp/late.sock
        run -0 --separate-stderr boxed -s own.json --conversation one python3 -ISc "$connect" /tmp/late.sock
        rm /tmp/late.sock
        picket sandbox stop --all
        [[ $output == 2 || $output == 13 ]] || fail "$case: connect gave $output"
    done
}

@test "a socket of the host's in a shared /tmp can't be removed or moved away" {
    needs_landlock 9
    policy '{"filesystem": {"allowWrite": ["/tmp"]}}'
    mkdir /tmp/served
    serve_at /tmp/served/socket
    agent_runs 'rm /tmp/served/socket; mv /tmp/served /tmp/moved; touch /tmp/served/file'
    [[ -S /tmp/served/socket && -e /tmp/served/file ]] || fail "$output"
    rm -r /tmp/served
}

@test "hosts that the running sandbox can't take restart it, so that a narrower list holds" {
    add_host 198.51.100.7 late.test
    start_echo 198.51.100.7:7000
    own() { picket -s own.json --conversation one "$@"; }
    echo '{"network": {"allowedDomains": ["*"]}}' >own.json
    own touch /tmp/note
    run -0 own "${DIAL[@]}" tcp:late.test:7000
    assert_contains ping
    echo '{"network": {"allowedDomains": ["other.test"]}}' >own.json
    run own "${DIAL[@]}" tcp:late.test:7000
    assert_contains 'so the sandbox restarts'
    assert_lacks ping
    run -1 own test -e /tmp/note
    assert_output ''
    assert_equal "$(picket sandbox list --json | jq length)" 1
}

@test "of two commands that find the sandbox out of date, the later doesn't stop the new one" {
    echo '{"network": {"allowedDomains": ["*"]}}' >own.json
    picket -s own.json --conversation one true
    echo '{"network": {"allowedDomains": ["other.test"]}}' >own.json
    # A full pipe holds the slow one at its warning, which comes just before it stops the sandbox.
    timeout 60 python3 -IS - <<'END'
import fcntl, os, subprocess, time
own = ["picket", "-s", "own.json", "--conversation", "one"]
reader, writer = os.pipe()
os.write(writer, b"." * fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ))
slow = subprocess.Popen(own + ["test", "-e", "/tmp/note"], stderr=writer)
while "pipe_w" not in open(f"/proc/{slow.pid}/wchan").read():
    time.sleep(0.01)
subprocess.run(own + ["touch", "/tmp/note"], check=True)
os.read(reader, 1 << 20)
assert b"so the sandbox restarts" in os.read(reader, 4096)
assert slow.wait() == 0
END
}

@test "a changed policy holds from the next command, and a new host keeps the sandbox" {
    agent_runs 'touch a /tmp/note'
    picket allow domain ok.test
    agent_runs 'ls /tmp/note'
    assert_success
    policy '{"filesystem": {"allowWrite": ["."], "denyWrite": ["b"]}}'
    agent_runs 'touch b c'
    [[ -e a && ! -e b && -e c ]]
}

@test "a host that is added or removed by hand holds from the next command, in the same sandbox" {
    add_host 198.51.100.7 late.test
    start_echo 198.51.100.7:7000
    dial() { run picket --conversation one "${DIAL[@]}" tcp:late.test:7000; }
    picket --conversation one touch /tmp/note
    dial
    assert_lacks ping
    for hosts in '"late.test"' '"other.test"' '"other.test", "late.test"' ''; do
        policy '{"filesystem": {"allowWrite": ["."]},
            "network": {"allowLocalBinding": true, "allowedDomains": ['"$hosts"']}}'
        dial
        if [[ $hosts == *late* ]]; then assert_contains ping; else assert_lacks ping; fi
        picket --conversation one test -e /tmp/note
    done
}

@test "a policy that stops being trusted grants nothing to the next command" {
    picket --conversation one touch first
    echo '{"filesystem": {"allowWrite": [".", "~/.ssh"]}, "network": {"allowedDomains": ["*"]}}' >fence.json
    run -1 picket --conversation one touch second
    assert_contains 'not trusted'
    [[ -e first && ! -e second ]]
}

@test "a bad name is refused, and without a named sandbox the command has its own" {
    for id in '' a/b -x "$(printf %049d 0)"; do
        run -1 picket "--conversation=$id" true
        assert_contains '--conversation takes 1 to 48'
    done
    run -1 picket --conversation one --sandbox dev true
    assert_contains 'give only one'
    run -1 picket --conversation one --audit - touch in "$OUTSIDE/out"
    assert_contains 'a sandbox of its own'
    assert_contains 'ask them'
    [[ -e in && ! -e $OUTSIDE/out ]]
    assert_equal "$(picket sandbox list --json)" '[]'
}

@test "the model is told what was denied and what to ask for, also after a success" {
    agent_runs "touch $OUTSIDE/out"
    assert_contains "picket allow write $OUTSIDE"
    assert_contains 'ask them'
    agent_runs 'curl -s https://bad.test | wc -c'
    assert_success
    assert_contains 'picket allow domain bad.test'
    assert_contains 'ask them'
    agent_runs 'echo fine; false'
    assert_output fine
}

@test "Claude Code's own rg stands in for a missing one" {
    ln -s "$(command -v rg)" claude
    echo needle >a.txt
    agent_runs 'rg needle a.txt'
    assert_output needle
    CLAUDE_CODE_EXECPATH=$PWD/claude agent_runs 'PATH=/nowhere; rg needle a.txt'
    assert_output needle
}

@test "a command that imitates the conversation's wrapper is wrapped once, and another's is denied" {
    event() { jq -n --arg command "$2" --arg session_id "$1" '{tool_name: "shell", tool_input: {$command}, $session_id}'; }
    run picket --opencode-pre-tool-use <<<"$(event one ls)"
    local once=$output command
    command=$(wrapped)
    run picket --opencode-pre-tool-use <<<"$(event one "$command")"
    assert_output "$once"
    run --separate-stderr picket --opencode-pre-tool-use <<<"$(event two "$command")"
    assert_denied 'may not call picket'
}
