# The SSH gateway, against a real server. What counts is who logged in, and what happened there.
load "$TESTS/lib/common"
load "$TESTS/lib/sshd"
load "$TESTS/lib/gateway"
load "$TESTS/lib/files"
load "$TESTS/lib/outbound"
load "$TESTS/lib/servers"

HOSTS='"allowedHosts": ["box.test", "inner.test"]'

setup_file() {
    start_gateway_world
    start_parents
}

setup() {
    gateway_setup
    cp "$TESTS/clients/gateway_client.py" client.py
    gateway "$HOSTS, \"allowedCommands\": [\"echo\", \"cat\", \"exit\", \"sleep\", \"printenv\"]"
}

teardown() {
    picket sandbox stop --all
    common_teardown
}

@test "aliases, jumps, ports, the agent and key files work, and streams and status pass through" {
    head -c 3M /dev/urandom >data
    SHELL=/bin/false inside <<'END'
ssh box echo by the agent
ssh -p 2222 -l tester keyed echo by a file
ssh -n ssh://tester@deep echo through a jump
ssh box cat <data | cmp - data
ssh box 'echo oops >&2; exit 7' 2>errors || echo "status $? $(<errors)"
ssh box printenv SSH_AUTH_SOCK || echo no agent there
ssh -V 2>&1 | cut -c1-7
END
    assert_output $'by the agent\nby a file\nthrough a jump\nstatus 7 oops\nno agent there\nOpenSSH'
}

@test "an unlisted host, jump or command never logs in, and the summary says how to allow it" {
    inside <<'END'
! ssh innocent echo hi
! ssh sneaky echo hi
! ssh box 'echo $(touch made)'
! ssh box
! ssh -tt box echo hi
ssh box touch made
END
    assert_status 255
    assert_logins 0
    assert_contains 'SSH blocked: host not in allowedHosts (host: shut.test)'
    assert_contains "can't judge a substitution"
    assert_contains 'a login with no command needs ssh.allowShell'
    assert_contains 'a terminal needs ssh.allowShell'
    assert_contains 'run   touch made on box.test (command not in allowedCommands)'
    assert_contains '  picket allow ssh shut.test'
    assert_contains "  picket allow ssh-command 'touch made'"
    picket allow ssh-command 'touch made'
    picket allow ssh shut.test
    run picket -- ssh innocent touch made
    assert_success
    [[ -e $SERVER/made ]]
}

@test "the gateway's process loads no library from LD_LIBRARY_PATH" {
    mkdir lib
    for name in libcares.so.2 libidn2.so.0 libmaxminddb.so.0; do
        echo 'not a library' >"lib/$name"
    done
    LD_LIBRARY_PATH=$PWD/lib run -0 picket --quiet -- ssh box echo hi
    assert_output hi
}

@test "the audit log has each command, its host and its exit status" {
    picket --audit "$OUTSIDE/log" -c 'ssh box echo a b; ssh deep exit 3; ssh box id' || true
    run jq -r 'select(.layer == "ssh") | "\(.allowed) \(.host) \(.subject) \(.exitStatus)"' "$OUTSIDE/log"
    assert_output $'true box.test echo a b 0\ntrue inner.test exit 3 3\nfalse box.test id null'
}

@test "an option that can't be honoured is refused by name" {
    inside <<'END'
for option in -oProxyCommand=true -F/dev/null -Jbox -L1:a.test:1 -A -ikey -oForwardAgent=yes; do
    ssh $option box echo hi || continue
    exit 1
done
ssh -o BatchMode=yes -o ConnectTimeout=20 -qT box echo fine
END
    assert_success
    assert_logins 1
    assert_contains 'ssh -o ProxyCommand is refused'
    assert_contains 'ssh -o ForwardAgent is refused'
    assert_contains 'ssh -L is refused'
}

