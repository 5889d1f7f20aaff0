"""A baseline: the backbone stays as the base session left it, and only the head learns."""

from cil.method import Method, Parts


class Freeze(Method):
    def trainable(self) -> Parts:
        if not self.session.index:
            return [self.net]
        return [self.net.head] if self.memory.keeps_any else self.net.head.newest
