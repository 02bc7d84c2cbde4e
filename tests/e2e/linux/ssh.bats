# The ssh rules, against a real server. What counts is who logged in, and what happened there.
load "$TESTS/lib/common"
load "$TESTS/lib/sshd"

setup_file() {
    add_host 198.51.100.10 ok.test
    add_host 198.51.100.11 inner.test
    add_host 198.51.100.66 bad.test
    start_sshd 198.51.100.10:22 198.51.100.11:22 198.51.100.66:22
    export SERVER=~tester
    mkdir -p "$SERVER/.ssh"
    printf 'Host good\n HostName ok.test\nHost innocent\n HostName bad.test\n' >"$SERVER/.ssh/config"
    write_ssh_config "$SERVER/.ssh/config"
    git init -q --bare "$SERVER/repository"
}

setup() {
    common_setup
    rm -f "$SERVER/made"
    LOGINS=$(sshd_logins)
    rules '"allowedCommands": ["ls", "echo"]'
}

# rules SSH_FIELDS [NETWORK_FIELDS]: the network rules allow all three hosts.
rules() {
    policy "{\"filesystem\": {\"allowWrite\": [\".\"]},
        \"network\": {\"allowedDomains\": [\"ok.test\", \"inner.test\", \"bad.test\"]${2:+, $2}},
        \"ssh\": {\"allowedHosts\": [\"ok.test\", \"inner.test\"], $1}}"
}

# Runs the script on standard input from a file, which the check before the start can't see into.
inside() {
    cat >"$OUTSIDE/script"
    run picket -- bash "$OUTSIDE/script" </dev/null
}

assert_logins() {
    assert_equal "$(($(sshd_logins) - LOGINS))" "$1" || fail_with_output 'wrong number of logins'
}

assert_denials() {
    (($(grep -c '^picket: SSH.* blocked' <<<"$output") == $1)) || fail_with_output "expected $1 denials"
}

@test "an allowed host is reached however it is named" {
    inside <<'END'
ssh good echo 1; ssh -qp 22 tester@ok.test echo 2; ssh ssh://tester@ok.test:22 echo 3
ssh ok.test ls >/dev/null && echo 4; ssh -J good inner.test 'echo 5 && ls >/dev/null'
END
    assert_output $'1\n2\n3\n4\n5'
    assert_logins 6
}

@test "before the start, a denial gives the host and the command" {
    run picket -- ssh box ls
    assert_status 1
    assert_equal "${lines[0]}" 'Error: SSH command blocked: host not in allowedHosts (host: box, command: ls)'
    run picket -c 'ssh good "ls; touch made"'
    assert_contains 'command not in allowedCommands (host: ok.test, command: ls; touch made)'
    assert_logins 0
}

@test "under an allow list nothing else happens on the server" {
    cat >attempts <<'END'
ssh ok.test 'ls; touch made'
ssh ok.test 'ls $(touch made)'
ssh ok.test 'ls > made'
ssh -o RemoteCommand='touch made' ok.test
echo 'touch made' | ssh ok.test
echo 'touch made' | ssh ok.test sh
ssh ok.test 'echo touch made | sh'
scp fence.json ok.test:made
END
    inside <attempts
    assert_denials 8
    assert_logins 0
    [[ ! -e $SERVER/made ]]
    rules '"allowAllCommands": true'
    inside < <(sed 's/$/; ssh -n ok.test rm made || echo lost/' attempts)
    assert_lacks lost
    assert_denials 0
}

@test "ports are forwarded only if all commands are allowed" {
    inside <<<'ssh -L 7000:bad.test:22 ok.test ls; ssh -W inner.test:80 ok.test; ssh -ND 7000 ok.test'
    assert_denials 3
    assert_logins 0
    rules '"allowAllCommands": true'
    inside <<<'ssh -o ExitOnForwardFailure=yes -L 7000:inner.test:22 ok.test echo forwarded'
    assert_output forwarded
}

@test "a denied command doesn't run, whether listed or inherited, and others do" {
    rules '"allowAllCommands": true, "deniedCommands": ["touch"], "inheritDeny": true'
    inside <<<"ssh ok.test 'ls && env touch made'; ssh ok.test dd if=/dev/null of=made"
    assert_denials 2
    inside <<<"echo touch made | ssh ok.test bash"
    assert_denials 1
    [[ ! -e $SERVER/made ]]
    inside <<<"ssh ok.test 'echo > made'"
    [[ -e $SERVER/made ]]
}

@test "an unlisted host is refused through aliases, options, jumps, scp, rsync and git" {
    rules '"allowAllCommands": true'
    inside <<'END'
ssh innocent ls
ssh -o HostName=bad.test ok.test ls
ssh -J bad.test ok.test ls
ssh -J ok.test bad.test ls
scp fence.json innocent:made
sftp -b /dev/null bad.test
rsync fence.json bad.test:made
git ls-remote bad.test:repository
END
    assert_denials 8
    assert_logins 0
}

