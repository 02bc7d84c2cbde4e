# Named sandboxes: what commands share, what each keeps to itself, and how a sandbox ends.

load "$TESTS/lib/common"
load "$TESTS/lib/files"
load "$TESTS/lib/network"
load "$TESTS/lib/process"

teardown() {
    picket sandbox stop --all
    common_teardown
}

dev() {
    boxed --sandbox dev "$@"
}

supervisor() {
    picket sandbox list --json | grep -o '"pid":[0-9]*' | cut -d: -f2
}

none_listed() {
    [[ $(picket sandbox list --json) == '[]' ]]
}

sleeping() {
    pgrep -fx "sleep $1" >/dev/null
}

not() {
    ! "$@"
}

@test "commands share /tmp, loopback and background processes, which other sandboxes don't" {
    dev -c 'echo kept >/tmp/note; python3 -S "$TESTS/servers/echo.py" 127.0.0.1:5173 &>/tmp/log &
        echo $! >/tmp/pid'
    eventually dev grep -q ready /tmp/log
    run -0 dev -c 'cat /tmp/note; "$@" tcp:127.0.0.1:5173; kill $(</tmp/pid)' - "${DIAL[@]}"
    assert_lines kept '127.0.0.1:5173 ping'
    run -1 picket --sandbox other test -e /tmp/note
    cd "$OUTSIDE"
    run -1 dev test -e /tmp/note
    run -0 dev --workspace "$PROJECT" -c 'cat /tmp/note; pwd'
    assert_lines kept "$OUTSIDE"
}

@test "each command has its own folder, environment, umask, descriptors and status" {
    files '"allowWrite": ["."]'
    mkdir sub
    FIRST=1 dev true
    cd sub
    umask 027
    SECOND=2 run -7 dev -c 'cat; echo "$PWD ${FIRST-none} $SECOND $FENCE_SANDBOX $(umask)"
        echo made >file; echo seven >&7; exit 7' <<<in 7>"$OUTSIDE/seven"
    assert_equal "${lines[0]} ${lines[1]}" "in $PROJECT/sub none 2 1 0027"
    assert_equal "$(<"$OUTSIDE/seven") $(stat -c %a file)" 'seven 640'
    assert_equal "$(dev ls /proc/self/fd)" "$(picket ls /proc/self/fd)"
    run -143 dev -c 'kill $$'
    run -127 dev no-such-program
    assert_output 'Error: command not found: no-such-program'
    run -0 dev -c 'echo ${#1}${#2}' - "$(printf %0100000d 0)" "$(printf %0100000d 0)"
    assert_output 100000100000
}

@test "a stream that is a file outside the grants can be opened as /dev/stderr" {
    needs_broker
    dev true
    dev -c 'echo one >&2; echo two >/dev/stderr; ! echo three >"$OUTSIDE/log"' 2>"$OUTSIDE/log"
    assert_equal "$(head -2 "$OUTSIDE/log" | xargs)" 'one two'
}

@test "the rules on commands, variables and writes hold for a command that joins" {
    policy '{"command": {"deny": ["uname -s"]}, "env": {"deny": ["*_TOKEN"], "set": {"MODE": "safe"}},
        "filesystem": {"allowWrite": ["out"]}}'
    mkdir out
    dev true
    run -1 dev uname -s
    assert_contains 'command blocked'
    run ! dev -c 'word=-s; echo "uname $word" | sh'
    assert_lacks Linux
    run -0 dev uname -m
    MY_TOKEN=made-up MODE=own PLAIN=seen npm_config_proxy=http://me:made-up@proxy.test run -0 dev env
    assert_lacks made-up
    assert_contains MODE=safe
    assert_contains PLAIN=seen
    assert_contains https_proxy=http://127.0.0.1
    run -1 dev touch out/file file
    assert_equal "$(ls out)" file
    assert_missing file
}

