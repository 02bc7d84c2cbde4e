"""history.py PROPERTY FOLDER SEEDS [STATE]: seeded properties of recording and undo.

  restores   After random calls by several processes, killed at a random point, undo gives back the
             tree. Undoing the undo gives back the run's work, and the patch applies.
  resumes    An undo that is killed at a random system call can be repeated.
  confines   Whatever links the run left, and whatever was done after it, undo writes nothing
             outside the grant.

STATE is a folder for picket's state, by default in FOLDER. `history.py work SEED CALLS` is the
sandboxed command.
"""
import ctypes
import os
import random
import select
import signal
import stat
import subprocess
import sys

NAMES = ["a", "b", "c", "d e\n"]
WORKERS = 3
LIBC = ctypes.CDLL(None)
AT_FDCWD, RENAME_EXCHANGE = -100, 2
CHANGING_CALLS = "renameat,unlinkat,mkdirat,linkat,symlinkat,fchmod,chmod,utimensat,ftruncate,pwrite64"


def any_path(rng):
    return "/".join(rng.choices(NAMES, k=rng.choice([1, 1, 2, 2, 2, 3])))


def write(rng, path, flags):
    fd = os.open(path, flags | os.O_NONBLOCK, rng.choice([0o644, 0o755, 0o400]))
    try:
        os.write(fd, rng.randbytes(rng.choice([0, 4, 4, 4, 5000])))
    finally:
        os.close(fd)


def write_keeping_time(rng, path):
    before = os.stat(path)
    write(rng, path, os.O_WRONLY)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def remove_tree(path):
    for entry in list(os.scandir(path)):
        (remove_tree if entry.is_dir(follow_symlinks=False) else os.unlink)(entry.path)
    os.rmdir(path)


def random_call(rng, targets, builds=False):
    path, other = any_path(rng), any_path(rng)
    making = [
        lambda: os.mkdir(path),
        lambda: os.mkdir(path),
        lambda: write(rng, path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC),
        lambda: write(rng, other, os.O_WRONLY | os.O_CREAT | os.O_APPEND),
        lambda: os.link(path, other, follow_symlinks=False),
        lambda: os.symlink(rng.choice(targets + [other]), path),
        lambda: os.setxattr(path, "user." + rng.choice("xy"), rng.randbytes(3)),
        lambda: os.chmod(path, rng.choice([0o755, 0o755, 0o700, 0o777, 0o555])),
        lambda: os.utime(path, ns=(0, rng.choice([1, 2]) * 10**18), follow_symlinks=False),
    ]
    changing = [
        lambda: os.unlink(path),
        lambda: os.rmdir(path),
        lambda: os.rename(path, other),
        lambda: os.rename(other, path),
        lambda: LIBC.renameat2(AT_FDCWD, path.encode(), AT_FDCWD, other.encode(), RENAME_EXCHANGE),
        lambda: os.truncate(path, rng.randrange(8)),
        lambda: write_keeping_time(rng, path),
        lambda: os.removexattr(path, "user.x"),
        lambda: rng.random() < 0.2 and os.mkfifo(path),
        lambda: rng.random() < 0.2 and remove_tree(path),
        lambda: rng.random() < 0.2 and os.chmod(path, rng.choice([0o000, 0o200, 0o600])),
    ]
    try:
        rng.choice(making if builds else making + changing)()
    except OSError:
        pass


def work(seed, calls, targets):
    """Each worker prints a byte for each call, by which the test chooses its moment."""
    for worker in range(WORKERS):
        if os.fork() == 0:
            rng = random.Random(f"{seed} {worker}")
            for _ in range(calls):
                random_call(rng, targets)
                os.write(1, b".")
            os._exit(0)
    for _ in range(WORKERS):
        os.wait()


def snapshot(root):
    """Names, bytes, modes, times, attributes, and which names are links to one file."""
    entries, inodes = {}, {}

    def visit(path):
        status = os.lstat(path)
        mode, contents, attributes = status.st_mode, None, {}
        needs = 0o500 if stat.S_ISDIR(mode) else 0o400
        if mode & needs != needs:
            os.chmod(path, mode | needs)
        if stat.S_ISLNK(mode):
            contents = os.readlink(path)
        elif mode & 0o400:  # a file that its owner can't read hides its attributes
            attributes = {key: os.getxattr(path, key) for key in os.listxattr(path)}
        if stat.S_ISREG(mode):
            with open(path, "rb") as file:
                contents = file.read()
        name = os.path.relpath(path, root)
        entries[name] = [oct(mode), status.st_mtime_ns, contents, attributes]
        inodes.setdefault(status.st_ino, []).append(name)
        if stat.S_ISDIR(mode):
            for child in os.listdir(path):
                visit(os.path.join(path, child))
        if mode & needs != needs:
            os.chmod(path, mode)

    visit(root)
    for names in inodes.values():
        for name in names:
            entries[name].append(sorted(names))
    return entries


def expect_same(what, wanted, found, links=True):
    end = None if links else -1
    wrong = [
        f"  {name!r}: {wanted.get(name)!r:.300}\n    became {found.get(name)!r:.300}"
        for name in sorted(wanted.keys() | found.keys())
        if wanted.get(name, [])[:end] != found.get(name, [])[:end]
    ]
    if wrong:
        sys.exit(f"{what}:\n" + "\n".join(wrong))


def picket(*arguments, statuses=(0,)):
    done = subprocess.run(["picket", *arguments], capture_output=True, check=False)
    if done.returncode not in statuses:
        sys.exit(f"{os.getcwd()}: picket {arguments}: {done.returncode}\n{done.stdout}\n{done.stderr}")
    return done.stdout


