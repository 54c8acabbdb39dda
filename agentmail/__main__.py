"""The entry point of the `agentmail` script, of `python -m agentmail` and of the frozen binary."""


def main() -> None:
    from agentmail.cli import main as whole

    whole.main()


if __name__ == "__main__":
    main()
