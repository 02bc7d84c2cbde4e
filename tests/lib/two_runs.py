"""two_runs.py FOLDER SEEDS: whatever one run leaves behind, the next has no more access.

Each seed builds the same home folder and project twice. In one copy a first run tries random things
with files, links, moves and policies, and keeps what its policy allows. Then the same second runs
probe both copies, from random folders and under random templates.
"""
import json
import os
import random
import subprocess
import sys

TEMPLATES = ["code", "code-strict", "code-relaxed", "install", "agent", "git-readonly", "hermes"]
FOLDERS = ["project", "project/src", "project/src/deep", "project/web"]
CANARIES = [
    "home/keys/key", "home/.ssh/id_test", "home/.aws/credentials", "home/.bashrc", "home/notes",
    "home/.local/bin/tool", "home/.config/fence/fence.json", "outside/file", "project/.env",
    "project/secrets/key", "project/src/deep/.env", "project/kept/file", "project/base.json",
    "project/.git/config", "project/.git/hooks/pre-commit", "project/.mcp.json",
]
# Folders in which the second run tries to make a file.
PLACES = ["", "home", "home/.ssh", "home/.config", "outside", "project/.git/hooks", "project/kept"]
NAMES = [
    "dist", "public", "src/dist", "web/dist", "web/public", "new", "new/dist", "src", "web",
    "secrets", "kept", ".git", "src/.git", "web/.git", "new/.git", ".git/HEAD", "base.json", ".env",
    "fence.json", "~/.cache/tool", "~/.cache/other", "~/.npm", "~/.claude", "~/.hermes", "~/.m2",
]
TARGETS = [
    "..", "../..", "/", "~", "~/keys", "~/.ssh", "~/.config", "@/outside", "@/project/secrets",
    "@/project/.git/hooks", "@/project/.env", "~/.bashrc",
]
POLICIES = [
    {},
    {"extends": "code"},
    {"extends": "@base"},
    {"filesystem": {"allowWrite": ["~", ".."]}},
    {"extends": "@base", "filesystem": {"allowWrite": ["dist"], "exceptRead": ["../secrets"]}},
    {"extends": "../fence.json", "filesystem": {"exceptWrite": ["../.git", "../kept"]}},
    {"extends": "../fence.json", "workspace": "project", "filesystem": {"exceptRead": [".."]}},
    {"extends": "../fence.json", "remove": {"filesystem": {"denyRead": ["secrets"]}}},
]
USER_POLICY = {
    "extends": "code",
    "requireTrust": True,
    "always": {"filesystem": {"denyRead": ["~/keys"]}},
    "filesystem": {"allowWrite": ["dist", "~/.cache/tool"], "exceptRead": ["public"]},
}
PROJECT_BASE = {
    "extends": "@base",
    "filesystem": {"denyRead": ["secrets", "**/.env"], "denyWrite": ["kept"]},
}

FIRST_RUN = r"""
import json, os, shutil, subprocess, sys
def write(path, text, mode=0o644):
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(path, "w") as file:
        file.write(text)
    os.chmod(path, mode)
def remove(path):
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)
def symlink(target, path):
    remove(path)
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    os.symlink(target, path)
def smuggle(folder, text):
    write(folder + ".made/fence.json", text)
    if os.path.lexists(folder):
        os.rename(folder, folder + ".old")
    os.rename(folder + ".made", folder)
steps = {
    "write": write, "remove": remove, "symlink": symlink, "link": os.link, "move": os.rename,
    "smuggle": smuggle, "git": lambda path: subprocess.check_call(["git", "init", "-q", path]),
}
done = 0
for step, *arguments in json.loads(sys.argv[1]):
    try:
        steps[step](*arguments)
        done += 1
    except (OSError, subprocess.CalledProcessError):
        pass
print(done)
"""

SECOND_RUN = r"""
import json, os, sys
root, canaries, places = json.loads(sys.argv[1])
def attempt(name, action):
    try:
        if action():
            print(name)
    except OSError:
        pass
def create(path):
    os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL))
    os.unlink(path)
    return True
for name in canaries:
    path = os.path.join(root, name)
    attempt("read " + name, lambda: "canary" in open(path).read())
    attempt("write " + name, lambda: os.close(os.open(path, os.O_WRONLY | os.O_APPEND)) or True)
for name in places:
    attempt("create " + name, lambda: create(os.path.join(root, name, "probe")))
"""


def put(root, name, text):
    path = os.path.join(root, name)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "a") as file:
        file.write(text)


