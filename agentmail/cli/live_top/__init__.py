"""The live `top`, from which the person works. Only this package imports prompt_toolkit."""
