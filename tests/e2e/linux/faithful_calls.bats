# What the policy allows behaves as it does outside: under signals, at limits, and with debuggers.

load "$TESTS/lib/common"
load "$TESTS/lib/files"

setup_file() {
    needs_broker
}

# inside COMMAND...: runs it with the project writable.
inside() {
    files '"allowWrite": ["."]'
    run timeout 60 picket -- "$@"
}

@test "a shell loses no write while its children end" {
    needs_restarted_calls
    local shell
    for shell in dash 'busybox sh'; do
        rm -f log
        # shellcheck disable=SC2086
        inside $shell -c 'i=0; while [ $((i += 1)) -le 400 ]; do
            : & echo a >>log; [ -w log ] && echo b >>log; echo c >/dev/null && echo c >>log; done'
        assert_output ''
        assert_equal "$shell $(wc -l <log)" "$shell 1200"
    done
}

@test "mkdir and exec are not interrupted by a timer, in any thread" {
    needs_restarted_calls
    inside python3 -c 'import os, signal, threading
go = threading.Event()
def work():
    go.wait()
    for _ in range(1500):
        os.mkdir("d"); os.rmdir("d")
        try: os.execv("missing", ["missing"])
        except FileNotFoundError: pass
    print("done")
early = threading.Thread(target=work); early.start()
signal.signal(signal.SIGALRM, lambda *_: None)
late = threading.Thread(target=lambda: (early.join(), work())); late.start()
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
signal.setitimer(0, 0.0005, 0.0005); go.set(); late.join()'
    assert_output $'done\ndone'
}

@test "a signal still ends a call that waits outside too" {
    inside perl -e 'use POSIX; use Time::HiRes "ualarm"; $SIG{ALRM} = sub {};
        for my $pipe ("pipe", "/tmp/pipe") {
            mkfifo $pipe, 0600;
            for my $mode ("<", ">") { ualarm 20000, 20000; open F, $mode, $pipe; ualarm 0; print $!{EINTR} ? "y" : "n" }
        }
        pipe R, W; ualarm 20000, 20000; sysread R, $_, 1; print $!{EINTR} ? "y" : "n"'
    assert_output yyyyy
}

@test "a signal ends the main thread's wait for a FIFO's reader" {
    mkfifo pipe
    inside python3 -c 'import signal, sys, threading, time
threading.Thread(target=time.sleep, args=[99], daemon=True).start()
signal.signal(signal.SIGALRM, lambda *_: sys.exit(7)); signal.setitimer(0, 0.1); open("pipe", "w")'
    assert_status 7
}

