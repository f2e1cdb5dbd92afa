"""A bilby_pipe ini file, read by bilby_pipe's own parser, in this process."""

import io
import logging
import re
import traceback
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from bilby.core.utils import logger

from ..errors import RingdownError
from ..pipe.options import HOOKS, adopt, check_analysis, check_options
from ..samplers.plugin import NAME

_DEFAULTS = HOOKS | {"sampler": NAME, "idx": 0}
_IRRELEVANT = (
    "nds2",
    "frameCPP",
    "cosmology",
    "python bindings",
)  # in bilby_pipe's warnings


def _parser(top_level: bool) -> Any:
    from bilby_pipe.parser import create_parser

    parser = create_parser(top_level=top_level)
    parser.set_defaults(**_DEFAULTS)
    return parser


def default_options() -> dict[str, Any]:
    """Those of an empty ini file."""
    with NamedTemporaryFile(suffix=".ini") as empty:
        return vars(_parser(False).parse_known_args([empty.name])[0])


def _plain(message: object) -> str:
    """A library's message as one line, without colours or the addresses of objects."""
    return " ".join(re.sub(r"\x1b\[\d+m|<[^<>]* at 0x\w+>", "", str(message)).split()).rstrip(".")


def _parsed(parser: Any, ini: Path | None, words: Sequence[str]) -> Any:
    from configargparse import ConfigFileParserException

    try:
        # argparse puts its complaint under pages of usage.
        with NamedTemporaryFile(suffix=".ini") as copy, redirect_stderr(io.StringIO()) as printed:
            Path(copy.name).write_text(ini.read_text(encoding="utf-8-sig") + "\n" if ini else "")
            arguments, unknown = parser.parse_known_args([copy.name, *words])
    except SystemExit as stop:
        if not stop.code:
            raise
        raise RingdownError(_plain(printed.getvalue().rpartition("error: ")[2]) + ".") from None
    except UnicodeError:
        raise RingdownError(f"{ini} is not an ini file in UTF-8 text.") from None
    except (ConfigFileParserException, IndexError, ValueError) as error:
        raise RingdownError(
            f"Cannot read {ini}: {_plain(error).replace(copy.name, 'it')}. Check that every {{ has its }}."
        ) from None
    arguments.ini = str(ini)
    check_options(arguments, unknown)
    return arguments


def parse(ini: Path, overrides: Sequence[str], top_level: bool = False) -> Any:
    """bilby_pipe's namespace. The `top_level` one is for building a DAG."""
    if not ini.is_file():
        raise RingdownError(f"There is no ini file {ini}.")
    arguments = _parsed(_parser(top_level), ini, overrides)
    adopt(arguments)
    check_analysis(arguments)
    if arguments.gps_file or arguments.gps_tuple or (arguments.n_simulation or 0) > 1:
        raise RingdownError(
            "bilby_ringdown analyses one stretch of data. Use trigger-time, without gps-file, gps-tuple or "
            "n-simulation above 1."
        )
    if arguments.trigger_time is None:
        raise RingdownError(f"{ini} needs a trigger-time, near the peak.")
    if arguments.prior_dict is None and arguments.prior_file is None:
        raise RingdownError(f"{ini} needs a prior-dict or a prior-file.")
    if arguments.injection and not (arguments.injection_dict or arguments.injection_file):
        raise RingdownError("With injection = True, give an injection-dict or an injection-file.")
    return arguments


def given_options(words: Sequence[str]) -> tuple[Any, dict[str, str]]:
    """bilby_pipe's namespace for command-line `words` alone, and the words as lines of an ini file."""
    from bilby_pipe.parser import create_parser

    arguments = _parsed(create_parser(), None, words)
    lines = {}
    for word, following in zip(words, [*words[1:], "--"], strict=False):
        if word.startswith("--"):
            name, _, value = word[2:].partition("=")
            lines[name.replace("_", "-")] = value or ("True" if following.startswith("--") else following.strip())
    return arguments, lines


def _worth_showing(record: logging.LogRecord) -> bool:
    chatter = record.levelno < logging.WARNING or any(word in record.getMessage() for word in _IRRELEVANT)
    return not chatter or logger.isEnabledFor(logging.INFO)


@contextmanager
def reading() -> Iterator[None]:
    """Keep bilby_pipe's log to what matters here, and turn its errors into ours."""
    logging.getLogger("bilby_pipe").addFilter(_worth_showing)
    from bilby_pipe.utils import BilbyPipeError

    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "TimeSeries.crop")  # bilby_pipe rounds its segment, and checks the length
            yield
    except BilbyPipeError as error:
        hint = ". Check data-format, and that the strain covers trigger-time and any stretch for the PSD."
        raise RingdownError(f"bilby_pipe: {_plain(error)}{hint if 'obtain data' in str(error) else ''}") from error
    except RingdownError, OSError:
        raise
    except Exception as error:  # bilby_pipe, bilby and gwpy check little of what an ini file hands them
        raise RingdownError(
            f"bilby_pipe could not use the ini file{_setting(error)}: {type(error).__name__}: {_plain(error)}. "
            "--verbose shows where."
        ) from error


def _setting(error: Exception) -> str:
    """bilby_pipe reads each option in a property of that name, so the traceback says which one it failed on."""
    names = {frame.name for frame in traceback.extract_tb(error.__traceback__)} & set(default_options())
    return f"'s {' or '.join(sorted(names)).replace('_', '-')}" if names else ""
