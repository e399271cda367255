"""What a caller may give for a file, a folder or an address."""

import os
from collections.abc import Sequence

Location = str | os.PathLike[str]
Locations = Location | Sequence[Location]


def listed(locations: Locations | None) -> list[Location]:
    """None, one or several, as a list."""
    return [locations] if isinstance(locations, str | os.PathLike) else list(locations or ())


def is_address(location: object) -> bool:
    """Whether it names something on a server."""
    return isinstance(location, str) and "://" in location
