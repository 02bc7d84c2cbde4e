# What confines the init and its helper processes. Each real process of a running sandbox is made to
# try a call, from outside, as a debugger would.
# shellcheck disable=SC2016 # the sandbox's shell expands the commands

load "$TESTS/lib/common"
load "$TESTS/lib/files"
load "$TESTS/lib/live_sandbox"
load "$TESTS/lib/process"

RULES='"filesystem": {"allowWrite": ["."], "denyRead": ["~/secret"]}, "command": {"deny": ["git push"]}'

setup() {
    common_setup
    put ~/secret ~/public
    policy "{$RULES}"
}

with_ssh_rules() {
    policy "{$RULES, \"ssh\": {\"allowedHosts\": [\"ok.test\"], \"allowedCommands\": [\"ls\"]}}"
}

# process NAME: the ID of that process of the open sandbox.
process() {
    ps -eo pid=,ppid=,comm= | awk -v top="$SANDBOX" -v name="$1" '
        { parent[$1] = $2 }
        $3 == name { named[$1] }
        END {
            for (pid in named)
                for (above = pid; above in parent; above = parent[above])
                    if (above == top) { print pid; exit 0 }
            exit 1
        }'
}

# is_filtered NAME: leaves the process's ID in $FOUND.
is_filtered() {
    FOUND=$(process "$1") && (($(filters_of "/proc/$FOUND") > $(filters_of /proc/self)))
}

filters_of() {
    awk '/^Seccomp_filters:/ { print $2 }' "$1/status"
}

# have NAME CALL [PATH]: has the process make the call.
have() {
    eventually is_filtered "$1"
    run "$TOOLS/make_call" "$FOUND" "${@:2}"
    ((status != 77)) || skip 'it needs x86-64, and the right to trace'
    assert_success
}

reopen_sandbox() {
    rm -f "$ROOT"/{requests,replies}
    open_sandbox
}

# ends_run NAME WORDS_FOR_IT CALL...: each call is refused, and ends a run with a message.
ends_run() {
    local call number
    for call in "${@:3}"; do
        reopen_sandbox
        have "$1" map-data
        assert_output 'done'
        inside true
        have "$1" "$call" /bin/true
        assert_contains refused
        number=${output#refused }
        finish "$SANDBOX"
        assert_status 1
        assert_contains "$2 was ended for making system call $number," "$(<"$ROOT/errors")"
    done
}

# ends_judge CALL...: each call is refused, and then no program starts.
ends_judge() {
    local call number
    for call; do
        reopen_sandbox
        have sandbox-judge map-data
        assert_output 'done'
        inside /bin/true
        have sandbox-judge "$call" ~/public
        assert_contains refused
        number=${output#refused }
        run -126 inside /bin/true
        eventually grep -q "judge was ended for making system call $number," "$ROOT/errors"
    done
}

@test "the init can't run a program, fork, connect, change namespace or map code" {
    ends_run sandbox-init "the sandbox's init" execve fork connect setns map-code
}

@test "every thread of the init is under its filter" {
    open_sandbox
    inside 'touch made'
    local task tasks=("/proc/$(process sandbox-init)"/task/*)
    ((${#tasks[@]} > 1))
    for task in "${tasks[@]}"; do
        (($(filters_of "$task") > $(filters_of /proc/self)))
    done
}

@test "the mask keeper can't run a program, fork, make a socket or send a signal" {
    ends_run sandbox-masks 'the mask keeper' execve fork socket kill
}

@test "the judge can't read a file, run a program, make a socket or send a signal" {
    ends_judge read-file execve socket kill
}

@test "under ssh rules the judge reads what the command can, and writes nothing" {
    with_ssh_rules
    open_sandbox
    have sandbox-judge read-file ~/public
    assert_output 'done'
    have sandbox-judge read-file ~/secret
    assert_output 'Permission denied'
    ends_judge write-file execve
}

@test "Landlock keeps the judge from writing through openat2, whose flags no filter sees" {
    "$TOOLS/kernel_has" landlock 1 || skip 'it needs Landlock'
    with_ssh_rules
    open_sandbox
    inside 'echo >/dev/shm/file'
    have sandbox-judge write-file2 /dev/shm/file
    assert_output 'Permission denied'
}

@test "the judge holds its channel alone, while the init holds the host's root" {
    open_sandbox
    have sandbox-init descriptors
    grep -qx / <<<"$output"
    have sandbox-judge descriptors
    [[ $output =~ ^socket:\[[0-9]+\]$ ]]
}

@test "the command can't look into the judge" {
    open_sandbox
    inside 'judge=$(dirname "$(grep -lx sandbox-judge /proc/*/comm)")/ && echo "$judge" >where'
    inside 'cat "$(<where)status"'
    run -1 inside 'cat "$(<where)maps"'
    run -1 inside 'exec 7<"$(<where)mem"'
}

@test "if the judge dies no program starts, and the user is told once" {
    open_sandbox
    inside /bin/true
    kill -KILL "$(process sandbox-judge)"
    run -126 inside /bin/true
    run -126 inside '/bin/true 2>told'
    assert_contains 'the process that checks commands has died' "$(<told)"
    eventually grep -q 'no more programs can start' "$ROOT/errors"
    assert_equal "$(grep -c 'no more programs can start.*sandbox-judge' "$ROOT/errors")" 1
}

@test "a judge that is stopped goes on at the next exec" {
    open_sandbox
    kill -STOP "$(process sandbox-judge)"
    inside /bin/true
    run -126 inside 'git push'
}

@test "the end of a run is not reported as the judge's death" {
    for _ in 1 2 3 4 5; do
        run picket -c 'for i in 1 2 3; do (while :; do /bin/true; done) & done; sleep 0.02'
        assert_success
        assert_lacks judge
        assert_lacks blocked
    done
}

@test "a command line of many messages is judged to its end" {
    echo 'git $(seq -f "-c a.b%g=1" 15000) "$1"' >script
    run picket -- bash script --version
    assert_contains 'git version'
    run -126 picket -- bash script push
    assert_contains 'matches "git push"'
}

@test "the command is looked up on PATH as a shell would" {
    mkdir unusable plain
    echo 'echo wrong' >unusable/tool
    echo 'echo right' >plain/tool
    chmod +x plain/tool
    PATH=$PWD/missing:$PWD/unusable:$PWD/plain:$PATH run picket -- tool
    assert_output right
}