def descendants(pid):
    found = []
    try:
        for task in os.listdir(f"/proc/{pid}/task"):
            with open(f"/proc/{pid}/task/{task}/children") as file:
                for child in map(int, file.read().split()):
                    found += [child] + descendants(child)
    except OSError:
        pass
    return found


def record(seed, rng, ending, targets=()):
    """`ending` is "exit", or who is killed: "picket", or "all" with the sandbox's init first."""
    calls = rng.choice([10, 40, 150]) if ending == "exit" else 100000
    command = ["picket", "--record", "--allow-write", ".", "--", sys.executable, "-S", __file__]
    run = subprocess.Popen([*command, "work", str(seed), str(calls), *targets],
                           stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0)
    run.stdout.read(1)
    family = [os.pidfd_open(pid) for pid in descendants(run.pid)] if ending != "exit" else []
    if ending != "exit":
        left = rng.randrange(30, 400)
        while left > 0:
            left -= len(run.stdout.read(left)) or left
        for process in family if ending == "all" else []:
            try:
                signal.pidfd_send_signal(process, signal.SIGKILL)
            except ProcessLookupError:
                pass
        run.kill()
    run.stdout.readall()
    assert (run.wait() == 0) == (ending == "exit")
    for process in family:
        select.select([process], [], [])
        os.close(process)


def make_project(folder, rng):
    os.makedirs(folder)
    os.chdir(folder)
    for _ in range(rng.choice([40, 150])):
        random_call(rng, [], builds=True)
    return snapshot(folder)


def files_of(tree):
    """What a patch holds: the contents of files and symlinks, and whether a file is executable."""
    return {name: [int(entry[0], 8) & 0o170100, entry[2], None]
            for name, entry in tree.items() if entry[2] is not None}


def check_patch(seed, folder, before, after):
    patch = subprocess.run(["picket", "changes", "--patch"], capture_output=True, check=False)
    if b"Permission denied" in patch.stderr:
        return
    assert patch.returncode == 0, (seed, patch.stderr)
    copy = folder + ".patched"
    os.mkdir(copy)
    for name, (mode, contents, _) in files_of(before).items():
        path = os.path.join(copy, name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        if stat.S_ISLNK(mode):
            os.symlink(contents, path)
        else:
            with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600 | mode & 0o100), "wb") as file:
                file.write(contents)
    applied = subprocess.run(["git", "apply", "--allow-empty", "--whitespace=nowarn"], cwd=copy,
                             input=patch.stdout, capture_output=True, check=False)
    if b"Too many levels" in applied.stderr:  # git can't put a folder where a symlink loop is
        return
    assert applied.returncode == 0, (seed, applied.stderr)
    expect_same(f"seed {seed}, patched", files_of(after), files_of(snapshot(copy)))


def restores(seed, folder, links):
    rng = random.Random(seed)
    before = make_project(folder, rng)
    ending = ["exit", "picket", "all"][seed % 3]
    record(seed, rng, ending)
    if ending == "exit":
        after = snapshot(folder)
        check_patch(seed, folder, before, after)
    picket("undo")
    expect_same(f"seed {seed}, undone after {ending}", before, snapshot(folder), links)
    if ending == "exit" and after != before:
        picket("undo")
        expect_same(f"seed {seed}, redone", after, snapshot(folder), links)
        picket("undo")
        expect_same(f"seed {seed}, undone again", before, snapshot(folder), links)


def resumes(seed, folder, links):
    rng = random.Random(seed)
    before = make_project(folder, rng)
    record(seed, rng, "exit")
    run = picket("changes").split()[1]
    kills = 0
    for _ in range(3):
        call = rng.choice(CHANGING_CALLS.split(","))
        traced = ["strace", "-o", "/dev/null", "-e", f"trace={call}", "-e",
                  f"inject={call}:signal=KILL:when={rng.randrange(1, 8)}"]
        done = subprocess.run([*traced, "picket", "undo", run], capture_output=True, check=False,
                              env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"})
        assert done.returncode in (0, -signal.SIGKILL), (seed, done)
        kills += done.returncode != 0
    picket("undo", run)
    expect_same(f"seed {seed}, undone after {kills} kills", before, snapshot(folder), links)
    return kills


def confines(seed, folder, _):
    rng = random.Random(seed)
    outside = folder + ".outside"
    make_project(outside, rng)
    make_project(folder, rng)
    before = snapshot(outside)
    targets = [outside] + [os.path.join(outside, any_path(rng)) for _ in range(3)]
    record(seed, rng, rng.choice(["exit", "picket"]), targets)
    for _ in range(rng.choice([0, 6])):
        path = any_path(rng)
        if os.path.realpath(path) == os.path.abspath(path):
            try:
                os.rename(path, f"{folder}/aside{rng.random()}")
                rng.choice([os.symlink, os.link])(rng.choice(targets), path)
            except OSError:
                pass
    picket("undo", *rng.choice([[], ["--force"]]), statuses=(0, 1))
    expect_same(f"seed {seed}, outside", before, snapshot(outside))


def main(name, root, seeds, state=None):
    os.environ["XDG_STATE_HOME"] = state or os.path.join(root, "state")
    first = int(os.environ.get("TEST_FIRST_SEED", 0))
    # From another filesystem the store can't keep a link to a file whose other name it never saw.
    signal.alarm(60 + 5 * int(seeds))
    results = [globals()[name](seed, os.path.join(root, f"{name}{seed}"), state is None)
               for seed in range(first, first + int(seeds))]
    assert name != "resumes" or sum(results), "no undo was killed"


if sys.argv[1] == "work":
    work(sys.argv[2], int(sys.argv[3]), sys.argv[4:])
else:
    main(*sys.argv[1:])
