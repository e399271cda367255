"""The entry point, and the one place where an error becomes a line on stderr."""

import logging
import sys

import tqdm
import typer

from gnmt_tf.cli import analysis, commands, plot, serving
from gnmt_tf.cli.translate import translate
from gnmt_tf.errors import UserError
from gnmt_tf.system import native, process

app = typer.Typer(
    help="Google's neural machine translation system: train it, export it, translate with it.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    translate,
    commands.corpus,
    commands.distill,
    commands.prepare,
    commands.train,
    commands.refine,
    analysis.evaluate,
    analysis.score,
    analysis.tune,
    commands.export,
    serving.inspect,
    serving.serve,
):
    app.command()(command)
app.add_typer(plot.app, name="plot")


class _AboveProgressBar(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tqdm.tqdm.write(self.format(record), file=sys.stderr)


def main() -> None:
    """Run the command line."""
    log = logging.getLogger("gnmt_tf")
    log.handlers, log.propagate = [_AboveProgressBar()], False
    log.setLevel(logging.INFO)
    # Unbuffered, as PYTHONUNBUFFERED makes it, a write that Ctrl-Z interrupts would lose its end.
    sys.stdout = open(sys.stdout.fileno(), "w", 1, sys.stdout.encoding, sys.stdout.errors)
    try:
        # Closing stdout here reports a failed write, which at exit would be noise.
        with process.owning(), sys.stdout:
            sys.exit(app(prog_name="gnmt-tf", standalone_mode=False))
    except BrokenPipeError:
        sys.exit(1)
    except UserError as error:
        sys.exit(f"gnmt-tf: {error}")
    except ModuleNotFoundError as error:
        sys.exit(f"gnmt-tf: this needs {error.name}: {native.INSTALL_THE_REST}")
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        sys.exit(f"gnmt-tf: {where}{error.strerror or error}")
    except typer.TyperException as error:
        message = error.format_message()
        print(message if message.startswith("Usage:") else f"gnmt-tf: {message}", file=sys.stderr)
        sys.exit(2)
