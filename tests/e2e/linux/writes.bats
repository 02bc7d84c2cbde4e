# allowWrite, denyWrite and exceptWrite hold for the whole run, and leave ordinary work alone.
# shellcheck disable=SC2034 # lib/files.bash reads FLAGS and KERNEL

load "$TESTS/lib/common"
load "$TESTS/lib/files"

setup_file() {
    needs_broker
}

@test "nothing is writable by default but the private /tmp" {
    put file
    refused 'echo x >file' 'touch new' 'rm file' 'chmod 600 file' 'touch ~/new' 'test -w .'
    allowed 'cat file' 'echo x >/tmp/private' 'chmod 600 /tmp/private' 'echo x >/dev/null' \
        'touch $XDG_RUNTIME_DIR/x' 'touch /dev/shm/x' mktemp
    assert_original file
    assert_missing /tmp/private
}

@test "a grant covers whole components, and no link leads out of it" {
    mkdir foo foobar
    put "$OUTSIDE/file"
    ln -s "$OUTSIDE" foo/out
    ln -s foo alias
    files '"allowWrite": ["foo"]'
    allowed 'mkdir -p foo/a/b' 'echo x >foo/a/b/c' 'echo x >alias/through' 'test -w foo'
    refused 'touch foobar/x' 'touch foo/../x' 'echo x >foo/out/file' 'touch foo/out/new' \
        "ln $OUTSIDE/file foo/hard" "ln -s $OUTSIDE/file foo/soft && echo x >foo/soft"
    assert_original "$OUTSIDE/file"
}

@test "a denied name can't be created, renamed to, linked or pointed at" {
    mkdir sub
    files '"allowWrite": ["."], "denyWrite": ["**/.env"]'
    allowed 'echo x >sub/.envy' 'mkdir -p new/deep made' 'cp sub/.envy a' 'ln a b' 'ln -s a c' 'mv b d'
    refused 'echo x >.env' 'echo x >new/deep/.env' 'mv a sub/.env' 'ln a .env' 'ln -s a .env' \
        'mkdir .env' 'mkfifo .env' 'ln -s .env soft && echo x >soft'
    calls 'EACCES EACCES EACCES done done done' tmpfile .env openat2 /.env listen .env \
        tmpfile e openat2 /f listen g
    assert_equal "$(find . -name .env)" ''
}

@test "a denied file keeps its contents, name, mode and times" {
    put sub/.env twin
    local before
    before=$(stat -c '%a %Y %h' sub/.env)
    files '"allowWrite": ["."], "denyWrite": ["**/.env"]'
    refused 'echo x >>sub/.env' 'rm sub/.env' 'mv sub/.env x' 'ln sub/.env x' 'chmod 666 sub/.env' \
        'touch -d 2001-01-01 sub/.env' 'mv sub moved' 'rm -r sub' 'test -w sub/.env'
    local ways=(truncate read_truncating fchmod fchmodat2 xattr reopen exchange) way denied=() free=()
    for way in "${ways[@]}"; do denied+=("$way" sub/.env) free+=("$way" twin); done
    calls 'EACCES EACCES EACCES EACCES EACCES EACCES EACCES' "${denied[@]}"
    calls 'done done done done done done done' "${free[@]}"
    assert_original sub/.env
    assert_equal "$(stat -c '%a %Y %h' sub/.env)" "$before"
}

@test "a folder can't be moved so that what is in it lands on a denied path" {
    files '"allowWrite": ["."], "denyWrite": ["config/secret.json", "src/**/*.key"]'
    allowed 'mkdir -p a b/deep c' 'touch a/secret.json b/deep/x.key c/other.json'
    refused 'mv a config' 'mv b src' 'ln -s a config' 'chmod 300 b/deep && mv b src'
    allowed 'mv c config' 'mv a a2'
}

