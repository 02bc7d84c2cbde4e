# launcher/darwin/ on Linux, against fakes of sandbox-exec and the system log. The fake
# reads the profile but confines nothing; tests/unit/launcher/seatbelt/seatbelt.c checks what the profile says.

load "$TESTS/lib/common"
load "$TESTS/lib/outbound"
load "$TESTS/lib/process"
load "$TESTS/lib/servers"
load "$TESTS/lib/sshd"

setup_file() {
    start_servers
    start_dnsmasq 127.0.0.1 "--host-record=vpn.test,$OK_ADDRESS" --host-record=loop.test,127.0.0.1
    start_sshd "$OK_ADDRESS:22"
}

setup() {
    common_setup
    MAC=/tmp/fake-macos
    rm -rf "$MAC"
    mkdir -p "$MAC"/{T,C}
    mkfifo "$MAC"/denials
    ln -s "$BUILD/fake-macos/sandbox-exec" "$TESTS/fakes/log" "$MAC"
    PATH=$BUILD/fake-macos:$PATH
}

@test "the Linux build prints the profile, after what macOS can't enforce" {
    policy '{"filesystem": {"allowWrite": ["out"]}, "limits": {"memory": "1G"}}'
    run -0 "$BUILD/picket" config plan --platform macos
    assert_contains '; Warning: limits.memory is not enforced'
    assert_contains "(subpath \"$PROJECT/out\")"
    run -0 "$MAC"/sandbox-exec -p "$output" /bin/true
    run -0 picket config plan
    assert_contains 'limits.memory (1G): NOT ENFORCED'
    run -1 picket config plan --platform linux
}

@test "Linux prints the profile that a Mac gets, which folds case in ASCII" {
    local template
    git init -q .
    for template in code code-strict install; do
        "$BUILD/picket" config plan -t $template --platform macos >"$OUTSIDE/linux"
        picket config plan -t $template --platform macos >"$OUTSIDE/mac"
        diff "$OUTSIDE/linux" "$OUTSIDE/mac"
        grep -qF '[Gg][Ii][Tt]' "$OUTSIDE/linux"
        run -1 env LC_ALL=C grep '[^ -~]' "$OUTSIDE/linux"
    done
}