@test "a program without such a handler is not traced, even if a shell starts it" {
    inside dash -c 'grep TracerPid /proc/self/status; exec python3 -c "
print(*[line for line in open(\"/proc/self/status\") if \"TracerPid\" in line], end=\"\")"'
    assert_output $'TracerPid:\t0\nTracerPid:\t0'
}

@test "a process with such a handler stops, continues and dies as its parent expects" {
    inside python3 -c 'import os, signal, time
signal.signal(signal.SIGUSR1, lambda *_: None)
if not (child := os.fork()): time.sleep(99)
os.kill(child, signal.SIGSTOP); print(os.WSTOPSIG(os.waitpid(child, os.WUNTRACED)[1]) == signal.SIGSTOP)
os.kill(child, signal.SIGCONT)
time.sleep(0.2) # the kernel reports it once, so let the init ask first
print(os.WIFCONTINUED(os.waitpid(child, os.WCONTINUED)[1]))
os.kill(child, signal.SIGHUP); print(os.WTERMSIG(os.waitpid(child, 0)[1]))'
    assert_output $'True\nTrue\n1'
}

@test "a debugger can start or attach to a process with such a handler, running or stopped" {
    inside python3 -c 'import ctypes, os, signal, time
TRACEME, ATTACH, SEIZE = 0, 16, 0x4206
def ptrace(request, pid): return ctypes.CDLL(None).ptrace(request, pid, None, None)
signal.signal(signal.SIGUSR1, lambda *_: None)
if not (child := os.fork()): os._exit(ptrace(TRACEME, 0))
results = [os.waitpid(child, 0)[1]]
for request in ATTACH, SEIZE:
    for stopped in False, True:
        if not (child := os.fork()): time.sleep(99)
        if stopped: os.kill(child, signal.SIGSTOP); os.waitpid(child, os.WUNTRACED)
        results.append(ptrace(request, child))
print(*results)'
    assert_output '0 0 0 0 0'
}

@test "an open that fails for want of a descriptor changes nothing" {
    put kept
    inside python3 -c 'import errno, os, resource
resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))
before = os.stat(".").st_mtime_ns
try:
    while True: last = os.dup(1)
except OSError: pass
for name, flags in ("kept", os.O_TRUNC), ("new", os.O_CREAT | os.O_EXCL), ("missing", 0):
    try: os.open(name, os.O_WRONLY | flags)
    except OSError as error: print(errno.errorcode[error.errno])
print(os.stat("kept").st_size, os.stat(".").st_mtime_ns == before)
os.close(last); print(os.fstat(os.open("kept", os.O_WRONLY | os.O_TRUNC)).st_size)'
    assert_output $'EMFILE\nEMFILE\nEMFILE\n9 True\n0'
    assert_missing new
}

@test "nor does it when another thread takes the last descriptor meanwhile" {
    inside python3 -c 'import os, resource, threading
resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))
kept = os.open("kept", os.O_WRONLY | os.O_CREAT)
try:
    while True: last = os.dup(1)
except OSError: os.close(last)
def compete():
    while True:
        try: os.close(os.open("/", os.O_RDONLY))
        except OSError: pass
def opens(name, flags):
    try: os.close(os.open(name, os.O_WRONLY | flags)); return True
    except OSError: return False
threading.Thread(target=compete, daemon=True).start()
seen, rounds = set(), 0
while (rounds := rounds + 1) < 300 or len(seen) < 4:
    os.pwrite(kept, b"x", 0)
    seen.add(("emptied", opens("kept", os.O_TRUNC), os.fstat(kept).st_size == 0))
    seen.add(("made", opens("new", os.O_CREAT | os.O_EXCL), made := os.path.exists("new")))
    if made: os.unlink("new")
print([case for case in seen if case[1] != case[2]], flush=True); os._exit(0)'
    assert_output '[]'
}

@test "every writer that waits on a FIFO reaches its reader, and the wait takes no thread" {
    mkfifo pipe
    inside python3 -c 'import os, time
def waits(pid): return "seccomp" in open(f"/proc/{pid}/wchan").read() or "State:\tD" in open(f"/proc/{pid}/status").read()
writers = []
for line in range(8):
    if not (pid := os.fork()): os.write(os.open("pipe", os.O_WRONLY), b"%d\n" % line); os._exit(0)
    writers.append(pid)
while not all(map(waits, writers)): time.sleep(0.01)
os.mkdir("after"); time.sleep(0.1)
os.kill(writers.pop(), 9); os.wait()
print(len(os.listdir("/proc/1/task")) < len(writers), *sorted(open("pipe").read().split()))'
    assert_output 'True 0 1 2 3 4 5 6'
}

@test "a folder can't be moved into itself, whatever is there" {
    mkdir -p a/folder && touch a/file
    run -0 picket --allow-write . -- /usr/bin/python3 -c 'import ctypes, errno
libc, AT_FDCWD, EXCHANGE = ctypes.CDLL(None, use_errno=True), -100, 2
for to, flags in (b"a/new", 0), (b"a/folder/", 0), (b"a/file/", EXCHANGE), (b"ab", 0):
    failed = libc.renameat2(AT_FDCWD, b"a", AT_FDCWD, to, flags)
    print(errno.errorcode[ctypes.get_errno()] if failed else "done")'
    assert_output $'EINVAL\nEINVAL\nEINVAL\ndone'
}

