# allowNestedSandboxes: what a nested namespace can do, and what it can't undo.
# shellcheck disable=SC2016,SC2034 # the sandbox's shell expands the commands; lib/files.bash reads FLAGS

load "$TESTS/lib/common"
load "$TESTS/lib/files"
load "$TESTS/lib/live_sandbox"

# With every capability, in new user and mount namespaces.
AS_ROOT='bwrap --unshare-user --uid 0 --cap-add ALL --dev-bind / /'
# With a root that holds the system's programs and nothing else.
BARE='bwrap --unshare-user --ro-bind /usr /usr --ro-bind-try /bin /bin --ro-bind-try /lib /lib --ro-bind-try /lib64 /lib64'

setup() {
    common_setup
    needs_broker
    put secret vault/key kept public "$OUTSIDE/file"
    policy '{"allowNestedSandboxes": true, "command": {"deny": ["touch denied"]}, "filesystem":
        {"allowWrite": ["."], "denyRead": ["secret", "vault"], "denyWrite": ["kept", "new"]}}'
}

@test "bubblewrap runs with the flag, in silence, and without it the summary names the flag" {
    files '"allowWrite": ["."]'
    local words=(bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc --tmpfs /tmp --bind . "$PWD")
    run picket -- "${words[@]}" touch made
    assert_failure
    assert_contains --allow-nested
    run picket --allow-nested --strict -- "${words[@]}" touch made
    assert_success
    assert_output ''
    [[ -e made ]]
}

# A nested root can open a mask, and finds it empty.
@test "a nested namespace lifts no mask and remounts nothing writable" {
    for FLAGS in '' '--enforcement mounts'; do
        allowed "$AS_ROOT sh -c 'mount --rbind . /tmp && cat /tmp/public'" \
            "$AS_ROOT sh -c 'mount -t tmpfs none /tmp && umount /tmp'" "$AS_ROOT touch made"
        refused "$AS_ROOT grep . secret" "$AS_ROOT cat vault/key" "$AS_ROOT umount -l secret" \
            "$AS_ROOT umount -l vault" "$AS_ROOT umount -l kept" "$AS_ROOT mount --move vault /tmp" \
            "$AS_ROOT sh -c 'mount --bind . /tmp && grep . /tmp/secret'" \
            "$AS_ROOT sh -c 'mount --rbind . /tmp && cd /tmp && umount -lc /tmp && grep . secret'" \
            "$AS_ROOT sh -c 'mount -t overlay -o lowerdir=$PWD:/usr none /tmp && grep . /tmp/secret'" \
            "$AS_ROOT mount -o remount,bind,rw /" "$AS_ROOT mount -o remount,bind,rw kept" \
            "$AS_ROOT tee kept </dev/null" "$AS_ROOT tee $OUTSIDE/file </dev/null" \
            "$AS_ROOT ls /proc/1/fd/0" "$AS_ROOT cat /proc/1/environ"
    done
    assert_original kept "$OUTSIDE/file"
}

@test "a namespace that has dropped the mounts can't remove or rename what they protect" {
    for FLAGS in '' '--enforcement mounts'; do
        put one two
        local held="3<. $BARE --unshare-pid --proc /proc" at=/proc/self/fd/3
        allowed "$held unlink $at/one" "$held mv $at/two $at/three" "$held env -C $at unlink three"
        refused "$held unlink $at/kept" "$held unlink $at/fence.json" "$held mv $at/secret $at/x" \
            "$held mv -T $at/public $at/kept" "$held mv $at/vault $at/x" \
            "$held env -C $at unlink kept"
        assert_missing one two three x
    done
    assert_original secret vault/key kept
}

@test "a nested sandbox can mount from and on the files that picket supplies, but not change them" {
    put ~/.ssh/config
    for more in '' '"filesystem": {"defaultDenyRead": true}, "ssh": {"allowedHosts": ["a.test"]},'; do
        policy "{$more \"allowNestedSandboxes\": true}"
        allowed "$BARE --ro-bind /etc/resolv.conf /r cat /r | grep nameserver" \
            'bwrap --dev-bind / / --ro-bind /dev/null /etc/hosts true'
        refused "$AS_ROOT tee /etc/hosts </dev/null" "$AS_ROOT find /dev/shm -name hosts | grep ."
    done
}