@test "a denial is in its own command's summary, monitor and status, and once in the audit log" {
    needs_broker
    files '"allowWrite": ["out"]'
    mkdir out
    start picket --sandbox dev -c 'touch out/waiting; until [ -e out/go ]; do sleep 0.02; done; false' \
        2>"$OUTSIDE/bystander"
    eventually test -e out/waiting
    run -1 dev -c 'setsid -w touch mine'
    assert_contains 'picket allow write'
    run -125 dev --fail-on-denial -c 'touch again; true'
    run -0 dev --fail-on-denial true
    run -0 dev -m -c 'touch watched 2>/dev/null; true'
    assert_contains '✗'
    run -1 dev --quiet -c 'touch silent 2>/dev/null'
    assert_output ''
    touch out/go
    finish "${STARTED[0]}"
    assert_equal "$status $(<"$OUTSIDE/bystander")" '1 '
    run ! dev curl -sf http://denied.test
    assert_contains 'picket allow domain denied.test'
    assert_equal "$(picket log --json | grep -c /mine)" 1
}

@test "other policy flags are an error; the same ones in any order, or none, join" {
    git init -q
    mkdir sub
    dev --allow-write out --allow-domain a.test touch /tmp/first
    run -1 dev --allow-write out true
    assert_contains "--allow-domain=a.test --allow-write=$PROJECT/out"
    assert_contains 'picket sandbox stop dev'
    run -1 dev --strict true
    cd sub
    run -1 dev --allow-write out --allow-domain a.test true
    run -0 dev --allow-domain a.test --allow-write ../out test -e /tmp/first
    run -0 dev --quiet -m test -e /tmp/first
}

@test "a port's URL reaches the user after the command has returned, and is listed" {
    serve='until [ -e /tmp/go ]; do sleep 0.02; done; exec python3 -S "$TESTS/servers/echo.py" "$1"'
    dev -p auto -c "{ $serve; } &>/dev/null &" - 127.0.0.1:5173 2>"$OUTSIDE/errors"
    dev --quiet touch /tmp/go
    eventually has_line 'picket: port 5173 is at http://127.0.0.1:5173/\?' "$OUTSIDE/errors"
    run -0 "${DIAL[@]}" tcp:127.0.0.1:5173
    assert_lines '127.0.0.1:5173 ping'
    # A pipe can't be kept, so the next command is told, once.
    run -0 dev -c "{ sleep 0.2; $serve; } &>/dev/null &" - 127.0.0.1:5174
    told=$output
    eventually listening 5174
    eventually eval 'picket sandbox list | grep -q "ports: .*:5174.*:5173"'
    run -0 dev true
    assert_contains 'port 5174 is at' "$told$output"
    run -0 dev true
    assert_output ''
}

@test "a domain that is allowed while the sandbox runs holds for the next command" {
    policy '{"network": {"allowedDomains": ["other.test"]}}'
    add_host 198.51.100.7 late.test
    start_echo 198.51.100.7:7000
    run dev "${DIAL[@]}" tcp:late.test:7000
    assert_lacks ping
    run -0 picket allow domain late.test
    assert_contains dev
    run -0 dev "${DIAL[@]}" tcp:late.test:7000
    assert_lines '198.51.100.7:7000 ping'
}

@test "a sandbox under a template says that a grant ends with it" {
    dev -t code true
    run -0 picket allow domain late.test
    assert_contains "has this grant now. Started again with --template (-t), it won't have it."
}

@test "picket allow says that a sandbox which libpicket keeps needs a restart" {
    [[ -z $SANITIZED ]] || skip "Python can't load a library that has the sanitizers"
    start python3 -ISc 'import ctypes, signal, sys
def call(name, *arguments):
    function = getattr(ctypes.CDLL(sys.argv[1]), "picket_" + name)
    function.restype = ctypes.c_void_p
    return ctypes.c_void_p(function(*arguments, None))
assert call("spawn", call("policy_load", None), call("command_new_sandbox", b"dev"))
signal.pause()' "$BUILD/libpicket.so"
    eventually not none_listed
    run -0 picket allow domain late.test
    assert_contains "\"dev\" in $PROJECT is kept by another program (process $STARTED_PID)."
    assert_contains 'needs a restart'
}

