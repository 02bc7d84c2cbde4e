# The check at exec, and the masks that stand in for it.
load "$TESTS/lib/common"

setup() {
    common_setup
    export GIT_CONFIG_NOSYSTEM=1
    printf '[user]\nname = t\nemail = t@a.test\n[init]\ndefaultBranch = main\n' >"$HOME/.gitconfig"
    deny '"git push"'
}

# deny ENTRIES [MORE FIELDS]
deny() {
    policy "{\"filesystem\": {\"allowWrite\": [\".\"]}, \"command\": {\"deny\": [$1]${2:+, $2}}}"
}

# inside SCRIPT [WRAPPER...]: runs it from a file, which the check before the start can't see into.
inside() {
    printf '%s\n' "$1" >"$OUTSIDE/script"
    run "${@:2}" picket -- bash "$OUTSIDE/script"
}

make_repository() {
    git init -q . && git init -q --bare remote && git remote add origin "$PROJECT/remote"
    echo one >file && git add file && git commit -qm one
}

denials() {
    grep -c '^picket: command blocked' <<<"$output"
}

@test "a denied exec fails with EACCES and one line that names the rule" {
    inside 'env git push origin; echo "status $?"; git --version'
    assert_equal "${lines[0]}" "picket: command blocked by sandbox command policy: \"git push origin\" matches \"git push\" [$PROJECT/fence.json:1]"
    assert_contains 'Permission denied' "${lines[1]}"
    assert_equal "${lines[2]}" 'status 126'
    assert_contains 'git version'
    assert_equal "$(denials)" 1
}

@test "no descendant can push, however it starts git, and git status runs" {
    make_repository
    ln -s "$(command -v git)" other-name
    cat >ways <<'END'
git -C . "$@"
timeout 30 git "$@"
echo "$@" | xargs git
(exec -a ls git "$@")
./other-name "$@"
git -c "alias.x=$1" x "${@:2}"
"$(git --exec-path)/git-$1" "${@:2}"
node -e 'child_process.spawnSync("git", process.argv.slice(1), {stdio: "inherit"})' "$@"
for way in thread descriptor proc folder; do "$TOOLS/exec_ways" $way "$(command -v git)" "$@"; done
END
    inside 'bash ways push origin main'
    assert_equal "$(denials)" 12
    assert_equal "$(git -C remote for-each-ref)" ''
    inside 'bash ways status file'
    assert_equal "$(grep -c '^On branch main' <<<"$output")" 12
    deny '"git push"' '"allow": ["git push origin main"]'
    inside 'git push origin main'
    assert_contains main "$(git -C remote for-each-ref)"
}

@test "a script is judged by its own name, through an interpreter, and by its interpreter" {
    deny '"tool push", "npm publish", "perl"'
    printf '#!/bin/sh\necho "tool ran $1"\n' >tool
    printf '#!/usr/bin/perl\nprint "perl ran"\n' >other
    echo 'console.log("npm ran", process.argv[2])' >npm-cli.js
    chmod +x tool other
    inside './tool push; sh -e "$PWD/tool" push; node npm-cli.js publish; ./other
        ./tool pull; sh tool pull; node npm-cli.js test'
    assert_equal "$(denials)" 4
    assert_equal "$(grep ran <<<"$output")" $'tool ran pull\ntool ran pull\nnpm ran test'
}

@test "one name of BusyBox is refused, and the others run" {
    deny '"rm"'
    ln -s "$(command -v busybox)" rm && ln -s "$(command -v busybox)" ls && touch kept
    inside './rm kept; busybox rm kept; (exec -a rm ./ls kept); ./ls kept; busybox ls kept'
    assert_equal "$(denials)" 3
    assert_equal "$(grep -c '^kept$' <<<"$output")" 2
}

