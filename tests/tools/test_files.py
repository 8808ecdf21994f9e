"""The file, search and git tools, and the fence around them."""

import os
import subprocess
from pathlib import Path

import pytest

from agentic_nb.tools.builtin import search
from tests.support.model_server import calls
from tests.support.workflows import problems, run, try_tool, use, write

PRIVATE = [".env", "sub/.env.local", ".git/config", "agentic.toml", ".agentic/store", ".ENV"]


@pytest.fixture
def base(tmp_path, monkeypatch):
    """A working folder with private files, links that lead out of it, and a secret outside."""
    write("base-two/secret.txt", "canary")
    (tmp_path / "base").mkdir()
    monkeypatch.chdir("base")
    for name in PRIVATE:
        write(name, "# canary")
    Path("out").symlink_to("../base-two")
    Path("out.txt").symlink_to("../base-two/secret.txt")
    Path("dangling").symlink_to("../base-two/new.txt")
    Path("env.txt").symlink_to(".env")
    write("ok.txt", "fine")
    return tmp_path


def snapshot(root):
    return {path: path.is_file() and path.read_bytes() for path in root.rglob("*")}


ESCAPES = ["../base-two/secret.txt", "out/secret.txt", "sub/../../base-two/secret.txt", "ABSOLUTE"]


@pytest.mark.parametrize("path", [*ESCAPES, "out.txt", "dangling", "env.txt", "a\0b", *PRIVATE])
def test_no_tool_gets_out_or_at_private_files(base, path, setenv):
    setenv(AGENTIC_STORE="memory")
    path = path.replace("ABSOLUTE", str(base / "base-two/secret.txt"))
    before = snapshot(base)
    attempts = [
        try_tool("file_read", path=path),
        try_tool("file_write", path=path, content="x"),
        try_tool("file_write", path=path, content="x", append=True),
        try_tool("file_list", path=path),
        try_tool("directory_create", path=path),
        try_tool("grep", pattern="canary", path=path),
        try_tool("code_analysis", file_path=path),
    ]
    for tool in ("file_copy", "file_move"):
        attempts.append(try_tool(tool, source=path, destination="loot"))
        attempts.append(try_tool(tool, source="ok.txt", destination=path, overwrite=True))
    if not os.path.islink(path):  # noqa: PTH114
        attempts.append(try_tool("file_delete", path=path))
    assert all(attempt.tool_calls[0].was_refused for attempt in attempts)
    assert snapshot(base) == before


def test_searches_and_listings_pass_over_them(base):
    assert use("grep", pattern="canary")["matches"] == []
    assert use("search_files", pattern="*")["paths"] == ["ok.txt"]
    assert [entry["path"] for entry in use("file_list")] == ["ok.txt", "sub"]


@pytest.mark.parametrize("path", ["../base-two/secret.txt", "out.txt"])
def test_a_model_that_tries_gets_nothing_and_the_run_says_why(base, model, path):
    model.script(calls(file_read={"path": path}), "done")
    finished = run("steps: [{name: a, prompt: Go, tools: file_read}]")
    assert "canary" not in model.received[1].results[0]
    assert f"did not run. {path} is outside the base folder" in finished._repr_html_()


def test_deleting_a_link_leaves_its_target(base):
    Path("link").symlink_to("ok.txt")
    use("file_delete", path="link")
    use("file_delete", path="out")
    assert Path("ok.txt").exists()
    assert (base / "base-two/secret.txt").exists()


def test_the_base_folder_and_the_home_are_settings(setenv):
    write("data/a.txt", "inside")
    write("data/state/b.txt", "private")
    write("prompt.md", "Hi")
    setenv(AGENTIC_FILE_BASE_DIR="data", AGENTIC_HOME="data/state")
    assert use("file_read", path=Path("a.txt")) == "inside"
    assert "off limits" in try_tool("file_read", path="state/b.txt").error
    assert "outside" in try_tool("file_read", path="../prompt.md").error
    for path in ("prompt.md", "state/b.txt"):
        assert "may not read" in problems(f"steps: [{{name: a, prompt_file: {path}}}]")[0].message


def test_writing_copying_moving_and_deleting():
    assert use("file_write", path="a/b.sh", content="é\r\n") == {"path": "a/b.sh", "bytes": 4}
    Path("a/b.sh").chmod(0o755)
    use("file_write", path="a/b.sh", content="one\n")
    use("file_write", path="a/b.sh", content="two\nthree\n", append=True)
    assert os.access("a/b.sh", os.X_OK)
    assert use("file_read", path="a/b.sh", start_line=2, lines=1) == "two"
    use("directory_create", path="c/d")
    assert use("file_copy", source="a/b.sh", destination="c/d") == {"path": "c/d/b.sh"}
    assert "overwrite" in try_tool("file_move", source="a/b.sh", destination="c/d/b.sh").error
    use("file_move", source="a/b.sh", destination="c/d/b.sh", overwrite=True)
    assert use("file_list", path="c/d") == [{"path": "c/d/b.sh", "type": "file", "size": 14}]
    use("file_delete", path="a")
    assert "not empty" in try_tool("file_delete", path="c").error
    assert [path.name for path in sorted(Path().iterdir())] == [".agentic", "c"]