@test "a deny that starts with ** holds under every grant, and ./** under the project alone" {
    files "\"allowWrite\": [\".\", \"$OUTSIDE\"], \"denyWrite\": [\"**/*.{key,pem}\", \"./**/.env\"]"
    refused 'touch a.key' "touch $OUTSIDE/a.pem" 'touch .env'
    allowed "touch $OUTSIDE/.env" 'touch a.keys' 'touch /tmp/a.key'
}

@test "an exception lifts a deny but grants nothing" {
    mkdir fixtures
    files "\"allowWrite\": [\".\"], \"denyWrite\": [\"**/.env\"],
           \"exceptWrite\": [\"fixtures\", \".vscode\", \"$OUTSIDE\"]"
    allowed 'touch fixtures/.env' 'mkdir .vscode'
    refused 'touch .env' 'mv fixtures moved' "touch $OUTSIDE/x" 'mkdir .idea'
}

@test "a template's exception does not lift the project's own deny" {
    mkdir -p node_modules/{kept,free}
    policy '{"extends": "code", "filesystem": {"denyWrite": ["node_modules/kept"]}}'
    refused 'touch node_modules/kept/a.pem'
    allowed 'touch node_modules/free/a.pem'
}

@test "no exception or flag lifts a managed deny" {
    put secret/file other/file
    echo "{\"filesystem\": {\"denyWrite\": [\"**/*.lock\"], \"denyRead\": [\"$PROJECT/secret\"]}}" \
        >/etc/fence/managed.jsonc
    files '"allowWrite": ["."], "exceptWrite": ["a.lock"], "exceptRead": ["secret/file"]'
    FLAGS='--allow-write a.lock --allow-read secret' refused 'touch a.lock' 'cat secret/file'
    allowed 'touch a.unlock' 'cat other/file'
}

@test "no exception or flag lifts a managed allowGitConfig" {
    git init -q .
    files '"allowWrite": ["."], "exceptWrite": [".git", "apart"]'
    git init -q --separate-git-dir "$OUTSIDE/apart" apart
    allowed 'echo >>.git/config' 'echo . >.git/commondir' 'rm .git/commondir' 'echo >>apart/.git'
    echo '{"filesystem": {"allowGitConfig": false}}' >/etc/fence/managed.jsonc
    refused 'echo >>.git/config' 'echo . >.git/commondir' 'echo >>apart/.git'
    FLAGS='--allow-write .git/config' refused 'echo >>.git/config'
    allowed 'git init -q new'
    run -1 picket check write .git/config
    assert_contains 'ask whoever manages /etc/fence/managed.jsonc'
}

@test "a glob grant covers names that the run makes, and so a save through a sibling" {
    files '"allowWrite": ["~/.app*", "~/deep/er/cache"]'
    allowed 'echo 1 >~/.app.json' 'echo 2 >~/.app.json.tmp' 'mv ~/.app.json.tmp ~/.app.json' \
        'mkdir -p ~/.app/x ~/deep/er/cache/y'
    refused 'touch ~/.other' 'touch ~/deep/file' 'chmod 700 ~' 'test -w ~'
    assert_equal "$(<~/.app.json)" 2
}

@test "a template's missing caches are created, and no other folder that it grants" {
    FLAGS='-t code' allowed 'test -w ~/.cache' 'test -w ~/.npm'
    assert_missing ~/.codex ~/.cargo
}

@test "the refused sibling of a granted file is explained" {
    put ~/app.json
    files '"allowWrite": ["~/app.json"]'
    allowed 'echo x >~/app.json'
    run picket -m -c 'echo y >~/app.json.tmp'
    assert_failure
    assert_contains "$HOME/app.json.tmp"
    assert_contains 'only the file that it would replace is writable'
}

@test "a command can't plant a link that would lead the next run's grant elsewhere" {
    mkdir build
    files '"allowWrite": ["build", "~/.tool/cache"]'
    allowed 'rm -r build' 'mkdir build' "ln -s $OUTSIDE build/inner"
    refused "rm -r build && ln -s $OUTSIDE build" "ln -s $OUTSIDE ~/.tool" \
        "mkdir ~/.tool && ln -s $OUTSIDE ~/.tool/cache"
}

