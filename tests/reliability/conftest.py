import pytest
import typer

from agentmail.cli import app


@pytest.fixture(autouse=True)
def one_parser(monkeypatch):
    """These tests run thousands of commands in one process, and building the parser would be most of each."""
    built = app.build()
    command = typer.main.get_command(built)
    monkeypatch.setattr(app, "build", lambda *_: built)
    monkeypatch.setattr(typer.main, "get_command", lambda _: command)
