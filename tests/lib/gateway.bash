# A user with keys, an agent and an ssh configuration, and servers for them, for the SSH gateway.
# Load it after common and sshd. The server's account is the test's own, so $SERVER is both the
# remote home folder and the one whose .ssh the real client reads.

export SERVER=~tester

# From setup_file. The key is in the agent alone, but for `keyed`, which has a file of its own.
start_gateway_world() {
    add_host 198.51.100.20 box.test
    add_host 198.51.100.21 inner.test
    add_host 198.51.100.22 forge.test
    add_host 198.51.100.66 shut.test
    start_sshd 198.51.100.20:22 198.51.100.20:2222 198.51.100.21:22 198.51.100.22:22 198.51.100.66:22
    export SSH_AUTH_SOCK=$SCRATCH/agent
    start ssh-agent -D -a "$SSH_AUTH_SOCK" &>/dev/null
    eventually ssh-add -q "$SSH_KEY" 2>/dev/null
    mkdir -p "$SERVER/.ssh"
    cp "$SSH_KEY" "$SERVER/.ssh/id_work"
    cp "$SSH_KEY.pub" "$SERVER/.ssh/id_work.pub"
    cp "$SSHD/known_hosts" "$SERVER/.ssh/known_hosts"
    cat >"$SERVER/.ssh/config" <<END
Include $SCRATCH/ssh.d/*.conf
Host box
    HostName box.test
    ForwardAgent yes
Host keyed
    HostName box.test
    IdentityFile $SSH_KEY
    IdentityAgent none
Host deep
    HostName inner.test
    ProxyJump box
Host innocent
    HostName shut.test
Host sneaky
    HostName box.test
    ProxyJump shut.test
Host work
    HostName forge.test
Host *
    UpdateHostKeys no
    LogLevel ERROR
END
    mkdir "$SCRATCH/ssh.d"
}

gateway_setup() {
    common_setup
    rm -rf "$SERVER/made" "$SCRATCH"/ssh.d/*
    LOGINS=$(sshd_logins)
}

# gateway SSH_FIELDS [TOP_FIELDS]
gateway() {
    policy "{\"filesystem\": {\"allowWrite\": [\".\"]}, ${2:+$2,}
        \"ssh\": {\"mode\": \"gateway\", $1}}"
}

# Runs the script on standard input in the sandbox, and stops at its first failure.
inside() {
    cat >"$OUTSIDE/script"
    run timeout 60 picket "$@" -- bash -e "$OUTSIDE/script" </dev/null
}

assert_logins() {
    assert_equal "$(($(sshd_logins) - LOGINS))" "$1" || fail_with_output 'wrong number of logins'
}