@test "a client that goes round the shim gains nothing" {
    printf 'Host *.test\n ProxyCommand touch %s/ran-%%h-%%r\n' "$OUTSIDE" >"$SCRATCH/ssh.d/a.conf"
    gateway '"allowedHosts": ["*"], "allowedCommands": ["echo"]'
    inside <<'END'
for host in '-oProxyCommand=touch made' 'a.test;true' '$(true).test' 'a.test b' ../a.test $'a\n.test' %h; do
    python3 -IS client.py ask "$host" '' 'echo hi'
done
python3 -IS client.py ask a.test -Fnone 'echo hi'
python3 -IS client.py ask a.test '`true`' 'echo hi'
python3 -IS client.py ask box '' '-oProxyCommand=touch made'
python3 -IS client.py ask box '' echo 1
python3 -IS client.py ask box '' ' '
python3 -IS client.py raw 00ffffffff
python3 -IS client.py raw 03
python3 -IS client.py ask box '' 'echo served'
END
    assert_equal "$(grep -c '^255 SSH blocked' <<<"$output")" 14
    assert_contains '0 served'
    assert_logins 1
    assert_equal "$(ls "$OUTSIDE")" script
}

@test "a remote command is never read as an option, even if all are allowed" {
    gateway "$HOSTS, \"allowAllCommands\": true"
    run picket -- python3 -IS client.py ask box '' "-oPermitLocalCommand=yes -E$OUTSIDE/log" </dev/null
    assert_contains 'invalid option'
    assert_logins 1
    assert_equal "$(ls "$OUTSIDE")" ''
}

@test "on older kernels the gateway works, and the key and the agent stay hidden" {
    local lacking
    for lacking in landlock-abi=4 'listener landlock'; do
        KERNEL=$lacking run boxed -c 'ssh box echo served; ssh-add -l; head -1 "$SERVER/.ssh/id_work"'
        assert_contains served
        assert_lacks SHA256
        assert_lacks PRIVATE
    done
}

@test "keys, the agent and control sockets are hidden whatever the policy says" {
    mkdir "$OUTSIDE/masters"
    echo "ControlPath $OUTSIDE/masters/%h" >"$SCRATCH/ssh.d/a.conf"
    ssh -fNM box
    policy "{\"ssh\": {\"mode\": \"gateway\", $HOSTS}, \"network\": {\"allowAllUnixSockets\": true,
        \"allowedDomains\": [\"box.test\"], \"allowUnixSockets\": [\"\$SSH_AUTH_SOCK\"]},
        \"filesystem\": {\"allowWrite\": [\"$SERVER/.ssh\", \"$SCRATCH/ssh.d\"],
            \"exceptRead\": [\"$SERVER/.ssh/**\", \"$SSH_KEY\"], \"exceptWrite\": [\"$SERVER/.ssh/**\"]}}"
    inside <<'END'
refused() { if "$@" &>/dev/null; then echo "could: $*"; fi; }
refused cat "$SERVER/.ssh/id_work"
refused cat "$SSH_KEY"
refused ssh-add -l
refused /dev/shm/picket/ssh -F none -S "$OUTSIDE/masters/box.test" -O check box
refused tee -a "$SERVER/.ssh/config"
refused tee -a "$SERVER/.ssh/known_hosts"
refused tee "$SCRATCH/ssh.d/new.conf"
refused ssh-keyscan box.test
cat "$SERVER/.ssh/id_work.pub" "$SERVER/.ssh/known_hosts" >/dev/null
touch "$SCRATCH/ssh.d/notes"
END
    ssh -O exit box
    assert_success
    assert_lacks could:
}

@test "Match exec and ProxyCommand work, but only for an allowed host and not from the project" {
    mkdir bin
    printf '#!/bin/sh\ntouch %s/planted\n' "$OUTSIDE" >bin/busybox
    chmod +x bin/busybox
    cat >"$SCRATCH/ssh.d/a.conf" <<END
Match originalhost roam,shut.test exec "touch $OUTSIDE/asked-%n"
    ProxyJump box
Host roam
    HostName inner.test
Host piped
    HostName box.test
    ProxyCommand busybox nc %h %p
END
    PATH=$PWD/bin:$PATH inside <<<'ssh roam echo one; ssh piped echo two; ssh -q shut.test echo three'
    assert_contains $'one\ntwo\npicket: SSH blocked'
    assert_logins 3
    assert_equal "$(ls "$OUTSIDE")" $'asked-roam\nscript'
}

