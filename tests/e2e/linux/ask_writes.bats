# --ask for writes, keys of git's config and commands.
# shellcheck disable=SC2016 # the sandbox's shell expands these

load "$TESTS/lib/common"
load "$TESTS/lib/files"
load "$TESTS/lib/policy"

setup_file() {
    needs_broker
}

at_terminal() {
    timeout 120 python3 -IS "$TESTS/lib/terminal.py"
}

# approver ANSWER...: starts one that gives these answers in turn, and then stays.
approver() {
    mkfifo "$ROOT/answers"
    start bash -c 'exec picket approve <>"$1"' - "$ROOT/answers" >"$ROOT/asked" 2>&1
    eventually grep -q Waiting "$ROOT/asked"
    (($# == 0)) || answer "$@"
}

answer() {
    printf '%s\n' "$@" >"$ROOT/answers"
}

asked() {
    [[ $(grep -c 'wants to' "$ROOT/asked") == "$1" ]]
}

assert_asked() {
    asked "$1" || fail "expected $1 questions: $(<"$ROOT/asked")"
}

assert_shown() {
    assert_contains "$1" "$(<"$ROOT/asked")"
}

# The branch `next` changes .vscode/settings.json.
project_with_settings() {
    mkdir .vscode
    echo old >.vscode/settings.json
    repository .
    git switch -qc next
    echo new >.vscode/settings.json
    git commit -qam next
    git switch -q main
}

@test "on a terminal, a checkout that changes .vscode/settings.json completes on one yes" {
    project_with_settings
    at_terminal <<'END'
enter("picket -t code --ask git checkout next")
shown = expect(r"Allow\? .*: ")
assert "/.vscode/settings.json" in shown and "Program: git" in shown and "protected" in shown
assert "[a]lways" not in shown
press("a\r")
expect(r"Allow\? .*: ")
press("o\r")
rest = prompt()
assert "Allow?" not in rest and "didn't let" not in rest
assert open(".vscode/settings.json").read() == "new\n"
assert ".vscode" not in run("git status --short")
enter("picket -t code --ask git checkout main")
expect(r"Allow\? .*: ")
press("\r")
assert "Allow?" not in prompt()
assert open(".vscode/settings.json").read() == "new\n"
END
}

@test "on a terminal, a denied command runs on a yes, and Ctrl-C at the question ends the run" {
    policy '{"command": {"deny": ["uname -s"]}}'
    at_terminal <<'END'
enter("picket --ask uname -s")
assert "bin/uname -s" in expect(r"Allow\? .*: ")
press("o\r")
assert "Linux" in prompt()
enter("picket --ask -c 'uname -s; sleep 60'")
expect(r"Allow\? .*: ")
press("\x03")
assert "Linux" not in prompt()
assert status() == 130
END
}

@test "a checkout that adds or removes a protected folder completes" {
    put README
    repository .
    git switch -qc next
    put .vscode/{settings,tasks}.json
    git add -A
    git commit -qm next
    git switch -q main
    approver o o o o
    run -0 picket -t code --ask git checkout -q next
    assert_asked 1
    assert_equal "$(git status --short)" ''
    run -0 picket -t code --ask git checkout -q main
    assert_output ''
    assert_missing .vscode
}

@test "with nobody to ask, or with defaultAction ask alone, writes and commands are denied" {
    policy '{"network": {"defaultAction": "ask"}, "command": {"deny": ["uname"]}}'
    run ! setsid -w picket --ask touch file
    run -1 setsid -w picket --ask -c 'echo started; uname'
    assert_lacks started$'\n'
    approver r r
    run ! picket touch file
    run ! picket env uname
    assert_asked 0
    assert_missing file
    run -0 picket --ask touch file
}

@test "once lasts for one save, and the other answers for the run" {
    approver o d r
    run picket --ask -c 'echo 1 >>a; echo 2 >>a; echo 3 >>a; echo 1 >>b; sh -c "echo 2 >>b"'
    assert_equal "$(cat a b | xargs)" '1 1 2'
    assert_asked 3
}

@test "one answer covers a save through a temporary file, and no other file" {
    project_with_settings
    approver o o d
    run -0 picket -t code --ask sed -i s/old/sed/ .vscode/settings.json
    assert_equal "$(<.vscode/settings.json)" sed
    assert_asked 1
    run ! picket -t code --ask python3 -c 'import os
open(".vscode/settings.json.tmp", "w").write("python")
os.replace(".vscode/settings.json.tmp", ".vscode/settings.json")
os.chmod(".vscode/settings.json", 0o600)
open(".vscode/tasks.json", "w")'
    assert_equal "$(<.vscode/settings.json) $(stat -c %a .vscode/settings.json)" 'python 600'
    assert_equal "$(ls .vscode)" settings.json
    assert_shown 'Through: settings.json.tmp'
    assert_asked 3
}

@test "always stores the grant that the question showed" {
    policy '{"command": {"deny": ["uname"]}}'
    approver a a
    local work='mkdir -p ~/.tool/sub && echo 1 >~/.tool/sub/state && uname -s'
    run -0 picket --ask -c "$work"
    assert_asked 2
    assert_shown "Always:  picket allow write '~/.tool/**'"
    run -0 picket -c "$work"
    run ! picket uname -r
}

@test "firm denies, hidden files, links, noise and probes are never asked about" {
    need_own_machine
    managed_policy '{"filesystem": {"denyWrite": ["**/managed"]}, "command": {"deny": ["uname -r"]}}'
    put ~/.config/fence/fence.jsonc ~/.ssh/id_rsa .vscode/{own,kept} folder/file "$OUTSIDE/file"
    echo '{"always": {"filesystem": {"denyWrite": ["**/always"]}}}' >~/.config/fence/fence.jsonc
    policy '{"extends": "code", "filesystem": {"denyWrite": [".vscode/own"]},
        "command": {"deny": ["uname", "kill"]}}'
    approver r
    for attempt in 'touch .vscode/'{own,managed,always} 'touch fence.jsonc' 'echo >>~/.ssh/id_rsa' \
        'touch ~/.local/state/picket/x' 'touch $OUTSIDE/fence.jsonc' 'touch ~/.config/fence/x' \
        'ln -s ../folder/file .vscode/link' 'ln .vscode/kept alias' 'mv folder .vscode/folder' \
        'ln folder/file second && mv second .vscode/tasks.json' 'touch /usr/file' \
        'touch ~/.bash_history' 'mkdir $OUTSIDE/__pycache__' 'test -w $OUTSIDE/file' \
        'uname -r' 'u=uname; $u -r' 'kill -0 $$'; do
        run picket --ask -c "$attempt"
        ((status != 0)) || fail "allowed: $attempt"
        assert_asked 0
    done
    run -0 picket --ask touch .vscode/kept
    assert_asked 1
}

@test "a yes is for the path that was shown, even if a symlink changes while it waits" {
    mkdir "$OUTSIDE"/{shown,other}
    ln -s "$OUTSIDE/shown" link
    approver
    start picket --ask touch link/file >"$ROOT/output" 2>&1
    eventually asked 1
    assert_shown "$OUTSIDE/shown/file"
    ln -sfn "$OUTSIDE/other" link
    answer r d
    wait "$STARTED_PID" || true
    assert_shown "$OUTSIDE/other/file"
    assert_missing "$OUTSIDE"/{shown,other}/file
}

@test "while calls wait, they share a question and other writes go on" {
    approver
    start picket --ask --allow-write . -c 'for i in 1 2 3 4; do echo $i >>$OUTSIDE/log & done
        until [ -e go ]; do sleep 0.02; done; touch a; mv a done; wait' >"$ROOT/output" 2>&1
    eventually asked 1
    touch go
    eventually test -e 'done'
    assert_missing "$OUTSIDE/log"
    answer r
    wait "$STARTED_PID"
    assert_equal "$(sort "$OUTSIDE/log" | xargs)" '1 2 3 4'
    assert_asked 1
}

@test "a caller that is killed, or handles SIGTERM, withdraws its question" {
    approver
    local count=0
    for signal in KILL TERM; do
        start picket --ask --allow-write . -c 'python3 -c "import os, signal, sys
signal.signal(signal.SIGTERM, lambda *_: sys.exit(3))
open(os.environ[\"OUTSIDE\"] + \"/file\", \"w\")" &
            until [ -e go ]; do sleep 0.02; done; kill -'$signal' $!; wait
            until [ -e end ]; do sleep 0.02; done' >"$ROOT/output" 2>&1
        eventually asked $((++count))
        touch go
        eventually bash -c '[[ $(grep -c "stopped waiting" "$1") == "$2" ]]' - "$ROOT/asked" $count
        answer r
        touch end
        wait "$STARTED_PID"
        rm go end
    done
    assert_missing "$OUTSIDE/file"
}

@test "a key of git's config is shown with its value, and a yes is for that value" {
    put README
    repository .
    approver r d
    run ! picket -t code --ask -c 'git config core.hooksPath .husky/_ && git config core.hooksPath evil'
    assert_shown "core.hooksPath = .husky/_, in $PROJECT/.git/config"
    assert_equal "$(git config core.hooksPath)" .husky/_
    assert_asked 2
    assert_missing .git/config.lock
}

@test "a yes to a command is for its arguments and its folder" {
    policy '{"command": {"deny": ["uname"]}}'
    mkdir sub
    approver r d d
    run picket --quiet --ask -c 'uname -s; uname -s; uname -r; cd sub; uname -s'
    assert_equal "$(grep -cx Linux <<<"$output")" 2
    assert_lacks "$(uname -r)"
    assert_shown "cd $PROJECT/sub && "
    assert_asked 3
}

@test "a path is shown as safe text, and one too long to show is denied" {
    approver o
    local long
    long=$(printf '%0250d/' 1 2 3 4 5)
    mkdir -p "$long"
    run ! picket --ask touch "$long/file"
    run -0 picket --ask touch $'a\033[2J\nb'
    assert_shown 'a\x1b[2J\x0ab'
    assert_asked 1
}

@test "where commands can't be asked about, the run says so and denies them" {
    policy '{"command": {"deny": ["uname"], "runtimeExecPolicy": "path"}}'
    approver r
    run ! picket --ask uname
    assert_contains "--ask doesn't ask about commands"
    assert_asked 0
}

@test "on a kernel where calls can't wait, the run says so and denies as without --ask" {
    policy '{"command": {"deny": ["uname -s"]}}'
    approver r r
    KERNEL=killable run ! boxed --ask -c 'touch file || uname -s'
    assert_contains '--ask asks only about hosts, because'
    assert_lacks $'Linux\n'
    KERNEL=killable run ! boxed --ask touch file
    assert_missing file
    assert_asked 0
}
