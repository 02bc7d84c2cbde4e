"""agreement.py ROOT SEEDS [REFUSED...]: for each seed, makes a tree with links and a policy, and
compares the verdicts of `picket check` with what a command can really read and write."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

NAMES = ["a", "ab", "b", ".env", "x.key", ".vscode", "node_modules"]
GLOBS = ["*", "a*", "?", "*.key", "{a,b}", "[ab]"]
TOOLS = Path(os.environ["TOOLS"])


def make_tree(chance, base):
    """Links point at what is already there, so that none is part of a loop."""
    folders = [base / "project", base / "home", base / "other"]
    files, links = [], []
    for folder in folders:
        folder.mkdir(parents=True)
    for _ in range(45):
        path = chance.choice(folders) / chance.choice(NAMES)
        if os.path.lexists(path):
            continue
        kind = chance.random()
        if kind < 0.4:
            path.mkdir()
            folders.append(path)
        elif kind < 0.85:
            path.write_text("text")
            files.append(path)
        else:
            path.symlink_to(chance.choice(folders[3:] + files + [base / "other"]))
            links.append(path)
    return folders, files, links


def make_pattern(chance, base, paths):
    if chance.random() < 0.2:
        return chance.choice(["**/", "./**/"]) + chance.choice(NAMES + ["*.key"])
    top, *parts = chance.choice(paths).relative_to(base).parts
    if parts and chance.random() < 0.3:
        parts[chance.randrange(len(parts))] = chance.choice(GLOBS)
    start = {"project": ".", "home": "~"}.get(top, str(base / top))
    return "/".join([start, *parts]) + chance.choice(["", "", "/**"])


def make_policy(chance, base, paths):
    counts = {"allowWrite": 4, "denyWrite": 3, "exceptWrite": 2}
    counts.update({"allowRead": 2, "denyRead": 2, "exceptRead": 2})
    section = {
        field: [make_pattern(chance, base, paths) for _ in range(chance.randint(0, most))]
        for field, most in counts.items()
    }
    section["allowWrite"] += chance.sample([".", "~", str(base / "other")], chance.randint(0, 2))
    section["allowRead"].append(str(TOOLS))
    section["defaultDenyRead"] = chance.random() < 0.25
    return {"filesystem": section}


def make_questions(chance, folders, files, links, brokered):
    questions = [(kind, path) for path in files for kind in ("read", "write")]
    if brokered:
        new = [folder / chance.choice(NAMES + ["new"]) for folder in folders]
        questions += [("write", path) for path in new if not os.path.lexists(path)]
    for link in links:
        inside = [path for path in link.iterdir() if path.is_file()] if link.is_dir() else [link]
        questions += [(kind, path) for path in inside for kind in ("read", "write")]
    return questions


class Trial:
    def __init__(self, base, policy):
        self.settings = base / "policy.json"
        self.settings.write_text(json.dumps(policy))
        self.place = {"cwd": base / "project", "env": {**os.environ, "HOME": str(base / "home")}}

    def run(self, words, text, count):
        done = subprocess.run(words, input=text, text=True, capture_output=True, **self.place)
        lines = done.stdout.splitlines()
        assert len(lines) == count, (self.settings, done.stderr)
        return lines

    def verdicts(self, questions):
        text = "".join(json.dumps({"kind": k, "subject": str(p)}) + "\n" for k, p in questions)
        lines = self.run(["picket", "check", "-s", self.settings, "--stdin"], text, len(questions))
        return dict(zip(questions, map(json.loads, lines)))

    def results(self, questions, refused):
        picket = [TOOLS / "refuse", *refused, "--", "picket", "-s", self.settings, "--"]
        probe = [TOOLS / "try_call", *(word for question in questions for word in question)]
        return [line.endswith("done") for line in self.run(picket + probe, "", len(questions))]


def is_known_limit(question, verdicts, links, brokered):
    """The differences that docs/reference/filesystem.md names."""
    kind, path = question
    real = path.resolve()
    if not verdicts[question]["allowed"]:
        # A mount protects a file's real path, not a symlink that leads to it.
        return not brokered and kind == "write" and verdicts.get((kind, real), {}).get("allowed")
    # A run finds the symlinks that a ** matches and denies their targets; `check` doesn't search.
    kinds = ["read"] if brokered else ["read", kind]
    denied = [link for link in links for k in kinds if verdicts[k, link].get("pattern")
              and not verdicts[k, link]["allowed"]]  # fmt: skip
    passed = [step.parent.resolve() for step in [path, *path.parents]] + [real]
    if any(place.is_relative_to(link.resolve()) for link in denied for place in passed):
        return True
    # No name can be made in a folder that is hidden.
    return not path.exists() and not verdicts["read", path.parent]["allowed"]


def try_seed(root, seed, refused):
    chance = random.Random(seed)
    base = root / str(seed)
    folders, files, links = make_tree(chance, base)
    policy = make_policy(chance, base, folders + files + links)
    questions = make_questions(chance, folders, files, links, not refused)
    trial = Trial(base, policy)
    verdicts = trial.verdicts(
        questions + [(kind, path) for path in folders + links for kind in ("read", "write")]
    )
    judged = [q for q in questions if not is_known_limit(q, verdicts, links, not refused)]
    wrong = [
        f"seed {seed}: {question} gave {done}, against {verdicts[question]}\n{json.dumps(policy)}"
        for question, done in zip(judged, trial.results(judged, refused))
        if done != verdicts[question]["allowed"]
    ]
    return wrong, [verdicts[question]["allowed"] for question in judged]


def main():
    wrong, answers = [], []
    for seed in range(int(sys.argv[2])):
        more_wrong, more_answers = try_seed(Path(sys.argv[1]), seed, sys.argv[3:])
        wrong += more_wrong[:1]
        answers += more_answers
    print("\n".join(wrong), f"{sum(answers)} allowed of {len(answers)}", sep="\n")
    sys.exit(bool(wrong) or not 0.2 < sum(answers) / len(answers) < 0.8)


main()
