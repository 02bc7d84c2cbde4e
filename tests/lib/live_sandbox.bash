# A sandbox that stays open while the test changes the host. Load it after common and files.
# shellcheck disable=SC2016,SC2034 # the sandbox's shell expands the commands; tests read SANDBOX

# open_sandbox [PREFIX...]: starts a sandbox that runs each command that `inside` gives it.
open_sandbox() {
    mkfifo "$ROOT"/{requests,replies}
    exec {REQUESTS}<>"$ROOT/requests" {REPLIES}<>"$ROOT/replies"
    start bash -c 'exec "${@:2}" <"$1/requests" >"$1/replies" 2>"$1/errors"' - "$ROOT" "$@" \
        picket -- bash -c 'while read -r c; do (eval "$c") &>/dev/null </dev/null; echo $?; done'
    SANDBOX=$STARTED_PID
    inside true
}

inside() {
    local reply
    echo "$1" >&"$REQUESTS"
    read -r -t 30 -u "$REPLIES" reply || fail "no reply to $1: $(<"$ROOT/errors")" || return
    return "$reply"
}

# hidden PATH...: each exists on the host, and soon can't be read in the sandbox.
hidden() {
    local path
    for path; do
        [[ -e $path ]] || fail "the host has no $path" || return
        eventually inside "! cat $path" || return
    done
}

# save PATH...: replaces each by a rename, as editors and git do.
save() {
    local path
    for path; do
        put "$path.new"
        mv "$path.new" "$path"
    done
}
