# For tests of signals and of what a run leaves behind. Load it after common.

# children_of PID
children_of() {
    ps -o pid= --ppid "$1" | tr -d ' '
}

# gone PID...: none of them runs any more.
gone() {
    local pid state
    for pid; do
        state=$(ps -o stat= -p "$pid") || continue
        [[ $state == Z* ]] || return 1
    done
}

# descendants_of PID
descendants_of() {
    local child
    for child in $(children_of "$1"); do
        echo "$child"
        descendants_of "$child"
    done
}

# descendant_named NAME PID
descendant_named() {
    local pid
    for pid in $(descendants_of "$2"); do
        [[ $(ps -o comm= -p "$pid") != "$1" ]] || echo "$pid"
    done
}

has_line() {
    grep -qx -- "$1" "$2" 2>/dev/null
}

# finish PID: waits for it, and leaves its exit status in $status.
# shellcheck disable=SC2034
finish() {
    status=0
    wait "$1" || status=$?
}