@test "a command that joins is warned while the policy's file says what isn't in force" {
    echo '{}' >fence.jsonc
    dev --allow-domain flag.test true
    picket --sandbox other -t code true
    echo '{} // a comment' >fence.jsonc
    picket allow domain late.test
    run -0 dev true
    assert_lacks 'has changed'
    run -0 picket --sandbox other true
    assert_lacks 'has changed'
    echo '{"filesystem": {"denyRead": ["private"]}}' >fence.jsonc
    run -0 dev true
    assert_contains 'the policy has changed (filesystem.denyRead, network rules)'
    assert_contains 'picket sandbox stop dev'
    echo '{' >fence.jsonc
    run -0 dev true
    assert_contains 'it no longer loads'
    echo '{"filesystem": {"denyRead": ["private"]}}' >fence.jsonc
    picket sandbox stop dev
    run -0 dev true
    assert_lacks 'has changed'
}

@test "a project that was cloned afresh can't join the sandbox of the old one" {
    dev true
    mv "$PROJECT" "$ROOT/old"
    mkdir "$PROJECT" && cd "$PROJECT"
    run -1 dev true
    assert_contains 'has been replaced since the sandbox dev started'
    picket sandbox stop dev
    dev true
}

@test "bad names, policies and logs are refused, and leave no sandbox" {
    for name in '' -x .x a/b 'a b' "$(printf %065d 0)"; do
        run -1 picket "--sandbox=$name" true
        assert_contains "can't name a sandbox"
    done
    run -1 dev --audit - true
    assert_contains 'name a file'
    run -1 dev -p nonsense true
    assert_contains nonsense
    run -1 picket sandbox stop dev
    assert_contains 'no sandbox named dev'
    run -1 picket sandbox stop
    none_listed
    run -1 "$BUILD/fake-macos/picket" --sandbox dev true
    assert_contains 'named sandboxes need Linux'
}

@test "many first commands at once start one sandbox" {
    for i in {1..8}; do
        start picket --sandbox dev touch "/tmp/from-$i"
    done
    for pid in "${STARTED[@]}"; do wait "$pid"; done
    run -0 dev -c 'ls /tmp/from-* | wc -l'
    assert_output 8
    assert_equal "$(supervisor | wc -l)" 1
}

@test "killing a client ends its command with all that it started, and nothing else" {
    dev -c 'sleep 1000 &>/dev/null &'
    for signal in KILL TERM; do
        start picket --sandbox dev -c 'setsid -f sleep 1001; sleep 1002; true'
        eventually sleeping 1001
        eventually sleeping 1002
        kill "-$signal" "${STARTED[-1]}"
        eventually not sleeping '100[12]'
        sleeping 1000
    done
    finish "${STARTED[-1]}"
    assert_status 143
}

@test "a signal reaches the command, which may handle it" {
    start picket --sandbox dev -c 'trap "exit 5" USR1; echo ready; while :; do sleep 0.02; done' >out
    eventually has_line ready out
    kill -USR1 "${STARTED[0]}"
    finish "${STARTED[0]}"
    assert_status 5
}

@test "stopping or killing the supervisor leaves nothing, and frees the name" {
    for how in stop kill; do
        dev -c 'test ! -e /tmp/old && touch /tmp/old; sleep 1000 &>/dev/null &'
        start picket --sandbox dev sleep 1001 2>errors
        eventually sleeping 1001
        run -0 picket sandbox list
        assert_contains "dev in $PROJECT"
        assert_contains '1 command attached'
        mapfile -t processes < <(descendants_of "$(supervisor)")
        if [[ $how == stop ]]; then
            picket sandbox stop dev
            not sleeping 1000
        else
            kill -KILL "$(supervisor)"
        fi
        eventually gone "${processes[@]}"
        finish "${STARTED[-1]}"
        assert_status 137
        assert_contains 'the sandbox dev ended' "$(<errors)"
        none_listed
        run -1 dev test -e /tmp/old
    done
}

@test "the time limit is each command's own, and covers what it left in the background" {
    policy '{"limits": {"wallSeconds": 1, "fileSize": "1K"}}'
    dev -c 'touch /tmp/kept; setsid -f sleep 1000 &>/dev/null'
    run -124 dev sleep 1001
    assert_contains 'limits.wallSeconds (1) ended the command'
    eventually not sleeping 1000
    run -153 dev -c 'test -e /tmp/kept && exec head -c 2000 /dev/zero >/tmp/big'
    assert_contains limits.fileSize
}