@test "a path through a firmlink, /.vol, /.nofollow or /.resolve gets the plain path's verdict" {
    policy '{"filesystem": {"allowWrite": ["."], "denyRead": ["secret"]}}'
    local top=${PROJECT#/} alias
    touch secret
    ln -s secret link
    mkdir "$MAC/aliases"
    ln -s "/${top%%/*}" "$MAC/aliases/:system:volumes:data:${top%%/*}"
    ln -s "$PROJECT" "$MAC/aliases/:.vol:1:2"
    ln -s "$PROJECT/secret" "$MAC/aliases/:.vol:1:3"
    for alias in {/.nofollow,/.resolve/1,/System/Volumes/Data,/system/VOLUMES/data}"$PROJECT" \
        /.vol/1/2 /.nofollow/.vol/1/2; do
        run -1 picket check read "$alias/secret"
        assert_contains filesystem.denyRead
        run -0 picket check write "$alias/new"
    done
    run -1 picket check read /.vol/1/3
    run -1 picket check read /.vol/1/2/link
    run -0 picket check read /.volume/1/3
}

@test "names are resolved by the system, and their addresses are still checked" {
    use_resolvers 127.0.0.1
    policy '{"network": {"allowedDomains": ["vpn.test", "loop.test", "missing.test"]}}'
    run -0 --separate-stderr picket -c 'curl -s http://vpn.test/
        for name in loop missing; do curl -so /dev/null -w "%{http_code}\n" http://$name.test/; done'
    assert_equal "${lines[*]}" 'hello from vpn.test 403 502'
}

@test "Node and Java are given the proxy and its password" {
    run -0 picket -c 'echo "$NODE_USE_ENV_PROXY"; echo "$HTTPS_PROXY"; echo "$JAVA_TOOL_OPTIONS"'
    assert_equal "${lines[0]}" 1
    [[ ${lines[1]} =~ ^http://(.+):(.+)@127.0.0.1:(.+)$ ]]
    local user=${BASH_REMATCH[1]} password=${BASH_REMATCH[2]} port=${BASH_REMATCH[3]}
    assert_contains "-Dhttps.proxyPort=$port -Dhttps.proxyUser=$user -Dhttps.proxyPassword=$password "
    assert_contains -Djava.net.preferIPv4Stack=true
}

@test "arguments, streams, passed descriptors and the status go through, and nothing is printed" {
    run -7 picket -- sh -c 'cat; printf "[%s]" "$@"; echo three >&3; exit 7' - 'a b' '' -p \
        <<<in 3>"$OUTSIDE/three"
    assert_output $'in\n[a b][][-p]'
    assert_equal "$(<"$OUTSIDE/three")" three
    run -143 picket -c 'kill $$'
    run -0 picket -c 'ls -l /proc/$$/fd; :'
    assert_lacks socket:
}

@test "a missing program is 127, and one that can't be run 126" {
    run -127 picket no-such-program
    assert_output 'Error: command not found: no-such-program'
    echo '#!/no/such/shell' >orphan
    chmod +x orphan
    run -127 picket ./orphan
    touch plain
    run -126 picket ./plain
}

@test "a failure of sandbox-exec is told from a command with the same status" {
    run -71 picket -c 'exit 71'
    assert_output ''
    touch "$MAC"/nested
    run -1 picket touch ran
    assert_contains "can't make the sandbox"
    assert_contains "doesn't nest sandboxes"
    rm "$MAC"/sandbox-exec
    run -1 picket touch ran
    assert_contains "can't make the sandbox"
    [[ ! -e ran ]]
}

@test "the temporary folder is in the profile, and is removed without following links" {
    touch "$OUTSIDE/kept"
    run -0 picket -c 'cd "$TMPDIR" && mkdir -p a/b && ln -s "$OUTSIDE" a && chmod 0 a/b a && pwd'
    assert_contains "(subpath \"$output\")" "$(<"$MAC"/profile)"
    assert_equal "$(find "$MAC"/{T,C} -mindepth 1)" ''
    [[ -e $OUTSIDE/kept ]]
}

@test "a daemon ends with the command" {
    run -0 picket -c 'setsid sh -c "echo \$\$ >pid; exec sleep 100" &>/dev/null &
        until [ -s pid ]; do sleep 0.01; done'
    gone "$(<pid)"
}

@test "signals are passed on, and killing picket ends the command and removes its folders" {
    start picket -c 'trap "echo got >signal" USR1; echo $$ >pid; while :; do sleep 0.05; done' >out 2>&1
    eventually test -s pid
    kill -USR1 "$STARTED_PID"
    eventually test -s signal
    kill -KILL "$STARTED_PID"
    eventually gone "$(<pid)"
    eventually rmdir "$MAC"/T
}

@test "the limits that macOS has are enforced, and the others are warned of" {
    policy '{"limits": {"wallSeconds": 1}}'
    run -124 picket sleep 100
    policy '{"limits": {"fileSize": "1M", "cpuSeconds": 50, "processes": 5}}'
    run -0 --separate-stderr picket -c 'ulimit -f; ulimit -St'
    assert_output $'1024\n50'
    assert_contains 'limits.processes is not enforced' "$stderr"
    run -1 picket --strict true
}

@test "the proxy filters, on the port in the profile, and only for those with its password" {
    policy '{"network": {"allowedDomains": ["ok.test"]}}'
    run -0 --separate-stderr picket -c 'curl -s http://ok.test/; curl -sx "$ALL_PROXY" http://ok.test/
        code() { curl -so /dev/null -w "%{http_code}\n" "$@"; }
        code http://bad.test/; code -x "${HTTP_PROXY#*@}" http://ok.test/; echo "${HTTP_PROXY##*:}"'
    assert_equal "${lines[*]:0:4}" 'hello from ok.test hello from ok.test 403 407'
    assert_contains "(remote tcp \"localhost:${lines[4]}\")" "$(<"$MAC"/profile)"
}

@test "git's ssh goes through the proxy" {
    policy '{"network": {"allowedDomains": ["ok.test"]}}'
    export GIT_SSH_COMMAND="ssh -F $SSHD/config"
    run -0 picket -c 'echo sent | sh -c "$GIT_SSH_COMMAND ok.test cat"'
    assert_output sent
    run -255 picket -c 'sh -c "$GIT_SSH_COMMAND other.test true"'
    assert_contains 'no way to other.test:22'
}

@test "a port is relayed under another number, and a busy one is refused" {
    echo served >page
    start picket -p 8100:8101 -- python3 -m http.server -b 127.0.0.1 8101 >out 2>&1
    eventually listening 8101
    assert_equal "$(curl -s http://127.0.0.1:8100/page)" served
    assert_contains '(local tcp "localhost:8101")' "$(<"$MAC"/profile)"
    run -1 picket -p 8100 true
    assert_contains 'address already in use'
}

@test "a denied name takes the file that it is a link to with it" {
    cp /bin/true "$OUTSIDE/tool3.1"
    ln -s tool3.1 "$OUTSIDE/tool3"
    PATH=$PATH:$OUTSIDE
    run -0 picket "$OUTSIDE/tool3.1"
    policy '{"command": {"deny": ["tool3"]}}'
    run -0 picket true
    run -71 "$MAC"/sandbox-exec -p "$(<"$MAC"/profile)" "$OUTSIDE/tool3.1"
}

@test "-m shows what the system log reports, with the rule, or says that it can't" {
    policy '{"filesystem": {"denyRead": ["secret"]}}'
    run -0 picket -m -c "echo file-read-data $PROJECT/secret >$MAC/denials"
    assert_contains "$PROJECT/secret"
    assert_contains filesystem.denyRead
    touch "$MAC"/no-admin
    run -0 picket -m true
    assert_contains 'Must be admin'
}

@test "doctor tries Seatbelt and the log" {
    run -0 picket doctor
    [[ $output == *Seatbelt*ok*'System log'*ok*'Trial run'*ok* ]] || fail "$output"
    touch "$MAC"/nested
    run -1 picket doctor
    assert_contains "doesn't nest sandboxes"
}

@test "at a terminal, keys reach the command once, and it can be suspended and brought back" {
    policy '{"allowPty": true}'
    local way
    for way in 'picket' 'picket --force-new-session'; do
        timeout 120 python3 -IS "$TESTS/lib/terminal.py" "$way" <<'END'
enter(f"{args[0]} $TOOLS/signals")
expect("ready")
press("\x03")
expect("signal 2")
os.system("kill -USR2 $(pgrep -x picket)")
assert "signal " not in expect("end")
prompt()
enter(f"{args[0]} -c 'echo ready; read -r word; echo got $word'")
expect("ready")
suspend()
enter("fg")
until(lambda: not shell_has_terminal())
enter("it")
expect("got it")
END
    done
    assert_contains '(literal "/dev/pts/' "$(<"$MAC"/profile)"
}

@test "wallSeconds ends the sandbox while picket is stopped" {
    policy '{"limits": {"wallSeconds": 2}}'
    start picket -c 'kill -STOP "$(ps -o ppid= $PPID | tr -d " ")"; echo $$ >pid; exec sleep 100' >out 2>&1
    eventually test -s pid
    eventually gone "$(<pid)"
    kill -CONT "$STARTED_PID"
    finish "$STARTED_PID"
    assert_equal "$status" 124
}