@test "a name with brackets is taken literally, too" {
    mkdir -p 'app/[id]' app/other
    files '"allowWrite": ["."], "denyWrite": ["app/[id]"]'
    refused 'touch "app/[id]/page"'
    allowed 'touch app/other/page'
}

@test "the working directory may be under /tmp, and the rest of /tmp stays private" {
    local folder
    folder=$(mktemp -d /tmp/project.XXXXXX)
    put "$folder.neighbour"
    cd "$folder"
    FLAGS='-t code' allowed 'echo x >file' 'touch .' 'echo x >/tmp/a && mv /tmp/a moved'
    FLAGS='-t code' refused "cat $folder.neighbour" 'touch .env'
    assert_equal "$(cat file moved)" $'x\nx'
}

@test "exposed host paths are seen under /tmp, and written only if asked" {
    local folder
    folder=$(mktemp -d /tmp/exposed.XXXXXX)
    put "$folder"/{seen,written,unseen}/file
    FLAGS="--expose-host-path $folder/seen --expose-host-path-rw $folder/written"
    allowed "cat $folder/seen/file" "echo new >$folder/written/file"
    refused "echo x >$folder/seen/file" "cat $folder/unseen/file"
    assert_equal "$(<"$folder/written/file")" new
    mkdir -p 'app/[id]' out
    picket --expose-host-path-rw 'app/[id]/../../out' -- touch out/made
    run picket --expose-host-path-rw "$folder/missing" -- true
    assert_contains "$folder/missing does not exist"
}

@test "/tmp is the host's only with shareTmp" {
    local name=/tmp/shared.$RANDOM
    files '"allowWrite": ["/tmp"]'
    allowed "touch $name"
    assert_missing "$name"
    files '"shareTmp": true'
    allowed "touch $name"
    [[ -e $name ]]
}

@test "streams and FIFOs open as they do outside" {
    files '"allowWrite": ["."]'
    picket -c 'echo one >/dev/stdout; echo two >>/dev/fd/1' >"$OUTSIDE/log"
    assert_equal "$(<"$OUTSIDE/log")" $'one\ntwo'
    allowed 'exec >log; echo x >/dev/stdout' 'echo x > >(cat)' 'mkfifo pipe' \
        'echo late >pipe & touch meanwhile; test "$(cat pipe)" = late'
    # A handler that does not restart calls must end a wait for a reader.
    run picket -- python3 -c 'import signal, sys
signal.signal(signal.SIGALRM, lambda *_: sys.exit(7)); signal.setitimer(0, 0.05); open("pipe", "w")'
    assert_status 7
}

@test "a process can write to another's file in memory" {
    files '"allowWrite": ["."]'
    run picket -- python3 -c 'import os
fd = os.memfd_create("shared"); path = f"/proc/{os.getpid()}/fd/{fd}"
os.system(f"printf one >{path}; printf O 1<>{path}"); print(os.read(fd, 9).decode())'
    assert_output One
}

@test "a file given as standard input can be read but not changed" {
    put "$OUTSIDE/input"
    files '"allowWrite": ["."]'
    allowed 'cat /dev/stdin' <"$OUTSIDE/input"
    refused 'echo x >/dev/stdin' 'chmod 666 /dev/stdin' 'ln -L /dev/stdin twin' <"$OUTSIDE/input"
    assert_original "$OUTSIDE/input"
}

@test "a host's FIFO outside the grants can't be written" {
    needs_landlock 2
    mkfifo "$OUTSIDE/pipe" pipe
    files '"allowWrite": ["."]'
    refused "exec 3<>$OUTSIDE/pipe"
    allowed 'exec 3<>pipe'
}

