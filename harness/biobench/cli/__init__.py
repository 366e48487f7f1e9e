"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import io
import sys
import warnings
from typing import Any

import click

from biobench.cli import (
    caching,
    data,
    exchange,
    fusing,
    listing,
    matching,
    plugins,
    running,
    verifying,
)
from biobench.components.registry import registry
from biobench.core.errors import BiobenchWarning, ComponentError, InputError, describe, printable


def command_line() -> click.Group:
    @click.group(context_settings={"help_option_names": ["-h", "--help"]})
    @click.version_option(package_name="biobench")
    def biobench() -> None:
        """Benchmark biometric recognition systems. To see it work: biobench run demo"""

    own = [running.run, listing.list_components, data.data, matching.match, caching.cache]
    own += [exchange.export, exchange.import_scores, verifying.verify, plugins.plugin, fusing.fuse]
    for command in (*own, *registry().commands()):
        if command.name not in biobench.commands:
            biobench.add_command(command)
    return biobench


def main(arguments: list[str] | None = None) -> int:
    """Returns 0 for success, 1 when a system or a check failed, and 2 for bad input.

    `verify --strict` returns 3 when nothing failed, but something was not checked.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal has ± or ×
    with warnings.catch_warnings():
        warnings.simplefilter("default", BiobenchWarning)
        warnings.showwarning = _show_warning
        try:
            return command_line().main(arguments, "biobench", standalone_mode=False) or 0
        except click.exceptions.NoArgsIsHelpError as error:
            error.show()
            return 2
        except click.ClickException as error:
            return _fail(" ".join(error.format_message().split()), error.exit_code)
        except InputError as error:
            return _fail(error, 2)
        except (ComponentError, OSError) as error:
            return _fail(error, 1)
        except (MemoryError, ModuleNotFoundError) as error:
            return _fail(describe(error), 1)
        except click.Abort:
            return _fail("interrupted; the same command continues from here", 130)


def _fail(cause: object, status: int) -> int:
    print(f"error: {printable(cause)}", file=sys.stderr)
    return status


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"warning: {printable(message)}", file=sys.stderr)
