"""The entry point of the `agentmail` script, of `python -m agentmail` and of the frozen binary."""

import sys


def main() -> None:
    if sys.argv[1:2] == ["hook"]:
        from agentmail.hooks import shortcut

        if shortcut.ends_hook(sys.argv[2:]):
            sys.exit(0)
    from agentmail.cli import main as whole

    whole.main()


if __name__ == "__main__":
    main()
