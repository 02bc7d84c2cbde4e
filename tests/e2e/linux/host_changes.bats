# Denied paths that the host creates or replaces while the command runs.
# shellcheck disable=SC2016,SC2034 # the sandbox's shell expands the commands; lib/files.bash reads KERNEL

load "$TESTS/lib/common"
load "$TESTS/lib/files"
load "$TESTS/lib/live_sandbox"
load "$TESTS/lib/process"

keeper() {
    pgrep -x -P "$SANDBOX" sandbox-masks
}

hides_saved_file() {
    put ~/secret ~/public
    files '"denyRead": ["~/secret"], "allowWrite": ["."]'
    open_sandbox "$@"
    for _ in 1 2 3; do
        save ~/secret ~/public
        hidden ~/secret
        inside 'cat ~/public'
    done
    assert_original ~/secret
}

@test "credentials that git stores during the run are hidden" {
    put ~/public
    policy '{"extends": "code"}'
    open_sandbox
    for name in first second; do
        printf 'protocol=https\nhost=git.test\nusername=%s\npassword=made-up\n' "$name" |
            git credential-store store
        hidden ~/.git-credentials
    done
    inside 'cat ~/public'
}

@test "a denied file is hidden again after each save" {
    hides_saved_file
}

@test "a saved file is hidden again without Landlock, a listener or mount_setattr" {
    hides_saved_file "$TOOLS/refuse" landlock listener mount_setattr:ENOSYS --
}

@test "a saved file is hidden again where the init makes the masks" {
    put keys/{1..20}.key keys/public
    files '"denyRead": ["keys/*.key"]'
    open_sandbox
    save keys/7.key keys/public
    hidden keys/7.key
    inside 'cat keys/public'
}

@test "a denied folder that is deleted and made anew is hidden, and so is one in a new parent" {
    put ~/vault/key ~/config/tool/token
    files '"denyRead": ["~/vault", "~/config/tool/token"]'
    open_sandbox
    rm -r ~/vault
    mv ~/config ~/old
    put ~/vault/key ~/config/tool/{token,settings}
    hidden ~/vault/key ~/config/tool/token
    inside '! ls ~/vault && cat ~/config/tool/settings'
}

@test "a denied path is hidden when it appears under parents that were missing" {
    files '"denyRead": ["~/a/b/c/token", "~/d/*/key"]'
    open_sandbox
    put ~/a/b/c/{token,settings} ~/d/e/{key,other}
    hidden ~/a/b/c/token ~/d/e/key
    inside 'cat ~/a/b/c/settings ~/d/e/other'
}

@test "a glob's new matches are hidden near the top, old ones at any depth, and exceptions hold" {
    put 1/2/3/4/5/.env
    files '"denyRead": ["**/.env*"], "exceptRead": ["**/.env.example"]'
    open_sandbox
    put .env.example new/er/.env.example .env new/er/.env
    save 1/2/3/4/5/.env
    hidden .env new/er/.env 1/2/3/4/5/.env
    inside 'cat .env.example new/er/.env.example'
}

@test "the target of a symlink that appears at a denied path is hidden" {
    put "$OUTSIDE"/{token,public} "$OUTSIDE"/tool/{key,settings}
    files '"denyRead": ["~/token", "~/tool/key"]'
    open_sandbox
    ln -s "$OUTSIDE"/{token,tool} ~
    hidden ~/token ~/tool/key "$OUTSIDE/token"
    inside "cat $OUTSIDE/public ~/tool/settings"
}

@test "an exception in a denied home stays open while a deny inside it is kept" {
    put ~/work/{file,.env}
    cd ~/work
    echo '{"filesystem": {"denyRead": ["~", "**/.env"], "exceptRead": ["."]}}' >fence.json
    open_sandbox
    save .env file
    hidden .env
    inside 'cat ~/work/file'
}

@test "a name in the private /tmp is the command's own" {
    files '"denyRead": ["/tmp/own-name", "~/secret"]'
    # The broker would refuse to create the name.
    open_sandbox "$TOOLS/refuse" listener --
    inside 'echo x >/tmp/own-name'
    put ~/secret
    hidden ~/secret
    inside 'cat /tmp/own-name'
}

