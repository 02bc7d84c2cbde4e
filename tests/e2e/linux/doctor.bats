# doctor, --linux-features, config plan, and hosts on which a sandbox can't be made as usual.

load "$TESTS/lib/common"

# altered SCRIPT COMMAND...: runs the command in a mount namespace that the script has changed.
altered() {
    unshare --user --map-current-user --keep-caps --mount sh -ec \
        "$1"'; exec setpriv --inh-caps=-all --ambient-caps=-all "$@"' - "${@:2}"
}

# diagnosed CAUSE REMEDY PREFIX...: a launch and doctor, run behind the prefix, agree.
diagnosed() {
    run -1 "${@:3}" picket -- echo ran
    assert_lacks $'\nran'
    assert_contains "$1"
    assert_contains "$2"
    run -1 "${@:3}" picket doctor
    assert_contains FAILED
    assert_contains "$1"
    assert_contains "$2"
    assert_contains "picket can't run here"
}

@test "doctor tries each step and passes on a host that works" {
    run -0 picket doctor
    for step in bubblewrap 'User namespace' 'Fresh /proc' 'Seccomp filter' 'Trial run'; do
        grep -E "^$step +every run +ok" <<<"$output"
    done
    local table=$output
    run -0 picket --linux-features
    assert_output "$table"
}

@test "doctor ignores a broken policy, and writes nothing" {
    policy '{'
    picket doctor
    assert_equal "$(ls -A "$HOME")" ''
}

@test "no bubblewrap" {
    diagnosed 'bubblewrap is not installed' 'apt install bubblewrap' \
        altered 'for path in $(which -a bwrap); do mount --bind /dev/null "$path"; done'
}

@test "user namespaces disabled" {
    diagnosed 'user namespaces are disabled' 'sysctl -w user.max_user_namespaces' \
        altered 'echo 0 >/proc/sys/user/max_user_namespaces'
}

@test "a container's system-call filter" {
    diagnosed 'filter or security profile refuses user namespaces' seccomp=unconfined \
        "$TOOLS/refuse" userns --
}

@test "Docker's masked /proc" {
    diagnosed "a fresh /proc can't be mounted" systempaths=unconfined \
        altered 'mount --bind /dev/null /proc/version'
}

@test "Ubuntu's AppArmor restriction" {
    # Under it a namespace is made but has no privileges, so the first mount is refused.
    diagnosed 'AppArmor restricts user namespaces' apparmor_parser altered '
        mount -t tmpfs tmpfs /proc/sys/kernel
        cd /proc/sys/kernel
        echo 65534 | tee overflowuid >overflowgid
        echo 1 >apparmor_restrict_unprivileged_userns
        cd /' "$TOOLS/refuse" mount --
}

@test "WSL 1" {
    diagnosed 'WSL 1 has no user namespaces' 'wsl --set-version' altered '
        echo 4.4.0-19041-Microsoft >release
        mount --bind release /proc/sys/kernel/osrelease' "$TOOLS/refuse" userns --
}

@test "picket inside picket says so" {
    run -1 picket -- picket -- true
    assert_contains 'inside another sandbox'
}

@test "a missing refinement is named, and doesn't fail doctor" {
    run -0 "$TOOLS/refuse" landlock listener -- picket doctor
    grep -E '^Landlock +write rules +unavailable' <<<"$output"
    assert_contains "write rules still hold, but the host's named pipes"
    grep -E '^Seccomp listener .* unavailable .*mirrored networking' <<<"$output"
    assert_contains 'The trial run warned'
}

@test "doctor says whether OpenSSL loads, and a run that needs no TLS does without it" {
    local version
    version=$(pkg-config --modversion openssl)
    run -0 picket doctor
    grep -E "^OpenSSL .* ok +${version%%.*}\." <<<"$output"

    run -0 altered "mount --bind /dev/null $(pkg-config --variable=libdir openssl)/libssl.so" \
        picket doctor
    grep -E "^OpenSSL .* unavailable +can't load libssl" <<<"$output"
    grep -E '^Trial run +every run +ok' <<<"$output"
    assert_contains "install the package libssl${version%%.*}"
}

@test "doctor says whether libnghttp2 and libarchive load" {
    run -0 altered "mount --bind /dev/null $(pkg-config --variable=libdir libarchive)/libarchive.so" \
        picket doctor
    grep -E "^libarchive .* unavailable +can't load libarchive" <<<"$output"
    grep -E '^libnghttp2 .* ok' <<<"$output"
    run -0 altered "mount --bind /dev/null $(pkg-config --variable=libdir libnghttp2)/libnghttp2.so" \
        picket doctor
    grep -E "^libnghttp2 .* unavailable .*install the package libnghttp2-14" <<<"$output"
    grep -E '^libarchive .* ok' <<<"$output"
}

@test "it runs where files in memory can't be executed, and on older kernels, and leaves none on disk" {
    for refusal in 'memfd_create,1&16:EACCES' 'memfd_create,1&16:EINVAL' close_range:ENOSYS; do
        run -0 "$TOOLS/refuse" "$refusal" -- picket -- echo ran
        assert_output ran
    done
    run -1 bash -c 'ulimit -f 100; picket -- echo ran'
    assert_contains "can't write the sandbox's init"
    assert_equal "$(find /tmp "$HOME" -type f -not -path '/tmp/bats-*')" ''
}

@test "config plan shows each part, and changes nothing" {
    policy '{"network": {"allowedDomains": ["ok.test"]}, "filesystem": {"allowWrite": ["."]},
        "env": {"deny": ["SECRET"]}, "command": {"deny": ["git push"]},
        "limits": {"wallSeconds": 90, "fileSize": "2G"}}'
    SECRET=hunter2 run -0 picket config plan
    for text in "file $PROJECT/fence.json" ok.test 'hidden: SECRET' 'git push' \
        'limits.wallSeconds (90)' 'limits.fileSize (2G)'; do
        assert_contains "$text"
    done
    assert_lacks hunter2
    sed -n '/^Filesystem/,/^$/p' <<<"$output" | grep -F "$PROJECT"
    picket config plan -t code >/dev/null
    assert_equal "$(ls -A "$HOME")" ''
}

@test "doctor is right when its parent ignores SIGCHLD" {
    run -0 bash -c "trap '' CHLD; exec picket doctor"
    assert_contains 'picket can run here'
}