@test "the real ssh and its helpers load nothing from the project" {
    mkdir lib
    printf 'Host piped\n HostName box.test\n ProxyCommand sh -c "env >%s/env; exec busybox nc %%h %%p"\n' \
        "$OUTSIDE" >"$SCRATCH/ssh.d/a.conf"
    LD_LIBRARY_PATH=$PWD/lib:/usr/local/lib PYTHONPATH=/usr/lib:$PWD NODE_OPTIONS=--require=$PWD/a.js \
        KEPT=/usr/share inside <<'END'
echo 'not a library' >lib/libcrypto.so.3
unset LD_LIBRARY_PATH
ssh box echo one
ssh piped echo two
END
    assert_output $'one\ntwo'
    assert_equal "$(grep -E '^(LD_LIBRARY_PATH|PYTHONPATH|NODE_OPTIONS|KEPT)=' "$OUTSIDE/env" | sort | xargs)" \
        'KEPT=/usr/share LD_LIBRARY_PATH=/usr/local/lib'
}

@test "a key that ~/.ssh only links to is hidden where it lies" {
    echo private >work-key
    echo public >work-key.pub
    ln -s "$PWD"/work-key{,.pub} "$SERVER/.ssh/"
    inside <<<'cat work-key 2>/dev/null || echo hidden; cat work-key.pub "$SERVER/.ssh/work-key.pub"'
    rm "$SERVER"/.ssh/work-key{,.pub}
    assert_output $'hidden\npublic\npublic'
}

@test "files that the configuration names in passing are protected too" {
    touch twin twin.pub by-user for-jump connect.sh check.sh direct.sh notes
    ln -s "$PWD" "$SERVER/project"
    cat >"$SCRATCH/ssh.d/a.conf" <<END
Host a
    IdentityFile $PWD/twin.pub
    IdentityFile ~tester/project/by-user
    ProxyCommand ssh -i $PWD/for-jump -W %h:%p box
Host b
    ProxyCommand sh "$PWD/connect.sh" %h
Host c
    ProxyCommand exec ~/project/direct.sh
Match host d exec "test -d $PWD && sh $PWD/check.sh"
END
    inside <<'END'
for key in twin by-user for-jump; do if cat $key; then echo "could: read $key"; fi; done
for script in *.sh; do if echo >>$script; then echo "could: write $script"; fi; done
cat twin.pub *.sh >>notes
END
    rm "$SERVER/project"
    assert_success
    assert_lacks could:
}

@test "address rules and the parent proxy apply to the real host" {
    local echoes="$HOSTS, \"allowedCommands\": [\"echo\"]" url
    gateway "$echoes" '"network": {"deniedAddresses": ["198.51.100.20"]}'
    run picket -- ssh box echo hi
    assert_contains 'SSH blocked: network.deniedAddresses "198.51.100.20"'
    gateway "$echoes" '"network": {"deniedDomains": ["inner.test"]}'
    run picket -- ssh deep echo hi
    assert_contains 'SSH blocked: network.deniedDomains "inner.test"'
    gateway "$echoes" '"network": {"parentProxy": "http://198.51.100.200:9"}'
    run picket -- ssh box echo hi
    assert_status 255
    assert_logins 0
    for url in http://parent.test:3128 https://parent.test:3129 socks5://parent.test:1080; do
        gateway "$echoes" "\"network\": {\"parentProxy\": \"${url/:\/\//://worker:hunter2@}\"}"
        SSL_CERT_FILE=$CA_FILE run picket -- ssh box echo hi
        assert_output hi
    done
}

@test "a new host key and a locked key are refused with the reason" {
    ssh-keygen -q -t ed25519 -N 'made up' -f "$OUTSIDE/locked"
    printf 'Host new\n HostName box.test\n UserKnownHostsFile %s/none\n' "$OUTSIDE" >"$SCRATCH/ssh.d/a.conf"
    printf 'Host locked\n HostName box.test\n IdentityAgent none\n IdentityFile %s/locked\n' "$OUTSIDE" \
        >"$SCRATCH/ssh.d/b.conf"
    inside <<<'! ssh new echo hi; ssh locked echo hi'
    assert_status 255
    assert_contains "can't ask about a host's key"
    assert_contains "can't ask for a passphrase"
}

