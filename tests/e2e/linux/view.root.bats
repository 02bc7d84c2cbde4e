# What the sandbox shows of the host's /run and accounts. Root can set those up.
# shellcheck disable=SC2016,SC2034 # the sandbox's shell expands the commands; lib/files.bash reads KERNEL

load "$TESTS/lib/common"
load "$TESTS/lib/files"

@test "programs that PATH reaches through /run work on an older kernel too" {
    mkdir -p ~/node/bin /run/shells /run/tools/bin
    ln -s ~/node /run/shells/current
    printf '#!/bin/sh\n' | tee ~/node/bin/linked /run/tools/bin/{direct,denied} >/dev/null
    chmod +x ~/node/bin/* /run/tools/bin/*
    host_socket /run/tools/bin/socket
    files '"denyRead": ["/run/tools/bin/denied"]'
    PATH=/run/shells/current/bin:/run/tools/bin:$PATH
    for KERNEL in '' landlock-abi=2 landlock-abi=6; do
        allowed linked direct
        refused denied '"$TOOLS/try_call" connect /run/tools/bin/socket | grep "connect done"'
    done
}

# The C library asks nscd without any module, so that stands for every directory service.
serve_account() {
    mkdir -p /run/nscd
    start python3 -c 'import socket, struct
def reply(layout, texts):
    texts = [text + b"\0" for text in texts]
    return struct.pack("i" * len(layout(texts)), *layout(texts)) + b"".join(texts)
answers = {
    1: reply(lambda t: [2, 1, len(t[0]), len(t[1]), 0, 0, *map(len, t[2:])],
             [b"remote", b"x", b"A User", b"/home/remote", b"/bin/sh"]),
    3: reply(lambda t: [2, 1, len(t[0]), len(t[1]), 0, 0], [b"remotes", b"x"]),
}
server = socket.socket(socket.AF_UNIX)
server.bind("/run/nscd/socket")
server.listen()
while True:
    with server.accept()[0] as client:
        request = client.recv(1024)
        if len(request) >= 8:
            client.sendall(answers.get(struct.unpack_from("2i", request)[1], b""))' >/dev/null 2>&1
    sed -i '/^root:/d' /etc/passwd /etc/group
    sed -i -E 's/^(passwd|group):.*/\1: files/' /etc/nsswitch.conf
    eventually sh -c '[ "$(whoami)" = remote ]'
}

@test "an account from a directory service has its name, and the service stays out of reach" {
    serve_account
    for KERNEL in '' landlock-abi=2; do
        allowed '[[ $(whoami):$(id -gn) == remote:remotes ]]' 'getent passwd tester' \
            '! command -v ssh || ssh -F none -G host.test | grep -x "user remote"'
        refused '"$TOOLS/try_call" connect /run/nscd/socket | grep "connect done"'
    done
}
