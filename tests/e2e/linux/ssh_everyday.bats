# Usual set-ups of ssh that must work in the sandbox as they do outside.
load "$TESTS/lib/common"
load "$TESTS/lib/sshd"

setup_file() {
    add_host 198.51.100.10 ok.test
    start_sshd 198.51.100.10:22
    export ACCOUNT=~tester
    mkdir -p "$ACCOUNT/.ssh"
    printf '%s\n' 'ControlMaster auto' 'ControlPath ~/.ssh/cm-%C' 'ControlPersist 30' \
        >"$ACCOUNT/.ssh/config"
    write_ssh_config "$ACCOUNT/.ssh/config"
}

@test "with ControlMaster auto, ssh shares one connection within the run" {
    local mode logins
    for mode in transparent proxy host; do
        policy "{\"network\": {\"allowedDomains\": [\"ok.test\"], \"mode\": \"$mode\"}}"
        logins=$(sshd_logins)
        HOME=$ACCOUNT run picket --settings fence.json -c 'ssh ok.test echo 1 && ssh ok.test echo 2'
        assert_success
        assert_equal "${lines[*]: -2}" '1 2'
        assert_equal "$(($(sshd_logins) - logins))" 1
    done
}

@test "the host's master connection is used only if its socket is allowed" {
    start ssh -N -o ControlPersist=no ok.test >/dev/null 2>&1
    eventually ssh -O check ok.test 2>/dev/null
    local logins
    logins=$(sshd_logins)
    policy '{"network": {"allowedDomains": ["ok.test"]}}'
    HOME=$ACCOUNT run picket --settings fence.json -- ssh ok.test echo reached
    assert_output reached
    assert_equal "$(($(sshd_logins) - logins))" 1
    policy "{\"network\": {\"allowedDomains\": [\"ok.test\"],
        \"allowUnixSockets\": [\"$(echo "$ACCOUNT"/.ssh/cm-*)\"]}}"
    HOME=$ACCOUNT run picket --settings fence.json -- ssh ok.test echo reached
    assert_output reached
    assert_equal "$(($(sshd_logins) - logins))" 1
    ssh -O exit ok.test
}

@test "under code, git signs through an allowed agent and the private key stays hidden" {
    mkdir "$HOME/.ssh"
    ssh-keygen -q -t ed25519 -N '' -f "$HOME/.ssh/id_ed25519"
    echo "me@example.test $(<"$HOME/.ssh/id_ed25519.pub")" >"$HOME/.ssh/allowed_signers"
    export SSH_AUTH_SOCK=$OUTSIDE/agent
    start ssh-agent -D -a "$SSH_AUTH_SOCK" >/dev/null
    eventually ssh-add -q "$HOME/.ssh/id_ed25519" 2>/dev/null
    git init -q
    git config --global user.name Me
    git config --global user.email me@example.test
    git config --global gpg.format ssh
    git config --global gpg.ssh.allowedSignersFile "$HOME/.ssh/allowed_signers"
    local key
    for key in "$HOME"/.ssh/id_ed25519{.pub,} "key::$(<"$HOME/.ssh/id_ed25519.pub")"; do
        git config --global user.signingKey "$key"
        policy '{"extends": "code"}'
        run picket -- git commit -qS --allow-empty -m unsigned
        assert_failure
        policy '{"extends": "code", "network": {"allowUnixSockets": ["$SSH_AUTH_SOCK"]}}'
        run picket -c 'git commit -qS --allow-empty -m signed && git verify-commit HEAD'
        assert_success
        assert_contains 'Good "git" signature'
    done
    run picket -- cat "$HOME/.ssh/id_ed25519"
    assert_failure
    assert_lacks 'PRIVATE KEY'
}