@test "under download, scp, sftp and rsync read but change nothing" {
    mkdir "$OUTSIDE/far"
    echo text >"$OUTSIDE/far/a file"
    echo mine >near
    run picket -- scp "box:$OUTSIDE/far/a*" .
    assert_contains 'ssh.transfers allows no transfer'
    gateway "$HOSTS, \"transfers\": \"download\", \"allowedCommands\": [\"rsync --server\", \"scp\"]"
    inside <<'END'
refused() { if "$@"; then echo "could: $*"; fi; }
scp "box:$OUTSIDE/far/a file" one
scp -O "box:$OUTSIDE/far/a*" two
rsync -az "box:$OUTSIDE/far/a file" three
sftp -b - box <<<"get $OUTSIDE/far/a* four"
cat one two three four >all
refused scp near "box:$OUTSIDE/far/"
refused scp -O near "box:$OUTSIDE/far/"
refused rsync near "box:$OUTSIDE/far/"
refused rsync --remove-source-files "box:$OUTSIDE/far/a*" .
refused rsync --rsync-path="'rsync'" --remove-source-files "box:$OUTSIDE/far/a*" .
refused ssh box "'scp' -t $OUTSIDE/far" <<<$'C0644 1 new\nx'
refused rsync -s "box:$OUTSIDE/far/a*" .
refused sftp -b - box <<<"rm $OUTSIDE/far/a*"
END
    assert_lacks could:
    assert_equal "$(<all)" $'text\ntext\ntext\ntext'
    assert_equal "$(ls "$OUTSIDE/far")" 'a file'
    assert_contains "a transfer can't have \`--remove-source-files\`"
    assert_contains 'ssh.transfers allows no upload or change'
}

@test "under both, they upload too, and still run no command" {
    gateway "$HOSTS, \"transfers\": \"both\""
    mkdir near "$OUTSIDE/far"
    echo mine >near/file
    inside <<'END'
rsync -a --delete --partial-dir=.part near/ "box:$OUTSIDE/far/"
scp near/file "box:$OUTSIDE/far/one"
scp -Orp near "box:$OUTSIDE/far/two"
rsync --rsync-path='touch made; rsync' near/file "box:$OUTSIDE/far/"
END
    assert_contains 'run only in the form that their clients send'
    assert_equal "$(ls "$OUTSIDE/far")" $'file\none\ntwo'
    [[ ! -e $SERVER/made ]]
}

@test "under allowShell a terminal passes through, with its size and Ctrl-C but no escapes" {
    gateway "$HOSTS, \"allowShell\": true"
    # An ordinary user's sshd can't give a terminal to the group tty, so this one knows of none.
    grep -v '^tty:' /etc/group >"$OUTSIDE/group"
    sed '/^ListenAddress/d' "$SSHD/sshd_config" >"$OUTSIDE/config"
    start bwrap --die-with-parent --dev-bind / / --dev /dev --ro-bind "$OUTSIDE/group" /etc/group \
        /usr/sbin/sshd -D -f "$OUTSIDE/config" -p 2223 &>/dev/null
    eventually listening 2223
    timeout 120 python3 -IS "$TESTS/lib/terminal.py" <<'END'
enter("picket -- ssh -p 2223 box")
expect(r"\$ $")
press("stty size\r")
expect("24 200")
resize(30, 90)
# Not sh, which can lose a SIGINT that comes while it starts a program.
press("until [ \"$(stty size)\" = '30 90' ]; do sleep 0.01; done; perl -le 'print re.sized; sleep 100'\r")
expect("resized")
press("\x03")
expect(r"\$ $")
press("\r~.\rexit 5\r")
expect("not found|No such")
prompt()
assert status() == 5
END
}

no_session_is_left() {
    ! pgrep -x 'picket-ssh|ssh'
}

