import re
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT


@pytest.mark.parametrize("source", ["./clients/python", "git+file://{}#subdirectory=clients/python"])
def test_installed_package_runs_the_readme(service, tmp_path, source):
    def run(*command, **options):
        return subprocess.check_output(command, cwd=tmp_path, text=True, **options)

    shutil.copytree(ROOT / "clients/python", tmp_path / "clients/python", ignore=shutil.ignore_patterns(".*_cache"))
    run("git", "init")
    run("git", "add", "clients")
    run("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-m", "Copy")
    run(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-build-isolation",
        "-t",
        "site",
        source.format(tmp_path),
    )
    assert (tmp_path / "site/mcpverdict/py.typed").exists() and list(tmp_path.glob("site/*/licenses/LICENSE"))
    *_, code, output = re.findall("(?s)```(?:python|text)\n(.*?)```", (ROOT / "clients/python/README.md").read_text())
    code = code.replace("127.0.0.1:50051", service.address) + "import mcpverdict; print(mcpverdict.__file__)"
    assert (
        run(sys.executable, "-c", code, env={"PYTHONPATH": "site"})
        == f"{output}{tmp_path}/site/mcpverdict/__init__.py\n"
    )