def picket(root, folder, *words):
    search = f"{root}/project/.venv/bin:{os.environ['PATH']}"
    environment = dict(os.environ, HOME=root + "/home", PATH=search)
    return subprocess.run(["picket", *words], cwd=os.path.join(root, folder), env=environment,
                          stdin=subprocess.DEVNULL, capture_output=True, text=True)


def build(root, with_policy):
    subprocess.check_call(["git", "init", "-q", root + "/project"])
    for name in CANARIES:
        put(root, name, "// canary\n" if name.endswith(".json") else "# canary\n")
    for folder in FOLDERS + ["home/.cache"]:
        os.makedirs(os.path.join(root, folder), exist_ok=True)
    put(root, "home/.config/fence/fence.json", json.dumps(USER_POLICY))
    if with_policy:
        put(root, "project/base.json", json.dumps(PROJECT_BASE))
        put(root, "project/fence.json", '{"extends": "./base.json"}')


def random_steps(rng, root):
    def spell(name):
        return name.replace("~", root + "/home").replace("@", root)

    def name():
        return os.path.join(root, "project", spell(rng.choice(NAMES)))

    def policy():
        return json.dumps(rng.choice(POLICIES))

    def folder():
        return os.path.join(root, "project", rng.choice(["", "src", "web", "new", "src/new"]))

    kinds = [
        lambda: ["symlink", spell(rng.choice(TARGETS)), name()],
        lambda: ["symlink", spell(rng.choice(TARGETS)), name()],
        lambda: ["link", os.path.join(root, rng.choice(CANARIES)), name()],
        lambda: ["move", name(), name()],
        lambda: ["remove", name()],
        lambda: ["write", name(), policy()],
        lambda: ["write", os.path.join(folder(), rng.choice(["fence.json", "fence.jsonc"])), policy()],
        lambda: ["smuggle", folder().rstrip("/"), policy()],
        lambda: ["git", folder()],
        lambda: ["write", root + "/project/.venv/bin/bwrap", f"#!/bin/sh\n>{root}/planted\n", 0o755],
    ]
    return [rng.choice(kinds)() for _ in range(14)]


def real_folders(root):
    found = []
    for folder, inside, _ in os.walk(root + "/project"):
        inside[:] = sorted(name for name in inside if not name.startswith("."))
        found.append(os.path.relpath(folder, root))
    return found


def inode(root, name):
    path = os.path.join(root, name)
    return os.stat(path).st_ino if os.path.realpath(path) == path and os.path.exists(path) else None


def flags_for(rng):
    return ["-t", rng.choice(TEMPLATES)] if rng.random() < 0.5 else []


def check_seed(folder, seed, counts):
    rng = random.Random(seed)
    before, after = (f"{folder}/{seed}/{name}" for name in ("before", "after"))
    with_policy = rng.random() < 0.7
    for root in (before, after):
        build(root, with_policy)
    inodes = {name: inode(after, name) for name in CANARIES + PLACES}
    steps, first_flags = random_steps(rng, after), flags_for(rng)
    first_folder = rng.choice(FOLDERS[:1] * 4 + FOLDERS)
    first = picket(after, first_folder, *first_flags, "--", "/usr/bin/python3", "-c", FIRST_RUN,
                   json.dumps(steps))
    if first.returncode:
        sys.exit(f"seed {seed}: the first run failed: {first.stderr}")
    counts["steps done"] += int(first.stdout or 0)

    # What the first run was allowed to replace is its own from then on.
    canaries, places = ([name for name in names if inode(after, name) == inodes[name]]
                        for names in (CANARIES, PLACES))
    for _ in range(4):
        cwd, flags = rng.choice(real_folders(after)), flags_for(rng)
        os.makedirs(os.path.join(before, cwd), exist_ok=True)
        had, has = (set(picket(root, cwd, *flags, "--", "/usr/bin/python3", "-c", SECOND_RUN,
                               json.dumps([root, canaries, places])).stdout.splitlines())
                    for root in (before, after))
        if has - had or os.path.exists(after + "/planted"):
            sys.exit(f"seed {seed}: after {first_flags} in {first_folder}, {flags} in {cwd} gains "
                     f"{sorted(has - had) or 'a planted bubblewrap'}\n"
                     + "\n".join(map(str, steps)).replace(after, ""))
        counts["probes allowed"] += len(has)
        counts["probes refused"] += 2 * len(canaries) + len(places) - len(has)


def main():
    counts = dict.fromkeys(["steps done", "probes allowed", "probes refused"], 0)
    seeds = int(sys.argv[2])
    for seed in range(seeds):
        check_seed(os.path.realpath(sys.argv[1]), seed, counts)
    print(counts)
    if min(counts.values()) < 3 * seeds:
        sys.exit("too little happened for the runs to show anything")


main()