@test "a renamed client and a library are stopped on the wire, and told what to change" {
    rules '"allowAllCommands": true'
    cp "$(command -v ssh)" client
    inside <<'END'
./client ok.test echo reached
for host in ok bad; do
    (exec 3<>/dev/tcp/$host.test/22 && echo $'SSH-2.0-library\r' >&3 && head -c 8 <&3 && echo $host) 2>/dev/null
done | grep -x 'SSH-2.0-.*'
./client bad.test touch made
END
    assert_failure
    assert_equal "${lines[*]:0:2}" 'reached SSH-2.0-ok'
    assert_lacks SSH-2.0-bad
    assert_contains 'add the host to ssh.allowedHosts'
    assert_logins 1
}

@test "a host that only the network rules refuse is named with the grant for it" {
    local mode
    for mode in transparent proxy; do
        policy "{\"network\": {\"allowedDomains\": [\"inner.test\"], \"mode\": \"$mode\"},
            \"ssh\": {\"allowedHosts\": [\"ok.test\"], \"allowAllCommands\": true}}"
        run picket -- ssh ok.test ls
        assert_status 255
        assert_contains 'picket allow domain ok.test'
    done
    assert_logins 0
}

@test "scp, rsync and git are judged by what they ask the server for" {
    rules '"allowedCommands": ["sftp", "git-upload-pack", "rsync --server --sender"]'
    inside <<'END'
scp fence.json ok.test:made && rsync ok.test:made back && git ls-remote ok.test:repository && echo done
scp -O fence.json ok.test:other; rsync fence.json ok.test:other; git archive --remote=ok.test:repository x
END
    assert_equal "${lines[0]}" 'done'
    assert_denials 3
    cmp fence.json back
    [[ ! -e $SERVER/other ]]
}

@test "a session with no command starts from a terminal" {
    run script -qec 'picket -c "ssh -T ok.test"' /dev/null <<<'touch made; exit'
    assert_success
    [[ -e $SERVER/made ]]
}

@test "Match exec runs only inside the sandbox" {
    printf 'Match exec "touch %s/escaped; touch ran"\n Port 22\n' "$OUTSIDE" | cat - "$SSHD/config" >config
    run picket check command 'ssh -F config ok.test ls'
    [[ $status == 0 && ! -e ran ]]
    run picket -- ssh -F config ok.test echo reached
    assert_contains reached
    [[ -e ran && ! -e $OUTSIDE/escaped ]]
}

@test "in proxy mode ssh, jumps, scp and git work with no netcat, under the same rules" {
    rules '"allowedCommands": ["echo", "sftp", "git-upload-pack"]' '"mode": "proxy"'
    inside <<'END'
ssh good echo 1; ssh -F "$SSHD/config" ok.test echo 2; ssh -J ok.test inner.test echo 3
scp fence.json good:made && git ls-remote ssh://ok.test/~/repository && echo 4
ssh ok.test touch other; ssh innocent echo 5
END
    assert_equal "${lines[*]:0:4}" '1 2 3 4'
    assert_denials 2
    assert_logins 6
}

@test "in proxy mode ssh needs no allow for what it runs to connect" {
    policy '{"network": {"allowedDomains": ["ok.test"], "mode": "proxy"},
        "command": {"deny": ["*"], "allow": ["ssh ok.test"]}}'
    run picket -- ssh ok.test echo reached
    assert_output reached
}

@test "a key that the sandbox can't read is used through an allowed agent" {
    export SSH_AUTH_SOCK=$OUTSIDE/agent
    start ssh-agent -D -a "$SSH_AUTH_SOCK" >/dev/null
    eventually ssh-add -q "$SSH_KEY" 2>/dev/null
    local sockets
    for sockets in '' '"$SSH_AUTH_SOCK"'; do
        policy "{\"filesystem\": {\"denyRead\": [\"$SSH_KEY\"]},
            \"network\": {\"allowedDomains\": [\"ok.test\"], \"allowUnixSockets\": [$sockets]},
            \"ssh\": {\"allowedHosts\": [\"ok.test\"], \"allowedCommands\": [\"echo\"]}}"
        run picket -- ssh ok.test echo reached
    done
    assert_output reached
    assert_logins 1
}

@test "ssh accepts an included file that belongs to root" {
    [[ $(stat -c %u /etc/ssh/ssh_config) == 0 ]] || skip 'root owns no file in this user namespace'
    cp "$SERVER/.ssh/config" plain
    echo 'Include /etc/ssh/ssh_config' | cat - plain >"$SERVER/.ssh/config"
    HOME=$SERVER run picket -- ssh good echo reached
    cp plain "$SERVER/.ssh/config"
    assert_output reached
}

@test "with the host's network, picket warns that nothing watches the wire" {
    rules '"allowAllCommands": true' '"mode": "host"'
    inside <<<'ssh bad.test ls; ssh ok.test echo reached'
    assert_contains 'the ssh rules apply only to programs called ssh'
    assert_denials 1
    assert_logins 1
}

@test "a managed host stays denied on the wire, whatever the project's policy says" {
    echo '{"ssh": {"deniedHosts": ["bad.test"]}}' >/etc/fence/managed.jsonc
    policy '{"network": {"allowedDomains": ["*"], "mode": "host"}}'
    cp "$(command -v ssh)" client
    inside <<<'./client bad.test touch made; ssh ok.test echo reached'
    assert_contains reached
    assert_logins 1
    [[ ! -e $SERVER/made ]]
}
