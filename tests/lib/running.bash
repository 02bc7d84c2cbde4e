# A sandbox that stays up while a test acts on it from outside. Load it after common.

# start_shell [FLAG...]: starts a shell in a sandbox, with picket's id in $RUN_PID and what picket
# says in the file $RUN_ERRORS.
start_shell() {
    local folder
    folder=$(mktemp -d "$ROOT/shell.XXXXXX")
    RUN_ERRORS=$folder/errors
    mkfifo "$folder/in" "$folder/out"
    # shellcheck disable=SC2016
    start bash -c 'exec picket "${@:2}" -- bash <"$1/in" >"$1/out" 2>"$1/errors"' - "$folder" "$@"
    RUN_PID=$STARTED_PID
    exec {TO_SHELL}>"$folder/in" {FROM_SHELL}<"$folder/out"
    inside true
}

# inside SCRIPT: has that shell run it, and prints its output.
inside() {
    local line
    printf '%s\necho END\n' "$1" >&"$TO_SHELL"
    while read -r -t 30 -u "$FROM_SHELL" line; do
        [[ $line != END ]] || return 0
        printf '%s\n' "$line"
    done
    fail "the sandbox's shell has gone: $(<"$RUN_ERRORS")"
}

stop_shell() {
    echo exit >&"$TO_SHELL"
    wait "$RUN_PID"
}