@test "a socket bound in the project knows its own path" {
    files '"allowWrite": ["."]'
    calls 'done done done EROFS' listen near listen "$PROJECT/far" listen /tmp/s listen "$OUTSIDE/s"
    [[ -S near && -S far ]]
    mkdir folder
    ln -s "$PROJECT/folder" link
    calls 'done' listen link/through
    [[ -S folder/through ]]
}

@test "a lock file that many contend for gives only the errors that it would outside" {
    files '"allowWrite": ["."]'
    put source
    run picket -- python3 -c 'import os
first = os.fork(); second = os.fork()
def opens(flags): return lambda: os.close(os.open("lock", flags))
for call in [opens(os.O_CREAT | os.O_EXCL | os.O_WRONLY), opens(os.O_CREAT), opens(os.O_RDWR),
             lambda: os.link("source", "lock"), lambda: os.unlink("lock")] * 200:
    try: call()
    except (FileExistsError, FileNotFoundError): pass
if second: os.waitpid(second, 0)
if first and second: os.waitpid(first, 0)'
    assert_success
    assert_output ''
}

@test "a folder as standard input is refused, since it would lead round the mounts" {
    run picket -- true <"$OUTSIDE"
    assert_failure
    assert_contains 'descriptor 0 is a folder'
}

@test "signals and undumpable callers don't disturb a brokered call" {
    files '"allowWrite": ["."]'
    calls 'done done done' signals name undumpable write file
}

@test "a script can be run the moment that it is written, by many at once" {
    files '"allowWrite": ["."]'
    allowed 'seq 8 | xargs -P8 -I{} sh -ec "for i in \$(seq 15); do cp /bin/true t{}; ./t{}; done"'
}

@test "the size limit holds for a truncate that the broker makes" {
    policy '{"filesystem": {"allowWrite": ["."]}, "limits": {"fileSize": "1M"}}'
    put file
    allowed 'perl -e "truncate(q(file), 1000) or die"'
    refused 'perl -e "truncate(q(file), 2000000) or die"'
}

@test "each refused write is reported with its rule, and a call that would fail anyway is not" {
    files '"allowWrite": ["."], "denyWrite": ["*.key"]'
    run picket -m -c "touch a.key; mkdir $OUTSIDE/new; mkdir -p $PROJECT/fine; rm -f ~/none" 
    assert_contains "$PROJECT/a.key"
    assert_contains 'filesystem.denyWrite "*.key"'
    assert_contains "$OUTSIDE/new"
    assert_equal "$(grep ✗ <<<"$output" | grep -cv 'a\.key\|/new')" 0
}

@test "a folder on a rule's way can't be closed through a false view of /tmp" {
    needs_broker
    local top
    top=$(mktemp -d /tmp/top.XXXXXX)
    mkdir -p "$top"/project/{.git,other}
    cd "$top/project"
    run picket --allow-write . -- sh -c 'mkdir -p /tmp/false/project &&
        touch /tmp/false/project/.git /tmp/false/project/other &&
        mv "$0" /tmp/true && mv /tmp/false "$0" &&
        chmod 600 "$0/project/other" && ! chmod 600 "$0/project/.git"' "$top"
    assert_success
    assert_equal "$(stat -c %a other)" 600
    [[ -x .git ]]
}

@test "threads that take turns each get their own descriptors and the umask of the moment" {
    run picket --allow-write . -- python3 -c 'import os
from concurrent.futures import ThreadPoolExecutor
def make(number):
    fd = os.open(str(number), os.O_WRONLY | os.O_CREAT, 0o777)
    made = os.fstat(fd).st_mode & 0o777
    os.fchmod(fd, 0o600 + number)
    os.close(fd)
    return made, os.stat(str(number)).st_mode & 0o777
pools = [ThreadPoolExecutor(1) for _ in range(12)]
for number in range(60):
    os.umask(number // 2)
    assert pools[number % 12].submit(make, number).result() == (0o777 - number // 2, 0o600 + number)'
    assert_success
}