@test "a command that kills its leader ends itself, and one that stops the spawner ends the sandbox" {
    dev touch /tmp/kept
    run -137 dev -c 'setsid -f sleep 1000 &>/dev/null; kill -KILL $PPID; exec sleep 1001'
    eventually not sleeping 1000
    dev test -e /tmp/kept
    run -137 dev -c 'pkill -STOP -x sandbox-spawner; exec sleep 1001'
    eventually none_listed
}

@test "a sandbox ends when idle, but not while it has traffic" {
    policy '{"limits": {"idleSeconds": 1}}'
    dev -c 'while [ ! -e /tmp/quiet ]; do : </dev/tcp/127.0.0.1/9; sleep 0.05; done &>/dev/null &'
    first=$(supervisor)
    sleep 1.6
    assert_equal "$(supervisor)" "$first"
    dev touch /tmp/quiet
    eventually none_listed
}

@test "no sandbox can join, list or stop one, with every socket allowed and on old kernels" {
    policy '{"network": {"mode": "host", "allowAllUnixSockets": true}}'
    knock=(python3 -IS "$TESTS/clients/control_knock.py")
    for KERNEL in '' 'landlock listener'; do
        dev touch /tmp/kept
        address=$(grep -o 'picket/[0-9]*/named/.*' /proc/net/unix | head -1)
        run -0 "${knock[@]}" "$address"
        assert_output answered
        for inside in dev boxed; do
            run -0 --separate-stderr "$inside" "${knock[@]}" "$address"
            [[ $output == dropped || (-z $KERNEL && $output == unreachable) ]] || fail "$output"
            run -1 "$inside" picket --sandbox dev touch /tmp/joined
            run -1 "$inside" picket sandbox stop dev
            run -1 "$inside" picket sandbox stop --all
            run -0 --separate-stderr "$inside" picket sandbox list --json
            assert_output '[]'
        done
        dev test -e /tmp/kept -a ! -e /tmp/joined
        picket sandbox stop dev
    done
}

@test "a client sends nothing to a sandboxed program that has taken the name" {
    policy '{"network": {"mode": "host"}}'
    dev true
    address=$(grep -o 'picket/[0-9]*/named/.*' /proc/net/unix | head -1)
    picket sandbox stop dev
    start picket --quiet python3 -uISc 'import socket, sys
listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
listener.bind("\0" + sys.argv[1]); listener.listen(); print("ready")
print("got", len(listener.accept()[0].recv(99)))' "$address" >out
    eventually has_line ready out
    run -1 dev true
    assert_contains "can't use the name dev"
    eventually has_line 'got 0' out
}

at_terminal() {
    timeout 120 python3 -IS "$TESTS/lib/terminal.py"
}

@test "a command has a terminal: keys, size, Ctrl-Z, Ctrl-C, and a shell with jobs" {
    dev true
    at_terminal <<'END'
enter("""picket --sandbox dev -c 'tty; stty size >/dev/stderr; read line; echo "got $line"; exec sleep 100'""")
expect(r"/dev/pts/\d+\s+24 200")
suspend()
enter("fg")
until(is_raw)
press("hello\r")
expect("got hello")
press("\x03")
prompt()
assert status() == 130
assert " icanon" in run("stty -a")
enter("PS1='inner$ ' picket --sandbox dev bash --norc")
expect(r"inner\$ ")
resize(30, 150)
enter("sh -c 'until [ \"$(stty size)\" = \"30 150\" ]; do :; done; echo resized; exec sleep 100'")
expect("resized")
press("\x1a")
expect("Stopped")
enter("kill -9 %1; wait; sleep 0.1; exit 4")
prompt()
assert status() == 4
END
}

@test "in a pipeline it takes the keyboard only when asked, and a background job never has it" {
    at_terminal <<'END'
enter("""echo piped | picket --sandbox dev -c 'cat; read line </dev/tty; echo "got $line"' | cat""")
expect("piped")
until(is_raw)
press("secret\r")
expect("got secret")
prompt()
run("picket --sandbox dev -c '{ until [ -e /tmp/go ]; do sleep 0.02; done; echo late-$((6*7)); cat </dev/tty >/tmp/keys; } &'")
os.system("picket --sandbox dev touch /tmp/go")
expect("late-42")
assert "typed-2" in run("echo typed-$((1+1))")
assert os.system("picket --sandbox dev test ! -s /tmp/keys") == 0
END
}