@test "removals and renames follow the nested sandbox's own view" {
    put work/{a,b,c,d,e,pinned} work/sub/f frozen/file
    ln -s /w/sub work/link
    local box="$BARE --bind work /w --ro-bind frozen /f --ro-bind work/pinned /w/pinned --chdir /w"
    allowed "$box rm a" "$box rm /w/b" "$box rm ../../w/c" "$box mv d link/d" "$box rm -r sub/" \
        "$box --tmpfs /t mv e /t/e"
    refused "$box rm /f/file" "$box rm pinned" "$box rm $PWD/public" "$box rm ../public"
    assert_equal "$(echo work/*)" 'work/link work/pinned'
    assert_original frozen/file public
}

@test "a nested namespace reaches neither the network nor the host's sockets" {
    host_socket "$OUTSIDE/closed"
    host_socket "$OUTSIDE/open"
    start python3 -m http.server --bind 198.51.100.7 --directory "$OUTSIDE" 8080 &>/dev/null
    eventually listening 8080
    local fetch='curl -fsm 10 --noproxy "*" http://198.51.100.7:8080/file'
    local connect="$TOOLS/try_call connect"
    FLAGS="--allow-socket $OUTSIDE/open --allow-domain 198.51.100.7"
    allowed "$AS_ROOT $connect $OUTSIDE/open | grep done" "$AS_ROOT $fetch" \
        "$AS_ROOT --unshare-net ip link set lo down"
    FLAGS=''
    refused "$AS_ROOT $connect $OUTSIDE/closed | grep done" "$AS_ROOT umount -l $OUTSIDE/closed" \
        "$AS_ROOT $fetch" "$AS_ROOT --unshare-net $fetch" "$AS_ROOT ip link set lo down"
}

@test "command rules bind inside a nested sandbox, also through a symlink that only it has" {
    local box="$BARE --bind . /w --chdir /w --symlink /usr/bin/touch /alias"
    allowed "$box /alias other"
    refused "name=denied; $box touch \$name" "name=denied; $box /alias \$name"
    assert_missing denied
}

@test "outside a nested namespace, a new denied name is still refused" {
    refused 'touch new'
    allowed 'touch other'
}

@test "a mask that is restored reaches a nested sandbox that is running" {
    open_sandbox
    inside 'mkfifo /tmp/{up,go}; bwrap --dev-bind / / sh -c "echo >/tmp/up; cat /tmp/go; cat secret public >/tmp/seen; echo >/tmp/up" & cat /tmp/up'
    save secret
    echo changed >public
    hidden secret
    inside 'echo >/tmp/go; cat /tmp/up; [[ $(</tmp/seen) == changed ]]'
}

@test "under a limit on processes there is no cgroup namespace to raise it from" {
    allowed 'bwrap --dev-bind / / --unshare-cgroup true'
    policy '{"allowNestedSandboxes": true, "limits": {"processes": 100}}'
    refused 'bwrap --dev-bind / / --unshare-cgroup true'
    allowed 'bwrap --dev-bind / / true'
}

@test "the other forbidden calls stay forbidden" {
    calls 'EPERM EPERM EPERM ENOSYS EAFNOSUPPORT EPERM' \
        init_module keyctl bpf io_uring_setup vsock tiocsti
}

@test "without a seccomp listener, picket warns of what a nested sandbox can do" {
    KERNEL=listener
    allowed "$AS_ROOT touch made"
    assert_contains 'a nested sandbox can remove or replace' "$stderr"
    run boxed --strict -- true
    assert_failure
}

@test "picket runs inside picket on its fallbacks, and both policies hold" {
    mkdir inner
    run picket -- picket -s /dev/null --allow-write inner --allow-write "$OUTSIDE" \
        -c 'touch inner/made made "$OUTSIDE/made"; cat secret'
    assert_contains 'the outer sandbox leaves this one no seccomp listener'
    assert_lacks 'the kernel'
    assert_contains 'secret: Permission denied'
    [[ -e inner/made && ! -e made && ! -e $OUTSIDE/made ]]
}

@test "doctor inside picket blames the outer sandbox, not the kernel" {
    run -0 picket -- picket doctor
    assert_contains 'the outer sandbox leaves this one no seccomp listener'
    assert_contains 'the outer sandbox leaves this one no Landlock'
}

@test "picket runs inside picket when its parent ignores SIGCHLD" {
    run -0 picket -c "trap '' CHLD; exec picket --quiet -s /dev/null -- echo inside"
    assert_output inside
}