@test "giving a file away is not permitted, as outside" {
    put file
    inside chown 0 file
    assert_contains 'Operation not permitted'
    inside chown "$(id -u):$(id -g)" file
    assert_success
}

@test "a removed file's mode, owner and times can be set" {
    put read written
    inside python3 -c 'import os
for name, flags in ("read", os.O_RDONLY), ("written", os.O_WRONLY):
    fd = os.open(name, flags); os.unlink(name)
    os.fchmod(fd, 0o600); os.fchown(fd, os.getuid(), -1); os.utime(fd, (1, 1))
print(oct(os.fstat(fd).st_mode))'
    assert_output 0o100600
}

@test "a tree deeper than PATH_MAX can be made, changed and removed, under the same rules" {
    files '"allowWrite": ["."], "denyWrite": ["**/.env", "**/kept/**/*.key"]'
    run --separate-stderr picket -- python3 -c 'import os
for level in range(60):
    name = "kept" if level == 30 else "d" * 200
    os.mkdir(name); os.chdir(name)
    open("a", "w").write("x"); os.rename("a", "b"); os.chmod("b", 0o600); os.utime(".")
    os.symlink("b", "c"); os.link("b", "../e")
    for name in ".env", "a.key":
        try: open(name, "w")
        except PermissionError: continue
        if name == ".env" or level >= 30: print("wrote", name, level)
print(len(os.getcwd()) > 8192, open("b").read())'
    assert_output 'True x'
    files '"allowWrite": ["."]'
    run picket -c 'chmod -R g+w ddd* && rm -r ddd*'
    assert_success
    assert_missing ddd*
}

@test "a denial's record names the program, whichever of its threads was denied" {
    files '"allowWrite": ["."]'
    run picket --audit "$OUTSIDE/log" -- python3 -c 'import ctypes, sys, threading
def work(): ctypes.CDLL(None).prctl(15, b"worker"); open(sys.argv[1], "w")
threading.Thread(target=work).start()' "$OUTSIDE/file"
    assert_equal "$(jq -r 'select(.pid) | .program' "$OUTSIDE/log")" python3
}

@test "a refused user namespace is reported, and other flags of unshare are not" {
    local unshare='import ctypes, sys; libc = ctypes.CDLL(None, use_errno=True)
libc.unshare(int(sys.argv[1], 0)); print("errno", ctypes.get_errno()); sys.exit(1)'
    inside python3 -c "$unshare" 0x10000000
    assert_contains 'errno 1'
    assert_contains "didn't let python3 make a user namespace"
    inside python3 -c "$unshare" 0x400
    assert_output 'errno 0'
}

@test "a process under a fast timer stays stopped after Ctrl-Z and during a question, and then goes on" {
    files '"allowWrite": ["."]'
    cat >ticker.py <<'END'
import os, signal, subprocess, threading
def tick():
    while not os.path.exists("end"): print(file=open("ticks", "a"))
signal.signal(signal.SIGALRM, lambda *_: None); signal.setitimer(0, 0.0005, 0.0005)
ticker = threading.Thread(target=tick); ticker.start()
print("ready"); input(); subprocess.run(["curl", "-s", "http://unlisted.test/"]); ticker.join()
signal.setitimer(0, 0); print("finished")
END
    touch ticks
    timeout 120 python3 -IS "$TESTS/lib/terminal.py" <<'END'
import os, time
def ticks():
    time.sleep(0.1) # for a write that was under way
    before = os.path.getsize("ticks"); time.sleep(0.2)
    return os.path.getsize("ticks") > before
enter("picket --ask -- python3 ticker.py")
expect("ready")
press("\x1a")
assert "Stopped" in prompt()
assert not ticks()
enter("fg")
while not ticks(): pass
press("\r")
expect(r"Allow\? .*: ")
assert not ticks()
press("\r")
while not ticks(): pass
open("end", "w").close()
assert "finished" in prompt()
END
}