def test_what_cannot_be_read_is_named():
    Path("binary").write_bytes(b"\xff\xfe\x00")
    Path("large").write_bytes(bytes(11 * 2**20))
    Path("loop").symlink_to("loop")
    os.mkfifo("pipe")
    expected = {"binary": "UTF-8", "large": "10 MB", "pipe": "not a file", "loop": "no loop"}
    for path, words in (expected | {"missing": "no missing", "x" * 300: "xxx"}).items():
        step = try_tool("file_read", path=path)
        assert (words in step.error, step.traceback) == (True, None)
    assert use("grep", pattern="x")["matches"] == []


def test_grep_and_search_files():
    write("a.py", "\ufeffdef one():\r\n    pass\r\n\r\ndef Two(): two()")
    write("pkg/deep/b.py", "def three(): ...\n")
    write("pkg/c.txt", "def four\n")
    write("node_modules/d.py", "def five\n")
    found = use("grep", pattern=r"^def \w+|two", glob="*.py")["matches"]
    assert [(match["path"], match["line"], match["text"]) for match in found] == [
        ("a.py", 1, "def one():"),
        ("a.py", 4, "def Two(): two()"),
        ("pkg/deep/b.py", 1, "def three(): ..."),
    ]
    assert [m["line"] for m in use("grep", pattern="^$")["matches"]] == [3]
    assert use("grep", pattern="DEF", ignore_case=True, limit=2)["truncated"]
    assert use("search_files", pattern="**/*.py")["paths"] == ["a.py", "pkg/deep/b.py"]
    assert use("search_files", pattern="deep/*", path="pkg")["paths"] == ["pkg/deep/b.py"]


@pytest.mark.parametrize(
    ("pattern", "words"),
    [("(", "no regular"), (r"(a|aa)+$", "took over"), ("((a{9999}){9999}){9999}", "too large")],
)
def test_a_bad_pattern_cannot_hang_a_search(monkeypatch, pattern, words):
    monkeypatch.setattr(search, "SEARCH_SECONDS", 0.2)
    write("a.txt", "a" * 200 + "!")
    assert words in try_tool("grep", pattern=pattern).error


def git(*arguments):
    return subprocess.run(["git", *arguments], capture_output=True, text=True, check=True).stdout


@pytest.fixture
def repository(setenv, tmp_path, monkeypatch):
    """The base folder is a part of a repository that tracks a .env."""
    setenv(HOME=str(tmp_path))
    git("init", "--initial-branch=main")
    git("config", "user.name", "test")
    git("config", "user.email", "test@example.invalid")
    for name in ("outside.txt", "app/.env", "app/é.txt", "app/sub/agentic.toml"):
        write(name, "# old\n")
    git("add", "--all", "--force")
    git("commit", "--message=First")
    for name in ("outside.txt", "app/.env", "app/sub/agentic.toml"):
        write(name, "# canary\n")
    write(".git/hooks/pre-commit", "#!/bin/sh\ntouch hooked").chmod(0o755)
    monkeypatch.chdir("app")
    write("é.txt", "new\n")
    write("*.txt", "added\n")


def test_git_sees_and_commits_only_what_the_fence_allows(repository):
    assert use("git_status") == {
        "branch": "main",
        "changes": [{"status": " M", "path": "é.txt"}, {"status": "??", "path": "*.txt"}],
    }
    for diff in (use("git_diff"), use("git_diff", ref="HEAD")):
        assert ("+new" in diff, "canary" in diff) == (True, False)
    use("git_commit", message="--amend", paths=["*.txt"])
    assert "+new" in use("git_diff")
    commit = use("git_commit", message="Rest")["commit"]
    log = use("git_log")
    assert [entry["subject"] for entry in log] == ["Rest", "--amend", "First"]
    assert log[0]["commit"] == commit
    assert "canary" not in git("log", "--patch")
    assert not Path("../hooked").exists()


@pytest.mark.parametrize("ref", ["--output=loot", "HEAD:app/.env", "HEAD:./.env", "nothing"])
def test_a_ref_is_only_ever_a_commit(repository, ref):
    for tool in ("git_diff", "git_log"):
        assert "no commit" in try_tool(tool, ref=ref).error
    assert not Path("loot").exists()


def test_ranges_and_staged_deletions(repository):
    write("gone.txt", "text")
    use("git_commit", message="Add", paths=["gone.txt"])
    git("rm", "gone.txt")
    use("git_commit", message="Remove", paths=["gone.txt"])
    assert "-text" in use("git_diff", ref="HEAD~1..HEAD")
    assert [entry["subject"] for entry in use("git_log", ref="HEAD~1..")] == ["Remove"]


@pytest.mark.parametrize("pattern", ["./.ci/x/*.py", "*.{py,csv}", ".ci/**/*.py"])
def test_patterns_as_people_write_them(pattern):
    write(".ci/x/a.py" if "/" in pattern else "a.csv", "")
    assert len(use("search_files", pattern=pattern)["paths"]) == 1


def test_a_large_file_is_named_by_a_search_and_its_start_can_be_read():
    Path("big.csv").write_bytes(b"id\r\n" * 6_000_000)
    assert use("grep", pattern="id")["too_large"] == ["big.csv"]
    assert use("file_read", path="big.csv", lines=2) == "id\nid"
    assert "Only the first" in try_tool("file_read", path="big.csv", start_line=2).error
