#!/usr/bin/env bash
# A smoke test of the installed picket on PATH: it must confine writes and the network. It needs only
# bash, coreutils and Debian's base perl. Run it as an ordinary user with no route out.
set -euo pipefail

# expect STATUS COMMAND...
expect() {
    local status=0 output
    output=$("${@:2}" 2>&1) || status=$?
    ((status == $1)) && return
    printf 'Error: status %d, not %d: %s\n%s\n' "$status" "$1" "${*:2}" "$output" >&2
    exit 1
}

# Runs inside: fetch PORT asks picket's proxy for http://localhost:PORT/.
fetch() {
    exec 3<>"/dev/tcp/127.0.0.1/${HTTP_PROXY##*:}"
    printf 'GET http://localhost:%d/ HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n' "$1" >&3
    [[ $(cat <&3) == 'HTTP/1.1 200'*hello ]]
}
export -f fetch

serve() {
    exec perl -MIO::Socket::INET -e '
        my $server = IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 5) or die $!;
        $| = 1;
        print $server->sockport, "\n";
        while (my $client = $server->accept) {
            while (<$client>) { last if /^\r$/ }
            print $client "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello";
        }'
}

coproc server { serve; }
# shellcheck disable=SC2154
trap 'kill "$server_PID"' EXIT
read -r port <&"${server[0]}"
cd "$(mktemp -d "$HOME/project.XXXXXX")"

expect 0 picket doctor
expect 1 picket -- touch made
expect 1 test -e made
expect 1 picket -c "fetch $port"
echo '{"extends": "install"}' >fence.json
expect 0 picket --strict -- touch made
expect 0 test -e made
expect 1 picket -- touch ../outside
expect 1 test -e ../outside
expect 0 picket --allow-domain "localhost:$port" -c "fetch $port"
# Hashing loads OpenSSL at run time, so this shows that the installed picket can find it.
expect 0 picket proxy hash <<<'a password'
echo "$(command -v picket) confines writes and the network"
