"""Runs the program named by $PORTENT (default: build/portent) as a user would."""
import json
import os
import pathlib
import subprocess

import pytest

ROOT = pathlib.Path(__file__).resolve().parents[2]


class Portent:
    root = ROOT
    path = os.path.abspath(os.environ.get("PORTENT", ROOT / "build" / "portent"))

    def run(self, *args, stdin=None, status=0, **options):
        """The finished process, after checking its exit status."""
        done = subprocess.run([self.path, *map(str, args)], input=stdin, capture_output=True,
                              text=True, timeout=120, **options)
        assert done.returncode == status, done.stderr
        return done

    def json(self, *args, stdin=None):
        return json.loads(self.run(*args, "--format", "json", stdin=stdin).stdout)

    def regions(self, text, cpu, *args):
        """The regions that `analyze` finds in assembly text."""
        return self.json("analyze", "-", "--cpu", cpu, *args, stdin=text)["regions"]


@pytest.fixture(scope="session")
def portent():
    return Portent()


@pytest.fixture
def little_patience(monkeypatch):
    # On AMD the first 8 ms go to lifting the power cap.
    monkeypatch.setenv("PORTENT_PATIENCE", "0.03")
