"""Reading and writing a CLI's command line, without knowing all its options."""

from agentmail.clis.base import Launch
from agentmail.terminals import programs

_Group = tuple[str, list[str]]
"""An option's name and its words. A word that belongs to no option has no name."""


def _groups(words: list[str], launch: Launch) -> list[_Group]:
    """An option takes one value, unless it is among the `switches` or the `lists`."""
    groups: list[_Group] = []
    takes = 0.0
    for place, word in enumerate(words):
        if word == "--":
            return groups + [("", [each]) for each in words[place + 1 :]]
        if word.startswith("-") and not word[1:2].isspace():
            name = word.partition("=")[0]
            groups.append((name, [word]))
            has_its_value = name != word or (len(word) > 2 and word[1] != "-")
            is_a_switch = has_its_value or word.startswith("--no-") or word in launch.switches.split()
            takes = float("inf") if word in launch.lists.split() else 0 if is_a_switch else 1
        elif takes:
            groups[-1][1].append(word)
            takes -= 1
        else:
            groups.append(("", [word]))
    return groups


def own_words(arguments: list[str]) -> list[str]:
    """Return the arguments of a process, less its runtime and its program."""
    return list(programs.carried(arguments)[1:])


def first_positional(arguments: list[str], launch: Launch) -> str:
    return next((words[0] for name, words in _groups(own_words(arguments), launch) if not name), "")


def lasting_flags(words: list[str], launch: Launch) -> list[str]:
    """Return the flags that a later start is to have too. A prompt and a conversation are for one start."""
    passing = {"", *launch.passing.split(), *(launch.prompt or ())}
    return [word for name, own in _groups(words, launch) if name not in passing for word in own]


def that_asks(words: list[str], launch: Launch) -> list[str]:
    """Return the flags that make it ask before it acts, unless these words decide that."""
    given = {name for name, _ in _groups(words, launch)}
    return [] if given & {*launch.asks[:1], *launch.modes.split()} else list(launch.asks)


def with_prompt(words: list[str], launch: Launch, prompt: str) -> list[str] | None:
    """Return None if it takes no first prompt, or if these words have one or choose a conversation."""
    if launch.prompt is None or lasting_flags(words, launch) != words:
        return None
    return [*words, *launch.prompt, prompt]


def resuming(flags: list[str], launch: Launch, conversation: str) -> list[str]:
    return [*(word.format(conversation) for word in launch.resume), *flags]
