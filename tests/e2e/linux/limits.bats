# The limits section, with small loads.

load "$TESTS/lib/common"

limits() {
    policy "{\"limits\": {$1}, \"filesystem\": {\"allowWrite\": [\".\"]}}"
}

# has_delegated_cgroup CONTROLLER: whether this user may make a cgroup with that controller, under
# its own cgroup or an ancestor.
has_delegated_cgroup() {
    local folder
    folder=/sys/fs/cgroup$(sed -n 's/^0:://p' /proc/self/cgroup)
    while [[ $folder == /sys/fs/cgroup* ]]; do
        [[ -w $folder && -w $folder/cgroup.procs ]] &&
            grep -qsw "$1" "$folder/cgroup.subtree_control" && return
        folder=${folder%/*}
    done
    return 1
}

# Whether RLIMIT_NPROC binds this user, and counts only the processes of a new user namespace: with
# a limit of two, the first fork works and the second fails. Root is exempt, and before Linux 5.14
# all of a user's processes count.
nproc_counts_a_namespace() {
    # The child isn't reaped, so it still counts after it exits.
    local fork_twice='for (1, 2) { my $p = fork // last; $p or exit; $n++ } print $n'
    [[ $(unshare --user prlimit --nproc=2 perl -e "$fork_twice") == 1 ]]
}

@test "wallSeconds sends SIGTERM, names the limit and gives 124" {
    limits '"wallSeconds": 2'
    run -124 picket -c 'trap "echo cleaned; exit 0" TERM; sleep 100 & wait'
    assert_contains cleaned
    assert_contains 'limits.wallSeconds (2) ended the command'
    limits '"wallSeconds": 100'
    run -0 picket -- true
    assert_output ''
}

@test "wallSeconds ends a command that ignores SIGTERM" {
    limits '"wallSeconds": 1'
    run -124 timeout -s KILL 60 picket -c 'trap "" TERM; sleep 100'
    assert_contains limits.wallSeconds
}

@test "cpuSeconds ends a busy command and names the limit" {
    limits '"cpuSeconds": 1, "wallSeconds": 120'
    run -152 picket -- sh -c 'while :; do :; done'
    assert_contains 'limits.cpuSeconds (1) ended the command'
    run -0 picket -- true
}

@test "fileSize stops a file at the limit and names it" {
    limits '"fileSize": "1M"'
    picket -c 'head -c 1000000 /dev/zero >small'
    run -153 picket -c 'head -c 2000000 /dev/zero >large'
    assert_contains 'limits.fileSize (1M) ended the command'
    assert_equal "$(stat -c %s large)" 1048576
}

@test "tmpSize bounds /tmp and names the limit" {
    limits '"tmpSize": "2M"'
    picket -c 'head -c 1000000 /dev/zero >/tmp/small'
    run -1 picket -c 'head -c 3000000 /dev/zero >/tmp/large'
    assert_contains 'No space left'
    assert_contains 'limits.tmpSize (2M) was reached'
}

@test "tmpSize says that it can't bind a shared /tmp" {
    policy '{"limits": {"tmpSize": "2M"}, "filesystem": {"shareTmp": true}}'
    run -0 picket -- true
    assert_contains 'limits.tmpSize is not enforced: filesystem.shareTmp'
    run -1 picket --strict -- true
    run -0 picket config plan
    assert_contains 'limits.tmpSize (2M): NOT ENFORCED'
}

@test "tmpSize warns, and the run goes on, with a bubblewrap that has no --size" {
    cat >"$OUTSIDE/bwrap" <<END
#!/bin/sh
if [ "\$1" = --size ] || { [ "\$1" = --args ] && /bin/grep -qzx -e --size "/dev/fd/\$2"; }; then
    echo 'bwrap: Unknown option --size' >&2
    exit 1
fi
exec $OUTSIDE/real "\$@"
END
    chmod +x "$OUTSIDE/bwrap"
    limits '"tmpSize": "2M"'
    cp /usr/bin/bwrap "$OUTSIDE/real"
    local old=(unshare --user --map-current-user --keep-caps --mount sh -ec
        'mount --bind "$0" /usr/bin/bwrap; exec setpriv --inh-caps=-all --ambient-caps=-all "$@"'
        "$OUTSIDE/bwrap")
    run -0 "${old[@]}" picket -- echo ran
    assert_contains 'limits.tmpSize is not enforced: it needs bubblewrap 0.7'
    assert_equal "${lines[-1]}" ran
    run -1 "${old[@]}" picket --strict -- true
    assert_contains 'bubblewrap 0.7'
}

@test "memory refuses a large allocation, and says how it is held" {
    limits '"memory": "64M"'
    picket -- perl -e '$x = "a" x $ARGV[0]' 16000000
    run ! picket -- perl -e '$x = "a" x $ARGV[0]' 128000000
    assert_contains 'limits.memory (64M)'
    [[ $output == *rlimit* || $output == *cgroup* ]]
}

@test "--strict refuses a memory limit that is no true total" {
    limits '"memory": "256M"'
    ! has_delegated_cgroup memory || skip 'this user has a delegated cgroup'
    run -1 picket --strict -- echo ran
    assert_contains limits.memory
    run -0 picket --quiet -- echo ran
    assert_output ran
}

@test "Node runs under a memory limit" {
    limits '"memory": "512M"'
    run -0 picket --quiet -- node -p 6*7
    assert_output 42
}

@test "processes counts the sandbox alone, and names the limit" {
    limits '"processes": 10'
    has_delegated_cgroup pids || nproc_counts_a_namespace ||
        skip "RLIMIT_NPROC can't count a sandbox's processes here, and there is no cgroup"
    for _ in {1..12}; do start sleep 100; done
    local count='my $n = 1; while ($n < 30) { my $p = fork // last; $p or sleep 100; $n++ } print "$n\n"; exit 3'
    run -3 picket -- perl -e "$count"
    assert_equal "${lines[0]}" 10
    assert_contains 'limits.processes (10) was reached'
}

@test "the mask keeper takes nothing from processes, whoever makes the masks" {
    has_delegated_cgroup pids || nproc_counts_a_namespace ||
        skip "RLIMIT_NPROC can't count a sandbox's processes here, and there is no cgroup"
    policy '{"limits": {"processes": 10}, "filesystem": {"denyRead": ["*.key"]}}'
    local count='my $n = 1; while ($n < 30) { my $p = fork // last; $p or sleep 100; $n++ } print $n'
    for last in 1 20; do
        seq -f %g.key "$last" | xargs touch
        # --strict starts the keeper before the command.
        run -0 picket --strict -- perl -e "$count"
        assert_output 10
    done
}

@test "the command can't raise a limit" {
    limits '"cpuSeconds": 50, "fileSize": "1M"'
    run ! picket -c 'ulimit -t unlimited'
    run ! picket -c 'ulimit -f unlimited'
    picket -c 'ulimit -t 20'
}