@test "sessions are limited, and end with their client and with the run" {
    run picket -- python3 -IS client.py hold 64
    assert_output '255 the SSH gateway serves at most 64 sessions at one time; end one first'
    start picket -- bash -c "ssh box 'echo up; cat' < <(sleep 100)" \
        >"$OUTSIDE/said"
    eventually test -s "$OUTSIDE/said"
    run pgrep -x picket-ssh
    assert_success
    kill -KILL "$STARTED_PID"
    eventually no_session_is_left
    picket --sandbox dev -c "ssh box 'echo up; cat' < <(sleep 100) >said & until [[ -s said ]]; do sleep 0.01; done; kill \$!"
    eventually no_session_is_left
}

@test "the process that parses is confined, and can get no descriptor" {
    gateway "$HOSTS, \"transfers\": \"download\""
    start picket -c '{ printf "\0\0\0\5\1\0\0\0\3"; sleep 100; } | ssh -s box sftp' >"$OUTSIDE/said"
    eventually test -s "$OUTSIDE/said"
    local guard
    guard=$(pgrep -x picket-ssh -P "$(pgrep -ox picket-ssh)" | head -1)
    assert_contains $'Seccomp:\t2' "$(<"/proc/$guard/status")"
    grep -Eq '^Max open files +0 +0 ' "/proc/$guard/limits"
}

@test "named and nesting sandboxes have the gateway, and the host's network and macOS refuse it" {
    run picket --sandbox dev -- ssh box echo named
    assert_output named
    run picket --sandbox dev -- ssh box id
    assert_contains "picket allow ssh-command id"
    gateway "$HOSTS, \"allowedCommands\": [\"echo\"]" '"allowNestedSandboxes": true, "network": {"mode": "proxy"}'
    run picket -- ssh box echo nested
    assert_output nested
    gateway "$HOSTS" '"network": {"mode": "host"}'
    run picket -- true
    assert_contains 'SSH could leave without the gateway'
    gateway "$HOSTS"
    run picket config plan --platform macos
    assert_contains 'the SSH gateway needs Linux'
}

@test "a project's policy needs trust to use the user's keys" {
    echo "{\"ssh\": {\"mode\": \"gateway\", $HOSTS, \"allowAllCommands\": true, \"allowSigning\": true}}" >fence.json
    run picket -c 'ssh box echo hi; ssh-add -l' </dev/null
    assert_contains 'ignored until you run `picket trust`'
    assert_lacks SHA256
    assert_logins 0
    mkdir -p "$HOME/.config/fence"
    echo '{"ssh": {"allowSigning": true}}' >"$HOME/.config/fence/fence.json"
    echo '{"extends": "@base", "ssh": {"mode": "gateway"}}' >fence.json
    run picket -- ssh-add -l </dev/null
    assert_lacks SHA256
    echo '{"ssh": {"mode": "gateway", "allowedCommands": ["echo"]}}' >"$HOME/.config/fence/fence.json"
    echo "{\"extends\": \"@base\", \"ssh\": {$HOSTS}}" >fence.json
    run picket -- ssh box echo hi </dev/null
    assert_contains 'host not in allowedHosts'
    assert_contains 'until you read them and run `picket trust`'
    assert_lacks 'picket allow'
    run picket check --trusted-only command 'ssh box echo hi'
    assert_status 1
    assert_logins 0
    run picket trust
    assert_contains 'uses your SSH keys'
    run picket -- ssh box echo hi
    assert_output hi
}

@test "check and lint know the gateway, and the agent template chooses it for a listed host" {
    policy "{\"extends\": \"agent\", \"ssh\": {$HOSTS, \"allowedCommands\": [\"echo\", \"sftp\"]}}"
    run picket -- ssh box echo hi
    assert_output hi
    picket check command 'ssh deep echo hi'
    picket check url ssh://box.test
    run picket check command 'scp box:a .'
    assert_contains 'ssh.transfers'
    run picket check command 'ssh sneaky echo hi'
    assert_contains 'picket allow ssh shut.test'
    run picket config lint
    assert_contains '"sftp" is not how the gateway allows a transfer'
    assert_lacks 'blocked on port 22'
}
