"""Which paths the middleware leaves unchecked."""

import re
from collections.abc import Awaitable, Callable, Collection

# What every router reads alike. A test of a prefix must see nothing else,
# since /oauth/../mcp or /oauth/..;/mcp could reach the MCP endpoint.
_PLAIN_PATH = re.compile(r"/(\.*[\w~!$&'()*+,=:@-][\w.~!$&'()*+,=:@-]*(/|\Z))*", re.ASCII)


def exempt_test(exempt: Collection[str] | Callable[[str], bool]) -> Callable[[str], bool]:
    """Returns a test of a request's path and query, as they were sent."""
    if isinstance(exempt, str):
        raise TypeError("exempt must be a collection of paths or a predicate, not one string.")
    if not callable(exempt):
        listed = frozenset(exempt)
        return lambda target: target.partition("?")[0] in listed

    def ask(target: str) -> bool:
        path = target.partition("?")[0]
        answer = _PLAIN_PATH.fullmatch(path) is not None and exempt(path)
        if isinstance(answer, Awaitable):  # which is always true
            raise TypeError("exempt must not be async.")
        return answer

    return ask
