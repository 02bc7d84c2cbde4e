# Asking about unlisted hosts: on the terminal, and through picket approve.

load "$TESTS/lib/common"
load "$TESTS/lib/servers"
load "$TESTS/lib/report"

setup_file() {
    start_servers
}

at_terminal() {
    timeout 120 python3 -IS "$TESTS/lib/terminal.py"
}

# approver ANSWER...: starts one that gives these answers in turn, and then stays.
approver() {
    mkfifo "$OUTSIDE/answers"
    start bash -c 'exec picket approve <>"$OUTSIDE/answers"' >"$OUTSIDE/asked" 2>&1
    eventually grep -q Waiting "$OUTSIDE/asked"
    (($# == 0)) || printf '%s\n' "$@" >"$OUTSIDE/answers"
}

questions() {
    grep -c 'wants to reach' "$OUTSIDE/asked" || true
}

# Prints the status of a request to each host.
statuses() {
    picket --ask bash -c 'for h; do curl -s -o /dev/null -w "%{http_code} " http://$h/; done' - "$@"
}

@test "with nobody to ask, the host is denied at once" {
    run setsid -w picket --ask curl -s http://ok.test/
    assert_contains 'nobody can be asked'
}

@test "once, this run and deny each last as long as they say" {
    approver o r ''
    run -0 statuses ok.test ok.test ok.test:8080 other.test other.test
    assert_output "200 200 200 403 403 picket: the command succeeded, but the sandbox didn't let it reach other.test:80"
    assert_equal "$(questions)" 3
    [[ ! -e fence.jsonc ]]
}

@test "always stores the host, and a denied host is never asked about" {
    policy '{"network": {"deniedDomains": ["bad.test"]}}'
    approver always
    run -0 statuses bad.test ok.test
    assert_output "403 200 picket: the command succeeded, but the sandbox didn't let it reach bad.test:80"
    run -0 picket curl -sf http://ok.test/
}

@test "connections to one host share a question, also without the proxy" {
    approver r
    run -0 picket --ask -c 'for i in 1 2 3 4; do curl -s --noproxy "*" http://ok.test/ & done; wait'
    assert_equal "$(count_of 'hello from')" 4
    assert_equal "$(questions)" 1
}

@test "a command that is refused again and again gets no more questions" {
    approver d d d d d d d d
    run -0 statuses h{1..8}.test
    assert_contains 'too many questions'
    assert_equal "$(questions)" 5
}

@test "nothing inside a sandbox can answer, even with every socket and the state's parent granted" {
    policy '{"network": {"allowAllUnixSockets": true}, "filesystem": {"allowWrite": [".", "~/.local"]}}'
    approver
    start picket --quiet --ask -c 'curl -s -o /dev/null -w "%{http_code}" http://ok.test/ >code &
        cd ~/.local/state/picket/questions
        until ls *.question; do sleep 0.02; done
        for q in *.question; do echo run >${q%.question}.answer; done
        echo run | picket approve
        touch $PROJECT/tried; wait' >"$OUTSIDE/output" 2>&1
    eventually test -e tried
    assert_equal "$(<code)" ''
    echo d >"$OUTSIDE/answers"
    wait "$STARTED_PID"
    assert_equal "$(<code)" 403
}

@test "when the approver leaves, the question is denied and nothing stays behind" {
    approver
    local approver=$STARTED_PID
    start setsid -w picket --ask curl -s http://ok.test/ >"$OUTSIDE/output"
    eventually grep -q 'wants to reach' "$OUTSIDE/asked"
    kill -KILL "$approver"
    wait "$STARTED_PID"
    assert_contains 'Connection blocked' "$(<"$OUTSIDE/output")"
    assert_equal "$(ls ~/.local/state/picket/questions)" attendant
}

@test "on a terminal, keys typed ahead are no answer, and the command can't take the answer" {
    policy '{"filesystem": {"allowWrite": ["."]}}'
    at_terminal <<'END'
enter("picket --ask -c 'echo ready; until [ -e go ]; do sleep 0.02; done; curl -s http://ok.test/'")
expect("ready")
press("a\r")
expect("a\r\n")
open("go", "w").close()
expect(r"ok.test:80\r\nAllow\? .*: ")
press("yes please\r")
expect(r"Allow\? .*: ")
press("\r")
assert "Connection blocked" in prompt()
enter("picket --ask -c 'cat </dev/tty >stolen & curl -s http://ok.test/; kill $!'")
expect(r"Allow\? .*: ")
press("o\r")
assert "hello from ok.test" in prompt()
assert open("stolen").read() == ""
END
}

@test "Ctrl-C at the question denies, and ends the command" {
    policy '{"allowPty": true}'
    at_terminal <<'END'
for way in "picket", "picket --force-new-session":
    enter(f"{way} --ask -c 'curl -s http://ok.test/; sleep 60'")
    expect(r"Allow\? .*: ")
    press("\x03")
    assert "hello from" not in prompt()
    assert status() == 130
END
}

@test "while a full-screen program owns the terminal, the question waits for picket approve" {
    at_terminal <<'END'
import subprocess
enter("picket --ask -c 'stty -icanon; curl -s http://ok.test/'")
assert "Allow?" not in expect("run `picket approve` in another terminal")
subprocess.run(["picket", "approve"], input=b"once\n", check=True, timeout=30)
assert "hello from ok.test" in prompt()
END
}

@test "a run in the background leaves the terminal to the shell" {
    at_terminal <<'END'
import subprocess
enter("picket --ask curl -s http://ok.test/ &")
assert "Allow?" not in expect("run `picket approve` in another terminal")
assert shell_has_terminal()
subprocess.run(["picket", "approve"], input=b"once\n", check=True, timeout=30)
expect("hello from ok.test")
END
}
