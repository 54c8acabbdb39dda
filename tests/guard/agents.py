"""An editor that also runs git, and follows the advice that it is given."""

import re
import shlex

from tests.support.editors import Editor


class Agent(Editor):
    def hook(self, label, extra=(), **fields):
        """Each is a conversation of its own, whatever its name. What its first prompt is told is kept."""
        own = {"session_id": f"{self.name}-{id(self)}", "duration_ms": None}
        answer = super().hook(label, own | dict(extra), **fields)
        if label == "prompt":
            self.first_words = getattr(self, "first_words", answer.get("additionalContext", ""))
        return answer

    def git(self, *arguments, line=""):
        """Run git as the tool call of this line, a second time if that is refused. Return what the agent is told."""
        line = line or shlex.join(["git", *arguments])
        for _ in range(2):
            use = self.bash(line, lambda: self.team.git(*arguments, cwd=self.folder))
            if not use.refusal:
                return use.said
        raise AssertionError(use.refusal)

    def script(self, *arguments):
        """Run git where no hook can see it."""
        return self.git(*arguments, line="sh tidy.sh")


def folders_to_recover(said):
    return [shlex.split(each)[0] for each in re.findall(r"`agentmail recover ([^`]*)`", said)]