@test "a file is hidden while picket is stopped" {
    files '"denyRead": ["~/secret"]'
    open_sandbox
    eventually keeper
    kill -STOP "$SANDBOX"
    put ~/secret ~/public
    run hidden ~/secret
    kill -CONT "$SANDBOX"
    assert_success
    inside 'cat ~/public'
}

@test "the command has no capability, can't see the keeper, and can't remove a new mask" {
    files '"denyRead": ["~/secret"]'
    open_sandbox
    put ~/secret
    hidden ~/secret
    inside '! grep -E "^Cap(Prm|Eff):.*[1-9a-f]" /proc/{self,1}/status'
    inside 'grep -x sandbox-init /proc/*/comm && ! grep -x sandbox-masks /proc/*/comm'
    inside '! umount ~/secret && ! cat ~/secret'
}

@test "the run ends if the keeper dies" {
    files '"denyRead": ["~/secret"]'
    open_sandbox
    eventually keeper
    kill -KILL "$(keeper)"
    finish "$SANDBOX"
    assert_equal "$status" 1
    grep 'keeps denied files hidden, died' "$ROOT/errors"
}

@test "the keeper ends if picket is killed" {
    files '"denyRead": ["~/secret"]'
    open_sandbox
    eventually keeper
    local pid
    pid=$(keeper)
    kill -KILL "$SANDBOX"
    eventually gone "$pid"
}

@test "the run ends if a mask can't be restored" {
    files '"denyRead": ["~/secret"]'
    # The flags with which the keeper, and nothing else, mounts over a folder.
    open_sandbox "$TOOLS/refuse" mount,3=15:ENOSPC --
    put ~/secret/key
    finish "$SANDBOX"
    assert_equal "$status" 1
    grep "secret changed and can't be hidden" "$ROOT/errors"
}

@test "if the keeper can't start, enter or watch, picket warns, and --strict refuses to run" {
    put ~/secret
    files '"denyRead": ["~/secret"], "allowWrite": ["."]'
    picket --strict -- true
    cc -shared -fPIC -D_GNU_SOURCE -Wall -Werror -o "$ROOT/no_keeper.so" "$TESTS/fakes/no_keeper.c" -ldl
    local fault prefix
    for fault in start setns:EPERM fcntl,1=1026:EINVAL; do
        prefix=("$TOOLS/refuse" "$fault" --)
        [[ $fault != start ]] ||
            prefix=(env "LD_PRELOAD=$ROOT/no_keeper.so" "ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0")
        rm -f "$ROOT"/{requests,replies}
        open_sandbox "${prefix[@]}"
        eventually grep -q 'during the run may be readable' "$ROOT/errors"
        inside '! cat ~/secret'
        run "${prefix[@]}" picket --strict -- touch ran
        assert_status 1
        assert_contains 'during the run may be readable'
        assert_missing ran
    done
}

@test "a masked program is masked again after an upgrade" {
    mkdir ~/bin
    printf '#!/bin/sh\n' | tee ~/bin/{denied-tool,other-tool,upgrade} >/dev/null
    chmod +x ~/bin/*
    policy '{"command": {"deny": ["denied-tool"], "runtimeExecPolicy": "path"}}'
    PATH=~/bin:$PATH open_sandbox
    inside '! denied-tool'
    mv ~/bin/upgrade ~/bin/denied-tool
    eventually inside '! denied-tool'
    inside other-tool
}

@test "a masked socket is masked again when its server makes it anew" {
    host_socket "$OUTSIDE/socket"
    put "$OUTSIDE/public"
    open_sandbox "$TOOLS/refuse" landlock --
    inside "$TOOLS/try_call connect $OUTSIDE/socket | grep EACCES"
    rm "$OUTSIDE/socket"
    host_socket "$OUTSIDE/socket"
    eventually inside "$TOOLS/try_call connect $OUTSIDE/socket | grep EACCES"
    inside "cat $OUTSIDE/public"
}