@test "git stash, pull and worktree work where reset, clean and merge are denied" {
    make_repository
    git push -qu origin main && git commit -qm two --allow-empty && git push -q && git reset -q HEAD^
    deny '"git reset", "git clean", "git merge", "git checkout --"'
    inside 'set -e; echo two >file; touch new; git stash -qu -- file new; git pull -q --ff-only
        git worktree add -q tree; git log -1 --format=%s; cat file tree/file; git reset -q'
    assert_equal "${lines[*]:0:3}" 'two one one'
    assert_equal "$(denials)" 1
    [[ ! -e new ]]
}

@test "git submodule foreach gets no pass for the steps of git submodule update" {
    make_repository
    git push -q origin main && git -c protocol.file.allow=always submodule add -q "$PROJECT/remote" part
    deny '"git checkout --"'
    echo changed >part/file
    inside 'git submodule -q foreach git checkout -- .; git submodule -q foreach git status -s'
    assert_equal "$(denials)" 1
    assert_equal "${lines[-2]}" ' M file'
    assert_contains "didn't let it run" "${lines[-1]}"
}

@test "a star denies every program that is not allowed" {
    deny '"*"' '"allow": ["find", "uname"]'
    run picket -c 'cd . && uname -s; X=id; $X'
    assert_equal "${lines[0]}" Linux
    assert_contains '"id" matches "*"'
}

@test "the line goes to the caller's standard error, and a missing program is still not found" {
    deny '"git push", "no-such-program"'
    inside 'git push 2>errors; env no-such-program 2>/dev/null; echo $?'
    assert_output "127
picket: the command succeeded, but the sandbox didn't let it run git push"
    assert_contains 'matches "git push"' "$(<errors)"
}

@test "a very long argument list is judged to its end" {
    deny '"dd if="'
    inside 'dd $(seq -f bs=%g 60000) if=/dev/null; /bin/echo $(seq 100000) | wc -w'
    assert_contains 'matches "dd if="'
    assert_equal "${lines[-2]}" 100000
    assert_contains "didn't let it run dd" "${lines[-1]}"
}

@test "an exec denial is monitored, and its suggestion works" {
    deny '"uname"'
    echo 'uname -s' >script
    run picket -m -- sh script
    assert_contains '[picket:exec]'
    run picket -- sh script
    assert_contains "picket allow command 'uname -s'"
    picket allow command 'uname -s'
    run picket -- sh script
    assert_output Linux
}

@test "path mode masks the programs denied outright, and leaves other rules to the start" {
    deny '"uname", "git --version"' '"runtimeExecPolicy": "path"'
    inside 'uname || echo masked; cp /bin/uname copy || echo hidden; git --version'
    assert_contains masked
    assert_contains hidden
    assert_contains 'git version'
    assert_lacks Warning
    run picket -- git --version
    assert_status 1
}

@test "a shared program is not masked, with a warning until that is accepted" {
    mkdir bin && ln -s "$(command -v busybox)" bin/vi
    deny '"vi"' '"runtimeExecPolicy": "path"'
    PATH=$PROJECT/bin:$PATH inside 'busybox echo works'
    assert_contains '"vi" is denied only before the start'
    assert_equal "${lines[-1]}" works
    deny '"vi"' '"runtimeExecPolicy": "path", "acceptSharedBinaryCannotRuntimeDeny": ["vi"]'
    PATH=$PROJECT/bin:$PATH inside 'busybox echo works'
    assert_output works
}

@test "with no listener, programs are masked and the rest is warned of; argv refuses" {
    deny '"uname", "git push"'
    inside 'uname || echo masked' "$TOOLS/refuse" listener --
    assert_contains 'rules such as "git push" are checked only before the start'
    assert_equal "${lines[-1]}" masked
    deny '"uname"' '"runtimeExecPolicy": "argv"'
    inside 'echo ran' "$TOOLS/refuse" listener --
    assert_status 1
    assert_contains 'command.runtimeExecPolicy is "argv"'
    inside 'echo ran'
    assert_output ran
}
