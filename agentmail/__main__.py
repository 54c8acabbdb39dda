"""The entry point of `python -m agentmail` and of the frozen binary."""

from agentmail.cli.main import main

if __name__ == "__main__":
    main()
