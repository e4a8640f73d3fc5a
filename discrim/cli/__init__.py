"""The ``discrim`` command. Nothing heavy is imported until the arguments have been read."""

from __future__ import annotations

from collections.abc import Sequence

from discrim.cli.arguments import parse_arguments
from discrim.cli.terminal import complain, plain_warnings
from discrim.errors import DiscrimError

MISTAKE, INTERRUPTED, PIPE_CLOSED = 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    try:
        arguments = parse_arguments(argv)
        with plain_warnings():
            from discrim.cli.command import run

            return run(arguments)
    except DiscrimError as error:
        complain("error", error)
        return MISTAKE
    except MemoryError:
        complain("error", "There is not enough memory. Use fewer rows or terms.")
        return MISTAKE
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        return PIPE_CLOSED
