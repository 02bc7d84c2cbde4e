# Signals without a terminal, the end of a run, and what the command can learn of picket.

load "$TESTS/lib/common"
load "$TESTS/lib/process"

# As the leader of a process group, with the signals that a background job would ignore.
start_picket() {
    start setsid env --default-signal=INT,QUIT picket "$@" >out 2>errors
    eventually has_line ready out
}

# signal_each TARGET_PREFIX: sends each signal to picket or its group, and expects each once.
signal_each() {
    local number
    for number in 1 2 3 10 15; do
        kill "-$number" -- "$1$STARTED_PID"
        eventually has_line "signal $number" out
    done
    kill -USR2 "$STARTED_PID"
    finish "$STARTED_PID"
    assert_status 7
    assert_equal "$(xargs <out)" 'ready signal 1 signal 2 signal 3 signal 10 signal 15 end'
}

@test "a signal sent to picket reaches the command once" {
    start_picket -- "$TOOLS/signals"
    signal_each ''
}

@test "a signal sent to picket's process group reaches the command once" {
    start_picket -- "$TOOLS/signals"
    signal_each -
}

@test "signals reach a command in a new session once" {
    start_picket --force-new-session -- "$TOOLS/signals"
    signal_each -
}

@test "only a signal to the group reaches the command's children" {
    start_picket -c 'trap "echo parent" USR1 TERM; "$TOOLS/signals" & while ! wait; do :; done'
    kill -USR1 "$STARTED_PID"
    eventually has_line parent out
    kill -TERM -- "-$STARTED_PID"
    eventually has_line 'signal 15' out
    assert_lacks 'signal 10' "$(<out)"
}

@test "a trap runs, and its status comes back" {
    start_picket -c 'trap "echo cleaned; exit 3" TERM; echo ready; sleep 100 & wait'
    kill -TERM "$STARTED_PID"
    finish "$STARTED_PID"
    assert_status 3
    has_line cleaned out
}

@test "a signal that the caller ignores or blocks stays so, and no other" {
    local direct
    direct=$(env --ignore-signal=HUP,CHLD --block-signal=USR1 grep -E '^Sig(Ign|Blk)' /proc/self/status)
    # make starts its children with signals 32 and 33 ignored. They belong to the C library, which
    # shows them to no program, so the command gets them in their default state.
    direct=$(printf '%s\t%016x' "${direct%$'\t'*}" $((0x${direct##*$'\t'} & ~(3 << 31))))
    run env --ignore-signal=HUP,CHLD --block-signal=USR1 picket -- grep -E '^Sig(Ign|Blk)' /proc/self/status
    assert_output "$direct"
}

# terminate_after MICROSECONDS COMMAND...: exits with the status that a shell would report. The time
# counts from the exec, which closes the pipe. A job of this shell is a copy of bats until then, and
# an early signal would run the traps of bats instead.
terminate_after() {
    perl -e '
        my $delay = shift() / 1e6;
        pipe my $reader, my $writer or die "pipe: $!";
        my $pid = fork // die "fork: $!";
        $pid or exec @ARGV or die "exec: $!";
        close $writer;
        <$reader>;
        select undef, undef, undef, $delay;
        kill TERM => $pid;
        waitpid $pid, 0;
        exit($? & 127 ? 128 + ($? & 127) : $? >> 8)' "$@"
}

@test "a signal during start-up ends the run, and leaves nothing" {
    local round
    for round in {0..39}; do
        run terminate_after $((round * round * 30)) picket -- sleep 987
        assert_status 143
        assert_output ''
    done
    run -1 pgrep -x 'bwrap|sandbox-init'
}

@test "kill 0 inside doesn't reach the caller" {
    run setsid -w bash -c 'picket -c "kill 0"; echo "survived $?"'
    assert_output 'survived 143'
}

@test "SIGTSTP stops picket and the command, and SIGCONT continues both" {
    start perl -e 'setpgrp; exec @ARGV' picket -- "$TOOLS/signals" >out
    eventually has_line ready out
    is_stopped() { [[ $(ps -o stat= -p "$1") == T* ]]; }
    kill -TSTP "$STARTED_PID"
    eventually is_stopped "$STARTED_PID"
    is_stopped "$(descendant_named signals "$STARTED_PID")"
    kill -CONT "$STARTED_PID"
    kill -USR2 "$STARTED_PID"
    finish "$STARTED_PID"
    assert_status 7
}

# kill_one INDEX: 0 is picket, 1 bubblewrap and 2 the init.
kill_one() {
    start_picket -p 4100 -c 'setsid sleep 100 & (trap "" TERM HUP; sleep 100) & echo ready; wait'
    local tree
    mapfile -t tree < <(echo "$STARTED_PID" && descendants_of "$STARTED_PID")
    listening 4100
    kill -KILL "${tree[$1]}"
    finish "$STARTED_PID"
    assert_status 137
    eventually gone "${tree[@]}"
    run ! listening 4100
    assert_equal "$(find /tmp /run -mindepth 1 -user "$USER" -not -path '/tmp/bats-*')" ''
    assert_equal "$(ls -A)" $'errors\nout'
}

@test "killing picket ends the whole tree, and leaves no port or file" {
    kill_one 0
}

@test "killing bubblewrap does too" {
    kill_one 1
    assert_contains 'ended from outside' "$(<errors)"
}

@test "killing the init does too" {
    kill_one 2
    assert_contains 'ended from outside' "$(<errors)"
}

@test "a background child that holds the output doesn't hold up the exit" {
    run timeout 30 bash -c 'picket --quiet -c "setsid sleep 988 & echo over" | cat'
    assert_success
    assert_output over
    run -1 pgrep -fx 'sleep 988'
}

@test "orphans are reaped" {
    picket -c 'pid=$(sh -c "true & echo \$!"); for _ in {1..3000}; do
        [[ -e /proc/$pid ]] || exit 0; sleep 0.01; done; exit 1'
}

@test "the command holds no capability and no descriptor of picket's" {
    perl -MPOSIX -e 'POSIX::close($_) for 3 .. 1023; exec @ARGV' picket -t code \
        -c 'ls /proc/$$/fd; grep -E "^(Cap(Inh|Prm|Eff|Amb)|NoNew)" /proc/self/status' >out
    local none=0000000000000000
    assert_equal "$(xargs <out)" \
        "0 1 2 CapInh: $none CapPrm: $none CapEff: $none CapAmb: $none NoNewPrivs: 1"
}

@test "a hidden value is in no process of the sandbox" {
    policy '{"env": {"deny": ["SECRET"]}}'
    SECRET=hunter2 SHOWN=visible run picket -c 'cat /proc/[0-9]*/{environ,cmdline} | tr "\0" "\n"'
    assert_contains SHOWN=visible
    assert_lacks hunter2
    run ! picket -- readlink /proc/1/fd/0
}
