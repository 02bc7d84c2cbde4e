# A real OpenSSH server for a world made by tests/isolate. Load it after common. It runs as the
# test's user, outside any sandbox, and lets that user in with a throwaway key.

export SSHD=$SCRATCH/sshd
export SSH_KEY=$SSHD/client_key SSHD_LOG=$SSHD/log

# start_sshd ADDRESS:PORT...: from setup_file. Give the addresses names with add_host.
start_sshd() {
    mkdir -p "$SSHD"
    ssh-keygen -q -t ed25519 -N '' -f "$SSHD/host_key"
    ssh-keygen -q -t ed25519 -N '' -f "$SSH_KEY"
    echo "* $(<"$SSHD/host_key.pub")" >"$SSHD/known_hosts"
    {
        printf 'ListenAddress %s\n' "$@"
        cat <<END
HostKey $SSHD/host_key
AuthorizedKeysFile $SSH_KEY.pub
KexAlgorithms curve25519-sha256
PidFile none
StrictModes no
UsePAM no
PasswordAuthentication no
KbdInteractiveAuthentication no
LogLevel VERBOSE
AcceptEnv GIT_PROTOCOL
Subsystem sftp internal-sftp
END
    } >"$SSHD/sshd_config"
    start /usr/sbin/sshd -D -e -f "$SSHD/sshd_config" >"$SSHD_LOG" 2>&1
    eventually sshd_listens_on $# || fail "$(<"$SSHD_LOG")"
    write_ssh_config "$SSHD/config"
}

sshd_listens_on() {
    (($(grep -c '^Server listening on' "$SSHD_LOG") == $1))
}

# write_ssh_config FILE: appends what a client needs to log in without questions. $SSHD/config is
# one such file, for `ssh -F`. Without -F, ssh reads .ssh/config in the home folder that
# /etc/passwd names, not in $HOME.
write_ssh_config() {
    mkdir -p "$(dirname "$1")"
    cat >>"$1" <<END
Host *
    IdentityFile $SSH_KEY
    IdentitiesOnly yes
    UserKnownHostsFile $SSHD/known_hosts
    UpdateHostKeys no
    BatchMode yes
    LogLevel ERROR
END
}

# Prints how many times someone has logged in.
sshd_logins() {
    grep -c '^Accepted publickey' "$SSHD_LOG" || true
}
